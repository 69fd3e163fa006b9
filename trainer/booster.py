"""The boosting loop."""

import math

import numpy as np

from hamboost import limits
from hamboost.arrays import Floats, Ints
from hamboost.forest import Forest
from hamboost.trainer import grower, sampling, splitting, trees, weights
from hamboost.trainer.binning import bin_rows
from hamboost.trainer.feature_choice import FeatureChoice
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
        self._settings, self._n_rows, self._n_outputs = settings, len(rows), rows.n_outputs
        self._random = np.random.default_rng(seed)
        self._team = Team(threads)
        self._bins = bin_rows(rows, settings.max_bins, self._team, cuts)
        self._formula, self._ledger = weights.set_up(rows, settings.loss, settings.unit)
        self._mean_weight = 1.0
        self._trees: list[GrownTree] = []
        self._alpha_sum, self._n_earlier = 0, 0

        padded_rows, width = self._ledger.scores.shape
        usable = np.flatnonzero(self._bins.n_cuts)
        n_features, n_nodes = settings.n_features(len(usable)), min(settings.n_nodes, len(rows))
        self._choice = FeatureChoice(usable, len(self._bins.n_cuts), n_nodes, self._random)
        self._sample = sampling.empty_sample(self._ledger)
        self._search = splitting.empty_search(self._bins, n_features, width, n_nodes, threads)
        self._growth = grower.empty_growth(padded_rows, width, n_nodes, threads)
        self._routes = trees.empty_routes(threads)
        self._nothing = GrownTree(0, self._growth.nodes[0, :0], np.zeros((1, width), np.int8))
        self._add(self._nothing)

    def __len__(self) -> int:
        return len(self._trees)

    def start_from(self, forest: Forest, outputs: Ints) -> None:
        """Continue after an earlier forest, whose outputs on these rows are given."""
        weights.set_scores(self._ledger, outputs)
        self._alpha_sum, self._n_earlier = int(forest.alpha.sum()), len(forest)
        self._add(self._nothing)

    def boost(self) -> float:
        """Run one round, and give the new tree's edge."""
        tree, edge = self._grow()
        self._add(tree)
        self._trees.append(tree)
        return edge

    def drop_last(self) -> None:
        self._add(self._trees.pop().negated())

    def refit(self, index: int) -> None:
        """Grow a tree again against all the others, and keep the new one if it lowers the loss."""
        old, loss = self._trees[index], self._log_of_loss()
        self._add(old.negated())
        new, _ = self._grow()
        self._add(new)
        if self._log_of_loss() < loss:
            self._trees[index] = new
        else:
            self._add(new.negated(), weigh=False)
            self._add(old)

    def forest(self) -> Forest:
        return trees.to_forest(self._trees, self._bins, self._n_outputs)

    def _grow(self) -> tuple[GrownTree, float]:
        """A tree for the present weights, and its edge."""
        settings, features = self._settings, self._search.features
        self._choice.draw(features)
        size, edge = self._team.run(
            grower.grow_tree,
            self._bins,
            self._ledger,
            self._formula,
            self._mean_weight / settings.subsample if settings.subsample < 1 else 0.0,
            int(self._random.random() * sampling.DRAW_RANGE),
            settings.votes == "mirrored",
            self._sample,
            self._search,
            self._growth,
        )
        edge = min(edge / sampling.TOTAL_WEIGHT, MAX_EDGE)
        nodes, votes = self._growth.nodes[0, :size], self._growth.votes[0, : size + 1]
        self._choice.record(features, nodes[:, splitting.FEATURE])
        return GrownTree(self._alpha(edge), nodes.copy(), votes.astype(np.int8)), edge

    def _alpha(self, edge: float) -> int:
        settings = self._settings
        steps = round(settings.learning_rate * math.atanh(edge) / settings.unit)
        # Leave one unit for each tree that may yet come, so the sum never passes its limit.
        to_come = limits.MAX_TREES - self._n_earlier - len(self) - 1
        room = limits.MAX_ALPHA_SUM - self._alpha_sum - to_come
        return max(min(steps, settings.largest_alpha, room), 1)

    def _add(self, tree: GrownTree, weigh: bool = True) -> None:
        """Add a tree to the scores, and weigh the rows again."""
        self._alpha_sum += tree.alpha
        while True:
            if weigh:
                self._formula = self._formula.divided_by(self._mean_weight)
            self._team.run(
                trees.add_tree, self._bins, tree, weigh, self._formula, self._ledger, self._routes
            )
            self._mean_weight = sum(self._ledger.block_weight.tolist()) / self._n_rows
            if MEAN_WEIGHT_RANGE[0] < self._mean_weight < MEAN_WEIGHT_RANGE[1]:
                return
            tree = self._nothing

    def _log_of_loss(self) -> float:
        return weights.log_of_loss(self._ledger, self._formula)
