"""Margins at which a prediction can stop before the last tree."""

import math
from collections.abc import Sequence

import numpy as np

from hamboost._support.arrays import Array, Bools, Doubles, Ints
from hamboost.model import decisions
from hamboost.model.forest import Forest
from hamboost.model.predictor import Predictor
from hamboost.model.target import EarlyExit
from hamboost.trainer.selection.validation import HeldOut

MARGIN_BITS = 8
# A running lead wanders like a Brownian bridge (exponent 0.5), but early trees are biased too.
EARLY_EXPONENTS = (0.0, 0.25, 0.5)


def exit_stride(forest: Forest) -> int:
    """Trees between checks. A check reads every score, so many classes want fewer of them."""
    return 4 if len(forest) <= 48 or forest.n_outputs == 1 else 8 if len(forest) <= 400 else 16


def safe_exit(forest: Forest) -> EarlyExit:
    """Margins that change no label: more than the remaining trees can take back."""
    stride = exit_stride(forest)
    remaining = forest.alpha.sum() - np.cumsum(forest.alpha)[stride - 1 : -1 : stride]
    return EarlyExit(stride, _round_up(2 * remaining))


def fit_early_exit(forest: Forest, parts: Sequence[HeldOut], share: float) -> EarlyExit:
    """Margins that change about `share` of the labels.

    The forest's own training rows have inflated leads, and it has seen every row. So the margins
    are one factor times a curve worked out from the alphas, and the factor is fitted on the side
    forests' held-out rows.
    """
    stride = exit_stride(forest)
    histories = [(part.forest, *_history(part, stride)) for part in parts]
    # Easy held-out rows hold no close calls to learn from, and rows in the field may. So the factor
    # is at least the Gaussian tail bound on how far a close call strays.
    least_factor, choices = math.sqrt(2 * math.log(1 / share)), []
    for exponent in EARLY_EXPONENTS:
        ratios = [leads / _curve(side, stride, exponent) for side, leads, _ in histories]
        misled = [ratio * wrong for ratio, (*_, wrong) in zip(ratios, histories, strict=True)]
        needed = np.sort(np.concatenate([each.max(axis=1, initial=0) for each in misled]))[::-1]
        # A new row exceeds the k-th largest of n with probability k / (n + 1).
        factor = max(needed[max(int(share * (len(needed) + 1)) - 1, 0)], least_factor)
        checks = sum((np.maximum.accumulate(each, axis=1) <= factor).sum() for each in ratios)
        choices.append((checks, factor, exponent))
    _, factor, exponent = min(choices)
    margins = np.ceil(factor * _curve(forest, stride, exponent)).astype(np.int64)
    safe = np.array(safe_exit(forest).margins, np.int64)
    return EarlyExit(stride, _round_up(np.minimum(margins, safe)))


def _curve(forest: Forest, stride: int, exponent: float) -> Doubles:
    squares = np.cumsum(np.square(forest.alpha, dtype=np.float64))
    done = squares[stride - 1 : -1 : stride]
    return np.asarray((done / squares[-1]) ** exponent * np.sqrt(squares[-1] - done))


def _history(part: HeldOut, stride: int) -> tuple[Ints, Bools]:
    """At each check, every row's lead, and whether its leader is not the final one."""
    ends = range(stride, len(part.forest) + stride, stride)
    leads, leaders = np.zeros((2, len(part.rows), len(ends)), np.int32)
    for check, outputs in enumerate(Predictor(part.forest).stages(part.rows.features, ends)):
        scores = decisions.class_scores(outputs, part.rows.n_classes)
        leads[:, check], leaders[:, check] = decisions.lead(scores), scores.argmax(axis=1)
    return leads[:, :-1], leaders[:, :-1] != leaders[:, -1:]


def _round_up(margins: Array) -> tuple[int, ...]:
    """To a byte each and a shared shift, as the C stores them."""
    shift = 0
    while -(-margins.max(initial=0) >> shift) >= 1 << MARGIN_BITS:
        shift += 1
    return tuple((-(-margins >> shift) << shift).tolist())
