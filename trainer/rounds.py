"""Several rounds of boosting in one kernel, so that threads need not sleep between them."""

import math
from typing import NamedTuple

import numpy as np

from hamboost.arrays import Array, Doubles, Indices, Ints, Signs
from hamboost.jit import inlined, kernel
from hamboost.trainer.binning import Bins
from hamboost.trainer.grower import Growth, grow_tree
from hamboost.trainer.sampling import TOTAL_WEIGHT, Sample, draw_sample
from hamboost.trainer.splitting import STUMP_FIELDS, Search
from hamboost.trainer.team import Member
from hamboost.trainer.trees import GrownTree, add_tree
from hamboost.trainer.weights import Formula, Ledger, mean_weight

MAX_EDGE = 1 - 1e-9


class Rules(NamedTuple):
    mirrored: bool
    subsample: float
    steps_per_alpha: float  # the learning rate over the unit
    largest_alpha: int
    spare_alpha: int  # how far the coming alphas may exceed 1, in all


class Workspace(NamedTuple):
    sample: Sample
    search: Search
    growth: Growth
    routes: Array


class Rounds(NamedTuple):
    """Each round's random draws, and room for its tree."""

    features: Indices
    offset: Indices  # where the draws of rows start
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

    def tree(self, index: int) -> GrownTree:
        size = self.size[index]
        nodes, votes = self.nodes[index, :size], self.votes[index, : size + 1]
        return GrownTree(int(self.alpha[index]), nodes.copy(), votes.copy())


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
    ledger: Ledger,
    formula: Formula,
    rules: Rules,
    workspace: Workspace,
    rounds: Rounds,
    first: int,
    end: int,
) -> float:
    """Grow and add the trees from `first` to `end`. Gives the new log of the weights' scale."""
    sample, search, growth, routes = workspace
    spare = rules.spare_alpha
    for index in range(first, end):
        floor = mean_weight(ledger) / rules.subsample if rules.subsample < 1 else 0.0
        n_rows = draw_sample(member, ledger, formula, floor, rounds.offset[index], sample)
        size, weight = grow_tree(
            member, bins, sample, n_rows, rounds.features[index], rules.mirrored, search, growth
        )
        edge = min(weight / TOTAL_WEIGHT, MAX_EDGE)
        steps = round(rules.steps_per_alpha * math.atanh(edge))
        alpha = max(min(steps, rules.largest_alpha, 1 + spare), 1)
        spare -= alpha - 1
        tree = GrownTree(
            alpha, growth.nodes[member.rank, :size], growth.votes[member.rank, : size + 1]
        )
        if member.rank == 0:
            _keep(tree, edge, rounds, index)
        formula = add_tree(member, bins, tree, formula, ledger, routes)
    return formula.log_scale
