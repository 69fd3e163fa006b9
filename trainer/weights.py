"""The weight of each (row, class) pair, worked out afresh from the integer scores.

With y = ±1 and f the score in units of alpha, a pair weighs

    exponential   exp(-y f)
    logistic      exp(-y f) / (1 + exp(-y f))
    softmax       |probability - truth|, with probabilities from f / 2

For each of them alpha = atanh(edge) lowers the loss, so they share one boosting loop. Nothing
accumulates in floating point, so weights neither drift nor underflow in a long run.
"""

import math
from typing import NamedTuple

import numpy as np

from hamboost.arrays import Doubles, Floats, Indices, Ints, Signs
from hamboost.jit import aligned_zeros, inlined, round_up, subroutine
from hamboost.simd import (
    MAX_EXPONENT,
    STRIP,
    WIDE,
    Lanes,
    Vector,
    exp,
    for_each_width,
    load,
    padded_width,
    splat,
    store,
    to_float,
    total,
    where,
    widen,
)
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Loss

# Threads share rows in blocks of this fixed size, so sums do not depend on their number.
BLOCK_ROWS = 512


class Formula(NamedTuple):
    """The constants that turn one expression into each of the losses."""

    unit: float  # the worth of one integer step of a score
    log_scale: float  # every weight is multiplied by e to this, to keep it within float32
    positive: float  # the first weight of a pair with y = +1
    negative: float
    pair_saturates: bool  # a pair's weight levels off as its odds grow
    row_saturates: bool  # or else the row's does, as the sum of its pairs' odds grows


class Ledger(NamedTuple):
    """The state of every training row. Rows are padded to whole strips, with no weight."""

    n_rows: int
    scores: Ints  # [rows, width]; under softmax, less the true class's score
    signs: Signs  # [rows, width]: y, and 0 in the padding
    true_class: Indices  # under softmax; otherwise empty
    given_weight: Floats
    pair_sum: Floats  # the sum of a row's pair weights
    weight: Floats  # the row's weight in this round
    block_weight: Doubles


def set_up(rows: Rows, loss: Loss, unit: float) -> tuple[Formula, Ledger]:
    softmax = loss == "softmax" and rows.one_of_many
    negative = 1 / (rows.n_outputs - 1) if rows.one_of_many else 1.0
    if softmax:
        formula = Formula(unit / 2, 0.0, 0.0, 1.0, False, True)
    elif loss == "exponential":
        formula = Formula(unit, 0.0, 1.0, negative, False, False)
    else:
        formula = Formula(unit, 0.0, 1.0, negative, rows.n_outputs > 1, rows.n_outputs == 1)
    return formula, _open_ledger(rows, softmax)


def set_scores(ledger: Ledger, outputs: Ints) -> None:
    n_rows, n_outputs = outputs.shape
    if len(ledger.true_class):
        outputs = outputs - np.take_along_axis(outputs, ledger.true_class[:n_rows, None], axis=1)
    ledger.scores[:n_rows, :n_outputs] = outputs


def log_of_loss(ledger: Ledger, formula: Formula) -> float:
    """Up to a constant. For a logistic loss over several outputs, the total weight stands in."""
    if formula.row_saturates and formula.log_scale < MAX_EXPONENT / 2:
        losses = np.log1p(ledger.pair_sum * math.exp(-formula.log_scale)) * ledger.given_weight
        return math.log(losses.sum())
    return math.log(ledger.block_weight.sum()) - formula.log_scale


def _open_ledger(rows: Rows, softmax: bool) -> Ledger:
    n_rows, padded = len(rows), round_up(len(rows), len(STRIP))
    signs = np.zeros((padded, padded_width(rows.n_outputs)), np.int8)
    signs[:n_rows, : rows.n_outputs] = -1
    if rows.multilabel or rows.n_outputs == 1:
        signs[:n_rows, : rows.n_outputs] += 2 * rows.targets.reshape(n_rows, -1).astype(np.int8)
    else:
        signs[np.arange(n_rows), rows.targets] = 1
    given_weight, pair_sum, weight = aligned_zeros((3, padded), np.float32)
    given_weight[:n_rows] = rows.weights / rows.weights.mean()
    true_class = np.zeros(padded if softmax else 0, np.intp)
    if softmax:
        true_class[:n_rows] = rows.targets
    scores = aligned_zeros(signs.shape, np.int32)
    blocks = np.full(-(-padded // BLOCK_ROWS), float(min(padded, BLOCK_ROWS)))
    return Ledger(n_rows, scores, signs, true_class, given_weight, pair_sum, weight, blocks)


@inlined
def block_rows(ledger: Ledger, block: int) -> tuple[int, int]:
    return block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, len(ledger.weight))


@inlined
def mean_weight(ledger: Ledger) -> float:
    weight = 0.0
    for block in range(len(ledger.block_weight)):
        weight += ledger.block_weight[block]
    return weight / ledger.n_rows


@inlined
def divided_by(formula: Formula, factor: float) -> Formula:
    """The formula for every weight divided by `factor`."""
    unit, log_scale, positive, negative, pair_saturates, row_saturates = formula
    log_scale -= math.log(factor)
    return Formula(unit, log_scale, positive, negative, pair_saturates, row_saturates)


@inlined
def _inverse_scale(lanes: Lanes, formula: Formula) -> Vector:
    return exp(splat(np.float32(-formula.log_scale), lanes))


@inlined
def pair_weights(lanes: Lanes, ledger: Ledger, formula: Formula, at: int) -> tuple[Vector, Vector]:
    """The weights and the signs of the pairs from a flat index on."""
    sign = to_float(widen(load(ledger.signs, at, lanes)))
    odds = exp(formula.log_scale - sign * formula.unit * to_float(load(ledger.scores, at, lanes)))
    if formula.pair_saturates:
        odds = odds / (1 + odds * _inverse_scale(lanes, formula))
    return odds * where(sign > 0, formula.positive, sign * -formula.negative), sign


@for_each_width
@subroutine
def _sum_pairs(lanes: Lanes, ledger: Ledger, formula: Formula, start: int, stop: int) -> None:
    width = ledger.scores.shape[1]
    if len(lanes) == 1:  # a row is one pair, so a vector can span many rows
        for row in range(start, stop, len(WIDE)):
            store(ledger.pair_sum, row, pair_weights(WIDE, ledger, formula, row)[0])
        return
    for row in range(start, stop):
        sums = splat(np.float32(0), lanes)
        for lane in range(0, width, len(lanes)):
            sums = sums + pair_weights(lanes, ledger, formula, row * width + lane)[0]
        ledger.pair_sum[np.uintp(row)] = total(sums)


@subroutine
def weigh_block(ledger: Ledger, formula: Formula, block: int) -> None:
    start, stop = block_rows(ledger, block)
    _sum_pairs(ledger.scores.shape[1], ledger, formula, start, stop)
    sums, damping = (
        splat(np.float32(0), WIDE),
        _inverse_scale(WIDE, formula) * formula.row_saturates,
    )
    for row in range(start, stop, len(WIDE)):
        pairs = load(ledger.pair_sum, row, WIDE)
        weight = pairs / (1 + pairs * damping) * load(ledger.given_weight, row, WIDE)
        store(ledger.weight, row, weight)
        sums = sums + weight
    ledger.block_weight[block] = total(sums)
