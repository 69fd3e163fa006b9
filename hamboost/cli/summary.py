"""What `hamboost train` says when it is done."""

from collections.abc import Sequence
from pathlib import Path

from hamboost.chips.catalog import chip_named
from hamboost.cli import output
from hamboost.problem import Problem
from hamboost.trainer.validation import Validation
from hamboost.training import Trained

PROFILED_ROWS, PROFILED_WINDOWS = 200, 20


def print_summary(problem: Problem, trained: Trained, held_out: str, seconds: float) -> None:
    """`held_out` says where the validation rows came from."""
    model, fit, cost = trained
    settings, forest = fit.settings, model.forest
    kind = "labels" if model.multilabel else "classes"
    example = "window" if model.recipe else "row"
    lines = {
        "Data": f"{len(problem.rows):,} {example}s, "
        f"{len(model.columns):,} features, {len(model.classes):,} {kind}",
        "Model": f"{len(forest):,} trees of up to {settings.n_nodes} nodes, "
        f"on {len(forest.used_features):,} features, in {seconds:.1f} s",
        "Settings": f"{settings.votes} votes, {settings.loss} loss, "
        f"learning rate {settings.learning_rate:.2g}, "
        f"{settings.max_features:.0%} of the features for each tree"
        + ("" if settings.jitter is None else f", jitter {settings.jitter:g}"),
    }
    if fit.validation:
        measure = "Validation Hamming loss" if model.multilabel else "Validation error"
        lines[measure] = f"{fit.validation.error:.2%} {_provenance(fit.validation, held_out)}"
    if model.early_exit:
        lines["Early exit"] = f"checked every {model.early_exit.stride} trees"
    if cost and model.target and model.target.mcu:
        how = "as linked" if cost.linked else "at most: with no cross compiler, the code is a bound"
        lines["Flash"] = (
            f"{cost.flash:,} bytes on {model.target.mcu} with {model.target.input} input, {how}"
        )
        lines["Worst case"] = (
            f"{cost.stack:,} bytes of stack and {cost.instructions:,} "
            f"{chip_named(model.target.mcu).unit} a {example}, at most"
        )
    if fit.cut_short:
        lines["Stopped early"] = "this is the best model found by then"
    for heading, text in lines.items():
        output.out().print(f"{heading}: {text}")


def print_trade_off(X: object, models: Sequence[tuple[str, Path, Trained]], held_out: str) -> None:
    """A row for each budget. `X` is the training data, as `Model.scores` takes it."""
    from hamboost.chips.inputs import inputs_of, spread
    from hamboost.chips.measure import TooLargeError, profile
    from hamboost.errors import MissingToolError

    first = models[0][2].model  # all have the same columns and recipe
    sample = spread(inputs_of(first, X), PROFILED_WINDOWS if first.recipe else PROFILED_ROWS)
    rows, unit, note = [], "", ""
    for budget, path, (model, fit, cost) in models:
        assert cost and fit.validation and model.target and model.target.mcu
        unit, note = chip_named(model.target.mcu).unit, _provenance(fit.validation, held_out)
        try:
            mean = f"{profile(model, model.target.mcu, None, sample).mean_instructions:,.0f}"
        except MissingToolError:
            mean = "no emulator"
        except TooLargeError:
            mean = "a recording outgrows the RAM"
        error, flash = f"{fit.validation.error:.2%}", f"{cost.flash:,}"
        rows.append((budget, error, flash, mean, f"{cost.instructions:,}", path))
    headers = ("Budget", "Validation error", "Flash", f"Mean {unit}", f"Most {unit}", "Model")
    output.table(headers, rows)
    output.out().print(f"Errors are {note}. Mean {unit} are on training rows.")


def _provenance(validation: Validation, held_out: str) -> str:
    text = f"on {validation.n_rows:,} {held_out}"
    if validation.grouped:
        text += ", in whole runs of related rows"
    return f"{text}, which also chose the settings" if validation.chose_settings else text
