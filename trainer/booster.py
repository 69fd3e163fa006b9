"""The state of one boosting run."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np

from hamboost import limits
from hamboost._support.arrays import Doubles, Floats, Ints
from hamboost.model.forest import Forest
from hamboost.trainer.feature_choice import FeatureChoice
from hamboost.trainer.kernels import grower, sampling, splitting, trees, weights
from hamboost.trainer.kernels.binning import bin_rows
from hamboost.trainer.kernels.rounds import Rounds, RoundSettings, Workspace, run_rounds
from hamboost.trainer.kernels.team import Team
from hamboost.trainer.kernels.trees import GrownTree
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Seed, Settings

# Columns are drawn for this many trees at a time; for fewer at first, while there is most to learn.
USUAL_BATCH, MAX_BATCH = 24, 96
# In rows times vector lanes times columns for each tree.
MIN_WORK_FOR_THREADS, MAX_WORK_PER_CALL = 1e6, 1e10


class Booster:
    """AdaBoost.MH on one set of rows."""

    def __init__(
        self,
        rows: Rows,
        settings: Settings,
        seed: Seed,
        threads: int = 1,
        cuts: Floats | None = None,
    ) -> None:
        self._settings, self._n_outputs, self._places = settings, rows.n_outputs, rows.places
        self._pairs = rows.pairs
        self._random = np.random.default_rng(seed)
        self._bins = bin_rows(rows, settings.max_bins, threads, cuts)
        self._weighting = weights.LOSSES[settings.loss](rows, settings.unit)
        self._state = weights.first_state(rows, self._weighting)
        self._trees: list[GrownTree] = []
        # One unit is set aside for each tree that may yet come, so the sum never passes its limit.
        self._spare_alpha = limits.MAX_ALPHA_SUM - limits.MAX_TREES

        padded_rows, width = self._state.scores.shape
        usable = np.flatnonzero(self._bins.n_cuts)
        n_features, n_nodes = settings.n_features(len(usable)), min(settings.n_nodes, len(rows))
        work = padded_rows * max(width, 8) * max(n_features, 1)
        self._team = Team(threads if work >= MIN_WORK_FOR_THREADS else 1)
        self._rounds_per_call = max(int(MAX_WORK_PER_CALL / work), 1)
        self._choice = FeatureChoice(
            usable, len(self._bins.n_cuts), n_features, settings.careful_draws
        )
        self._workspace = Workspace(
            sampling.empty_sample(self._state),
            splitting.empty_split_space(
                self._bins, n_features, settings.bins_per_tree, width, n_nodes, self._team.size
            ),
            grower.empty_growth(padded_rows, width, n_nodes, self._team.size),
            trees.empty_routes(self._team.size),
        )
        self._batch, self._next = self._draw(1), 0
        self._weigh()

    def __len__(self) -> int:
        return len(self._trees)

    def start_from(self, forest: Forest, outputs: Ints) -> None:
        """Continue after an earlier forest, whose outputs on these rows are given."""
        weights.set_scores(self._state, self._weighting, outputs)
        self._spare_alpha -= int(forest.alpha.sum()) - len(forest)
        self._weigh()

    def boost(self, most: int = 1) -> Doubles:
        """Add at least one tree and at most `most`, returning soon. Gives their edges.

        The trees do not depend on how the rounds are divided among calls.
        """
        if self._next == len(self._batch.edge):
            done = self._batch
            self._choice.record(done.features, done.nodes[..., splitting.FEATURE], done.size)
            self._batch, self._next = self._draw(self._next_batch_size()), 0
        settings, batch, first = self._settings, self._batch, self._next
        self._next = min(
            first + self._team.rounds_to_risk(min(most, self._rounds_per_call)), len(batch.edge)
        )
        rules = RoundSettings(
            settings.learner == "product",
            settings.votes == "mirrored",
            float(settings.subsample),
            settings.learning_rate / settings.unit,
            settings.largest_alpha,
            self._spare_alpha,
        )
        arguments = (self._bins, self._state, self._weighting, rules, self._workspace)
        self._rescale(self._team.run(run_rounds, *arguments, batch, first, self._next))
        grown = batch.trees(first, self._next)
        self._trees += grown
        self._spare_alpha -= sum(tree.alpha - 1 for tree in grown)
        return batch.edge[first : self._next]

    def boost_to(self, n_trees: int) -> None:
        while len(self) < n_trees:
            self.boost(n_trees - len(self))

    def drop(self, index: int = -1) -> GrownTree:
        tree = self._trees.pop(index)
        self._spare_alpha += tree.alpha - 1
        self._add(tree._replace(alpha=-tree.alpha))
        return tree

    def refit(self, goes_on: Callable[[], bool] = lambda: True) -> None:
        """Grow each tree again against all the others, and keep it if it lowers the loss."""
        loss = weights.log_of_loss(self._state, self._weighting)
        for index in takewhile(lambda _: goes_on(), range(len(self))):
            old = self.drop(index)
            self.boost()
            new, new_loss = self._trees.pop(), weights.log_of_loss(self._state, self._weighting)
            self._trees.insert(index, new if new_loss < loss else old)
            if new_loss >= loss:
                self._spare_alpha += new.alpha - old.alpha
                # The rows are weighed again once the next tree is dropped.
                for tree in (new._replace(alpha=-new.alpha), old):
                    self._add(tree, weigh=False)
            loss = min(loss, new_loss)
        self._weigh()

    def forest(self) -> Forest:
        of_products = self._settings.learner == "product"
        forest = trees.to_forest(self._trees, self._bins, self._n_outputs, of_products)
        forest = forest.folded(len(self._bins.n_cuts) - len(self._pairs), self._pairs)
        return forest if self._places is None else forest.renumbered(self._places)

    def _next_batch_size(self) -> int:
        last = len(self._batch.edge)
        if self._settings.careful_draws:
            return min(2 * last, USUAL_BATCH)
        return min(3 * last, USUAL_BATCH) if last < USUAL_BATCH else min(last * 3 // 2, MAX_BATCH)

    def _draw(self, n_trees: int) -> Rounds:
        offsets = self._random.integers(sampling.DRAW_RANGE, size=n_trees)
        features = self._choice.draw(n_trees, self._random)
        return Rounds.drawn(features, offsets, self._workspace.growth)

    def _weigh(self) -> None:
        self._add(self._batch.trees(0, 1)[0]._replace(alpha=0))

    def _add(self, tree: GrownTree, weigh: bool = True) -> None:
        arguments = (self._bins, tree, self._weighting, self._state, self._workspace.routes)
        self._rescale(self._team.run(trees.add_one_tree, *arguments, weigh))

    def _rescale(self, log_scale: float) -> None:
        self._weighting = self._weighting._replace(log_scale=log_scale)
