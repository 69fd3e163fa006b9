"""Giving the rows of recordings a bank of features to choose from, and copies to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Floats, Indices
from hamboost.model.schema import Schema
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.rows import Copies, Rows
from hamboost.trainer.selection.defaults import bank_settings
from hamboost.trainer.selection.folds import Split, thin_out
from hamboost.training.options import Options
from hamboost.training.prepare import Problem
from hamboost.windows.copies import CHANGES, CopyKind, copy_of
from hamboost.windows.features.summaries import Summary
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import Windows, feature_table, pick

# docs/tuning.md has what the copies are worth.
MOST_COPIES, MOST_COPIED_WINDOWS = 8, 2_000
# More windows get fewer features, so that the table stays near 300 MB.
MOST_CELLS, FEWEST_FEATURES = 75_000_000, 128
SCREENING_WINDOWS, SCREENING_TREES = 4_000, 1_000


class Banked(NamedTuple):
    """The features of every window, to stand in for those that the splits were made on."""

    schema: Schema
    features: Floats
    copies: Copies

    def of(self, rows: Rows) -> Rows:
        return replace(rows, features=self.features, copies=self.copies)

    def split(self, split: Split, outside: Problem | None, run: Run) -> Split:
        held_out = None
        if outside and outside.windows is not None and self.schema.recipe:
            features = feature_table(self.schema.recipe, outside.windows, run.threads)
            held_out = replace(outside.rows, features=features)
        return replace(split, rows=self.of(split.rows), outside=held_out)


def with_bank(problem: Problem, bank: Recipe, options: Options, run: Run) -> Banked:
    assert problem.windows is not None
    windows = problem.windows
    kinds = [kind for kind in CHANGES if options.copies in (None, kind)]
    if options.copies is None and (not options.chooses or problem.rows.n_classes == 1):
        kinds = kinds[:1]
    count = min(MOST_COPIES, MOST_COPIED_WINDOWS // len(windows))
    count = max(count, 1) if options.copies else count
    run.progress("Computing features", 0, 1 + len(kinds))
    features, copies = feature_table(bank, windows, run.threads), {}
    for done, kind in enumerate(kinds if count else (), start=1):
        run.progress("Computing features", done, 1 + len(kinds))
        copies[kind] = _copies(bank, windows, kind, count, run)
    return Banked(
        problem.schema.with_recipe(bank), features, Copies(copies, np.arange(len(windows)))
    )


def _copies(bank: Recipe, windows: Windows, kind: CopyKind, count: int, run: Run) -> Floats:
    random, any_length = np.random.default_rng(run.seed), len(set(map(len, windows))) > 1
    copies = [copy_of(window, kind, any_length, random) for _ in range(count) for window in windows]
    return feature_table(bank, copies, run.threads).reshape(count, len(windows), -1)


def screened(
    bank: Recipe, problem: Problem, splits: Sequence[Split], run: Run
) -> tuple[Recipe, Sequence[Split]]:
    """The features that there is room for, chosen on windows that the splits never hold out.
    If they hold out every window, the last of them is given up."""
    assert problem.windows is not None
    rows, room = problem.rows, max(MOST_CELLS // len(problem.rows), FEWEST_FEATURES)
    if len(bank.features) <= room:
        return bank, splits
    if rows.n_classes == 1:  # no trees can rank them, and the filters were drawn at random
        return bank.with_features(bank.features[:room]), splits
    unseen = _never_held_out(len(rows), splits)
    if len(unseen) < len(rows) / 10:
        splits = splits[:-1]
        unseen = _never_held_out(len(rows), splits)
    chosen = thin_out(unseen, SCREENING_WINDOWS, np.random.default_rng(run.seed))
    features = feature_table(bank, pick(problem.windows, chosen), run.threads)
    some = replace(rows.take(chosen), features=features)
    pilot = fit_forest(some, bank_settings(some, SCREENING_TREES), SCREENING_TREES, run.aside())
    worth = pilot.importances(len(bank.features))
    # A small budget may have room only for the summaries' code.
    is_summary = np.array([isinstance(each, Summary) for each in bank.features])
    worth[
        np.flatnonzero(is_summary)[np.argsort(-worth[is_summary], kind="stable")[: room // 4]]
    ] = np.inf
    kept = np.sort(np.argsort(-worth, kind="stable")[:room])
    return bank.with_features(bank.features[at] for at in kept), splits


def _never_held_out(n_rows: int, splits: Sequence[Split]) -> Indices:
    return reduce(
        np.intersect1d, (each.train for each in splits if each.train is not None), np.arange(n_rows)
    )
