"""The weight of each (row, class) pair, worked out afresh from the integer scores.

Each loss is a `Weighting` of one expression, so that they share one boosting loop. Nothing
accumulates in floating point, so weights neither drift nor underflow in a long run.
"""

import math
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Doubles, Floats, Indices, Ints, Signs
from hamboost._support.jit import aligned_zeros, inlined, round_up, subroutine
from hamboost._support.simd import (
    LOG2_E,
    MAX_EXPONENT,
    STRIP,
    WIDE,
    Lanes,
    Vector,
    exp2,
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

# Threads share rows in blocks of this fixed size, so sums do not depend on their number.
BLOCK_ROWS = 512
_SMALL_ODDS = 2.0**-11


class Weighting(NamedTuple):
    """A pair with label y = ±1 and score f has the odds exp(-y f), which become its weight."""

    unit: float  # the worth of one integer step of a score
    positive: float  # the first weight of a pair with y = +1
    negative: float
    pair_saturates: bool = False  # a pair's weight levels off as its odds grow
    row_saturates: bool = False  # or else the row's does, as the sum of its pairs' odds grows
    relative: bool = False  # a row's scores are kept less that of its true class
    log_scale: float = 0.0  # every weight is multiplied by e to this, to keep it within float32


def exponential_loss(rows: Rows, unit: float) -> Weighting:
    """Equations 1 and 6, the paper's: a row's class first weighs as much as all its others."""
    others = rows.n_outputs - 1 if rows.one_of_many else 1
    return Weighting(unit, positive=1.0, negative=1 / others)


def logistic_loss(rows: Rows, unit: float) -> Weighting:
    """Equation 7: odds / (1 + odds), so that a wrong label cannot take all the weight."""
    alone = rows.n_outputs == 1
    return exponential_loss(rows, unit)._replace(pair_saturates=not alone, row_saturates=alone)


def softmax_loss(rows: Rows, unit: float) -> Weighting:
    """Equation 8: |probability - truth|, with the probabilities from f / 2."""
    if not rows.one_of_many:
        return logistic_loss(rows, unit)
    return Weighting(unit / 2, positive=0.0, negative=1.0, row_saturates=True, relative=True)


LOSSES = {"exponential": exponential_loss, "logistic": logistic_loss, "softmax": softmax_loss}


class RowState(NamedTuple):
    """The state of every training row. Rows are padded to whole strips, with no weight."""

    n_rows: int
    scores: Ints  # [rows, width]; see `Weighting.relative`
    signs: Signs  # [rows, width]: y, and 0 in the padding
    true_class: Indices  # empty unless the scores are relative to it
    given_weight: Floats
    pair_sum: Floats  # the sum of a row's pair weights
    weight: Floats  # the row's weight in this round
    block_weight: Doubles


def set_scores(state: RowState, weighting: Weighting, outputs: Ints) -> None:
    n_rows, n_outputs = outputs.shape
    if weighting.relative:
        outputs = outputs - np.take_along_axis(outputs, state.true_class[:n_rows, None], axis=1)
    state.scores[:n_rows, :n_outputs] = outputs


def log_of_loss(state: RowState, weighting: Weighting) -> float:
    """Up to a constant. For a logistic loss over several outputs, the total weight stands in."""
    if weighting.row_saturates and weighting.log_scale < MAX_EXPONENT / 2:
        odds = state.pair_sum * np.float32(math.exp(-weighting.log_scale))
        # NumPy's log is several times as quick as its log1p, but 1 + odds loses small odds.
        losses = np.where(odds < _SMALL_ODDS, odds, np.log(1 + odds)) * state.given_weight
        return math.log(losses.sum())
    return math.log(state.block_weight.sum()) - weighting.log_scale


def first_state(rows: Rows, weighting: Weighting) -> RowState:
    n_rows, padded = len(rows), round_up(len(rows), len(STRIP))
    signs = np.zeros((padded, padded_width(rows.n_outputs)), np.int8)
    signs[:n_rows, : rows.n_outputs] = -1
    if rows.multilabel or rows.n_outputs == 1:
        signs[:n_rows, : rows.n_outputs] += 2 * rows.labels.reshape(n_rows, -1).astype(np.int8)
    else:
        signs[np.arange(n_rows), rows.labels] = 1
    given_weight, pair_sum, weight = aligned_zeros((3, padded), np.float32)
    given_weight[:n_rows] = rows.weights / rows.weights.mean()
    true_class = np.zeros(padded if weighting.relative else 0, np.intp)
    if weighting.relative:
        true_class[:n_rows] = rows.labels
    scores = aligned_zeros(signs.shape, np.int32)
    blocks = np.full(-(-padded // BLOCK_ROWS), float(min(padded, BLOCK_ROWS)))
    return RowState(n_rows, scores, signs, true_class, given_weight, pair_sum, weight, blocks)


@inlined
def block_rows(state: RowState, block: int) -> tuple[int, int]:
    return block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, len(state.weight))


@inlined
def mean_weight(state: RowState) -> float:
    weight = 0.0
    for block in range(len(state.block_weight)):
        weight += state.block_weight[block]
    return weight / state.n_rows


@inlined
def divided_by(weighting: Weighting, factor: float) -> Weighting:
    """The weighting for every weight divided by `factor`."""
    return Weighting(*weighting[:-1], weighting.log_scale - math.log(factor))


@inlined
def _inverse_scale(lanes: Lanes, weighting: Weighting) -> Vector:
    return exp2(splat(np.float32(-LOG2_E * weighting.log_scale), lanes))


@inlined
def pair_weights(
    lanes: Lanes, state: RowState, weighting: Weighting, at: int
) -> tuple[Vector, Vector]:
    """The weights and the signs of the pairs from a flat index on."""
    sign = to_float(widen(load(state.signs, at, lanes)))
    margin = sign * to_float(load(state.scores, at, lanes))
    odds = exp2(LOG2_E * weighting.log_scale - LOG2_E * weighting.unit * margin)
    if weighting.pair_saturates:
        odds = odds / (1 + odds * _inverse_scale(lanes, weighting))
    return odds * where(sign > 0, weighting.positive, sign * -weighting.negative), sign


@for_each_width
@subroutine
def _sum_pairs(lanes: Lanes, state: RowState, weighting: Weighting, start: int, stop: int) -> None:
    width = state.scores.shape[1]
    if len(lanes) == 1:  # a row is one pair, so a vector can span many rows
        for row in range(start, stop, len(WIDE)):
            store(state.pair_sum, row, pair_weights(WIDE, state, weighting, row)[0])
        return
    for row in range(start, stop):
        sums = splat(np.float32(0), lanes)
        for lane in range(0, width, len(lanes)):
            sums = sums + pair_weights(lanes, state, weighting, row * width + lane)[0]
        state.pair_sum[np.uintp(row)] = total(sums)


@subroutine
def weigh_block(state: RowState, weighting: Weighting, block: int) -> None:
    start, stop = block_rows(state, block)
    _sum_pairs(state.scores.shape[1], state, weighting, start, stop)
    sums = splat(np.float32(0), WIDE)
    damping = _inverse_scale(WIDE, weighting) * weighting.row_saturates
    for row in range(start, stop, len(WIDE)):
        pairs = load(state.pair_sum, row, WIDE)
        weight = pairs / (1 + pairs * damping) * load(state.given_weight, row, WIDE)
        store(state.weight, row, weight)
        sums = sums + weight
    state.block_weight[block] = total(sums)
