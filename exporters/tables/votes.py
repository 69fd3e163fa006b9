"""The leaves' votes, laid out so that the C adds several classes at a time."""

from dataclasses import dataclass, replace

import numpy as np

from hamboost._support.arrays import Bools, Ints
from hamboost.exporters.tables.bits import WORD_BITS
from hamboost.exporters.tables.nodes import Prices, Shape
from hamboost.model.forest import Forest
from hamboost.model.model import Model

_LANE_BITS = (8, 16, 32)
# Cortex-M4 instructions to add a word of votes, and to empty one class's lane.
_WORD_INSTRUCTIONS, _EMPTYING_INSTRUCTIONS = 9, 11
# About what it takes to flip mirrored votes, beside one instruction for each word.
_MIRROR_CODE_BYTES, _MIRROR_INSTRUCTIONS = 20, 6
# About the code that each unrolled word adds. It saves instructions, as does sharing its load.
_UNROLLED_WORD_BYTES, _UNROLLING_SAVES, _SHARING_SAVES = 18, 3, 2
_MAX_UNROLLED_WORDS = 8
# A load of a whole word may start at the last byte of the table before the votes.
_OVERREAD_BYTES = 3


@dataclass(frozen=True)
class VoteTable:
    vectors: Bools  # [vectors, outputs]
    lane_bits: int
    block_trees: int  # this many trees never overflow a lane
    mirrored: bool = False  # one vector for each node, or each product, instead of each leaf
    unrolled: bool = False
    words_per_load: int = 1  # if more than 1, a row is one padded word

    @property
    def n_words(self) -> int:
        return _n_words(self.vectors.shape[1], self.lane_bits)

    @property
    def row_vectors(self) -> int:
        return self.lane_bits // self.words_per_load

    @property
    def row_bytes(self) -> int:
        return 4 if self.words_per_load > 1 else self.vectors.shape[1] * self.lane_bits // 8

    @property
    def n_bytes(self) -> int:
        """The last row is padded to whole words, unless it is read a bit at a time."""
        n_bytes = -(-len(self.vectors) // self.row_vectors) * self.row_bytes
        if self.vectors.shape[1] == 1:
            return max(n_bytes, _OVERREAD_BYTES)
        return n_bytes + -self.row_bytes % 4

    def pack(self) -> bytes:
        n_vectors, n_outputs = self.vectors.shape
        n_lanes = 8 * self.row_bytes // self.lane_bits
        padding = (0, -n_vectors % self.row_vectors), (0, n_lanes * self.words_per_load - n_outputs)
        bits = np.pad(self.vectors, padding)
        rows = bits.reshape(-1, self.row_vectors, self.words_per_load, n_lanes).transpose(
            0, 3, 1, 2
        )
        return np.packbits(rows, bitorder="little").tobytes().ljust(self.n_bytes, b"\0")


def encode_votes(model: Model, shape: Shape, prices: Prices) -> VoteTable:
    forest = model.forest
    lanes = (8, len(forest)) if forest.n_outputs == 1 else _choose_lanes(model)
    votes = VoteTable(forest.votes > 0, *lanes)
    words = votes.n_words

    mirror_cost = _MIRROR_CODE_BYTES + prices.instruction * (_MIRROR_INSTRUCTIONS + words)
    if forest.of_products:
        votes = replace(votes, vectors=forest.first_votes > 0, mirrored=True)
    elif len(forest) * forest.n_outputs / 8 > mirror_cost:
        vectors = _mirrored_vectors(forest, shape)
        if vectors is not None:
            votes = replace(votes, vectors=vectors, mirrored=True)

    unrolling_pays = prices.instruction * _UNROLLING_SAVES > _UNROLLED_WORD_BYTES
    if 1 < words <= _MAX_UNROLLED_WORDS and unrolling_pays:
        votes = replace(votes, unrolled=True)
        padded = replace(votes, words_per_load=1 << (words - 1).bit_length())
        if padded.n_bytes - votes.n_bytes < prices.instruction * _SHARING_SAVES * words:
            return padded
    return votes


def _n_words(n_outputs: int, lane_bits: int) -> int:
    return -(-n_outputs * lane_bits // WORD_BITS)


def _mirrored_vectors(forest: Forest, shape: Shape) -> Bools | None:
    """For each split, the votes of a leaf on its left, which are the opposite of those of a leaf
    on its right. None if some tree has no split, or two sibling leaves are not opposites."""
    if forest.size.min() == 0:
        return None
    vector = forest.first_node[shape.tree] + shape.split
    left, right = forest.votes[vector + shape.tree] > 0, forest.votes[vector + shape.tree + 1] < 0
    has_left_leaf = forest.left_size == 0
    if (left != right)[has_left_leaf & (forest.right_size == 0)].any():
        return None
    return np.asarray(np.where(has_left_leaf[:, None], left, right)[np.argsort(vector)])


def _choose_lanes(model: Model) -> tuple[int, int]:
    """The lane width that takes the fewest instructions, and the trees between two emptyings."""
    alpha, n_outputs = model.forest.alpha, model.forest.n_outputs
    options = []
    for bits in _LANE_BITS:
        block = _longest_block(alpha, 2**bits - 1)
        stride = min(model.early_exit.stride, len(alpha)) if model.early_exit else block
        if block and np.add.reduceat(alpha, np.arange(0, len(alpha), stride)).max() < 2**bits:
            words = _n_words(n_outputs, bits)
            instructions = words * _WORD_INSTRUCTIONS + n_outputs * _EMPTYING_INSTRUCTIONS / stride
            options.append((instructions, bits, block))
    return min(options)[1:]


def _longest_block(alpha: Ints, capacity: int) -> int:
    """The most trees for which every block's alphas sum to at most `capacity`; 0 if none do."""
    sums = np.concatenate([[0], np.cumsum(alpha, dtype=np.int64)])
    for block in range(int(np.searchsorted(sums, capacity, "right")) - 1, 0, -1):
        if np.diff(sums[::block], append=sums[-1]).max() <= capacity:
            return block
    return 0
