"""How well a model does on labelled rows."""

import math
from typing import Any

import msgspec
import numpy as np

from hamboost._support.arrays import Array, Bools, Doubles, Indices, Ints
from hamboost.errors import InputError
from hamboost.model import decisions
from hamboost.model.model import Model
from hamboost.model.schema import Label

Z_95 = 1.959963984540054


class ClassFigures(msgspec.Struct, frozen=True):
    """One class, or one label, against the rest. A ratio of no rows is None."""

    label: Label
    support: int  # rows that truly are of this class
    predicted: int  # rows that the model gave it
    correct: int  # rows that are both
    precision: float | None
    recall: float | None
    f1: float | None


class Evaluation(msgspec.Struct, frozen=True):
    """A model's figures on one set of rows."""

    rows: int
    multilabel: bool
    error: float  # the fraction of wrong rows; for multi-label, the Hamming loss
    error_interval: tuple[float, float]  # Wilson's, at 95%
    independent_rows: float  # what the rows are worth to that interval
    wrong_rows: int  # for multi-label, those with any label wrong
    log_loss: float | None  # in nats, over rows of a known class; for multi-label, per label
    classes: tuple[Label, ...]
    per_class: tuple[ClassFigures, ...]
    confusion: tuple[tuple[int, ...], ...]  # [true][predicted]; empty for multi-label
    unknown_labels: dict[str, int]  # rows of each class that the model lacks
    # With a novelty, the shares that are called unknown: of the rows of the model's classes, which
    # is a mistake, and of the others, which is right.
    known_called_unknown: float | None = None
    unseen_called_unknown: float | None = None


def evaluate(model: Model, X: Any, y: Any, groups: Any = None) -> Evaluation:
    """Measure `model` on rows `X` with true labels `y`: for multi-label, a 0/1 matrix.

    Rows of one of the `groups`, such as a recording's windows, may err together.
    """
    return evaluate_scores(
        model, model.scores(X), y, groups, model.is_known(X) if model.unknown else None
    )


def evaluate_scores(
    model: Model, scores: Ints, y: Any, groups: Any = None, is_known: Bools | None = None
) -> Evaluation:
    """As `evaluate`, from answers that are already at hand."""
    truth = y if isinstance(y, np.ndarray) else np.array(y, dtype=object)
    shape = scores.shape if model.multilabel else scores.shape[:1]
    if truth.shape != shape:
        raise InputError(f"expected labels of shape {shape}, not {truth.shape}")
    if not len(scores):
        raise InputError("there are no rows to evaluate on")
    figures = (_multilabel if model.multilabel else _multiclass)(model, scores, truth)
    right = truth if model.multilabel else class_indices(model, truth)
    given = decisions.decide(scores, model.multilabel)
    if is_known is not None:
        given, unseen = np.where(is_known, given, -1), right < 0
        figures = msgspec.structs.replace(
            figures,
            error=float((given != right).mean()),
            wrong_rows=int((given != right).sum()),
            known_called_unknown=_ratio(int((~is_known & ~unseen).sum()), int((~unseen).sum())),
            unseen_called_unknown=_ratio(int((~is_known & unseen).sum()), int(unseen.sum())),
        )
    count: float = len(scores)
    if groups is not None:
        wrong = (given != right).reshape(len(scores), -1).mean(axis=1)
        count = _independent_rows(wrong, np.unique(groups, return_inverse=True)[1])
    interval = wilson_interval(figures.error, count)
    return msgspec.structs.replace(figures, error_interval=interval, independent_rows=count)


def _independent_rows(wrong: Doubles, group: Indices) -> float:
    """How many independent rows would vary as much as these do, from group to group."""
    error, n_groups = wrong.mean(), int(group.max()) + 1
    spread = np.square(np.bincount(group, wrong - error)).sum() * n_groups / max(n_groups - 1, 1)
    if not spread > 1e-12:  # nothing shows that a group is worth more than one row
        return n_groups
    return float(np.clip(error * (1 - error) * len(wrong) ** 2 / spread, n_groups, len(wrong)))


def class_indices(model: Model, y: Array) -> Indices:
    """Each label's index into the model's classes, or -1 for one that the model lacks."""
    index = {label: at for at, label in enumerate(model.classes)}
    return np.array([index.get(label, -1) for label in y.tolist()], np.intp)


def wilson_interval(fraction: float, count: float) -> tuple[float, float]:
    """The 95% interval of a fraction of `count` independent trials."""
    pull = Z_95**2 / count
    centre = (fraction + pull / 2) / (1 + pull)
    half = math.sqrt(pull * fraction * (1 - fraction) + pull**2 / 4) / (1 + pull)
    # The outer bounds keep rounding from leaving a fraction of 0 or 1 outside its own interval.
    return min(max(centre - half, 0.0), fraction), max(min(centre + half, 1.0), fraction)


def _multiclass(model: Model, scores: Ints, y: Array) -> Evaluation:
    rows, count = scores.shape
    true, predicted = class_indices(model, y), decisions.decide(scores, multilabel=False)
    known = true >= 0
    pairs = true[known] * count + predicted[known]
    confusion = np.bincount(pairs, minlength=count * count).reshape(count, count)
    wrong = rows - int(confusion.trace())
    strangers, their_rows = np.unique(y[~known].astype(str), return_counts=True)
    losses = _softmax_losses(scores[known] / model.temperature, true[known])
    return Evaluation(
        rows=rows,
        multilabel=False,
        error=wrong / rows,
        error_interval=wilson_interval(wrong / rows, rows),
        independent_rows=rows,
        wrong_rows=wrong,
        log_loss=float(losses.mean()) if len(losses) else None,
        classes=model.classes,
        per_class=_per_class(
            model, confusion.sum(1), np.bincount(predicted, minlength=count), confusion.diagonal()
        ),
        confusion=tuple(map(tuple, confusion.tolist())),
        unknown_labels=dict(zip(strangers.tolist(), their_rows.tolist(), strict=True)),
    )


def _multilabel(model: Model, scores: Ints, y: Array) -> Evaluation:
    true: Bools = y == 1
    if not (true | (y == 0)).all():
        raise InputError("the labels of a multi-label model must be 0 or 1")
    predicted = decisions.decide(scores, multilabel=True) == 1
    wrong = true != predicted
    error = float(wrong.mean())
    margins = np.where(true, scores, -scores) / model.temperature
    return Evaluation(
        rows=len(scores),
        multilabel=True,
        error=error,
        # A row's labels err together, so each row counts as one trial: the cautious choice.
        error_interval=wilson_interval(error, len(scores)),
        independent_rows=len(scores),
        wrong_rows=int(wrong.any(axis=1).sum()),
        log_loss=float(np.logaddexp(0, -margins).mean()),
        classes=model.classes,
        per_class=_per_class(model, true.sum(0), predicted.sum(0), (true & predicted).sum(0)),
        confusion=(),
        unknown_labels={},
    )


def _softmax_losses(logits: Doubles, true: Indices) -> Doubles:
    """-log softmax, from the logits: a probability that underflows to 0 would give infinity."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(true)), true])


def _per_class(
    model: Model, support: Array, predicted: Array, correct: Array
) -> tuple[ClassFigures, ...]:
    counts = zip(model.classes, support.tolist(), predicted.tolist(), correct.tolist(), strict=True)
    return tuple(
        ClassFigures(
            label,
            true,
            given,
            hits,
            precision=_ratio(hits, given),
            recall=_ratio(hits, true),
            f1=_ratio(2 * hits, true + given),
        )
        for label, true, given, hits in counts
    )


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
