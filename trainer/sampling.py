"""The rows that one tree is grown on, with their signed weights as integers.

Boosting soon puts most of the weight on few rows. A row lighter than a floor is kept with
probability weight / floor and then counts as the floor, which leaves every sum unbiased.
Integer weights make histograms exact, so sibling subtraction and ties are too.
"""

from typing import NamedTuple

import numpy as np

from hamboost.arrays import Doubles, Ints
from hamboost.jit import aligned_zeros, subroutine
from hamboost.simd import Lanes, for_each_width, store, truncate, where
from hamboost.trainer.team import Member, meet, share
from hamboost.trainer.weights import Formula, Ledger, block_rows, pair_weights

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


def empty_sample(ledger: Ledger) -> Sample:
    """Room for every row. Pages that a small sample never touches take no memory."""
    rows, picks = np.zeros((2, len(ledger.weight)), np.int32)
    gradient = aligned_zeros(ledger.scores.shape, np.int32)
    n_blocks = len(ledger.block_weight)
    return Sample(rows, gradient, picks, np.zeros(n_blocks, np.int32), np.zeros(n_blocks))


@subroutine
def _pick(ledger: Ledger, floor: float, offset: int, block: int, sample: Sample) -> None:
    start, stop = block_rows(ledger, block)
    picks, count, step = sample.picks[start:stop], 0, np.float32(floor / DRAW_RANGE)
    for row in range(start, stop):
        draw = np.float32((offset + row * GOLDEN_STEP) & (DRAW_RANGE - 1))
        picks[np.uintp(count)] = row
        count += ledger.weight[np.uintp(row)] > draw * step
    weight = 0.0
    for at in range(count):
        weight += max(ledger.weight[np.uintp(picks[at])], floor)
    sample.block_count[block], sample.block_weight[block] = count, weight


@for_each_width
@subroutine
def _write_gradient(
    lanes: Lanes,
    ledger: Ledger,
    formula: Formula,
    floor: float,
    scale: float,
    picks: Ints,
    gradient: Ints,
) -> None:
    width, softmax = ledger.scores.shape[1], len(ledger.true_class) > 0
    for at in range(len(picks)):
        row = np.uint32(picks[at])
        row_weight = max(ledger.weight[row], floor) * (scale / 2 if softmax else scale)
        # Under softmax the true class weighs as much as all the others together.
        true_weight = row_weight if softmax else 0.0
        per_pair = row_weight / ledger.pair_sum[row]
        for lane in range(0, width, len(lanes)):
            weights, sign = pair_weights(lanes, ledger, formula, row * width + lane)
            weights = weights * per_pair + where(sign > 0, sign * true_weight, 0)
            store(gradient, at * width + lane, truncate((weights + 0.5) * sign))


@subroutine
def draw_sample(
    member: Member, ledger: Ledger, formula: Formula, floor: float, offset: int, sample: Sample
) -> int:
    """Fill the sample and give its size. A floor of zero keeps every row."""
    first, end = share(member, len(sample.block_count))
    for block in range(first, end):
        _pick(ledger, floor, offset, block, sample)
    if not meet(member):
        return 0
    size, at, weight = 0, 0, 0.0
    for block in range(len(sample.block_count)):
        at += sample.block_count[block] * (block < first)
        size += sample.block_count[block]
        weight += sample.block_weight[block]
    for block in range(first, end):
        start, count = block_rows(ledger, block)[0], sample.block_count[block]
        picks, width = sample.picks[start : start + count], ledger.scores.shape[1]
        scale = TOTAL_WEIGHT / weight
        _write_gradient(width, ledger, formula, floor, scale, picks, sample.gradient[at:])
        for pick in range(count):
            sample.rows[at + pick] = picks[pick]
        at += count
    return size if meet(member) else 0
