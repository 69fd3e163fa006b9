"""What `hamboost train` says when it is done."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hamboost._support.messages import counted, quote
from hamboost.chips.catalog import chip_named
from hamboost.cli import output
from hamboost.model import decisions
from hamboost.model.model import Model
from hamboost.trainer.selection.validation import Validation
from hamboost.training.pipeline import Trained
from hamboost.training.prepare import Problem

PROFILED_ROWS, PROFILED_WINDOWS = 200, 20


class Context(NamedTuple):
    """Where the figures come from."""

    problem: Problem
    group: str  # what one group is called
    validation_files: str
    test: Problem | None
    test_files: str

    def examples(self, number: int) -> str:
        return counted(number, self.problem.schema.example)

    def held_out(self, validation: Validation) -> str:
        rows = self.examples(validation.n_rows)
        if self.validation_files:
            return f"on {rows} of {self.validation_files}"
        if validation.unit == "stretches":
            return f"on {rows} held out in stretches of time"
        if validation.unit == "groups" and not rows.endswith(f"{self.group}s"):
            return f"on {rows} held out by {self.group}"
        return f"on {rows} held out of training"

    def test_error(self, model: Model) -> float | None:
        if self.test is None:
            return None
        rows, windows = self.test.rows, self.test.windows
        scores = (
            model.encoded_scores(rows.features) if windows is None else model.sample_scores(windows)
        )
        return float((decisions.decide(scores, model.multilabel) != rows.labels).mean())


def print_summary(context: Context, trained: Trained, seconds: float) -> None:
    model, settings, _, cost, cut_short, _ = trained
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
        "Data": f"{context.examples(len(context.problem.rows))}, {width}, "
        f"{len(model.classes):,} {kind}",
        "Model": f"{counted(len(forest), whole)} of up to {counted(settings.n_nodes, part)}, "
        f"on {counted(len(forest.used_features), 'feature')}, in {seconds:.1f} s",
        "Settings": f"{settings.votes} votes, {settings.loss} loss, "
        f"learning rate {settings.learning_rate:.2g}, "
        f"{seen} for each {whole}"
        + ("" if settings.jitter is None else f", jitter {settings.jitter:g}")
        + ("" if settings.copies == "none" else f", {settings.copies} copies")
        + ", pairs of columns" * bool(forest.is_pair.any()),
        **_errors(context, trained),
    }
    if model.early_exit:
        lines["Early exit"] = f"checked every {model.early_exit.stride} trees"
    if cost and model.target and model.target.mcu:
        mcu, input, compiler = model.target.mcu, model.target.input, model.target.compiler
        how = f"as {compiler} links it" if cost.linked else "at most, with no compiler to link it"
        lines["Flash"] = f"{cost.flash:,} bytes on {mcu} with {input} input, {how}"
        lines["Estimated worst case"] = (
            f"{cost.stack:,} bytes of stack and {cost.instructions:,} "
            f"{chip_named(mcu).unit} for {context.examples(1)}"
        )
    if cut_short:
        lines["Stopped early"] = "this is the best model found by then"
    output.say(*(f"{heading}: {text}" for heading, text in lines.items()))


def _errors(context: Context, trained: Trained) -> dict[str, str]:
    model, validation = trained.model, trained.validation
    measure, lines = "Hamming loss" if model.multilabel else "error", {}
    if validation:
        lines[f"Validation {measure}"] = f"{validation.error:.2%} {context.held_out(validation)}"
        if validation.on_new_rows > validation.error + 0.005:
            lines[f"Expected {measure}"] = (
                f"{validation.on_new_rows:.2%}, since those also chose the settings"
            )
        for noun, error in validation.crossed:
            lines[f"On a new {noun}"] = f"{error:.2%} {measure}"
    if context.test is not None:
        rows = f"{context.examples(len(context.test.rows))} of {context.test_files}"
        lines[f"Test {measure}"] = f"{context.test_error(model):.2%} on {rows}"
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


def print_trade_off(
    context: Context, X: object, models: Sequence[tuple[str, Path, Trained]]
) -> None:
    """A row for each budget. `X` is the training data, as `Model.scores` takes it."""
    from hamboost.chips.measure import TooLargeError, profile
    from hamboost.chips.probes.inputs import inputs_of, spread
    from hamboost.errors import MissingToolError

    first = models[0][2].model  # all have the same columns and recipe
    sample = spread(inputs_of(first, X), PROFILED_WINDOWS if first.recipe else PROFILED_ROWS)
    rows = []
    for budget, path, (model, _, validation, cost, *_) in models:
        assert cost and validation and model.target and model.target.mcu
        unit = chip_named(model.target.mcu).unit
        try:
            mean = f"{profile(model, model.target.mcu, None, sample).mean_instructions:,.0f}"
        except MissingToolError:
            mean = "no emulator"
        except TooLargeError:
            mean = "a recording outgrows the RAM"
        errors = {"Validation error": validation.error, "Test error": context.test_error(model)}
        errors |= {f"On a new {noun}": error for noun, error in validation.crossed}
        if validation.weakest:
            errors["Lowest recall"] = validation.weakest.found / validation.weakest.of
        rows.append(
            {"Budget": budget}
            | {heading: f"{error:.2%}" for heading, error in errors.items() if error is not None}
            | {"Flash": f"{cost.flash:,}", f"Mean {unit}": mean}
            | {f"Most {unit}": f"{cost.instructions:,}", "Model": str(path)}
        )
    assert validation
    output.table(list(rows[0]), [[row.get(heading, "") for heading in rows[0]] for row in rows])
    output.say(
        f"Errors are {context.held_out(validation)}, where always guessing the commonest class "
        f"has {validation.baseline:.2%}. Mean {unit} are on training data."
    )
