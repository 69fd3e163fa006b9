"""`hamboost train`."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from hamboost._support.files import refuse_overwriting, refuse_replacing_foreign, require_writable
from hamboost.cli import output
from hamboost.cli.parameters import AS_FOUND, DATA_GROUP, Data, ExampleOptions, ReadingOptions
from hamboost.data.options import GUESS
from hamboost.errors import InputError
from hamboost.exporters.formats import export_as, format_named
from hamboost.model.target import InputType

if TYPE_CHECKING:
    from hamboost.model.model import Model

DATA = Parameter(group=DATA_GROUP)
ANSWERS = Parameter(group=Group.create_ordered("Unknown inputs and events"))
TREES = Parameter(group=Group.create_ordered("Trees (chosen for you unless given)"))
SEARCH = Parameter(group=Group.create_ordered("Search"))
CHIP = Parameter(group=Group.create_ordered("Chip"))


def train(
    data: Data,
    /,
    *,
    output_file: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("model.json"),
    export: str = "",
    seed: int = 0,
    jobs: int | None = None,
    examples: ExampleOptions = AS_FOUND,
    class_weight: Annotated[Literal["balanced"] | None, DATA] = None,
    validation: Annotated[list[Path] | None, DATA] = None,
    train_on_test: Annotated[bool, DATA] = False,
    unknown: Annotated[bool, ANSWERS] = False,
    unknown_share: Annotated[float | None, ANSWERS] = None,
    events: Annotated[bool, ANSWERS] = False,
    background: Annotated[list[str] | None, ANSWERS] = None,
    trees: Annotated[int | None, TREES] = None,
    learner: Annotated[Literal["tree", "product"] | None, TREES] = None,
    nodes: Annotated[int | None, TREES] = None,
    learning_rate: Annotated[float | None, TREES] = None,
    votes: Annotated[Literal["independent", "mirrored"] | None, TREES] = None,
    loss: Annotated[Literal["softmax", "logistic", "exponential"] | None, TREES] = None,
    max_features: Annotated[float | None, TREES] = None,
    subsample: Annotated[float | None, TREES] = None,
    max_bins: Annotated[int | None, TREES] = None,
    alpha_bits: Annotated[int | None, TREES] = None,
    jitter: Annotated[float | None, TREES] = None,
    pairs: Annotated[bool | None, TREES, Parameter(negative="--no-pairs")] = None,
    copies: Annotated[Literal["none", "shifted", "stretched"] | None, TREES] = None,
    search: Annotated[bool, SEARCH] = False,
    paper: Annotated[bool, SEARCH] = False,
    time_limit: Annotated[float | None, SEARCH] = None,
    flash: Annotated[str | None, CHIP] = None,
    stack: Annotated[int | None, CHIP] = None,
    instructions: Annotated[int | None, CHIP] = None,
    mcu: Annotated[str | None, CHIP] = None,
    input: Annotated[InputType | None, CHIP] = None,
    early_exit: Annotated[bool, CHIP] = False,
    early_exit_share: Annotated[float | None, CHIP] = None,
    reading: ReadingOptions = GUESS,
) -> None:
    """Train a model on tables or recordings.

    Parameters
    ----------
    output_file
        The model file to write.
    export
        Also write these formats beside it, such as c,onnx.
    seed
        The same data, settings and seed give the same model.
    jobs
        Threads; by default one for each core.
    class_weight
        Weigh every class the same in all.
    validation
        Validate on this file instead of on rows held out of the data.
    train_on_test
        Train on folders such as test and validation too, instead of holding them out.
    unknown
        Also tell inputs that are unlike the training data. One class makes an anomaly detector.
    unknown_share
        The share of known inputs that may be called unknown; by default 0.02.
    events
        Each take holds one event, and the model reports such events in a stream, once each.
    background
        A class that is no event; repeat it for more. By default, any with a name such as idle.
    trees
        The number of trees; in a search or under a budget, the most.
    learner
        Boost trees, or products of stumps. Unless it is given, only a budget tries both.
    nodes
        The most splits in a tree, or tests in a product; 1 gives stumps.
    learning_rate
        The share of each step that is taken.
    votes
        How a node's two sides vote.
    loss
        What boosting lowers.
    max_features
        The share of the columns that each tree may cut.
    subsample
        The most rows that each tree sees, as a share.
    max_bins
        The most bins in a column.
    alpha_bits
        The bits in each tree's coefficient.
    jitter
        Also train on copies of the rows with this much noise.
    pairs
        Let trees also cut the sum or the difference of two columns.
    copies
        For recordings, also train on copies that are louder, quieter and moved in time.
    search
        Cross-validate the settings. Ctrl-C ends it early, with the best so far.
    paper
        Keep to the method of the Hamming trees paper.
    time_limit
        In seconds; 540 for a search unless given.
    flash
        The most flash for the linked C, such as 8k. A list (1k,2k,4k) trains a model for each.
    stack
        The most bytes of stack.
    instructions
        The most instructions for any row (cycles on AVR).
    mcu
        cortex-m0, cortex-m4 (the default under a limit), rv32 or avr.
    input
        The C type of a feature; by default float.
    early_exit
        Fit margins that let the C stop once a class is far enough ahead.
    early_exit_share
        The share of labels that early exit may change; by default 0.001.
    """
    from hamboost.cli import summary
    from hamboost.cli.progress import progress_bar
    from hamboost.cli.training_data import Reader
    from hamboost.data.paths.parts import to_train
    from hamboost.trainer.fitting import Run
    from hamboost.training import pipeline
    from hamboost.training.options import (
        DEFAULT_EXIT_SHARE,
        DEFAULT_UNKNOWN_SHARE,
        Options,
        share_of,
    )

    options = Options(
        n_trees=trees,
        learner=learner,
        n_nodes=nodes,
        learning_rate=learning_rate,
        votes=votes,
        loss=loss,
        max_features=max_features,
        subsample=subsample,
        max_bins=max_bins,
        alpha_bits=alpha_bits,
        jitter=jitter,
        pairs=pairs,
        copies=copies,
        search=search,
        paper=paper,
        time_limit=time_limit,
        validate=True,
        early_exit=share_of(early_exit, DEFAULT_EXIT_SHARE)
        if early_exit_share is None
        else early_exit_share,
        unknown=share_of(unknown, DEFAULT_UNKNOWN_SHARE)
        if unknown_share is None
        else unknown_share,
        mcu=mcu,
        input=input,
        stack=stack,
        instructions=instructions,
    )
    if background is not None and not events:
        raise InputError("--background is for --events")
    formats = output.comma_list(export)
    destinations = _destinations(output_file, flash)
    written = [path for model in destinations.values() for path in _outputs(model, formats)]
    for path in written:
        require_writable(path)
    refuse_replacing_foreign(set(written) - set(destinations.values()))
    refuse_overwriting(written, [*data, *(validation or [])])
    parts = to_train(data, validation or [], hold_out=not train_on_test)
    refuse_overwriting(written, {source.file for part in parts for source in part if source.file})
    reader = Reader(parts, examples, reading, class_weight)
    given = (
        reader.for_events(background, seed) if events else reader.for_classes(bool(options.unknown))
    )

    results = []
    with progress_bar() as progress:
        run = Run.of(seed, jobs, progress)
        for budget, path in destinations.items():
            start = time.perf_counter()
            trained = pipeline.train(
                given.problem, replace(options, flash=budget), run, given.outside
            )
            seconds = time.perf_counter() - start
            results.append((str(budget), path, trained, _save(trained.model, path, formats)))
            if trained.interrupted:
                break
    if len(destinations) == 1:
        summary.print_summary(given, trained, seconds)
    else:
        summary.print_trade_off(given, [result[:3] for result in results])
    output.say("Wrote " + ", ".join(str(path) for *_, saved in results for path in saved))


def _destinations(path: Path, flash: str | None) -> dict[str | None, Path]:
    """The model file for each budget."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: -o names the model file")
    budgets = output.comma_list(flash or "")
    if budgets:
        from hamboost.training.budget.limits import parse_bytes

        budgets.sort(key=parse_bytes)
    if len(budgets) < 2:
        return {budgets[0] if budgets else flash: path}
    return {
        budget: path.with_name(f"{path.stem}-{budget}{path.suffix or '.json'}")
        for budget in budgets
    }


def _outputs(model: Path, formats: Sequence[str]) -> list[Path]:
    """The model file, and the exports that lie beside it."""
    suffixes = [suffix for format in formats for suffix in format_named(format).suffixes]
    exports = [model.with_name(_export_name(model) + suffix) for suffix in suffixes]
    if model in exports:
        raise InputError(f"an export would overwrite {model}: give the model a .json name")
    return [model, *exports]


def _export_name(model: Path) -> str:
    """The model file's name, made into a C identifier."""
    from hamboost.exporters.c.text import check_name

    name = re.sub(r"[^A-Za-z0-9]+", "_", model.stem).strip("_")
    try:
        check_name(name)
    except InputError:
        return f"model_{name}"[:40].rstrip("_")
    return name


def _save(model: "Model", path: Path, formats: Sequence[str]) -> list[Path]:
    """The model first, so that an export that is refused loses no training."""
    model.save(path)
    written, name = [path], _export_name(path)
    for format in formats:
        beside = format_named(format).suffixes
        written += export_as(
            format, model, path.parent / ("" if beside else f"{name}_{format}"), name
        )
    return written
