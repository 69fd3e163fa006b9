"""Extra copies of the training rows, moved a little, which smooth the trees' staircase boundary."""

from dataclasses import replace

import numpy as np

from hamboost._support.arrays import Floats, Indices
from hamboost.trainer.pairing import candidate_pairs
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Settings

MAX_COPIES = 10
MAX_CELLS = 50_000_000  # in all the copies together
NEIGHBOURS = 8
NEIGHBOURHOOD_ROWS = 2_000  # a larger class is searched in random parts, to keep the time linear


def n_copies(rows: Rows) -> int:
    return min(MAX_COPIES, MAX_CELLS // (len(rows) * (rows.features.shape[1] + rows.n_outputs)))


def augment(rows: Rows, settings: Settings, seed: int) -> tuple[Rows, Settings]:
    """The rows with the copies and pairs that the settings ask for, and the settings for them."""
    rows = rows.with_copies(settings.copies)
    if settings.pairs:
        rows = replace(rows, pairs=candidate_pairs(rows, seed))
        # A tree sees as many cuts as it would without them.
        singles = rows.features.shape[1] / (rows.features.shape[1] + len(rows.pairs))
        settings = replace(settings, max_features=settings.max_features * singles)
    if settings.jitter is None or not n_copies(rows):
        return rows, settings
    grown = with_jittered_copies(rows, settings.jitter, seed)
    # The copies add more variety than information, so the sample grows more slowly than they do.
    return grown, replace(settings, subsample=settings.subsample * (len(rows) / len(grown)) ** 0.5)


def with_jittered_copies(rows: Rows, noise: float, seed: int) -> Rows:
    """Each copy of a row lies part of the way to a near row of its class, plus noise.

    The noise is a multiple of the difference between two random rows, so it has the data's own
    scales and correlations. Text columns and missing values stay as they are.
    """
    random, copies = np.random.default_rng(seed), n_copies(rows)
    movable = np.isfinite(rows.features)
    movable[:, list(rows.n_codes)] = False
    # Values far out would overflow the sums below; those and missing ones count as the mean.
    movable &= np.abs(rows.features) < 1e15
    known = np.where(movable, rows.features, 0)
    mean = known.sum(axis=0, dtype=np.float64) / np.maximum(movable.sum(axis=0), 1)
    centred = np.where(movable, known - mean.astype(np.float32), 0)
    neighbours = _neighbours(rows, centred, random)

    grown = rows.take(np.tile(np.arange(len(rows)), copies + 1))
    for copy in grown.features.reshape(copies + 1, *centred.shape)[1:]:
        near = neighbours[np.arange(len(rows)), random.integers(NEIGHBOURS, size=len(rows))]
        move = (centred[near] - centred) * random.random((len(rows), 1), np.float32)
        if noise:
            one, other = random.permutation(len(rows)), random.permutation(len(rows))
            move += (centred[one] - centred[other]) * np.float32(noise / np.sqrt(2))
        copy += move * movable
    return replace(grown, groups=None)


def _neighbours(rows: Rows, centred: Floats, random: np.random.Generator) -> Indices:
    """Each row's nearest rows with the same labels; itself where there are none."""
    spread = np.ptp(centred, axis=0)
    # On a grid of whole numbers the products are exact, whatever order BLAS sums them in.
    points = np.rint(centred / np.where(spread > 0, spread, 1) * 1000).astype(np.float64)
    label_set = np.unique(rows.labels, axis=0, return_inverse=True)[1].ravel()
    shuffled = random.permutation(len(rows))
    by_label = shuffled[np.argsort(label_set[shuffled], kind="stable")]
    neighbours = np.empty((len(rows), NEIGHBOURS), np.intp)
    for members in np.split(by_label, np.cumsum(np.bincount(label_set))[:-1]):
        for part in np.array_split(members, -(-len(members) // NEIGHBOURHOOD_ROWS)):
            distance = np.square(points[part]).sum(axis=1) - 2 * points[part] @ points[part].T
            np.fill_diagonal(distance, np.inf)
            count = max(min(NEIGHBOURS, len(part) - 1), 1)
            nearest = np.argpartition(distance, count - 1, axis=1)[:, :count]
            neighbours[part] = part[nearest[:, np.arange(NEIGHBOURS) % count]]
    return neighbours
