"""`hamboost report`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from hamboost._support.messages import plain
from hamboost.cli.output import comma_list, err
from hamboost.cli.parameters import Data, Group, ReadingOptions
from hamboost.data.options import GUESS
from hamboost.errors import InputError
from hamboost.model.target import Optimize

if TYPE_CHECKING:
    from hamboost.data.load.examples import Examples


def report(
    model: Path,
    data: Data,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("report.html"),
    mcu: str | None = None,
    optimize: Optimize | None = None,
    label: list[str] | None = None,
    group: Group = None,
    reading: ReadingOptions = GUESS,
) -> None:
    """Write one HTML page, which works offline, on how a model does on labelled data.

    Parameters
    ----------
    model
        The model file.
    output
        The page to write.
    mcu
        The chips to measure, separated by commas, or "none". By default, all.
    optimize
        The C's layout. By default, the one that export would take.
    label
        The column of true labels, if it is not the one used in training. Repeat for multi-label.
    """
    from hamboost._support.files import refuse_overwriting
    from hamboost.data.load.for_model import load_to_evaluate
    from hamboost.event_metrics import spliced_windows
    from hamboost.model.model import load
    from hamboost.report import Assessment, write_report

    loaded = load(model).optimized(optimize)
    if len(loaded.classes) < 2:
        raise InputError(
            "a model of one class has no trees to report on: try `evaluate` and `inspect`"
        )
    examples = load_to_evaluate(loaded, data, label or (), group, reading)
    refuse_overwriting([output], [model, *data, *examples.files])
    if loaded.events:
        assessment = Assessment(loaded, *spliced_windows(loaded, examples.X, examples.y))
    else:
        assessment = Assessment(loaded, examples.X, examples.y, examples.groups, _origins(examples))
    write_report(
        assessment,
        output,
        title=model.name,
        # Names alone: the page is made to be passed on, and a path tells of its author's machine.
        sources=["standard input" if str(path) == "-" else path.absolute().name for path in data],
        chips=None if mcu is None else [] if mcu == "none" else comma_list(mcu),
    )
    err().print(f"Wrote {plain(output)}")


def _origins(examples: "Examples") -> Any:
    """With each file named from the folder that holds them all."""
    if examples.origins is None:
        return None
    paths = {name: Path(name).absolute() for name in examples.origins["file"].unique()}
    root = os.path.commonpath([path.parent for path in paths.values()])
    names = {name: path.relative_to(root).as_posix() for name, path in paths.items()}
    return examples.origins.assign(file=examples.origins["file"].map(names))
