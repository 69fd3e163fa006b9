"""Which pairs of columns the trees are offered: each column with those most like it.

Their difference cancels what the two share, which no cut on one column can. Which of them a tree
sees then follows the pairs that earlier trees cut: see feature_choice.py.
"""

import numpy as np

from hamboost._support.arrays import Bools, Floats, Indices, Ints
from hamboost.model.pairs import LIMIT_BITS, MAX_SHIFT, no_pairs
from hamboost.trainer.rows import Rows

# docs/tuning.md has what the constants here are worth.
NEIGHBOURS, MOST_PAIRED_COLUMNS = 8, 1_500
PAIRS_PER_COLUMN, SPARE_PAIRS, MOST_PAIRS = 8, 200, 6_000
_ROWS_EXAMINED = 1_000
_MOST_CODES = 1 << 27  # pairs times rows, unless the table itself takes more bytes
_STEP_BITS = 8  # a column with fractions gets two to this many steps to its standard deviation
_SAME_COLUMN = 0.995  # a correlation at which a difference is only rounding
_GRID, _REACH = 16, 4  # in these steps to a deviation, out to so many, products sum exactly


def candidate_pairs(rows: Rows, seed: int) -> Ints:
    random, n_columns = np.random.default_rng(seed), rows.features.shape[1]
    examined = random.permutation(len(rows))[:_ROWS_EXAMINED]
    values = rows.features[examined]
    known = np.abs(values) < 1e18  # whose squares float32 holds
    values = np.where(known, values, 0)
    count = np.maximum(known.sum(axis=0, dtype=np.float32), 1)
    centred = (values - values.sum(axis=0) / count) * known
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred / count))
    deviation[list(rows.n_codes)] = 0
    columns = np.flatnonzero((deviation > 1e-18) & (np.ptp(values, axis=0) > 0))
    if len(columns) < 2:
        return no_pairs()
    standard = np.rint((centred[:, columns] / deviation[columns]).clip(-_REACH, _REACH) * _GRID)
    if len(columns) > MOST_PAIRED_COLUMNS:
        kept = _telling(standard, rows.strata()[examined], random)
        columns, standard = columns[kept], standard[:, kept]

    most = min(PAIRS_PER_COLUMN * len(columns) + SPARE_PAIRS, MOST_PAIRS)
    most = min(most, max(_MOST_CODES // len(rows), 4 * n_columns))
    first, second, sign = _neighbours(standard, most, random).T
    shifts, fits = _shifts(values[:, columns], deviation[columns], np.column_stack([first, second]))
    return np.column_stack([columns[first], columns[second], sign, shifts])[fits].astype(np.int32)


def _telling(standard: Floats, classes: Indices, random: np.random.Generator) -> Indices:
    """A sample of the columns, weighted by how much their means differ between the classes."""
    members = (classes == np.unique(classes)[:, None]).astype(np.float32)
    spread = (np.square(members @ standard) / members.sum(axis=1, keepdims=True)).sum(axis=0)
    arrival = random.standard_exponential(len(spread)) / (spread + 1e-6)
    return np.sort(arrival.argsort()[:MOST_PAIRED_COLUMNS])


def _neighbours(standard: Floats, most: int, random: np.random.Generator) -> Indices:
    """[pairs, (first, second, sign)]: the differences and, as far as there is room, the sums."""
    products = standard.T @ standard
    size = np.sqrt(products.diagonal()) + 1e-6
    likeness = np.abs(products) / size / size[:, None]
    likeness[likeness > _SAME_COLUMN] = 0
    np.fill_diagonal(likeness, -1)
    count = min(NEIGHBOURS, len(size) - 1)
    near = np.argpartition(-likeness, count - 1, axis=1)[:, :count].ravel()
    own = np.arange(len(size)).repeat(count)
    first, second = np.divmod(
        np.unique(np.minimum(own, near) * len(size) + np.maximum(own, near)), len(size)
    )
    differences = np.column_stack([first, second, np.where(products[first, second] < 0, 1, -1)])
    sums = differences * [1, 1, -1]
    return np.concatenate([random.permutation(differences), random.permutation(sums)])[:most]


def _shifts(values: Floats, deviation: Floats, pairs: Indices) -> tuple[Indices, Bools]:
    """The powers of two that put each pair's columns on one scale, and which pairs then have
    room to spare. Two columns of whole numbers lose no digit, and so can take integer input."""
    spans = np.log2(np.ptp(values, axis=0))
    # Columns in one unit, such as pixels, are best added as they are.
    are_alike = (np.abs(spans - np.median(spans)) <= 1).mean() >= 0.8
    unit = np.rint(
        np.log2(np.full_like(deviation, np.median(deviation)) if are_alike else deviation)
    )[pairs]
    are_whole = (values == np.floor(values)).all(axis=0)[pairs].all(axis=1, keepdims=True)
    shifts = (np.where(are_whole, unit.max(axis=1, keepdims=True), _STEP_BITS) - unit).astype(
        np.intp
    )
    peak = np.log2(np.abs(values).max(axis=0))[pairs]
    return shifts, ((peak + shifts < LIMIT_BITS - 1) & (np.abs(shifts) <= MAX_SHIFT)).all(axis=1)
