"""A few limits that no known input comes near, chosen to catch the most faults.

A distance adds up many columns, and can miss an input that is far off in only a few.
"""

import math
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Doubles, Indices
from hamboost.model.novelty import Guard
from hamboost.model.pairs import MAX_SHIFT

# A limit lies this far beyond the known values, as a share of their range or else of their size.
# Fewer rows show less of that range.
RANGE_MARGIN, SIZE_MARGIN, ROWS_FOR_MARGIN = 0.2, 0.3, 8
ALL_CLASSES_BONUS = 1.2  # such a limit rests on more rows
NEW_WORK_WORTH = 0.6  # of a feature that the model would have to compute for the guard alone
_LEVEL_BITS = 6


class Extent(NamedTuple):
    """Of the known rows: [classes, columns], and the number in each class."""

    lowest: Doubles
    highest: Doubles
    counts: Indices

    @classmethod
    def of(cls, values: Doubles, labels: Indices, n_classes: int) -> "Extent":
        """A missing value makes both ends NaN, where no guard can be."""
        lowest, highest = np.full((2, n_classes, values.shape[1]), np.nan)
        for label in np.unique(labels):
            own = values[labels == label]
            lowest[label], highest[label] = own.min(axis=0), own.max(axis=0)
        return cls(lowest, highest, np.bincount(labels, minlength=n_classes))


def choose_guards(
    known: Extent,
    faults: Doubles,
    worths: Doubles,
    winners: Indices,
    count: int,
    least_unit: Doubles,
    new_work: Indices,
    most_new: int,
) -> tuple[Guard, ...]:
    """`winners` are the classes that the trees give the faults. A column's `new_work` numbers
    what must be computed for it, or is -1 if the model does that anyway."""
    n_classes, limits = len(known.counts), _limits(known, least_unit)

    def tripping(faults: Doubles, limit: Doubles) -> Doubles:
        return np.stack([faults < limit[..., 0, :], faults >= limit[..., 1, :]], axis=1)

    trips_own, trips_all = tripping(faults, limits[winners]), tripping(faults, limits[-1])

    def caught_by_each(rows: Indices) -> Doubles:
        caught = np.zeros(limits.shape)
        for winner in np.unique(winners[rows]):
            own = rows[winners[rows] == winner]
            caught[winner] = np.einsum("i,ijk->jk", worths[own], trips_own[own])
        caught[-1] = ALL_CLASSES_BONUS * np.einsum("i,ijk->jk", worths[rows], trips_all[rows])
        return caught

    guards, left = [], np.arange(len(faults))
    gain, new_work = caught_by_each(left), new_work.copy()
    for _ in range(count):
        worth = gain * np.where(new_work < 0, 1, NEW_WORK_WORTH * (most_new > 0))
        winner, above, column = map(int, np.unravel_index(worth.argmax(), worth.shape))
        if worth[winner, above, column] < worths.min() / 2:
            break
        if new_work[column] >= 0:
            new_work[new_work == new_work[column]], most_new = -1, most_new - 1
        only = None if winner == n_classes else winner
        limit = float(limits[winner, above, column])
        guards.append(_guard(column, limit, bool(above), only, least_unit[column]))
        trips = (trips_all if only is None else trips_own)[left, above, column]
        is_caught = trips if only is None else trips & (winners[left] == only)
        gain, left = gain - caught_by_each(left[is_caught]), left[~is_caught]
    return tuple(guards)


def _limits(known: Extent, least_unit: Doubles) -> Doubles:
    """[classes and then all of them, (below, above), columns]"""
    seen = known.counts > 0
    low = np.vstack([known.lowest, known.lowest[seen].min(axis=0)])
    high = np.vstack([known.highest, known.highest[seen].max(axis=0)])
    doubt = ROWS_FOR_MARGIN / np.append(known.counts, known.counts.sum()).clip(1)[:, None]
    margin = (RANGE_MARGIN + doubt) * (high - low)
    below = low - np.maximum(margin, SIZE_MARGIN * np.abs(low))
    above = high + np.maximum(margin, SIZE_MARGIN * np.abs(high))
    # Sizes vary by factors, so one that is far smaller than any known lies close to zero.
    below = np.where(low > 0, np.maximum(below, low / (1.6 + 2 * doubt)), below) - least_unit
    above += least_unit
    return np.stack([below, np.where(above > high, above, np.nan)], axis=1)


def _guard(column: int, limit: float, above: bool, winner: int | None, least_unit: float) -> Guard:
    shift = min(max(_LEVEL_BITS - math.frexp(limit)[1], -MAX_SHIFT), 0 if least_unit else MAX_SHIFT)
    return Guard(column, shift, math.ceil(math.ldexp(limit, shift)), above, winner)
