"""A short list of thresholds for a small model to draw on, so that a node names one in few bits.

The list follows a pilot forest: it is dense where the pilot cuts often.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Doubles, Floats, Indices
from hamboost.model.forest import Forest
from hamboost.trainer.kernels.binning import CUTS_PER_ROW, MAX_BINS


class Vocabulary(NamedTuple):
    """2^bits thresholds that all columns share, or 2^bits tests, each a column and a threshold.

    Shared thresholds suit columns of one scale, such as pixels. Tests suit mixed units, and leave
    weak columns out. With "own", each column has 2^bits thresholds, as a window's features do in C.
    """

    kind: Literal["shared", "tests", "own"]
    bits: int

    def bits_per_node(self, n_columns: int) -> int:
        return self.bits + (self.kind != "tests") * (n_columns - 1).bit_length()


def choose_cuts(vocabulary: Vocabulary, pilot: Forest, whole: list[bool]) -> Floats:
    """Each column's cuts, as binning takes them. `whole` says which columns hold whole numbers."""
    cuts = np.full((len(whole), CUTS_PER_ROW), np.nan, np.float32)
    thresholds = pilot.threshold.astype(np.float64)
    # On whole numbers, 4 cuts where 3.5 does, and is shorter.
    thresholds = np.where(np.array(whole)[pilot.feature], np.ceil(thresholds), thresholds)
    weights = np.repeat(pilot.alpha, pilot.size) * np.sqrt(pilot.left_size + pilot.right_size + 1.0)
    if vocabulary.kind == "shared":
        values = _representatives(thresholds, weights, 1 << vocabulary.bits)
        cuts[:, : len(values)] = values
        return cuts
    usage = np.bincount(pilot.feature, weights, len(whole))
    distinct = np.unique(np.stack([pilot.feature, thresholds]), axis=1)[0].astype(np.intp)
    counts = np.bincount(distinct, minlength=len(whole))
    if vocabulary.kind == "own":
        counts = np.minimum(counts, 1 << vocabulary.bits)
    else:
        counts = _apportion(usage, counts, 1 << vocabulary.bits)
    for column in np.flatnonzero(counts):
        mine = pilot.feature == column
        values = _representatives(thresholds[mine], weights[mine], counts[column])
        cuts[column, : len(values)] = values
    return cuts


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
