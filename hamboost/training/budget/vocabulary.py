"""A short list of thresholds for a small model to draw on, so that a node names one in few bits.

The list follows a pilot forest: it is dense where the pilot cuts often.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Doubles, Floats, Indices, Ints
from hamboost.model.forest import Forest
from hamboost.trainer.kernels.binning import CUTS_PER_ROW, MAX_BINS


class Vocabulary(NamedTuple):
    """2^bits thresholds that all columns share, or 2^bits tests, each a column and a threshold.

    Shared thresholds suit columns of one scale, such as pixels. Tests suit mixed units, and leave
    weak columns out. With "own", each column has 2^bits thresholds, as a window's features do in C.
    """

    kind: Literal["shared", "tests", "own"]
    bits: int
    n_pairs: int = 0  # the most pairs of columns that it has beside the single ones

    def bits_per_node(self, n_columns: int) -> int:
        return self.bits + (self.kind != "tests") * (n_columns + self.n_pairs - 1).bit_length()


def choose_cuts(vocabulary: Vocabulary, pilot: Forest, whole: list[bool]) -> tuple[Floats, Ints]:
    """The cuts of each column and then of each pair, as binning takes them; and those pairs.
    `whole` says which columns hold whole numbers."""
    n_columns = len(whole)
    pilot, pairs = pilot.unfolded(n_columns)
    weights = np.repeat(pilot.alpha, pilot.size) * np.sqrt(pilot.left_size + pilot.right_size + 1.0)
    usage = np.bincount(pilot.feature, weights, n_columns + len(pairs))[n_columns:]
    is_kept = np.ones(n_columns + len(pairs), bool)
    is_kept[n_columns + np.argsort(-usage, kind="stable")[vocabulary.n_pairs :]] = False
    nodes = is_kept[pilot.feature]
    columns, thresholds = pilot.feature[nodes], pilot.threshold[nodes].astype(np.float64)
    # On whole numbers, 4 cuts where 3.5 does, and is shorter. A pair's cuts are whole already.
    is_whole = np.append(whole, np.ones(len(pairs), bool))
    thresholds = np.where(is_whole[columns], np.ceil(thresholds), thresholds)
    cuts = np.full((len(is_kept), CUTS_PER_ROW), np.nan, np.float32)
    if vocabulary.kind == "shared":
        # Pairs of fractions are on a scale of their own.
        apart = (np.arange(len(is_kept)) >= n_columns) & (not all(whole))
        for kind in np.unique(apart[columns]):
            mine = apart[columns] == kind
            values = _representatives(thresholds[mine], weights[nodes][mine], 1 << vocabulary.bits)
            cuts[is_kept & (apart == kind), : len(values)] = values
    else:
        _choose_for_each(vocabulary, columns, thresholds, weights[nodes], cuts)
    is_kept[n_columns:] &= ~np.isnan(cuts[n_columns:, 0])
    return cuts[is_kept], pairs[is_kept[n_columns:]]


def _choose_for_each(
    vocabulary: Vocabulary, columns: Ints, thresholds: Doubles, weights: Array, cuts: Floats
) -> None:
    usage = np.bincount(columns, weights, len(cuts))
    distinct = np.unique(np.stack([columns, thresholds]), axis=1)[0].astype(np.intp)
    counts = np.bincount(distinct, minlength=len(cuts))
    if vocabulary.kind == "own":
        counts = np.minimum(counts, 1 << vocabulary.bits)
    else:
        counts = _apportion(usage, counts, 1 << vocabulary.bits)
    for column in np.flatnonzero(counts):
        mine = columns == column
        values = _representatives(thresholds[mine], weights[mine], counts[column])
        cuts[column, : len(values)] = values


def _apportion(usage: Array, most: Indices, total: int) -> Indices:
    """Share out the tests by usage, each to the column with the most usage per test."""
    seats = np.arange(MAX_BINS - 1)
    claims = np.where(seats < most[:, None], usage[:, None] / (seats + 0.5), 0).ravel()
    won = np.argsort(-claims, kind="stable")[: min(total, np.count_nonzero(claims))]
    return np.bincount(won // len(seats), minlength=len(usage))


def _representatives(thresholds: Doubles, weights: Array, count: int) -> list[float]:
    """A short number for each of `count` runs of the thresholds, of about equal weight."""
    count = min(count, MAX_BINS - 1)
    values, index = np.unique(thresholds, return_inverse=True)
    if len(values) <= count:
        return list(values)
    # A value that outweighs a whole run would take several and give one. Cap it at one.
    mass = np.bincount(index, weights)
    for _ in range(8):
        mass = np.minimum(mass, mass.sum() / count)
    position = np.cumsum(mass) / mass.sum() * count
    low, high = (values[np.searchsorted(position, np.arange(count) + at)] for at in (0.3, 0.7))
    return sorted(set(map(_shortest_between, low, high)))


def _shortest_between(low: float, high: float) -> float:
    """The number in [low, high] with the fewest significant bits."""
    if low <= 0 <= high:
        return 0.0
    step = 2.0 ** math.frexp(max(abs(low), abs(high)))[1]
    while math.ceil(low / step) * step > high:
        step /= 2
    return math.ceil(low / step) * step
