"""Candidate thresholds for each column, and the rows as one-byte codes between them.

Code 0 is a missing value. Any other value has code 1 plus the number of cuts at or below it, so
it goes right of cut c when its code is at least c + FIRST_RIGHT_CODE.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Bools, Bytes, Floats, Indices, Ints
from hamboost._support.jit import inlined, kernel, on_threads, round_up, strided, subroutine
from hamboost._support.simd import STRIP, WIDE, count, load
from hamboost.model.pairs import SIGN, TERM_LIMIT, factors
from hamboost.model.predictor import pair_values
from hamboost.trainer.rows import Rows

MAX_BINS = 255
CUTS_PER_ROW = len(WIDE) ** 2
FIRST_RIGHT_CODE = 2
LARGEST = float(np.finfo(np.float32).max)
CELLS_PER_CHUNK = 1 << 17
MIN_CHUNK_COLUMNS = 4
PAIR_CUT_ROWS, PAIR_CHUNK, PAIR_BLOCK_ROWS = 512, 64, 1 << 13
RARE_CLASS_BINS = 4  # a class is rare if its rows would fill no more bins than this


class Bins(NamedTuple):
    codes: Bytes  # [columns, rows padded to whole strips]
    cuts: Floats  # [columns, CUTS_PER_ROW], ascending and then NaN
    n_cuts: Ints
    has_missing: Bools


@inlined
def goes_right(code: int, cut: int, missing_right: int) -> int:
    """Where missing values go right, their code wraps around to the highest."""
    return int(np.uint8(code - missing_right) >= cut + FIRST_RIGHT_CODE - missing_right)


def bin_rows(rows: Rows, max_bins: int, threads: int, cuts: Floats | None = None) -> Bins:
    """Code the rows by the given cuts, or else by at most `max_bins - 1` chosen for each column.

    The rows' pairs follow their columns.
    """
    n_rows, n_columns = rows.features.shape
    n_all = n_columns + len(rows.pairs)
    bins = Bins(
        codes=np.zeros((n_all, round_up(n_rows, len(STRIP))), np.uint8),
        cuts=np.full((n_all, CUTS_PER_ROW), np.nan, np.float32) if cuts is None else cuts,
        n_cuts=np.zeros(n_all, np.int32),
        has_missing=np.zeros(n_all, np.bool_),
    )
    cells = strided(rows.features)
    rare = _rare_classes(rows, max_bins)
    step = max(CELLS_PER_CHUNK // n_rows, MIN_CHUNK_COLUMNS)

    def bin_chunk(first: int) -> None:
        chunk = _chunk(bins, first, min(first + step, n_columns))
        values = np.empty((len(chunk.codes), n_rows), np.float32)
        _gather_columns(cells, first, values)
        if cuts is None:
            extremes = np.empty((len(values), 2 * len(rare)), np.float32)
            for at, members in enumerate(rare):
                extremes[:, 2 * at] = np.fmin.reduce(values[:, members], axis=1)
                highest = np.fmax.reduce(values[:, members], axis=1)
                extremes[:, 2 * at + 1] = np.nextafter(highest, np.float32(LARGEST))
            _choose_cuts(np.sort(values), np.sort(extremes), max_bins - 1, chunk.cuts)
        _code(values, chunk, 0)

    list(on_threads([partial(bin_chunk, first) for first in range(0, n_columns, step)], threads))
    if len(rows.pairs):
        _bin_pairs(
            rows, _chunk(bins, n_columns, n_all), max_bins if cuts is None else None, threads
        )
    return bins


def _bin_pairs(rows: Rows, bins: Bins, max_bins: int | None, threads: int) -> None:
    """A few pairs on a block of rows at a time, so that only their codes take memory. Their cuts,
    unless they are given, come from a sample of the rows."""
    paired, index = np.unique(rows.pairs[:, :SIGN], return_inverse=True)
    slots, scales = index.reshape(-1, 2).astype(np.int32), factors(rows.pairs)

    def each_chunk(features: Floats, work: Callable[[Floats, Bins], None]) -> None:
        def on_chunk(first: int) -> None:
            own = slice(first, first + PAIR_CHUNK)
            values = np.empty((len(slots[own]), len(features)), np.float32)
            pair_values(columns, slots[own], scales[own], len(features), values)
            work(values, _chunk(bins, own.start, own.stop))

        columns = np.ascontiguousarray(features.T[paired])
        list(
            on_threads([partial(on_chunk, at) for at in range(0, len(slots), PAIR_CHUNK)], threads)
        )

    def choose(values: Floats, chunk: Bins) -> None:
        _choose_cuts(np.sort(values), values[:, :0].copy(), (max_bins or 0) - 1, chunk.cuts)
        # A pair is whole, so 4 cuts where 3.5 does. None is below -2^23, which parts off NaN.
        chunk.cuts[:] = np.maximum(np.ceil(chunk.cuts), -2 * TERM_LIMIT)

    if max_bins:
        sample = np.random.default_rng(0).permutation(len(rows))[: max(PAIR_CUT_ROWS, 8 * max_bins)]
        each_chunk(rows.features[sample], choose)
    for first in range(0, len(rows), PAIR_BLOCK_ROWS):
        each_chunk(rows.features[first : first + PAIR_BLOCK_ROWS], partial(_code, first_row=first))


def _chunk(bins: Bins, first: int, end: int) -> Bins:
    return Bins._make(array[first:end] for array in bins)


def _code(values: Floats, bins: Bins, first_row: int) -> None:
    signposts = np.ascontiguousarray(bins.cuts[:, len(WIDE) - 1 :: len(WIDE)])
    _code_columns(values, bins, signposts, first_row)


def _rare_classes(rows: Rows, max_bins: int) -> list[Indices]:
    """The rows of the rarest classes, each of which gets a cut at both its ends."""
    counts, most = rows.class_counts(), max_bins // 8  # a quarter of the cuts
    rare = [k for k in np.argsort(counts, kind="stable") if counts[k] > 0]
    rare = [k for k in rare if counts[k] * max_bins <= RARE_CLASS_BINS * len(rows)]
    return [np.flatnonzero(rows.is_class(k)) for k in rare[:most]]


@kernel
def _gather_columns(cells: tuple[Floats, int, int], first: int, out: Floats) -> None:
    values, row_step, column_step = cells
    n_columns, n_rows = out.shape
    for start in range(0, n_rows, 256):  # in blocks, so that each cache line is fetched once
        for column in range(n_columns):
            for row in range(start, min(start + 256, n_rows)):
                cell = np.uintp(row * row_step + (first + column) * column_step)
                out[column, np.uintp(row)] = values[cell]


@inlined
def _cut_between(below: float, above: float) -> float:
    """A threshold in (below, above], near the middle and with few significant bits."""
    low, high = max(np.float64(below), -LARGEST), min(np.float64(above), LARGEST)
    step = math.ldexp(0.25, math.frexp(high - low)[1])
    cut = np.float32(np.rint((low + high) / 2 / step) * step)
    return float(cut if below < cut <= high else high)


@subroutine
def _choose_column_cuts(ordered: Floats, wanted: Floats, max_cuts: int, cuts: Floats) -> None:
    n_rows, n_cuts = len(ordered), 0
    while n_rows and np.isnan(ordered[n_rows - 1]):
        n_rows -= 1
    if 0 < n_rows < len(ordered) and max_cuts > 1:
        cuts[0], n_cuts = -LARGEST, 1  # parts the missing values from all others
    n_gaps = 0
    for row in range(1, n_rows):
        n_gaps += ordered[np.uintp(row)] != ordered[np.uintp(row - 1)]
    exact = n_gaps <= max_cuts - n_cuts
    n_quantiles = max_cuts - n_cuts - len(wanted)

    # A gap's position counts rows and distinct values equally, so one common value wastes few
    # cuts. Cosine spacing of the quantiles crowds them into the tails.
    row_share, gap_share = 0.5 / max(n_rows, 1), 0.5 / (n_gaps + 1)
    gap, quantile, next_position, next_wanted = 0, 0, 0.0, 0
    for row in range(1, n_rows):
        below, above = ordered[np.uintp(row - 1)], ordered[np.uintp(row)]
        if below == above:
            continue
        gap += 1
        chosen = exact
        while next_position <= row * row_share + gap * gap_share and quantile <= n_quantiles:
            chosen |= quantile > 0
            quantile += 1
            next_position = (1 - math.cos(math.pi * quantile / (n_quantiles + 1))) / 2
        while next_wanted < len(wanted) and wanted[next_wanted] <= above:
            chosen |= wanted[next_wanted] > below
            next_wanted += 1
        if chosen:
            cuts[n_cuts] = _cut_between(below, above)
            n_cuts += 1


@kernel
def _choose_cuts(ordered: Floats, wanted: Floats, max_cuts: int, cuts: Floats) -> None:
    """Cut every gap if there are few; otherwise those at quantiles and below `wanted` values."""
    for column in range(len(ordered)):
        _choose_column_cuts(ordered[column], wanted[column], max_cuts, cuts[column])


@kernel
def _code_columns(values: Floats, bins: Bins, last_of_each_vector: Floats, first_row: int) -> None:
    """Two vector comparisons place a value among all the cuts, with no branch."""
    for column in range(len(values)):
        cuts, codes, cells = bins.cuts[column], bins.codes[column, first_row:], values[column]
        signposts, has_missing = load(last_of_each_vector[column], 0, WIDE), False
        for row in range(len(cells)):
            value = cells[row]
            passed = count(value >= signposts) * len(WIDE)
            passed += count(value >= load(cuts, passed, WIDE))
            codes[row] = passed + (value == value)
            has_missing |= value != value
        bins.has_missing[column] |= has_missing
        while not np.isnan(cuts[bins.n_cuts[column]]):
            bins.n_cuts[column] += 1
