"""Finding the best stump for each of two sibling leaves."""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Bytes, Indices, Ints
from hamboost._support.jit import CACHE_LINE, aligned_zeros, subroutine
from hamboost._support.simd import WIDE
from hamboost.trainer.kernels import grids, histograms
from hamboost.trainer.kernels.binning import FIRST_RIGHT_CODE, MAX_BINS, Bins
from hamboost.trainer.kernels.histograms import GROUP
from hamboost.trainer.kernels.team import Member, share

# A stump, as a row of integers. With FEATURE at CONSTANT it is the constant classifier.
EDGE, FEATURE, CUT, MISSING_RIGHT = range(4)
STUMP_FIELDS = 4
CONSTANT = -1
NO_SLOT = -1
KEPT_HISTOGRAM_BYTES = 64 << 20


class SplitSpace(NamedTuple):
    """The workspace for one tree's features. Each thread takes a share of the features."""

    codes: Bytes  # [features, sample]: the sample's codes, gathered once per tree
    kept: Ints  # [slots, cells]: histograms of large leaves, for sibling subtraction
    offsets: Indices  # [threads, features + 1]: where each feature's histogram starts
    scratch: Ints  # [threads, 2, cells]: one group's histograms for the leaves without a slot
    partial: Ints  # [threads, cells]
    edges: Ints  # [threads, cuts]
    most_bins: int  # of each feature: see grids.py
    width: int


class Leaf(NamedTuple):
    rows: Ints  # positions in the sample
    sums: Ints
    slot: int
    best: Ints  # the best stump so far


def empty_split_space(
    bins: Bins, n_features: int, most_bins: int, width: int, n_nodes: int, threads: int
) -> SplitSpace:
    # From a very wide table, a tree may be handed the column with the most cuts more than once.
    cells = (min(int(bins.n_cuts.max()), most_bins) + FIRST_RIGHT_CODE) * n_features * width
    n_slots = min(n_nodes - 1, max(KEPT_HISTOGRAM_BYTES // max(4 * cells, 1), 4))
    return SplitSpace(
        codes=np.zeros((n_features, bins.codes.shape[1] + CACHE_LINE), np.uint8),
        kept=aligned_zeros((n_slots, cells), np.int32),
        offsets=np.zeros((threads, n_features + CACHE_LINE), np.intp),
        scratch=aligned_zeros((threads, 2, GROUP * (MAX_BINS + 1) * width), np.int32),
        partial=aligned_zeros((threads, MAX_BINS * len(WIDE)), np.int32),
        edges=aligned_zeros((threads, MAX_BINS + 1), np.int32),
        most_bins=most_bins,
        width=width,
    )


@subroutine
def prepare(
    member: Member, search: SplitSpace, features: Indices, bins: Bins, rows: Ints, draw: int
) -> None:
    """Lay out the histograms, and gather the sample's codes for a share of the features."""
    offsets, (first, end) = search.offsets[member.rank], share(member, len(features))
    for at in range(len(features)):
        grid = grids.grid_of(bins, features[at], search.most_bins, draw)
        n_codes = grids.n_coarse_cuts(grid, bins.n_cuts[features[at]]) + FIRST_RIGHT_CODE
        offsets[at + 1] = offsets[at] + n_codes * search.width
        if first <= at < end:
            column, gathered = bins.codes[features[at]], search.codes[at, : len(rows)]
            for position in range(len(rows)):
                gathered[position] = column[np.uint32(rows[position])]
            grids.coarsen(grid, gathered)


@subroutine
def search_siblings(
    member: Member,
    search: SplitSpace,
    features: Indices,
    bins: Bins,
    gradient: Ints,
    mirrored: bool,
    leaves: tuple[Leaf, Leaf],
    n_leaves: int,
) -> None:
    """Raise each leaf's best stump over a share of the features.

    The smaller leaf comes first. If the larger has a slot, that holds their parent's histograms.
    """
    rank, width, (first, end) = member.rank, gradient.shape[1], share(member, len(features))
    for group in range(first, end, GROUP):
        group_end = min(group + GROUP, end)
        codes, offsets = search.codes[group:group_end], search.offsets[rank, group:]
        cells = search.scratch[rank, 0]
        for side in range(n_leaves):
            leaf, smaller = leaves[side], cells
            if leaf.slot == NO_SLOT:
                cells = search.scratch[rank, side]
            else:
                cells = search.kept[leaf.slot, offsets[0] :]
            if side and leaf.slot != NO_SLOT:
                for cell in range(offsets[len(codes)] - offsets[0]):
                    cells[cell] -= smaller[cell]
            else:
                histograms.build(width, gradient, leaf.rows, codes, offsets, cells)
            for at in range(group, group_end):
                n_codes = np.uint32(offsets[at - group + 1] - offsets[at - group]) // np.uint32(
                    width
                )
                histogram = cells[offsets[at - group] - offsets[0] :]
                edges, partial = (
                    search.edges[rank, : n_codes - FIRST_RIGHT_CODE],
                    search.partial[rank],
                )
                for missing_right in range(1 + bins.has_missing[features[at]]):
                    edge = histograms.cut_edges(
                        width, histogram, leaf.sums, mirrored, missing_right > 0, partial, edges
                    )
                    if edge > leaf.best[EDGE]:
                        leaf.best[EDGE], leaf.best[FEATURE] = edge, at
                        leaf.best[CUT] = histograms.middle_of_best(edges, edge)
                        leaf.best[MISSING_RIGHT] = missing_right
