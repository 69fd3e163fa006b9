"""Every check, with each finding placed in the user's files."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from hamboost._support.arrays import Indices
from hamboost.audit.labels import suspect_labels
from hamboost.audit.leaning import leanings
from hamboost.audit.takes import Flaw, flaws_of
from hamboost.data.load.examples import Examples
from hamboost.errors import InputError
from hamboost.trainer.fitting import Run
from hamboost.trainer.selection.folds import make_splits
from hamboost.trainer.selection.related import copies_among
from hamboost.training import signals
from hamboost.training.options import Options
from hamboost.training.pipeline import N_FOLDS
from hamboost.training.prepare import Problem, prepare
from hamboost.windows.bank import draw_bank

Finding: TypeAlias = dict[str, Any]


class Findings(NamedTuple):
    """As `hamboost audit --json` prints them."""

    unit: str
    examples: int
    error: float  # for multi-label, the Hamming loss
    labels: list[Finding]
    takes: list[Finding]
    columns: list[Finding]


def audit(examples: Examples, run: Run) -> Findings:
    assert examples.origins is not None
    origins = examples.origins.reset_index(drop=True)
    problem = prepare(
        examples.X,
        examples.y,
        groups=examples.groups,
        label_names=examples.label_names,
        recipe=examples.recipe,
        order=examples.order,
    )
    schema, rows = problem.schema, problem.rows
    splits = on_summaries = make_splits(rows, N_FOLDS, run.seed, most_held_out=len(rows))
    if not splits:
        raise InputError("nothing is left to predict from: each group is a copy of another")
    if schema.recipe and problem.windows is not None:
        bank = draw_bank(schema.recipe, problem.windows, run.seed)
        # The bank of a great many windows is thinned out once, with little effect on a label.
        bank, _ = signals.screened(bank, problem, splits, run)
        banked = signals.with_bank(problem, bank, Options(n_trees=1), run)
        splits = [banked.split(split, None, run) for split in splits]
    unit = _units(origins)
    suspects, error = suspect_labels(schema, splits, unit, run)
    labels = [_placed(origins, each._asdict()) for each in suspects]
    columns = [each._asdict() for each in leanings(problem, on_summaries, run)]
    takes = _takes(examples, problem, origins, unit)
    return Findings(schema.example, len(rows), error, labels, takes, columns)


def _units(origins: pd.DataFrame) -> Indices:
    """One number for all the windows of a recording, and else one for each example."""
    if "recording" not in origins:
        return np.arange(len(origins))
    return np.asarray(origins.groupby(["file", "recording"], observed=True).ngroup(), np.intp)


def _place(origins: pd.DataFrame, example: int) -> Finding:
    return {str(name): values.iloc[example] for name, values in origins.items()}


def _placed(origins: pd.DataFrame, finding: Finding) -> Finding:
    return _place(origins, finding.pop("example")) | finding


def _takes(
    examples: Examples, problem: Problem, origins: pd.DataFrame, unit: Indices
) -> list[Finding]:
    """A recording's flaw is listed once, at the first window that has it."""
    rows, recipe = problem.rows, problem.schema.recipe
    if recipe:
        flaws = list(flaws_of(list(examples.X), rows.strata()))  # type: ignore[arg-type]
    elif (first := copies_among(rows)) is None:
        return []
    else:
        copies = np.flatnonzero(first != np.arange(len(rows))).tolist()
        flaws = [Flaw(at, "repeated", [], int(first[at])) for at in copies]
    found: dict[tuple[str, int], Finding] = {}
    for at, kind, axes, original in flaws:
        if (key := (kind, int(unit[at]))) not in found:
            found[key] = _place(origins, at) | {"kind": kind, "axes": [], "n_examples": 0}
            if original is not None:
                same = bool(np.array_equal(rows.labels[at], rows.labels[original]))
                found[key] |= {"original": _place(origins, original), "same_label": same}
        names = [recipe.axes[axis] for axis in axes] if recipe else []
        found[key]["axes"] = list(dict.fromkeys([*found[key]["axes"], *names]))
        found[key]["n_examples"] += 1
    return list(found.values())
