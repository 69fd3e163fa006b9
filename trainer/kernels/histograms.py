"""Sums of the signed weights by bin, and the best cut along them.

A feature's histogram is [code][class]: adding a row is one short vector addition.
"""

import numpy as np

from hamboost._support.arrays import Bytes, Indices, Ints
from hamboost._support.jit import inlined, subroutine
from hamboost._support.simd import (
    Lanes,
    absolute,
    for_each_width,
    load,
    maximum,
    splat,
    store,
    total,
)
from hamboost.trainer.kernels.binning import goes_right

# Features that share one pass over the rows, whose histograms then stay in the fastest cache.
GROUP = 4


@for_each_width
@subroutine
def sum_rows(lanes: Lanes, gradient: Ints, rows: Ints, sums: Ints) -> None:
    width = gradient.shape[1]
    for lane in range(0, width, len(lanes)):
        running = splat(np.int32(0), lanes)
        for at in range(len(rows)):
            running = running + load(gradient, rows[at] * width + lane, lanes)
        store(sums, lane, running)


@for_each_width
@subroutine
def negate_rows(lanes: Lanes, gradient: Ints, codes: Bytes, cut: int, missing_right: int) -> None:
    """Those that go right of a cut."""
    width = len(lanes) if len(lanes) < 16 else gradient.shape[1]
    for row in range(len(codes)):
        sign = 1 - 2 * goes_right(codes[row], cut, missing_right)
        for at in range(row * width, (row + 1) * width, len(lanes)):
            store(gradient, at, load(gradient, at, lanes) * sign)


@inlined
def _add(lanes: Lanes, histogram: Ints, at: int, weights: Ints) -> None:
    store(histogram, at, load(histogram, at, lanes) + weights)


@for_each_width
@subroutine
def build(
    lanes: Lanes, gradient: Ints, rows: Ints, codes: Bytes, offsets: Indices, histograms: Ints
) -> None:
    """Fill the histograms of up to GROUP features, which lie end to end as `offsets` says."""
    width = len(lanes) if len(lanes) < 16 else gradient.shape[1]
    for at in range(0, offsets[len(codes)] - offsets[0], len(lanes)):
        store(histograms, at, splat(np.int32(0), lanes))
    for lane in range(0, width, len(lanes)):
        if len(codes) == GROUP:
            starts = offsets[0], offsets[1], offsets[2], offsets[3]
            for at in range(len(rows)):
                row = np.uint32(rows[at])
                weights = load(gradient, row * width + lane, lanes)
                for feature in range(GROUP):
                    start = starts[feature] - starts[0] + lane
                    _add(lanes, histograms, start + codes[feature, row] * width, weights)
        else:
            for feature in range(len(codes)):
                start = offsets[feature] - offsets[0] + lane
                for at in range(len(rows)):
                    row = np.uint32(rows[at])
                    weights = load(gradient, row * width + lane, lanes)
                    _add(lanes, histograms, start + codes[feature, row] * width, weights)


@for_each_width
@subroutine
def cut_edges(
    lanes: Lanes,
    histogram: Ints,
    sums: Ints,
    mirrored: bool,
    missing_right: bool,
    partial: Ints,
    edges: Ints,
) -> int:
    """Write the edge of each cut of one feature, and give the highest.

    With class sums L and R on the two sides, mirrored votes earn |R - L|. Independent votes earn
    |L| + |R|, which is the larger of |R - L| and |R + L|.
    """
    width, best = len(lanes) if len(lanes) < 16 else len(sums), 0
    for lane in range(0, width, len(lanes)):
        difference = load(sums, lane, lanes)
        uncut = absolute(difference) * (not mirrored)
        if not missing_right:
            difference = difference - (load(histogram, lane, lanes) << 1)
        for cut in range(len(edges)):
            difference = difference - (load(histogram, (cut + 1) * width + lane, lanes) << 1)
            edge = maximum(absolute(difference), uncut)
            if lane:
                edge = edge + load(partial, cut * len(lanes), lanes)
            if lane + len(lanes) < width:
                store(partial, cut * len(lanes), edge)
            else:
                edges[cut] = total(edge)
                best = max(best, edges[cut])
    return best


@inlined
def middle_of_best(edges: Ints, best: int) -> int:
    """Cuts tie across a run of empty bins. The middle one leaves the widest margin."""
    first = 0
    while edges[first] != best:
        first += 1
    last = first
    while last + 1 < len(edges) and edges[last + 1] == best:
        last += 1
    return (first + last) // 2
