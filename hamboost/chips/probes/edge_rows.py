"""Rows made to find a back end's faults: at each threshold, beside it, and at the type's limits."""

from itertools import cycle

import numpy as np

from hamboost._support.arrays import Array, Indices
from hamboost.exporters.tables.inputs import input_dtype, values_around
from hamboost.model.forest import Forest
from hamboost.model.model import Model
from hamboost.model.pairs import factors, term
from hamboost.model.target import InputType

_MAX_CELLS = 1 << 23
# Quiet, signalling and negative NaNs, and one whose low half would look negative to a 16-bit int.
_ODD_FLOAT_BITS = [0x7FC00000, 0x7F800001, 0xFFC00000, 0xFFFFFFFF, 0x3F80FFFF]
_ROWS_PER_EXTREME, _PAIRS_AIMED = 3, 8


def edge_rows(model: Model, input: InputType, most: int) -> Array:
    """About `most` rows or fewer. If the nodes are too many for that, a seeded sample is aimed at.

    A threshold is tried on a row that reaches its node, so enough rows reach every leaf that
    any input can.
    """
    forest, rng = model.forest, np.random.default_rng(0)
    extremes = _extremes(input)
    around = values_around(forest.threshold, input)
    is_text = np.array([column.is_text for column in model.columns])
    on_text = is_text[forest.feature]
    around[:, on_text] = values_around(forest.threshold[on_text], "int32")
    if input == "float":
        around = np.vstack([around, np.full_like(around[0], np.nan)])

    most = min(most, _MAX_CELLS // len(model.columns))
    aimed = rng.permutation(len(forest.feature))[: max(most // len(around), 1)]
    reaching = typical_rows(model, input, len(aimed))
    if not forest.of_products:  # where every row takes every test
        reaching = _reach(forest, around, aimed, reaching)
    near = np.repeat(reaching[None], len(around), axis=0)
    row, on_pair = np.arange(len(aimed)), forest.is_pair[aimed]
    near[:, row[~on_pair], forest.feature[aimed[~on_pair]]] = around[:, aimed[~on_pair]]
    for offset, rows in zip((-1, 0, 1), near, strict=False):
        _aim_pairs(forest, rows, row[on_pair], aimed[on_pair], offset)
    if input == "float":  # a NaN in either column, by turns
        near[-1, row, forest.columns_read[aimed, row % 2]] = np.nan

    mixed = typical_rows(model, input, _ROWS_PER_EXTREME * len(extremes))
    chosen = rng.random(mixed.shape) < 0.4
    mixed[chosen] = rng.choice(extremes, chosen.sum())
    uniform = np.repeat(extremes[:, None], len(model.columns), axis=1)
    around_centres = _around_centres(model, input, most // 4, rng)
    return _with_valid_codes(model, np.concatenate([*near, uniform, mixed, around_centres]))


def _around_centres(model: Model, input: InputType, count: int, rng: np.random.Generator) -> Array:
    """Rows at every distance from the novelty's centres, of which some lie at a guard's level."""
    rows = typical_rows(model, input, count if model.unknown else 0)
    if not (novelty := model.unknown):
        return rows
    centres = novelty.centre_array.reshape(-1, len(novelty.columns))
    levels = centres[rng.integers(len(centres), size=count)].astype(np.float64)
    levels += rng.normal(size=levels.shape) * novelty.cap * rng.random((count, 1)) ** 3
    values = rows.astype(np.float64)
    values[:, novelty.columns] = np.ldexp(levels, -np.array(novelty.shifts))
    for row, guard in zip(values[::2], cycle(novelty.guards)):
        row[guard.column] = (guard.level + rng.integers(-1, 2)) * 2.0**-guard.shift
    limits = np.finfo(np.float32) if input == "float" else np.iinfo(input)
    return np.asarray(values.clip(limits.min, limits.max).astype(rows.dtype))


def typical_rows(model: Model, input: InputType, count: int) -> Array:
    """Stand-ins for data: each column lies beside one of its own thresholds."""
    forest, rng = model.forest, np.random.default_rng(1)
    rows = np.zeros((count, len(model.columns)), input_dtype(input))
    single = np.flatnonzero(~forest.is_pair)
    by_column = single[np.argsort(forest.feature[single], kind="stable")]
    used, start, n_nodes = np.unique(
        forest.feature[by_column], return_index=True, return_counts=True
    )
    node = by_column[start + (rng.random((count, len(used))) * n_nodes).astype(np.intp)]
    rows[:, used] = values_around(forest.threshold, input)[rng.integers(2, size=node.shape), node]
    for _ in range(_PAIRS_AIMED * forest.is_pair.any()):
        _aim_pairs(
            forest, rows, np.arange(count), rng.choice(np.flatnonzero(forest.is_pair), count), 0
        )
    return rows


def _extremes(input: InputType) -> Array:
    if input != "float":
        low, high = np.iinfo(input).min, np.iinfo(input).max
        values = [low, low + 1, max(low, -1), 0, 1, high - 1, high]
        return np.array(values, input_dtype(input))
    limits = np.finfo(np.float32)
    sizes = np.array([0, limits.smallest_subnormal, limits.tiny, limits.max, np.inf], np.float32)
    return np.concatenate([sizes, -sizes, np.array(_ODD_FLOAT_BITS, np.uint32).view(np.float32)])


def _reach(forest: Forest, around: Array, aimed: Indices, rows: Array) -> Array:
    """Move each row to the right side of every ancestor of the node that it is aimed at."""
    nodes = np.arange(len(forest.feature))
    parent = np.full(len(nodes), -1)
    has_left, has_right = forest.left_size > 0, forest.right_size > 0
    parent[nodes[has_left] + 1] = nodes[has_left]
    parent[(nodes + 1 + forest.left_size)[has_right]] = nodes[has_right]
    row, child = np.arange(len(aimed)), aimed
    while (climbing := parent[child] >= 0).any():
        row, child = row[climbing], child[climbing]
        node = parent[child]
        right, on_pair = child > node + forest.left_size[node], forest.is_pair[node]
        cell, single = (row[~on_pair], forest.feature[node[~on_pair]]), node[~on_pair]
        rows[cell] = np.where(
            right[~on_pair],
            np.maximum(rows[cell], around[1, single]),
            np.minimum(rows[cell], around[0, single]),
        )
        above = _terms(forest, rows, row, node).sum(axis=1) >= forest.threshold[node]
        for side in (False, True):
            astray = on_pair & (right == side) & (above != side)
            _aim_pairs(forest, rows, row[astray], node[astray], offset=side - 1)
        child = node
    return rows


def _factors(forest: Forest, node: Indices) -> Array:
    return factors(np.column_stack([forest.feature[node], forest.partner[node]]))


def _terms(forest: Forest, rows: Array, row: Indices, node: Indices) -> Array:
    """[nodes, 2]"""
    values = rows[row[:, None], forest.columns_read[node]].astype(np.float32)
    with np.errstate(all="ignore"):
        return np.asarray(term(values, _factors(forest, node)), np.float64)


def _aim_pairs(forest: Forest, rows: Array, row: Indices, node: Indices, offset: int) -> None:
    """Bring each row's pair to its threshold plus `offset`, or as near on that side as the type
    allows. The column with the larger steps moves first, and the other makes up the rest."""
    wanted, is_float = np.ceil(forest.threshold[node]) + offset, rows.dtype.kind == "f"
    limits = np.finfo(np.float32) if is_float else np.iinfo(rows.dtype)
    for first_rounding in (np.floor, np.ceil):
        astray = _terms(forest, rows, row, node).sum(axis=1) != wanted
        row, node, wanted = row[astray], node[astray], wanted[astray]
        factor, every = _factors(forest, node).astype(np.float64), np.arange(len(node))
        coarse, last_rounding = np.abs(factor).argmax(axis=1), np.floor if offset < 0 else np.ceil
        for side, rounding in ((coarse, first_rounding), (1 - coarse, last_rounding)):
            own = factor[every, side]
            steps = (wanted - _terms(forest, rows, row, node)[every, 1 - side]) / np.abs(own)
            values = (steps if is_float else rounding(steps)) * np.sign(own)
            rows[row, forest.columns_read[node, side]] = values.clip(limits.min, limits.max)


def _with_valid_codes(model: Model, rows: Array) -> Array:
    """A text column can only ever hold one of its codes, or be missing."""
    for at, column in enumerate(model.columns):
        if column.is_text:
            with np.errstate(invalid="ignore"):
                codes = np.ceil(rows[:, at].astype(np.float64))
                rows[:, at] = np.clip(codes, 0, len(column.categories) - 1)
    return rows
