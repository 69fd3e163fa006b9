"""The inputs that the C's self-test runs, and what they must give."""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array
from hamboost.exporters.tables.inputs import input_dtype, values_around
from hamboost.exporters.tables.layout import Layout
from hamboost.exporters.tables.windows import Ranking
from hamboost.model import decisions
from hamboost.model.model import Model
from hamboost.model.pairs import with_pair_values
from hamboost.model.target import InputType
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import sample_features

_MAX_KNOWN_ROWS, _KNOWN_ROWS_BYTES = 4, 1024
_WINDOW_VALUES = 57  # few, since the self-test holds a window on the stack
_AMPLITUDE_BITS = (5, 11, 16)


class Known(NamedTuple):
    rows: list[bytes]  # each input, for a window its features' checksum, its scores and novelty
    value_bytes: int
    length: int = 0  # of a window


def known_inputs(model: Model, layout: Layout) -> Known:
    if layout.ranking:
        return _known_windows(model, layout.ranking)
    return _known_rows(model, layout.input)


def _known_windows(model: Model, ranking: Ranking) -> Known:
    used = tuple(ranking.recipe.features[at] for at in ranking.used)
    recipe = Recipe(ranking.recipe.axes, None, None, features=used)
    length = max(_WINDOW_VALUES // len(recipe.axes), 2)
    # A formula, unlike a library's generator, gives the same bytes in every version.
    noise = (np.arange(1, length * len(recipe.axes) + 1) ** 3 * 40_503).astype("<i2")
    windows = [noise.reshape(length, -1) >> (16 - bits) for bits in _AMPLITUDE_BITS]
    features = np.zeros((len(windows), len(model.columns)), np.int64)
    features[:, ranking.used] = sample_features(recipe, windows, compiled=False)
    pairs = model.forest.unfolded(len(model.columns))[1]
    checksums = with_pair_values(features, pairs).astype(np.int64).sum(axis=1).astype("<u4")
    rows = [
        window.tobytes() + checksum.tobytes() + _scores(model, row)
        for window, checksum, row in zip(windows, checksums, features, strict=True)
    ]
    return Known(rows, noise.itemsize, length)


def _known_rows(model: Model, input: InputType) -> Known:
    """A few rows that lie on or just below thresholds."""
    forest, dtype = model.forest, input_dtype(input)
    row_bytes = len(model.columns) * dtype.itemsize + 4 * len(model.classes)
    count = min(max(_KNOWN_ROWS_BYTES // row_bytes, 1), _MAX_KNOWN_ROWS)
    rows = np.zeros((count, len(model.columns)), dtype)
    around = values_around(forest.threshold, input)
    by_column = np.argsort(forest.feature, kind="stable")
    used, start, n_nodes = np.unique(
        forest.feature[by_column], return_index=True, return_counts=True
    )
    for index, row in enumerate(rows):
        row[used] = around[(used + index) % 2, by_column[start + index * n_nodes // count]]
    return Known([row.tobytes() + _scores(model, row) for row in rows], dtype.itemsize)


def _scores(model: Model, row: Array) -> bytes:
    """One row without NaN, through every tree at once: exporting does not load Numba."""
    forest, pairs = model.forest.unfolded(len(model.columns))
    features = row[None].astype(np.float32)
    row = with_pair_values(features, pairs)[0]
    if forest.of_products:
        holds = row[forest.feature] >= forest.threshold
        row = np.diff(np.append(0, holds.cumsum())[forest.first_node]) % 2
        forest = forest.as_stumps()
    node: Array = forest.first_node[:-1].copy()
    leaf, size = node + np.arange(len(forest)), forest.size.copy()
    while len(tree := np.flatnonzero(size)):
        at = node[tree]
        right = row[forest.feature[at]] >= forest.threshold[at]
        node[tree] += 1 + right * forest.left_size[at]
        leaf[tree] += right * (forest.left_size[at] + 1)
        size[tree] = np.where(right, forest.right_size[at], forest.left_size[at])
    outputs = forest.alpha[None] @ forest.votes[leaf]
    answers = scores = decisions.class_scores(outputs, len(model.classes))
    if model.unknown:
        answers = np.append(scores, model.unknown.of(features, scores, model.score_limit))
    return answers.astype("<i4").tobytes()
