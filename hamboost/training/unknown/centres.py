"""Where each class lies, in a few columns that say the most and do not say the same."""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Doubles, Indices
from hamboost.model.novelty import Novelty, levels
from hamboost.model.pairs import LIMIT_BITS, MAX_SHIFT

# On held-out classes of thirteen sets of signals, the area under the curve was 0.716 with this
# choice of columns, and 0.682 with the most telling alone. Caps of 6 and 12 did equally well.
REDUNDANCY, CAP_IN_SPREADS = 0.9, 10
LEAST_SPREAD = 0.02  # of a column's spread over all the classes
_ROWS_FOR_LIKENESS, _MOST_COMPARED, _CLUSTERING_ROUNDS = 600, 1_000, 6


class Size(NamedTuple):
    n_columns: int
    n_centres: int  # for each class
    bits: int  # in each coordinate of a centre
    n_guards: int


def fit_centres(
    values: Doubles,
    labels: Indices,
    n_classes: int,
    size: Size,
    least_unit: Doubles,
    contrast: Doubles | None = None,
) -> Novelty:
    """On these columns, as yet with no guard and no limit. A column says much if other rows lie
    far from a class: by default those of all the classes, or else the `contrast`."""
    centres = _medians(values, labels, n_classes)
    whole = _spread((values if contrast is None else contrast) - np.nanmedian(values, axis=0))
    floor = np.maximum(LEAST_SPREAD * whole, np.maximum(least_unit, 1e-30))
    spread = np.maximum(_spread(values - centres[labels]), floor)
    chosen = _varied((values - centres[labels]) / spread, whole / spread, size.n_columns)
    values, centres, spread = values[:, chosen], centres[:, chosen], spread[chosen]

    if size.n_centres > 1:
        filled = np.where(np.isnan(values), centres[labels], values)
        cluster = _clusters(filled / spread, labels, size.n_centres)
        centres = _medians(
            values, cluster, n_classes * size.n_centres, centres.repeat(size.n_centres, 0)
        )
        spread = np.maximum(_spread(values - centres[cluster]), floor[chosen])

    steps_per_spread = size.bits / 2
    shifts = np.rint(np.log2(steps_per_spread / spread))
    with np.errstate(divide="ignore"):
        for reach, most in (
            (np.ptp(centres, axis=0), 2**size.bits - 2),
            (np.abs(centres).max(axis=0), 2 ** (LIMIT_BITS - 1)),
            (least_unit[chosen], 1),
        ):
            shifts = np.minimum(shifts, np.floor(np.log2(most / reach)))
    shifts = shifts.clip(-MAX_SHIFT, MAX_SHIFT).astype(int)
    coded = levels(centres.astype(np.float32), shifts).reshape(n_classes, size.n_centres, -1)
    return Novelty(
        tuple(chosen.tolist()),
        tuple(shifts.tolist()),
        tuple(tuple(map(tuple, own)) for own in coded.tolist()),
        cap=round(CAP_IN_SPREADS * steps_per_spread),
    )


def _spread(deviations: Doubles) -> Doubles:
    known = np.maximum((~np.isnan(deviations)).sum(axis=0), 1)
    return np.asarray(np.nansum(np.abs(deviations), axis=0) / known)


def _medians(values: Doubles, groups: Indices, count: int, default: Array | None = None) -> Doubles:
    """[groups, columns]. Where a group has no value, it gets the `default`, or that of all."""
    medians = np.full((count, values.shape[1]), np.nan)
    for group in np.unique(groups):
        own = np.sort(values[groups == group], axis=0)  # with NaN last
        middle = np.maximum((~np.isnan(own)).sum(axis=0) - 1, 0) // 2
        medians[group] = np.take_along_axis(own, middle[None], axis=0)[0]
    return np.where(
        np.isnan(medians), np.nanmedian(values, axis=0) if default is None else default, medians
    )


def _varied(deviations: Doubles, worth: Doubles, count: int) -> Indices:
    """Each column that is taken lowers the worth of those that stray together with it."""
    compared = np.argsort(-worth, kind="stable")[:_MOST_COMPARED]
    some = np.nan_to_num(deviations[:: -(-len(deviations) // _ROWS_FOR_LIKENESS), compared])
    # On a grid of whole numbers the products are exact, whatever order BLAS sums them in.
    some = np.rint(16 * (some - some.mean(axis=0)).clip(-CAP_IN_SPREADS, CAP_IN_SPREADS))
    products = some.T @ some
    likeness = np.square(products) / np.outer(*[products.diagonal() + 1] * 2)
    worth, taken = worth[compared], []
    for _ in range(min(count, len(compared))):
        taken.append(int(worth.argmax()))
        worth *= 1 - REDUNDANCY * likeness[taken[-1]]
        worth[taken] = -1
    return np.sort(compared[taken])


def _clusters(points: Doubles, labels: Indices, count: int) -> Indices:
    """k-medians within each class. Class k has the clusters from k * count on."""
    cluster = labels * count
    for label in np.unique(labels):
        own = points[labels == label]
        centres = own[np.random.default_rng(0).choice(len(own), count, replace=len(own) < count)]
        for _ in range(_CLUSTERING_ROUNDS):
            nearest = np.argmin([np.abs(own - each).sum(axis=1) for each in centres], axis=0)
            centres = _medians(own, nearest, count, centres)
        cluster[labels == label] += nearest
    return cluster
