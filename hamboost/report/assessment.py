"""The figures behind the plots, each computed once and only if asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from hamboost import metrics
from hamboost._support.arrays import Array, Doubles, Indices
from hamboost.exporters.tables.layout import lower
from hamboost.model import decisions
from hamboost.model.model import Model
from hamboost.windows.samples import feature_table, to_samples

_STAGES_PER_PASS = 64
MOST_MISTAKES = 8
_SIZES = 12
_CALIBRATION_BINS = 10


class Size(NamedTuple):
    """The model's first trees."""

    trees: int
    table_bytes: int
    error: float


class Mistake(NamedTuple):
    row: int
    place: str
    true: str
    predicted: str
    probability: float  # of the true answer


class Calibration(NamedTuple):
    """Predictions grouped by their probability, with no group empty."""

    stated: Doubles  # the mean probability
    observed: Doubles  # the share that came true
    counts: Indices

    @property
    def gap(self) -> float:
        """The expected calibration error."""
        return float(np.average(abs(self.stated - self.observed), weights=self.counts))


class Assessment:
    """A model on labelled rows: `X`, `y` and `groups` as `hamboost.metrics.evaluate` takes them.

    `origins` is a DataFrame that says where each row is, such as by its file and line.
    """

    def __init__(
        self, model: Model, X: Any, y: Any, groups: Any = None, origins: Any = None
    ) -> None:
        self.model, self.X, self._origins, self._groups = model, X, origins, groups
        self._scores = model.scores(X)
        is_known = model.is_known(X) if model.unknown else None
        self.evaluation = metrics.evaluate_scores(model, self._scores, y, groups, is_known)
        labels = np.asarray(y, object)
        self._truth: Array = (
            labels == 1 if model.multilabel else metrics.class_indices(model, labels)
        )

    @cached_property
    def confusion(self) -> Indices:
        """[true, predicted]. For multi-label, [labels, (hit, missed, false alarm, rightly off)]."""
        if not self.model.multilabel:
            return np.array(self.evaluation.confusion, np.intp)
        counts = [
            (each.correct, each.support - each.correct, each.predicted - each.correct)
            for each in self.evaluation.per_class
        ]
        return np.array([(*three, self.evaluation.rows - sum(three)) for three in counts], np.intp)

    @cached_property
    def worst_first(self) -> Indices:
        """The classes, from the one with the most misses and false alarms."""
        wrong = [c.support + c.predicted - 2 * c.correct for c in self.evaluation.per_class]
        return np.argsort(np.negative(wrong), kind="stable")

    @cached_property
    def errors(self) -> dict[int, float]:
        """The error of the first n trees, for some hundreds of n at most, closer where n is low."""
        wrong: Counter[int] = Counter()
        done = 0
        for features in self.model.encoded_blocks(self.X):
            truth, end = self._truth[done : done + len(features)], len(self.model.forest)
            done, found = done + len(features), {}
            while end:
                stride = -(-end // _STAGES_PER_PASS)
                for stage, scores in enumerate(self._head(end).encoded_stages(features, stride), 1):
                    decided = decisions.decide(scores, self.model.multilabel)
                    found[min(stage * stride, end)] = int((decided != truth).sum())
                end = 4 * stride if stride > 1 else 0
            wrong.update(found)
        return {trees: wrong[trees] / self._truth.size for trees in sorted(wrong)}

    @cached_property
    def worst_mistakes(self) -> list[Mistake]:
        """Those whose true answer seemed least likely, and one at most from a group."""
        model, truth = self.model, self._truth
        given = decisions.decide(self._scores, model.multilabel)
        chances = decisions.probabilities(self._scores, model.temperature, model.multilabel)
        if model.multilabel:
            wrong, belief = (given != truth).any(axis=1), decisions.least_belief(truth, chances)
        else:  # a label that the model lacks is no mistake of its own
            wrong, belief = (given != truth) & (truth >= 0), chances[np.arange(len(truth)), truth]
        order = np.flatnonzero(wrong)[np.argsort(belief[wrong], kind="stable")]
        if self._groups is not None:
            order = order[np.sort(np.unique(np.asarray(self._groups)[order], return_index=True)[1])]
        return [
            Mistake(
                row, self._place(row), self._named(truth[row]), self._named(given[row]), belief[row]
            )
            for row in order[:MOST_MISTAKES].tolist()
        ]

    def _place(self, row: int) -> str:
        if self._origins is None:
            return f"{self.model.example} {row + 1}"
        file, *others = self._origins.iloc[row].items()
        return ", ".join([str(file[1]), *(f"{name} {value}" for name, value in others)])

    def _named(self, answer: Array) -> str:
        classes = self.model.classes
        names = compress(classes, answer) if self.model.multilabel else [classes[answer]]
        return ", ".join(map(str, names)) or "(none)"

    def typical_takes(self, features: Sequence[int], most: int) -> dict[int, Array]:
        """For each of the first classes, the samples of the window nearest to its median in these
        features."""
        recipe = self.model.recipe
        takes: dict[int, Array] = {}
        assert recipe
        windows = to_samples(recipe, self.X)
        values = feature_table(
            recipe.with_features(recipe.features[at] for at in features), windows
        )
        ranks = values.argsort(axis=0, kind="stable").argsort(axis=0)
        for index in range(len(self.model.classes)):
            own = np.flatnonzero(
                self._truth[:, index] if self.model.multilabel else self._truth == index
            )
            if len(own) and len(takes) < most:
                distance = np.abs(ranks[own] - np.median(ranks[own], axis=0)).sum(axis=1)
                takes[index] = windows[own[distance.argmin()]]
        return takes

    @cached_property
    def sizes(self) -> list[Size]:
        """Ever longer heads of the model, and last the model itself."""
        known = np.array(list(self.errors))
        wanted = np.geomspace(1, known[-1], _SIZES)[:, np.newaxis]
        counts = np.unique(known[abs(known - wanted).argmin(axis=1)]).tolist()
        return [
            Size(count, lower(self._head(count)).growing_bytes, self.errors[count])
            for count in counts
        ]

    @cached_property
    def calibration(self) -> Calibration:
        """Of the predicted class's probability or, for multi-label, of every label's."""
        model = self.model
        stated = decisions.probabilities(self._scores, model.temperature, model.multilabel)
        if model.multilabel:
            stated, came_true = stated.ravel(), self._truth.ravel()
        else:
            predicted = decisions.decide(self._scores, multilabel=False)
            stated, came_true = stated.max(axis=1), predicted == self._truth
        group = np.minimum(stated * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
        _, group, counts = np.unique(group, return_inverse=True, return_counts=True)
        return Calibration(
            np.bincount(group, stated) / counts, np.bincount(group, came_true) / counts, counts
        )

    def _head(self, n_trees: int) -> Model:
        if n_trees == len(self.model.forest):
            return self.model
        return replace(self.model, forest=self.model.forest.head(n_trees), early_exit=None)
