"""The boosting loop."""

import math

import numpy as np

from hamboost import limits
from hamboost.arrays import Floats, Ints
from hamboost.forest import Forest
from hamboost.simd import MAX_EXPONENT
from hamboost.trainer import grower, sampling, splitting, trees, weights
from hamboost.trainer.binning import bin_rows
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Seed, Settings
from hamboost.trainer.team import Team
from hamboost.trainer.trees import GrownTree

MAX_EDGE = 1 - 1e-9
# The mean row weight is kept near 1. Outside this range some have been clipped: weigh again.
MEAN_WEIGHT_RANGE = (1e-6, 1e6)


class Booster:
    """AdaBoost.MH on one set of rows, a round at a time."""

    def __init__(
        self,
        rows: Rows,
        settings: Settings,
        seed: Seed,
        threads: int = 1,
        cuts: Floats | None = None,
    ) -> None:
        self.settings = settings
        self.trees: list[GrownTree] = []
        self._n_rows, self._n_outputs = len(rows), rows.n_outputs
        self._random = np.random.default_rng(seed)
        self._team = Team(threads)
        self._bins = bin_rows(rows, settings.max_bins, self._team, cuts)
        self._usable = np.flatnonzero(self._bins.n_cuts)

        one_of_many = rows.n_outputs > 1 and not rows.multilabel
        self._softmax = settings.loss == "softmax" and one_of_many
        self._logistic = settings.loss != "exponential" and not self._softmax
        self._negative = 1 / (rows.n_outputs - 1) if one_of_many else 1.0
        self._ledger = weights.open_ledger(rows, self._softmax)
        self._log_scale = 0.0
        self._alpha_sum, self._n_earlier = 0, 0

        padded_rows, width = self._ledger.scores.shape
        n_features = min(settings.n_features(rows.features.shape[1]), len(self._usable))
        self._max_nodes = min(settings.n_nodes, len(rows))
        self._sample = sampling.empty_sample(self._ledger)
        self._search = splitting.empty_search(
            self._bins, n_features, width, self._max_nodes, threads
        )
        self._growth = grower.empty_growth(padded_rows, width, self._max_nodes, threads)
        self._routes = trees.empty_routes(threads)
        self._nothing = GrownTree(0, self._growth.nodes[0, :0], np.zeros((1, width), np.int8))
        self._mean_weight = 1.0
        self.add(self._nothing)

    def start_from(self, forest: Forest, outputs: Ints) -> None:
        """Continue after an earlier forest, whose outputs on these rows are given."""
        if self._softmax:
            true_class = self._ledger.true_class[: self._n_rows, None]
            outputs = outputs - np.take_along_axis(outputs, true_class, axis=1)
        self._ledger.scores[: self._n_rows, : self._n_outputs] = outputs
        self._alpha_sum, self._n_earlier = int(forest.alpha.sum()), len(forest)
        self.add(self._nothing)

    def boost(self) -> float:
        """Run one round, and give the new tree's edge."""
        tree, edge = self.grow()
        self.add(tree)
        self.trees.append(tree)
        return edge

    def grow(self, n_nodes: int | None = None) -> tuple[GrownTree, float]:
        """A tree for the present weights, and its edge."""
        settings, features = self.settings, self._search.features
        features[:] = self._random.permutation(self._usable)[: len(features)]
        size, edge = self._team.run(
            grower.grow_tree,
            self._bins,
            self._ledger,
            self._formula,
            self._mean_weight / settings.subsample if settings.subsample < 1 else 0.0,
            int(self._random.random() * sampling.DRAW_RANGE),
            min(n_nodes or self._max_nodes, self._max_nodes),
            settings.votes == "mirrored",
            self._sample,
            self._search,
            self._growth,
        )
        edge = min(edge / sampling.TOTAL_WEIGHT, MAX_EDGE)
        nodes, votes = self._growth.nodes[0, :size], self._growth.votes[0, : size + 1]
        return GrownTree(self._alpha(edge), nodes.copy(), votes.astype(np.int8)), edge

    def add(self, tree: GrownTree) -> None:
        """Add a tree to the scores, and weigh the rows again. A negated alpha takes it out."""
        self._alpha_sum += tree.alpha
        while True:
            self._log_scale -= math.log(self._mean_weight)
            self._formula = self._make_formula()
            self._team.run(
                trees.add_tree, self._bins, tree, self._formula, self._ledger, self._routes
            )
            self._mean_weight = float(self._ledger.block_weight.sum()) / self._n_rows
            if MEAN_WEIGHT_RANGE[0] < self._mean_weight < MEAN_WEIGHT_RANGE[1]:
                return
            tree = self._nothing

    def forest(self) -> Forest:
        return trees.to_forest(self.trees, self._bins, self._n_outputs)

    def _alpha(self, edge: float) -> int:
        settings = self.settings
        steps = round(settings.learning_rate * math.atanh(edge) / settings.unit)
        # Leave one unit for each tree that may yet come, so the sum never passes its limit.
        to_come = limits.MAX_TREES - self._n_earlier - len(self.trees) - 1
        return max(
            min(steps, settings.largest_alpha, limits.MAX_ALPHA_SUM - self._alpha_sum - to_come), 1
        )

    def _make_formula(self) -> weights.Formula:
        unit, scale = self.settings.unit, self._log_scale
        damping = math.exp(-scale) if scale < MAX_EXPONENT else 0.0
        if self._softmax:
            return weights.Formula(unit / 2, scale, 0.0, 1.0, 0.0, damping)
        return weights.Formula(unit, scale, 1.0, self._negative, damping * self._logistic, 0.0)
