"""Trees as they are grown: adding one to the training scores, and turning many into a forest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Indices, Ints, Signs
from hamboost._support.jit import inlined, kernel, subroutine
from hamboost._support.simd import STRIP, Lanes, for_each_width, load, splat, store, where, widen
from hamboost.model.forest import Forest
from hamboost.trainer.kernels.binning import FIRST_RIGHT_CODE, Bins
from hamboost.trainer.kernels.grower import SPLIT_LEAF
from hamboost.trainer.kernels.products import EVERY_LEAF
from hamboost.trainer.kernels.splitting import CUT, FEATURE, MISSING_RIGHT
from hamboost.trainer.kernels.team import Member, meet, share
from hamboost.trainer.kernels.weights import (
    BLOCK_ROWS,
    RowState,
    Weighting,
    block_rows,
    divided_by,
    mean_weight,
    weigh_block,
)

# A mean further from 1 than this factor may hide clipped weights, so the rows are weighed again.
MAX_MEAN_WEIGHT = 1e6


class GrownTree(NamedTuple):
    """Nodes in the order of growth: node n splits a leaf, and its right side is leaf n + 1."""

    alpha: int
    nodes: Ints  # [nodes, STUMP_FIELDS]
    votes: Signs  # [leaves, width]


def empty_routes(threads: int) -> Array:
    return np.zeros((threads, BLOCK_ROWS), np.uint16)


@inlined
def _route(bins: Bins, nodes: Ints, start: int, stop: int, leaves: Array) -> None:
    """Replay the splits on a block of rows, a strip at a time, with no branch per row."""
    for row in range(0, stop - start, len(STRIP)):
        store(leaves, row, splat(np.uint16(0), STRIP))
    for index in range(len(nodes)):
        node = nodes[index]
        codes, split_leaf, wrap = bins.codes[node[FEATURE]], node[SPLIT_LEAF], node[MISSING_RIGHT]
        first_right = node[CUT] + FIRST_RIGHT_CODE - wrap
        for row in range(0, stop - start, len(STRIP)):
            leaf = load(leaves, row, STRIP)
            right = load(codes, start + row, STRIP) - wrap >= first_right
            if split_leaf == EVERY_LEAF:
                store(leaves, row, where(right, leaf + 1, leaf))
            else:
                store(leaves, row, where((leaf == split_leaf) & right, index + 1, leaf))


@for_each_width
@subroutine
def _add_votes(
    lanes: Lanes, tree: GrownTree, leaves: Array, relative: bool, true_class: Indices, scores: Ints
) -> None:
    width = len(lanes) if len(lanes) < 16 else scores.shape[1]
    for row in range(len(scores)):
        leaf = leaves[row]
        true_vote = tree.votes[leaf, np.uintp(true_class[row])] if relative else 0
        for lane in range(0, width, len(lanes)):
            votes = widen(load(tree.votes, leaf * width + lane, lanes)) - true_vote
            at = row * width + lane
            store(scores, at, load(scores, at, lanes) + votes * tree.alpha)


@subroutine
def _add_to_block(
    bins: Bins, tree: GrownTree, relative: bool, state: RowState, block: int, leaves: Array
) -> None:
    start, stop = block_rows(state, block)
    true_class, scores = state.true_class[start:stop], state.scores[start:stop]
    _route(bins, tree.nodes, start, stop, leaves)
    _add_votes(scores.shape[1], tree, leaves, relative, true_class, scores)


@subroutine
def add_tree(
    member: Member,
    bins: Bins,
    tree: GrownTree,
    weighting: Weighting,
    state: RowState,
    routes: Array,
) -> Weighting:
    """Add a tree to the scores and weigh the rows again, while each block is in the cache.

    Gives the weighting of the new weights, whose scale keeps their mean near 1.
    """
    first, end = share(member, len(state.block_weight))
    mean, pending = mean_weight(state), True
    while meet(member):
        weighting = divided_by(weighting, mean)
        for block in range(first, end):
            if pending:
                _add_to_block(bins, tree, weighting.relative, state, block, routes[member.rank])
            weigh_block(state, weighting, block)
        meet(member)
        mean, pending = mean_weight(state), False
        if not (mean < 1 / MAX_MEAN_WEIGHT or mean > MAX_MEAN_WEIGHT):
            break
    return weighting


@kernel
def add_one_tree(
    member: Member,
    bins: Bins,
    tree: GrownTree,
    weighting: Weighting,
    state: RowState,
    routes: Array,
    weigh: bool,
) -> float:
    if weigh:
        return add_tree(member, bins, tree, weighting, state, routes).log_scale
    first, end = share(member, len(state.block_weight))
    for block in range(first, end):
        _add_to_block(bins, tree, weighting.relative, state, block, routes[member.rank])
    return weighting.log_scale


def to_forest(trees: Sequence[GrownTree], bins: Bins, n_outputs: int, of_products: bool) -> Forest:
    size = np.array([len(tree.nodes) for tree in trees], np.int32)
    nodes = np.concatenate([tree.nodes for tree in trees])
    votes = np.concatenate([tree.votes for tree in trees])[:, :n_outputs]
    left_size, node_place = np.zeros((2, len(nodes)), np.int32)
    leaf_place, scratch = np.zeros((2, len(votes)), np.int32)
    if not of_products:  # whose tests and leaves are in order already
        _place_in_preorder(size, nodes, left_size, node_place, leaf_place, scratch)
    node_order = np.argsort(node_place, kind="stable")
    nodes = nodes[node_order]
    return Forest(
        alpha=np.array([tree.alpha for tree in trees]),
        size=size,
        feature=nodes[:, FEATURE],
        threshold=bins.cuts[nodes[:, FEATURE], nodes[:, CUT]],
        missing_right=nodes[:, MISSING_RIGHT] > 0,
        left_size=left_size[node_order],
        votes=votes[np.argsort(leaf_place, kind="stable")],
        of_products=of_products,
    )


@kernel
def _place_in_preorder(
    sizes: Ints, nodes: Ints, left_size: Ints, node_place: Ints, leaf_place: Ints, scratch: Ints
) -> None:
    first = 0
    for tree in range(len(sizes)):
        places, below = leaf_place[first + tree :], scratch[first + tree :]
        for node in range(sizes[tree] - 1, -1, -1):  # count the nodes below each leaf, backwards
            leaf = nodes[first + node, SPLIT_LEAF]
            left_size[first + node] = below[leaf]
            below[leaf] += below[node + 1] + 1
        next_node = below  # from here on, where the next node below each leaf belongs
        next_node[0], places[0] = first, first + tree
        for node in range(sizes[tree]):
            leaf, skip = nodes[first + node, SPLIT_LEAF], left_size[first + node] + 1
            node_place[first + node] = next_node[leaf]
            next_node[node + 1], places[node + 1] = next_node[leaf] + skip, places[leaf] + skip
            next_node[leaf] += 1
        first += sizes[tree]
