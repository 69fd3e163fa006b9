"""The rows that one tree is grown on, with their signed weights as integers.

Boosting soon puts most of the weight on few rows. A row lighter than a floor is kept with
probability weight / floor and then counts as the floor, which leaves every sum unbiased.
Integer weights make histograms exact, so sibling subtraction and ties are too.
"""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Doubles, Ints
from hamboost._support.jit import aligned_zeros, subroutine
from hamboost._support.simd import Lanes, for_each_width, store, truncate, where
from hamboost.trainer.kernels.team import Member, meet, share
from hamboost.trainer.kernels.weights import RowState, Weighting, block_rows, pair_weights

# The sum of a sample's weights. Rounding can at most double it, which int32 still holds.
TOTAL_WEIGHT = 1 << 29
# Multiples of the golden ratio, modulo 1, spread the draws evenly along the rows.
GOLDEN_STEP = 0x9E3779B9
DRAW_RANGE = 1 << 32


class Sample(NamedTuple):
    rows: Ints
    gradient: Ints  # [rows, width]: weight times y
    picks: Ints  # each block's picks, from the block's first row on
    block_count: Ints
    block_weight: Doubles


def empty_sample(state: RowState) -> Sample:
    """Room for every row. Pages that a small sample never touches take no memory."""
    rows, picks = np.zeros((2, len(state.weight)), np.int32)
    gradient = aligned_zeros(state.scores.shape, np.int32)
    n_blocks = len(state.block_weight)
    return Sample(rows, gradient, picks, np.zeros(n_blocks, np.int32), np.zeros(n_blocks))


@subroutine
def _pick(state: RowState, floor: float, offset: int, block: int, sample: Sample) -> None:
    start, stop = block_rows(state, block)
    picks, count, step = sample.picks[start:stop], 0, np.float32(floor / DRAW_RANGE)
    for row in range(start, stop):
        draw = np.float32((offset + row * GOLDEN_STEP) & (DRAW_RANGE - 1))
        picks[np.uintp(count)] = row
        count += state.weight[np.uintp(row)] > draw * step
    weight = 0.0
    for at in range(count):
        weight += max(state.weight[np.uintp(picks[at])], floor)
    sample.block_count[block], sample.block_weight[block] = count, weight


@for_each_width
@subroutine
def _write_gradient(
    lanes: Lanes,
    state: RowState,
    weighting: Weighting,
    floor: float,
    scale: float,
    picks: Ints,
    gradient: Ints,
) -> None:
    width, softmax = state.scores.shape[1], weighting.relative
    for at in range(len(picks)):
        row = np.uint32(picks[at])
        row_weight = max(state.weight[row], floor) * (scale / 2 if softmax else scale)
        if len(lanes) == 1:  # the row's one pair has all its weight
            gradient[at, 0] = np.int32(row_weight + 0.5) * state.signs[row, 0]
            continue
        # Under softmax the true class weighs as much as all the others together.
        true_weight = row_weight if softmax else 0.0
        per_pair = row_weight / state.pair_sum[row]
        for lane in range(0, width, len(lanes)):
            weights, sign = pair_weights(lanes, state, weighting, row * width + lane)
            weights = weights * per_pair + where(sign > 0, sign * true_weight, 0)
            store(gradient, at * width + lane, truncate((weights + 0.5) * sign))


@subroutine
def draw_sample(
    member: Member, state: RowState, weighting: Weighting, floor: float, offset: int, sample: Sample
) -> int:
    """Fill the sample and give its size. A floor of zero keeps every row."""
    first, end = share(member, len(sample.block_count))
    for block in range(first, end):
        _pick(state, floor, offset, block, sample)
    if not meet(member):
        return 0
    size, at, weight = 0, 0, 0.0
    for block in range(len(sample.block_count)):
        at += sample.block_count[block] * (block < first)
        size += sample.block_count[block]
        weight += sample.block_weight[block]
    for block in range(first, end):
        start, count = block_rows(state, block)[0], sample.block_count[block]
        picks, width = sample.picks[start : start + count], state.scores.shape[1]
        scale = TOTAL_WEIGHT / weight
        _write_gradient(width, state, weighting, floor, scale, picks, sample.gradient[at:])
        for pick in range(count):
            sample.rows[at + pick] = picks[pick]
        at += count
    return size if meet(member) else 0
