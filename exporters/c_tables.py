"""Lowering a model to the constant tables that the C runtime reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamboost.arrays import Bools, Ints
from hamboost.deployment import InputType
from hamboost.exporters.c_bits import WORD_BITS, Field, Table, above_least, shared_zeros
from hamboost.exporters.c_inputs import resolve_input
from hamboost.exporters.c_nodes import Encoding, Shape, cheapest_table, encode_nodes, shape_of
from hamboost.forest import Forest
from hamboost.model import Model

_LANE_BITS = (8, 16, 32)
# Cortex-M4 instructions to add a word of votes, and to empty one class's lane.
_WORD_INSTRUCTIONS, _EMPTYING_INSTRUCTIONS = 8, 11
# About the code that flips mirrored votes, and that each unrolled word of votes adds.
_MIRROR_CODE_BYTES, _UNROLLED_WORD_BYTES = 20, 16
_MAX_UNROLLED_WORDS = 8
# Unrolling may take this share of the tables' flash.
_UNROLLING_SHARE = 0.02
# A load of a whole word may start at a table's last byte.
_OVERREAD_BYTES = 3


@dataclass(frozen=True)
class Votes:
    """The vote vectors, and how runtime_c/many_classes.c adds them up."""

    vectors: Bools  # [vectors, outputs]
    mirrored: bool  # one vector for each node instead of each leaf
    lane_bits: int
    block_trees: int  # this many trees never overflow a lane

    @property
    def n_words(self) -> int:
        return -(-self.vectors.shape[1] * self.lane_bits // WORD_BITS)

    @property
    def n_bytes(self) -> int:
        """The last row is padded to whole words, unless it is read a bit at a time."""
        n_rows, n_outputs = -(-len(self.vectors) // self.lane_bits), self.vectors.shape[1]
        if n_outputs == 1:
            return max(n_rows, _OVERREAD_BYTES)
        return (n_rows - 1) * n_outputs * self.lane_bits // 8 + 4 * self.n_words

    def pack(self) -> bytes:
        padded = np.pad(self.vectors, ((0, -len(self.vectors) % self.lane_bits), (0, 0)))
        rows = padded.reshape(-1, self.lane_bits, padded.shape[1]).transpose(0, 2, 1)
        return np.packbits(rows, bitorder="little").tobytes().ljust(self.n_bytes, b"\0")


@dataclass(frozen=True)
class Layout:
    """Every decision about a model's tables. Nothing is packed until it is printed."""

    input: InputType
    shape: Shape
    tables: dict[str, Table]  # one array holds these, in order, and then the votes
    votes: Votes
    margins: Table | None  # an array of their own, which only early exit links
    constants: dict[str, int]

    @cached_property
    def main_bytes(self) -> int:
        return sum(table.n_bytes for table in self.tables.values()) + self.votes.n_bytes

    @property
    def n_bytes(self) -> int:
        return self.main_bytes + (self.margins.n_bytes if self.margins else 0)

    @property
    def is_unrolled(self) -> bool:
        words = self.votes.n_words
        extra_code = _UNROLLED_WORD_BYTES * (words - 1)
        return 1 < words <= _MAX_UNROLLED_WORDS and extra_code <= _UNROLLING_SHARE * self.main_bytes


def table_bytes(model: Model, input: str | None = None) -> int:
    """The exact bytes of the tables that are linked with the model's entry point."""
    return lower(model, input).n_bytes


def lower(model: Model, input: str | None = None) -> Layout:
    input = resolve_input(model, input)
    forest = model.forest
    shape = shape_of(forest)
    nodes, trees = encode_nodes(forest, shape, input), _encode_trees(forest)
    margins, margin_shift = _encode_margins(model)
    return Layout(
        input,
        shape,
        nodes.tables | trees.tables,
        _encode_votes(model, shape),
        margins,
        nodes.constants | trees.constants | {"MARGIN_SHIFT": margin_shift},
    )


def _encode_trees(forest: Forest) -> Encoding:
    (least_size, size), (least_alpha, alpha) = above_least(forest.size), above_least(forest.alpha)
    tables = {"trees": cheapest_table(size, alpha)}
    if not tables["trees"].is_readable:
        tables = {"trees": cheapest_table(size), "alphas": cheapest_table(alpha)}
    constants = {"LEAST_SIZE": least_size, "SIZE_BITS": size.bits, "LEAST_ALPHA": least_alpha}
    return Encoding(tables, constants)


def _encode_margins(model: Model) -> tuple[Table | None, int]:
    if not model.early_exit or not model.early_exit.margins:
        return None, 0
    halves = np.array(model.early_exit.margins, np.int64) // 2
    shift = shared_zeros(halves) if halves.max() > 0xFF else 0
    codes = Field.of(halves >> shift)
    # Widths that are loaded exactly, since nothing follows this array.
    return Table((codes,), next(bits for bits in _LANE_BITS if bits >= codes.bits)), shift


def _encode_votes(model: Model, shape: Shape) -> Votes:
    forest = model.forest
    lanes = (8, len(forest)) if forest.n_outputs == 1 else _choose_lanes(model)
    saved_bytes = len(forest) * forest.n_outputs // 8
    vectors = _mirrored_vectors(forest, shape) if saved_bytes > _MIRROR_CODE_BYTES else None
    if vectors is None:
        return Votes(forest.votes > 0, False, *lanes)
    return Votes(vectors, True, *lanes)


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
            words = -(-n_outputs * bits // WORD_BITS)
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
