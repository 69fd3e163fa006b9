"""The boosting loop, Figure 1 of the paper. One call runs several rounds, so threads stay awake."""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Doubles, Indices, Ints, Signs
from hamboost._support.jit import inlined, kernel
from hamboost.trainer.kernels.adaboost import coefficient
from hamboost.trainer.kernels.binning import Bins
from hamboost.trainer.kernels.grids import fine_cut, grid_of
from hamboost.trainer.kernels.grower import Growth, grow_tree
from hamboost.trainer.kernels.products import grow_product
from hamboost.trainer.kernels.sampling import TOTAL_WEIGHT, Sample, draw_sample
from hamboost.trainer.kernels.splitting import CUT, FEATURE, STUMP_FIELDS, SplitSpace, prepare
from hamboost.trainer.kernels.team import Member
from hamboost.trainer.kernels.trees import GrownTree, add_tree
from hamboost.trainer.kernels.weights import RowState, Weighting, mean_weight


class RoundSettings(NamedTuple):
    products: bool
    mirrored: bool
    subsample: float
    steps_per_alpha: float  # the learning rate over the unit
    largest_alpha: int
    spare_alpha: int  # how far the coming alphas may exceed 1, in all


class Workspace(NamedTuple):
    sample: Sample
    search: SplitSpace
    growth: Growth
    routes: Array


class Rounds(NamedTuple):
    """Each round's random draws, and room for its tree."""

    features: Indices
    offset: Indices  # where the draws of rows and of grids start
    edge: Doubles
    alpha: Ints
    size: Ints
    nodes: Ints
    votes: Signs

    @classmethod
    def drawn(cls, features: Indices, offset: Indices, growth: Growth) -> "Rounds":
        count, n_leaves, width = len(offset), growth.max_nodes + 1, growth.votes.shape[2]
        alpha, size = np.zeros((2, count), np.int32)
        nodes = np.zeros((count, n_leaves - 1, STUMP_FIELDS), np.int32)
        votes = np.zeros((count, n_leaves, width), np.int8)
        return cls(features, offset, np.zeros(count), alpha, size, nodes, votes)

    def trees(self, first: int, end: int) -> list[GrownTree]:
        alphas, sizes = self.alpha[first:end].tolist(), self.size[first:end].tolist()
        most = max(sizes)  # copies leave behind the room that no tree took
        nodes, votes = self.nodes[first:end, :most].copy(), self.votes[first:end, : most + 1].copy()
        return [
            GrownTree(alpha, nodes[at, :size], votes[at, : size + 1])
            for at, (alpha, size) in enumerate(zip(alphas, sizes, strict=True))
        ]


@inlined
def _keep(tree: GrownTree, edge: float, rounds: Rounds, index: int) -> None:
    rounds.edge[index], rounds.alpha[index], rounds.size[index] = edge, tree.alpha, len(tree.nodes)
    for node in range(len(tree.nodes)):
        for field in range(STUMP_FIELDS):
            rounds.nodes[index, node, field] = tree.nodes[node, field]
    for leaf in range(len(tree.votes)):
        for k in range(tree.votes.shape[1]):
            rounds.votes[index, leaf, k] = tree.votes[leaf, k]


@kernel
def run_rounds(
    member: Member,
    bins: Bins,
    state: RowState,
    weighting: Weighting,
    rules: RoundSettings,
    workspace: Workspace,
    rounds: Rounds,
    first: int,
    end: int,
) -> float:
    """Grow and add the trees from `first` to `end`. Gives the new log of the weights' scale."""
    sample, search, growth, routes = workspace
    spare = rules.spare_alpha
    for index in range(first, end):
        floor = mean_weight(state) / rules.subsample if rules.subsample < 1 else 0.0
        n_rows = draw_sample(member, state, weighting, floor, rounds.offset[index], sample)
        features = rounds.features[index]
        prepare(member, search, features, bins, sample.rows[:n_rows], rounds.offset[index])
        if rules.products:
            size, weight = grow_product(member, bins, sample, n_rows, features, search, growth)
        else:
            size, weight = grow_tree(
                member, bins, sample, n_rows, features, rules.mirrored, search, growth
            )
        for node in growth.nodes[member.rank, :size]:
            grid = grid_of(bins, node[FEATURE], search.most_bins, rounds.offset[index])
            node[CUT] = fine_cut(grid, node[CUT])
        edge = weight / TOTAL_WEIGHT
        steps = round(rules.steps_per_alpha * coefficient(edge))
        alpha = max(min(steps, rules.largest_alpha, 1 + spare), 1)
        spare -= alpha - 1
        tree = GrownTree(
            alpha, growth.nodes[member.rank, :size], growth.votes[member.rank, : size + 1]
        )
        if member.rank == 0:
            _keep(tree, edge, rounds, index)
        weighting = add_tree(member, bins, tree, weighting, state, routes)
    return weighting.log_scale
