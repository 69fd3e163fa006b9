"""Best-first growth of one Hamming tree: Figure 2 of the paper.

Every thread grows the same tree in its own workspace, searching only its share of the features.
They meet once per node, to agree on the best stumps.
"""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Bytes, Indices, Ints, Signs
from hamboost._support.jit import CACHE_LINE, aligned_zeros, inlined, round_up, subroutine
from hamboost.trainer.kernels import adaboost, histograms, splitting
from hamboost.trainer.kernels.binning import Bins, goes_right
from hamboost.trainer.kernels.sampling import Sample
from hamboost.trainer.kernels.splitting import CUT, EDGE, FEATURE, MISSING_RIGHT, STUMP_FIELDS
from hamboost.trainer.kernels.team import Member, meet

# A leaf is a row of integers: its best stump, then these.
GAIN, START, STOP, SLOT = range(STUMP_FIELDS, STUMP_FIELDS + 4)
LEAF_FIELDS = STUMP_FIELDS + 4
# So is a node: its stump, with the leaf that it split in place of the edge.
SPLIT_LEAF = EDGE
# A leaf with fewer rows is quicker to sum again than to keep a histogram for.
MIN_ROWS_TO_KEEP = 64


class Growth(NamedTuple):
    """The tree so far, once per thread. Node n splits a leaf, and its right side is leaf n + 1."""

    max_nodes: int
    order: Ints  # [threads, 2, sample]: positions, with each leaf's together; and room to sort
    leaves: Ints  # [threads, leaves, LEAF_FIELDS]
    sums: Ints  # [threads, leaves, width]
    votes: Signs  # [threads, leaves, width]
    nodes: Ints  # [threads, nodes, STUMP_FIELDS]
    offers: Ints  # [2, threads, 2, ...]: each thread's best stumps, for odd and even meetings


def empty_growth(n_rows: int, width: int, n_nodes: int, threads: int) -> Growth:
    n_leaves = round_up(n_nodes + 1, CACHE_LINE)  # so that no two threads write to one line
    return Growth(
        max_nodes=n_nodes,
        order=np.zeros((threads, 2, n_rows), np.int32),
        leaves=aligned_zeros((threads, n_leaves, LEAF_FIELDS), np.int32),
        sums=aligned_zeros((threads, n_leaves, width), np.int32),
        votes=aligned_zeros((threads, n_leaves, width), np.int8),
        nodes=aligned_zeros((threads, n_leaves, STUMP_FIELDS), np.int32),
        offers=aligned_zeros((2, threads, 2, 16), np.int32),
    )


@inlined
def _vote_by_sign(sums: Ints, votes: Signs) -> None:
    for k in range(len(sums)):
        votes[k] = adaboost.vote(sums[k])


@inlined
def copy_stump(source: Ints, destination: Ints) -> None:
    for field in range(STUMP_FIELDS):
        destination[field] = source[field]


@subroutine
def _partition(rows: Ints, spare: Ints, codes: Bytes, cut: int, missing_right: int) -> int:
    """Move the rows that go left to the front, in order, and count them."""
    n_left, n_right = 0, 0
    for at in range(len(rows)):
        row = rows[at]
        right = goes_right(codes[np.uint32(row)], cut, missing_right)
        rows[np.uintp(n_left)] = spare[np.uintp(n_right)] = row
        n_left, n_right = n_left + 1 - right, n_right + right
    right_rows = rows[n_left:]
    for at in range(n_right):
        right_rows[at] = spare[at]
    return n_left


@subroutine
def _split(
    growth: Growth, rank: int, left: int, right: int, codes: Bytes, gradient: Ints, mirrored: bool
) -> tuple[int, int]:
    """Apply leaf `left`'s stump, making leaf `right`. Gives the smaller leaf, then the larger."""
    leaves, sums, votes = growth.leaves[rank], growth.sums[rank], growth.votes[rank]
    parent = leaves[left]
    rows = growth.order[rank, 0, parent[START] : parent[STOP]]
    n_left = _partition(
        rows, growth.order[rank, 1], codes[parent[FEATURE]], parent[CUT], parent[MISSING_RIGHT]
    )
    leaves[right, START], leaves[right, STOP] = parent[START] + n_left, parent[STOP]
    parent[STOP] = leaves[right, START]

    left_is_smaller, width = 2 * n_left < len(rows), gradient.shape[1]
    histograms.sum_rows(
        width, gradient, rows[:n_left] if left_is_smaller else rows[n_left:], sums[right]
    )
    for k in range(width):
        if left_is_smaller:
            sums[right, k] = sums[left, k] - sums[right, k]
        sums[left, k] -= sums[right, k]
        if mirrored:
            votes[right, k] = adaboost.mirrored_vote(sums[left, k], sums[right, k])
            votes[left, k] = -votes[right, k]
        else:
            votes[left, k] = adaboost.vote(sums[left, k])
            votes[right, k] = adaboost.vote(sums[right, k])
    return (left, right) if left_is_smaller else (right, left)


@inlined
def as_leaf(growth: Growth, rank: int, index: int, offer: Ints) -> splitting.Leaf:
    """A leaf to search, whose best stump starts as the constant classifier."""
    leaf, sums = growth.leaves[rank, index], growth.sums[rank, index]
    offer[EDGE], offer[FEATURE] = 0, splitting.CONSTANT
    for k in range(len(sums)):
        offer[EDGE] += abs(sums[k])
    return splitting.Leaf(growth.order[rank, 0, leaf[START] : leaf[STOP]], sums, leaf[SLOT], offer)


@inlined
def accept_best_offer(growth: Growth, rank: int, index: int, offers: Ints, side: int) -> None:
    """Ties go to the lowest rank, as they would to the first feature on one thread."""
    winner, leaf = 0, growth.leaves[rank, index]
    for other in range(1, len(offers)):
        if offers[other, side, EDGE] > offers[winner, side, EDGE]:
            winner = other
    copy_stump(offers[winner, side], leaf)
    leaf[GAIN] = leaf[EDGE] - adaboost.edge(growth.sums[rank, index], growth.votes[rank, index])


@inlined
def _most_gainful(leaves: Ints) -> int:
    best = 0
    for index in range(1, len(leaves)):
        if leaves[index, GAIN] > leaves[best, GAIN]:
            best = index
    return best


@subroutine
def plant_root(rank: int, sample: Sample, size: int, growth: Growth) -> int:
    """Make one leaf of the whole sample: the constant classifier. Gives its edge."""
    everything, root = growth.order[rank, 0, :size], growth.leaves[rank, 0]
    for position in range(size):
        everything[position] = position
    root[START], root[STOP] = 0, size
    sums, votes = growth.sums[rank, 0], growth.votes[rank, 0]
    histograms.sum_rows(len(sums), sample.gradient, everything, sums)
    _vote_by_sign(sums, votes)
    return adaboost.edge(sums, votes)


@subroutine
def grow_tree(
    member: Member,
    bins: Bins,
    sample: Sample,
    size: int,
    features: Indices,
    mirrored: bool,
    search: splitting.SplitSpace,
    growth: Growth,
) -> tuple[int, int]:
    """Grow a tree on a sample of `size` rows. Gives the number of nodes and the tree's edge."""
    rank, gradient = member.rank, sample.gradient
    leaves, sums, votes = growth.leaves[rank], growth.sums[rank], growth.votes[rank]
    edge = plant_root(rank, sample, size, growth)
    n_nodes, n_slots = 0, 0
    smaller, larger, n_new = 0, 0, 1  # the leaves that are yet to be searched
    for _ in range(growth.max_nodes):
        if n_new:
            leaves[smaller, SLOT] = splitting.NO_SLOT
            n_rows = leaves[smaller, STOP] - leaves[smaller, START]
            if n_slots < len(search.kept) and n_rows >= MIN_ROWS_TO_KEEP:
                leaves[smaller, SLOT], n_slots = n_slots, n_slots + 1
            offers = growth.offers[n_nodes % 2, : member.team_size]
            siblings = (
                as_leaf(growth, rank, smaller, offers[rank, 0]),
                as_leaf(growth, rank, larger, offers[rank, 1]),
            )
            splitting.search_siblings(
                member, search, features, bins, gradient, mirrored, siblings, n_new
            )
            if not meet(member):
                break
            for side in range(n_new):
                accept_best_offer(growth, rank, larger if side else smaller, offers, side)

        best = _most_gainful(leaves[: n_nodes + 1])
        leaf = leaves[best]
        if leaf[GAIN] <= 0:
            break
        edge += leaf[GAIN]
        if leaf[FEATURE] == splitting.CONSTANT:  # only a mirrored leaf can gain by this
            _vote_by_sign(sums[best], votes[best])
            leaf[GAIN], n_new = 0, 0
            continue
        node, parent_slot = growth.nodes[rank, n_nodes], leaf[SLOT]
        copy_stump(leaf, node)
        node[SPLIT_LEAF], node[FEATURE] = best, features[leaf[FEATURE]]
        n_nodes, n_new = n_nodes + 1, 2
        smaller, larger = _split(growth, rank, best, n_nodes, search.codes, gradient, mirrored)
        leaves[larger, SLOT] = parent_slot
    return n_nodes, edge
