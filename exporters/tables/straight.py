"""Lowering trees to straight-line code, for runtime_c/straight.c.j2.

A node compares with a constant, and a leaf adds ready words. Each class has a lane in those words
that is wide enough for all the trees, so nothing is unpacked until a winner is wanted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamboost import limits
from hamboost._support.arrays import Bools, Doubles, Ints
from hamboost.exporters.tables.bits import WORD_BITS
from hamboost.exporters.tables.inputs import Longs, derived_keys, threshold_keys
from hamboost.model.forest import Forest
from hamboost.model.model import Model
from hamboost.model.target import InputType

MAX_NODES = 200_000  # about 3 MB of code
# A compiler's time grows faster than a function's length, and events are spread block by block.
BLOCK_NODES, EVENT_BLOCK_NODES = 1_500, 150
WORDS_IN_REGISTERS = 8
# Bytes on a Cortex-M4, by whether the input is float.
_TEST_BYTES, _PAIR_BYTES, _LEAF_BYTES, _WORD_BYTES = (
    {False: 8, True: 20},
    {False: 5, True: 20},
    1,
    5,
)


@dataclass(frozen=True)
class Straight:
    forest: Forest  # whose pairs are columns from `n_columns` on
    n_columns: int
    pairs: Ints
    input: InputType
    ends: list[int]  # of the blocks, each of which is a function
    # By the end of a block: the lead in votes that is enough to stop there.
    margins: dict[int, int]

    @property
    def lane_bits(self) -> int:
        total = int(self.forest.alpha.sum())
        return next(
            bits
            for bits in (8, 16, 32)
            if total < 2**bits and (bits == 32 or self.forest.n_outputs > 1)
        )

    @property
    def n_words(self) -> int:
        return -(-self.forest.n_outputs * self.lane_bits // WORD_BITS)

    @property
    def in_registers(self) -> bool:
        return self.n_words <= WORDS_IN_REGISTERS

    @cached_property
    def words(self) -> Longs:
        """[leaves, words]: what each leaf adds."""
        forest, per_word = self.forest, WORD_BITS // self.lane_bits
        lanes = np.zeros((len(forest.votes), self.n_words * per_word), f"<u{self.lane_bits // 8}")
        lanes[:, : forest.n_outputs] = (forest.votes > 0) * forest.alpha.repeat(forest.size + 1)[
            :, None
        ]
        return lanes.view("<u4").astype(np.int64)

    @cached_property
    def on_pair(self) -> Bools:
        return self.forest.feature >= self.n_columns

    @cached_property
    def keys(self) -> Longs:
        threshold = self.forest.threshold
        return np.where(
            self.on_pair, derived_keys(threshold), threshold_keys(threshold, self.input)
        )

    @property
    def code_bytes(self) -> int:
        """About what the trees take."""
        is_float, additions = self.input == "float", np.count_nonzero(self.words, axis=1)
        if self.forest.of_products:  # which have two leaves each
            additions = additions * 2 / (self.forest.size + 1).repeat(self.forest.size + 1)
        tests = _TEST_BYTES[is_float] * len(self.keys) + _PAIR_BYTES[is_float] * self.on_pair.sum()
        leaves = _LEAF_BYTES * len(additions) + _WORD_BYTES * additions.sum() * (
            2 - self.in_registers
        )
        return int(tests + leaves)

    def longest_paths(self, per_node: Doubles, per_leaf: Doubles) -> Doubles:
        """For each tree, the greatest sum of these costs on the way to a leaf."""
        forest = self.forest
        first_leaves = forest.first_node[:-1] + np.arange(len(forest))
        tree = np.repeat(np.arange(len(forest)), forest.size)
        if forest.of_products:
            return np.asarray(
                np.bincount(tree, per_node, len(forest))
                + np.maximum.reduceat(per_leaf, first_leaves)
            )
        # A node lies on the way to a run of leaves.
        first = first_leaves[tree] + forest.first_leaf
        ends = (first, first + forest.left_size + forest.right_size + 2)
        starts, stops = (np.bincount(each, per_node, len(per_leaf) + 1) for each in ends)
        return np.asarray(
            np.maximum.reduceat((starts - stops).cumsum()[:-1] + per_leaf, first_leaves)
        )


def straighten(
    model: Model, forest: Forest, n_columns: int, pairs: Ints, input: InputType
) -> Straight:
    limits.require_at_most(len(forest.feature), MAX_NODES, "nodes to optimize for speed")
    margins, done = {}, np.cumsum(forest.alpha)
    if early := model.early_exit:
        checks = zip(range(early.stride, len(forest), early.stride), early.margins, strict=True)
        # A vote counts 1 or 0 here, and +1 or -1 in a score. A check that cannot pass is left out.
        margins = {end: margin // 2 for end, margin in checks if margin // 2 < done[end - 1]}
    ends: list[int] = []
    room = EVENT_BLOCK_NODES if model.events else BLOCK_NODES
    for end in range(1, len(forest) + 1):
        is_full = forest.first_node[end] - forest.first_node[ends[-1] if ends else 0] >= room
        if is_full or end in margins or end == len(forest):
            ends.append(end)
    return Straight(forest, n_columns, pairs, input, ends, margins)
