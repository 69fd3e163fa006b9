"""Following one choice of settings on held-out rows, tree by tree."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Doubles, Indices, Ints
from hamboost._support.jit import kernel
from hamboost.limits import MAX_ALPHA_SUM
from hamboost.model import decisions
from hamboost.model.forest import Forest
from hamboost.model.predictor import Predictor
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.folds import Split, Unit
from hamboost.trainer.settings import Settings

SMOOTHING_WINDOW = 0.8  # the error at T is the mean of those from this share of T up to T
PAIRED_NOISE = 0.3  # in standard deviations of a count of errors, most of which two models share
MAX_BLOCKS, RESAMPLINGS = 64, 200
SOFT, PLAIN = range(2)


class Rule(NamedTuple):
    """How errors on held-out rows choose the number of trees."""

    min_trees: int
    spacing: float  # the error is recorded each time that the forest grows by this factor
    softness: float  # see `assess`
    patience: float  # growth goes on while the best size is over this share of the present one
    optimism: float  # more trees seldom hurt: each doubling is forgiven this much noise


PAPER_RULE = Rule(min_trees=51, spacing=1.0, softness=0.0, patience=0.8, optimism=0.0)
STEADY_RULE = Rule(min_trees=40, spacing=1.12, softness=0.15, patience=0.5, optimism=0.5)
PATIENT_RULE = Rule(min_trees=40, spacing=1.2, softness=0.2, patience=0.5, optimism=1.5)
# Users have few takes, so only wide margins on all of them show that more trees would add nothing.
BANK_RULE = Rule(min_trees=100, spacing=1.15, softness=0.3, patience=0.5, optimism=1.0)


def checkpoints(rule: Rule, n_trees: int) -> list[int]:
    """The forest sizes at which errors are recorded, below `n_trees` and then itself."""
    ends = [max(int(SMOOTHING_WINDOW * rule.min_trees), 1)]
    while ends[-1] < n_trees:
        ends.append(max(ends[-1] + 1, int(ends[-1] * rule.spacing)))
    return [*ends[:-1], n_trees]


def blocks_of(rows: Rows) -> Indices:
    """Held-out rows in a few sets that err independently, numbered from 0."""
    groups = np.arange(len(rows)) if rows.groups is None else rows.groups
    return np.unique(groups, return_inverse=True)[1] % MAX_BLOCKS


def assess(stages: Iterable[Ints], rows: Rows, softness: float) -> list[Doubles]:
    """For the outputs at each stage, [2, blocks]: the soft error that chooses among models, and
    the plain count of mistakes.

    The soft error is weighted, and margins within `softness` times the mean count in part. Near
    misses and narrow wins then tell settings apart where a count of errors is mostly noise.
    """
    blocks, weights = blocks_of(rows), rows.weights / rows.weights.mean()
    labels = np.array(rows.labels.reshape(len(rows), -1), np.int32, order="C")
    margins, every = np.empty_like(labels), []
    for outputs in stages:
        every.append(np.zeros((2, blocks.max() + 1)))
        size = _find_margins(outputs, labels, margins) / margins.size
        _count_mistakes(margins, max(2 * softness * size, 1.0), weights, blocks, every[-1])
    return every


@kernel
def _find_margins(outputs: Ints, labels: Ints, margins: Ints) -> float:
    """How far each answer is on the right side. Gives the sum of their sizes."""
    total = 0.0
    for row in range(len(labels)):
        for at in range(labels.shape[1]):
            label, best_rival = labels[row, at], -2 * MAX_ALPHA_SUM
            if outputs.shape[1] == labels.shape[1]:
                margins[row, at] = outputs[row, at] * (2 * label - 1)
            else:
                for rival in range(outputs.shape[1]):
                    best_rival = max(
                        best_rival, outputs[row, rival] if rival != label else best_rival
                    )
                margins[row, at] = outputs[row, label] - best_rival
            total += abs(margins[row, at])
    return total


@kernel
def _count_mistakes(
    margins: Ints, band: float, weights: Doubles, blocks: Indices, mistakes: Doubles
) -> None:
    share = 1 / margins.shape[1]
    for row in range(len(margins)):
        for margin in margins[row]:
            soft = min(max(0.5 - margin / band, 0.0), 1.0)
            mistakes[SOFT, blocks[row]] += share * soft * weights[row]
            mistakes[PLAIN, blocks[row]] += share * ((margin < 0) + (margin == 0) / 2)


def noise_in(error: float, n_rows: int) -> float:
    """How far two equally good models' errors on the same rows tend to differ."""
    return PAIRED_NOISE * math.sqrt(min(error, 1) * n_rows + 1) / n_rows


@dataclass(frozen=True)
class Trial:
    """A forest grown on one split, and its error on the held-out rows at each checkpoint."""

    forest: Forest | None = None
    ends: tuple[int, ...] = ()
    errors: tuple[float, ...] = ()
    n_rows: int = 0
    mistakes: tuple[Doubles, ...] = ()  # at each checkpoint, in each block

    def with_errors(self, forest: Forest, rows: Rows, ends: Sequence[int], rule: Rule) -> "Trial":
        """With the forest's errors on these rows at further checkpoints."""
        mistakes = assess(Predictor(forest).stages(rows.features, ends), rows, rule.softness)
        errors = [float(each[SOFT].sum()) / len(rows) for each in mistakes]
        so_far = (*self.ends, *ends), (*self.errors, *errors)
        return Trial(forest, *so_far, len(rows), (*self.mistakes, *mistakes))


def extend(
    trial: Trial, split: Split, settings: Settings, n_trees: int, rule: Rule, run: Run
) -> Trial:
    """The trial grown to `n_trees`, or unchanged if the deadline does not allow that."""
    if run.deadline.passed:
        return trial
    train, held_out = split.parts()
    forest = fit_forest(train, settings, n_trees, run, trial.forest)
    if len(forest) < n_trees:
        return trial
    ends = [end for end in checkpoints(rule, n_trees) if end > max(trial.ends, default=0)]
    return trial.with_errors(forest, held_out, ends, rule)


@dataclass(frozen=True)
class Candidate:
    """One entrant's trials, of the same length on each split."""

    rule: Rule
    trials: tuple[Trial, ...]

    @property
    def horizon(self) -> int:
        return max(self.trials[0].ends, default=0)

    @property
    def n_trees(self) -> int:
        return self._optimum[0]

    @property
    def error(self) -> float:
        return self._optimum[1]

    @property
    def still_improving(self) -> bool:
        return self.n_trees > self.rule.patience * self.horizon

    def ties_with(self, other: "Candidate") -> bool:
        n_rows = sum(trial.n_rows for trial in self.trials)
        return abs(self.error - other.error) <= noise_in(self.error, n_rows)

    def up_to(self, n_trees: int) -> "Candidate":
        """Its record as far as so many trees."""
        count = bisect_right(self.trials[0].ends, n_trees)
        heads = (
            Trial(None, each.ends[:count], each.errors[:count], each.n_rows) for each in self.trials
        )
        return replace(self, trials=tuple(heads))

    def forests(self) -> list[Forest]:
        return [trial.forest for trial in self.trials if trial.forest]

    def mistakes(self) -> Doubles:
        """[the sizes that could be chosen, 2, the blocks of all the splits]"""
        ends = np.array(self.trials[0].ends)
        eligible = ends >= min(self.rule.min_trees, ends[-1])
        return np.asarray(np.dstack([trial.mistakes for trial in self.trials])[eligible])

    def with_trials(self, trials: Sequence[Trial]) -> "Candidate":
        """With these trials, unless a deadline cut one of them short."""
        complete = len({trial.ends for trial in trials}) == 1
        return replace(self, trials=tuple(trials)) if complete else self

    @cached_property
    def _optimum(self) -> tuple[int, float]:
        ends = np.array(self.trials[0].ends)
        weights = [trial.n_rows for trial in self.trials]
        errors = np.average([trial.errors for trial in self.trials], axis=0, weights=weights)
        running = np.concatenate([[0], np.cumsum(errors)])
        first = np.searchsorted(ends, np.floor(SMOOTHING_WINDOW * ends))
        after = np.arange(1, len(ends) + 1)
        smoothed = ((running[after] - running[first]) / (after - first)).round(12)
        smoothed[ends < min(self.rule.min_trees, ends[-1])] = np.inf
        noise = noise_in(smoothed.min(), sum(weights)) if smoothed.min() else 0
        best = np.argmin(smoothed - self.rule.optimism * noise * np.log2(ends))
        return int(ends[best]), float(smoothed[best])


class HeldOut(NamedTuple):
    """A forest, and rows that it was not trained on."""

    forest: Forest
    rows: Rows
    growth: float = 1.0  # the scores of the forest that it stands for, over its own

    def scores(self) -> Ints:
        outputs = Predictor(self.forest).outputs(self.rows.features, n_jobs=1)
        return decisions.class_scores(outputs, self.rows.n_classes)


class Recall(NamedTuple):
    class_index: int
    found: int
    of: int


class Validation(NamedTuple):
    """An error measured on rows that the measured trees never saw."""

    error: float  # for multi-label, the Hamming loss
    n_rows: int
    n_splits: int
    unit: Unit  # what was held out whole
    chose_settings: bool
    on_new_rows: float  # the error, less the luck of whatever won on these rows
    baseline: float  # the error of always giving the commonest answer
    weakest: Recall | None
    crossed: tuple[tuple[str, float], ...] = ()  # the error on a new folder, say, by its noun

    @property
    def grouped(self) -> bool:
        return self.unit != "rows"


def validate(parts: Sequence[HeldOut], split: Split, tried: Doubles | None) -> Validation:
    """Count the errors, each row once whatever its weight. `tried` are the mistakes of all that a
    choice was made among, in [candidates, 2, blocks]."""
    truth = np.concatenate([part.rows.labels for part in parts])
    multilabel, n_classes = parts[0].rows.multilabel, parts[0].rows.n_classes
    right = truth == np.concatenate([decisions.decide(part.scores(), multilabel) for part in parts])
    if multilabel:
        sizes, found = truth.sum(axis=0), (truth & right).sum(axis=0)
        baseline = np.minimum(sizes, len(truth) - sizes).mean() / len(truth)
    else:
        sizes, found = (np.bincount(each, minlength=n_classes) for each in (truth, truth[right]))
        baseline = 1 - sizes.max() / len(truth)
    weakest = int(np.argmin(np.where(sizes > 0, found / np.maximum(sizes, 1), 2)))
    error = on_new_rows = float((~right).mean())
    if tried is not None:
        blocks = np.concatenate([np.bincount(blocks_of(part.rows)) for part in parts])
        on_new_rows = max(error, error_of_choosing(tried, blocks))
    return Validation(
        # On the user's own validation rows, it is the figure that `evaluate` gives for them.
        error if split.outside else on_new_rows,
        len(truth),
        len(parts),
        split.unit,
        tried is not None,
        on_new_rows,
        float(baseline),
        Recall(weakest, int(found[weakest]), int(sizes[weakest])) if sizes.any() else None,
    )


def error_of_choosing(mistakes: Doubles, sizes: Indices) -> float:
    """The error of the best of many candidates, on rows that had no say in the choice.

    Choose on a resample of the blocks, and count on the blocks that it left out, many times over
    (Tsamardinos, Greasidou and Borboudakis, 2018). It takes no further training.
    """
    if len(sizes) < 2:
        return 0.0
    drawn = np.random.default_rng(0).multinomial(
        len(sizes), np.full(len(sizes), 1 / len(sizes)), RESAMPLINGS
    )
    winners = (drawn @ mistakes[:, SOFT].T).round(6).argmin(axis=1)
    left_out = drawn == 0
    return float((mistakes[winners, PLAIN] * left_out).sum() / (sizes * left_out).sum())
