"""A column that a model leans on, and that may tell when a row was recorded, not what it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from hamboost._support.arrays import Bools
from hamboost.audit.held_out import error_of, held_out_parts
from hamboost.trainer.fitting import Run
from hamboost.trainer.selection.folds import Split
from hamboost.training.prepare import Problem
from hamboost.windows.features.summaries import Summary

_ROWS_EXAMINED = 100_000
LEAST_SHARE = 0.15  # of the importance
# A slow column's variance within a take, or from row to row, is at most this share of all of it.
SLOW = 0.02
# A column gives the answer away if the error is so much lower with it, in both of these ways.
GIVEAWAY_FACTOR, GIVEAWAY_GAIN = 5, 0.05


class Leaning(NamedTuple):
    column: str  # or axis
    reason: Literal["slow", "giveaway"]
    share: float
    error: float
    error_without: float


def leanings(problem: Problem, splits: Sequence[Split], run: Run) -> list[Leaning]:
    """For recordings it judges by the summaries, which each read one axis."""
    schema, recipe = problem.schema, problem.schema.recipe
    names, owner = [column.name for column in schema.columns], np.arange(len(schema.columns))
    if recipe:
        owner = np.array([each.channel for each in recipe.features if isinstance(each, Summary)])
        names = list(recipe.axes)
    if len(names) < 2:
        return []
    usable = owner < len(names)  # the norm mixes all the axes
    parts = held_out_parts(_with_only(splits, usable), run)
    worth = np.mean([part.forest.importances(len(owner)) for part in parts], axis=0)
    shares, error, found = np.bincount(owner, worth), error_of(parts), []
    slow = _slow_ones(problem)
    for at in np.argsort(-shares)[: (shares >= LEAST_SHARE).sum()].tolist():
        is_slow = slow[at]
        # An axis that tells the classes apart alone is just a good sensor.
        if is_slow or (shares[at] == shares.max() and not recipe):
            without = error_of(held_out_parts(_with_only(splits, usable & (owner != at)), run))
            figures = float(shares[at]), error, without
            if is_slow:
                found.append(Leaning(names[at], "slow", *figures))
            elif without > max(GIVEAWAY_FACTOR * error, error + GIVEAWAY_GAIN):
                alone = error_of(held_out_parts(_with_only(splits, owner == at), run))
                if alone <= error + (without - error) / 4:
                    found.append(Leaning(names[at], "giveaway", *figures))
    return found


def _with_only(splits: Sequence[Split], kept: Bools) -> list[Split]:
    """The other columns become constant, so that all keep their places."""
    rows = splits[0].rows
    rows = rows if kept.all() else replace(rows, features=np.where(kept, rows.features, 0))
    return [replace(split, rows=rows) for split in splits]


def _slow_ones(problem: Problem) -> Bools:
    """The columns that move far less within a take, or from a row to the next, than in all the
    data. Where most do, that is just how the data is."""
    rows = problem.rows
    if problem.windows is not None:
        within = np.mean([window.var(axis=0) for window in problem.windows], axis=0)
        overall = np.var([window.mean(axis=0) for window in problem.windows], axis=0)
    else:
        values = np.ma.masked_invalid(rows.features[:_ROWS_EXAMINED].astype(np.float64))
        values = values if rows.order is None else values[rows.order[:_ROWS_EXAMINED].argsort()]
        within = np.ma.filled(np.square(np.diff(values, axis=0)).mean(axis=0) / 2, 0)
        overall = np.ma.filled(values.var(axis=0), 0)
    slow = np.asarray(within < SLOW * overall)
    return np.asarray(slow & (slow.mean() <= 0.5))
