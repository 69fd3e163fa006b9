"""The Numba batch predictor."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Bools, Floats, Ints, Signs
from hamboost._support.jit import inlined, kernel, on_threads, strided, subroutine, thread_count
from hamboost._support.simd import (
    STRIP,
    Lanes,
    for_each_width,
    load,
    padded_width,
    splat,
    store,
    where,
    widen,
)
from hamboost.model.forest import Forest
from hamboost.model.pairs import SIGN, factors, term

STRIP_ROWS = len(STRIP)
TREES_PER_PASS = 32  # a row's outputs stay in registers across this many trees
# A sweep tests every node on a whole strip, a walk tests one path on one row. A sweep wins until
# a tree has about this many nodes for each row in the strip.
SWEEP_NODES_PER_ROW = 6
STEPS_PER_THREAD = (
    500_000  # rows times trees; below this, starting a thread costs more than it saves
)


class _Tables(NamedTuple):
    alpha: Ints
    first_node: Ints
    used_features: Ints
    pair_slots: Ints  # [pairs, 2]
    pair_factors: Floats
    slot: Ints  # a node's feature, as an index into used_features and after them the pairs
    threshold: Floats
    missing_right: Bools
    left_size: Ints
    first_leaf: Ints
    votes: Signs  # [leaves, padded width]
    of_products: bool


class Predictor:
    """A forest laid out for the kernel."""

    def __init__(self, forest: Forest) -> None:
        self._n_trees, self._n_outputs = len(forest), forest.n_outputs
        votes = np.zeros((len(forest.votes), padded_width(forest.n_outputs)), np.int8)
        votes[:, : forest.n_outputs] = forest.votes
        used = forest.used_features
        slot_of = np.zeros(used.max(initial=0) + 1, np.int32)
        slot_of[used] = np.arange(len(used))
        forest, pairs = forest.renumbered(slot_of).unfolded(len(used))
        self._tables = _Tables(
            forest.alpha,
            forest.first_node,
            used,
            np.ascontiguousarray(pairs[:, :SIGN]),
            factors(pairs),
            forest.feature,
            forest.threshold,
            forest.missing_right,
            forest.left_size,
            forest.first_leaf,
            votes,
            forest.of_products,
        )

    def outputs(self, features: Floats, n_jobs: int | None = None) -> Ints:
        """The sum over all trees, [rows, outputs]."""
        totals = self._zeros(len(features))
        self._add(strided(features), 0, self._n_trees, totals, n_jobs)
        return np.ascontiguousarray(totals[:, : self._n_outputs])

    def stages(self, features: Floats, ends: Iterable[int]) -> Iterator[Ints]:
        """The sum over the first n trees, for each n of the ascending `ends`."""
        cells, totals = strided(features), self._zeros(len(features))
        for first, end in pairwise([0, *ends]):
            self._add(cells, first, min(end, self._n_trees), totals, n_jobs=1)
            yield totals[:, : self._n_outputs].copy()

    def _zeros(self, n_rows: int) -> Ints:
        return np.zeros((n_rows, self._tables.votes.shape[1]), np.int32)

    def _add(
        self, cells: tuple[Floats, int, int], first: int, end: int, totals: Ints, n_jobs: int | None
    ) -> None:
        def add_rows(start: int, stop: int) -> None:
            n_slots = len(self._tables.used_features) + len(self._tables.pair_slots)
            strip = np.empty((n_slots, STRIP_ROWS), np.float32)
            leaves = np.empty((TREES_PER_PASS, STRIP_ROWS), np.int32)
            _add_trees(self._tables, first, end, cells, start, stop, strip, leaves, totals)

        n_rows = len(totals)
        threads = min(thread_count(n_jobs), n_rows * (end - first) // STEPS_PER_THREAD)
        bounds = [0, *(n_rows * part // threads for part in range(1, threads)), n_rows]
        list(on_threads([partial(add_rows, *span) for span in pairwise(bounds)], threads))


_term = inlined(term)


@kernel
def pair_values(columns: Floats, slots: Ints, scales: Floats, n_rows: int, out: Floats) -> None:
    """From [columns, rows] to [pairs, rows]."""
    for pair in range(len(slots)):
        first, second, sums = columns[slots[pair, 0]], columns[slots[pair, 1]], out[pair]
        for row in range(n_rows):
            sums[row] = _term(first[row], scales[pair, 0]) + _term(second[row], scales[pair, 1])


@inlined
def _sweep(tables: _Tables, tree: int, strip: Floats, leaves: Ints) -> None:
    """In preorder, the rows at a node are those whose leaf so far is the node's first leaf."""
    leaf = splat(np.int32(0), STRIP)
    for node in range(tables.first_node[tree], tables.first_node[tree + 1]):
        x, threshold = load(strip, tables.slot[node] * STRIP_ROWS, STRIP), tables.threshold[node]
        here = tables.first_leaf[node]
        right = here + tables.left_size[node] + 1
        if tables.missing_right[node]:
            leaf = where(leaf == here, where(x < threshold, leaf, right), leaf)
        else:
            leaf = where((leaf == here) & (x >= threshold), right, leaf)
    store(leaves, 0, leaf)


@inlined
def _count_tests(tables: _Tables, product: int, strip: Floats, leaves: Ints) -> None:
    leaf = splat(np.int32(0), STRIP)
    for node in range(tables.first_node[product], tables.first_node[product + 1]):
        x, threshold = load(strip, tables.slot[node] * STRIP_ROWS, STRIP), tables.threshold[node]
        if tables.missing_right[node]:
            leaf = where(x < threshold, leaf, leaf + 1)
        else:
            leaf = where(x >= threshold, leaf + 1, leaf)
    store(leaves, 0, leaf)


@inlined
def _walk(tables: _Tables, tree: int, strip: Floats, row: int) -> int:
    node, leaf = tables.first_node[tree], 0
    size = tables.first_node[tree + 1] - node
    while size:
        x, left = strip[tables.slot[node], row], tables.left_size[node]
        if x >= tables.threshold[node] or (x != x and tables.missing_right[node]):
            node, leaf, size = node + left + 1, leaf + left + 1, size - left - 1
        else:
            node, size = node + 1, left
    return leaf


@for_each_width
@subroutine
def _add_votes(
    lanes: Lanes, tables: _Tables, first: int, end: int, leaves: Ints, totals: Ints
) -> None:
    n_rows, width = totals.shape
    for row in range(n_rows):
        for lane in range(0, width, len(lanes)):
            outputs = load(totals, row * width + lane, lanes)
            for tree in range(first, end):
                leaf = tables.first_node[tree] + tree + leaves[tree - first, row]
                votes = widen(load(tables.votes, leaf * width + lane, lanes))
                outputs = outputs + votes * tables.alpha[tree]
            store(totals, row * width + lane, outputs)


@kernel
def _add_trees(
    tables: _Tables,
    first_tree: int,
    end_tree: int,
    cells: tuple[Floats, int, int],
    first_row: int,
    end_row: int,
    strip: Floats,
    leaves: Ints,
    totals: Ints,
) -> None:
    values, row_step, column_step = cells
    for start in range(first_row, end_row, STRIP_ROWS):
        n_rows = min(STRIP_ROWS, end_row - start)
        for slot in range(len(tables.used_features)):
            corner = start * row_step + tables.used_features[slot] * column_step
            for row in range(n_rows):
                strip[slot, row] = values[np.uintp(corner + row * row_step)]
        pair_values(
            strip,
            tables.pair_slots,
            tables.pair_factors,
            n_rows,
            strip[len(tables.used_features) :],
        )
        for first in range(first_tree, end_tree, TREES_PER_PASS):
            end = min(first + TREES_PER_PASS, end_tree)
            for tree in range(first, end):
                size = tables.first_node[tree + 1] - tables.first_node[tree]
                if tables.of_products:
                    _count_tests(tables, tree, strip, leaves[tree - first])
                elif size <= n_rows * SWEEP_NODES_PER_ROW:
                    _sweep(tables, tree, strip, leaves[tree - first])
                else:
                    for row in range(n_rows):
                        leaves[tree - first, row] = _walk(tables, tree, strip, row)
            _add_votes(totals.shape[1], tables, first, end, leaves, totals[start : start + n_rows])
