"""What `hamboost train` says when it is done."""

from collections.abc import Sequence
from pathlib import Path

from hamboost import metrics
from hamboost._support.messages import counted, quote
from hamboost.chips.catalog import chip_named
from hamboost.cli import output
from hamboost.cli.answers import event_lines, unknown_rates
from hamboost.cli.training_data import TrainingData
from hamboost.event_metrics import evaluate_events
from hamboost.model.model import Model
from hamboost.trainer.selection.validation import Validation
from hamboost.training.pipeline import Trained

PROFILED_ROWS, PROFILED_WINDOWS = 200, 20


def _examples(data: TrainingData, number: int) -> str:
    return counted(number, data.problem.schema.example)


def _held_out(data: TrainingData, validation: Validation) -> str:
    rows, group = _examples(data, validation.n_rows), data.read.group_noun
    if data.validation_files:
        return f"on {rows} of {data.validation_files}"
    if validation.unit == "stretches":
        return f"on {rows} held out in stretches of time"
    if validation.unit == "groups" and not rows.endswith(f"{group}s"):
        return f"on {rows} held out by {group}"
    return f"on {rows} held out of training"


def _test_error(data: TrainingData, model: Model) -> float | None:
    measure = evaluate_events if model.events else metrics.evaluate
    return measure(model, data.test.X, data.test.y).error if data.test else None


def print_summary(data: TrainingData, trained: Trained, seconds: float) -> None:
    model, settings, _, cost, cut_short, *_ = trained
    forest = model.forest
    whole, part = ("product", "test") if forest.of_products else ("tree", "node")
    kind = "labels" if model.multilabel else "classes"
    width, seen = (
        counted(len(model.columns), "feature"),
        f"{settings.max_features:.0%} of the features",
    )
    if model.recipe:
        width = counted(len(model.recipe.axes), "axis")
        seen = f"{100 * settings.max_features:.2g}% of the features"
    lines = {
        "Data": f"{_examples(data, len(data.problem.rows))}, {width}, "
        f"{len(model.classes):,} {kind}",
        "Model": f"{counted(len(forest), whole)} of up to {counted(settings.n_nodes, part)}, "
        f"on {counted(len(model.used_features), 'feature')}, in {seconds:.1f} s",
        "Settings": f"{settings.votes} votes, {settings.loss} loss, "
        f"learning rate {settings.learning_rate:.2g}, "
        f"{seen} for each {whole}"
        + ("" if settings.jitter is None else f", jitter {settings.jitter:g}")
        + ("" if settings.copies == "none" else f", {settings.copies} copies")
        + ", pairs of columns" * bool(forest.is_pair.any()),
    }
    if len(model.classes) == 1:
        features = counted(len(model.used_features), "feature")
        lines = {
            "Data": lines["Data"].replace("1 classes", "1 class"),
            "Model": f"an anomaly detector on {features}, in {seconds:.1f} s",
        }
    lines |= _events(data, trained) if model.events else _errors(data, trained)
    if model.early_exit:
        lines["Early exit"] = f"checked every {model.early_exit.stride} trees"
    if cost and model.target and model.target.mcu:
        mcu, input, compiler = model.target.mcu, model.target.input, model.target.compiler
        how = f"as {compiler} links it" if cost.linked else "at most, with no compiler to link it"
        lines["Flash"] = f"{cost.flash:,} bytes on {mcu} with {input} input, {how}"
        lines["Flash"] += ", optimized for speed" * (model.layout == "speed")
        lines["Estimated worst case"] = (
            f"{cost.stack:,} bytes of stack and {cost.instructions:,} "
            f"{chip_named(mcu).unit} for {_examples(data, 1)}"
        )
    if cut_short:
        lines["Stopped early"] = "this is the best model found by then"
    output.say(*(f"{heading}: {text}" for heading, text in lines.items()))


def _events(data: TrainingData, trained: Trained) -> dict[str, str]:
    model = trained.model
    assert trained.events and model.recipe and model.events
    length, hop = model.recipe.framing
    lines = {
        "Detector": f"{counted(model.events.run, 'window')} in a row, of {length:,} samples and "
        f"{hop:,} apart; then a pause of {model.events.pause:,}"
    }
    lines |= event_lines(trained.events, model.recipe.rate, "takes held out of training")
    if data.test:
        figures = evaluate_events(model, data.test.X, data.test.y)
        tested = event_lines(figures, model.recipe.rate, data.test_files)
        lines |= {f"Test {heading.lower()}": text for heading, text in tested.items()}
    return lines


def _errors(data: TrainingData, trained: Trained) -> dict[str, str]:
    model, validation = trained.model, trained.validation
    measure, lines = "Hamming loss" if model.multilabel else "error", {}
    if validation:
        lines[f"Validation {measure}"] = f"{validation.error:.2%} {_held_out(data, validation)}"
        if validation.on_new_rows > validation.error + 0.005:
            lines[f"Expected {measure}"] = (
                f"{validation.on_new_rows:.2%}, since those also chose the settings"
            )
        for noun, error in validation.crossed:
            lines[f"On a new {noun}"] = f"{error:.2%} {measure}"
    if unknown := trained.unknown:
        lines["Called unknown"] = (
            f"{unknown.lost:.2%} of {_examples(data, unknown.n_rows)} held out of training"
        )
        lines["Called unknown"] += f", which with them have {unknown.error:.2%} error" * bool(
            validation
        )
    if data.test:
        figures = metrics.evaluate(model, data.test.X, data.test.y)
        rows = f"{_examples(data, figures.rows)} of {data.test_files}"
        lines[f"Test {measure}"] = f"{figures.error:.2%} on {rows}"
        if model.unknown:
            lines["Called unknown there"] = unknown_rates(figures, model.example)
    if validation:
        guess = "answer for each label" if model.multilabel else "class"
        useless = validation.on_new_rows >= 0.95 * validation.baseline
        baseline = f"{validation.baseline:.2%} {measure}" + ", so the model is no better" * useless
        lines[f"Always guessing the commonest {guess}"] = baseline
    if validation and validation.weakest:
        index, found, of = validation.weakest
        lines[f"Weakest {'label' if model.multilabel else 'class'}"] = (
            f"{quote(model.classes[index])}, recall {found / of:.1%} ({found:,} of {of:,} found)"
        )
    return lines


def print_trade_off(data: TrainingData, models: Sequence[tuple[str, Path, Trained]]) -> None:
    """A row for each budget."""
    from hamboost.chips.measure import TooLargeError, profile
    from hamboost.chips.probes.inputs import inputs_of, spread
    from hamboost.errors import MissingToolError

    first, windows = models[0][2].model, data.problem.windows  # all take the same input
    if windows is None:
        sample = spread(inputs_of(first, data.read.X), PROFILED_ROWS)
    else:
        sample = spread(list(windows), PROFILED_WINDOWS)
    rows = []
    for budget, path, trained in models:
        model, cost = trained.model, trained.cost
        assert cost and model.target and model.target.mcu
        unit = chip_named(model.target.mcu).unit
        try:
            mean = f"{profile(model, model.target.mcu, None, sample).mean_instructions:,.0f}"
        except MissingToolError:
            mean = "no emulator"
        except TooLargeError:
            mean = "a recording outgrows the RAM"
        rows.append(
            {"Budget": budget}
            | {
                heading: f"{share:.2%}"
                for heading, share in _shares(data, trained).items()
                if share is not None
            }
            | {"Flash": f"{cost.flash:,}", f"Mean {unit}": mean}
            | {f"Most {unit}": f"{cost.instructions:,}", "Model": str(path)}
        )
    output.table(list(rows[0]), [[row.get(heading, "") for heading in rows[0]] for row in rows])
    if validation := trained.validation:
        output.say(
            f"Errors are {_held_out(data, validation)}, where always guessing the commonest class "
            f"has {validation.baseline:.2%}. Mean {unit} are on training data."
        )


def _shares(data: TrainingData, trained: Trained) -> dict[str, float | None]:
    validation = trained.validation
    shares = {
        "Validation error": validation.error if validation else None,
        "Called unknown": trained.unknown.lost if trained.unknown else None,
        "Events not caught once": trained.events.error if trained.events else None,
        "Test error": _test_error(data, trained.model),
    }
    if validation:
        shares |= {f"On a new {noun}": error for noun, error in validation.crossed}
    if validation and validation.weakest:
        shares["Lowest recall"] = validation.weakest.found / validation.weakest.of
    return shares
