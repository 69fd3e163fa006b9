"""The cheapest encoding of a forest's nodes, among those that runtime_c/walk.c.j2 reads.

A node is a split and a test, and a test is a column, a side for NaN and a threshold. Tests,
columns and thresholds can each be stored in place, or as an index into their distinct values.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Indices
from hamboost.exporters.tables.bits import Coding, Field, PackedTable, above_least
from hamboost.exporters.tables.inputs import UNREACHABLE_INT32, derived_keys, threshold_keys
from hamboost.model.forest import Forest
from hamboost.model.target import InputType

# About what a Cortex-M4 takes to read one more table, and to find a record inside a byte.
_TABLE_CODE_BYTES, _TABLE_INSTRUCTIONS = 8, 3
_UNALIGNED_CODE_BYTES, _UNALIGNED_INSTRUCTIONS = 14, 5


class Shape(NamedTuple):
    """Where each node, in the forest's preorder, stands in the layout of the C."""

    tree: Indices
    slot: Indices  # its place among all nodes
    split: Indices  # the last leaf on its left, counted within its tree
    depth: Indices  # 1 for a root


class Nodes(NamedTuple):
    """The tables that hold the nodes, by name, and what else the C needs to read them."""

    tables: dict[str, PackedTable]
    first_column: int
    missing_right: bool  # whether any node sends NaN right
    shared_thresholds: bool  # if not, a table of thresholds is in step with the tests
    thresholds: Coding = Coding(0, 0)
    pair_thresholds: Coding = Coding(0, 0)  # they differ only for float input
    unreachable: bool = False  # some threshold is above every int32
    short_keys: bool = False  # inputs and thresholds all fit a 16-bit int


class Prices(NamedTuple):
    """Weighs flash against time, for tables that a row reads equally often."""

    instruction: float  # the bytes that one instruction fewer in each read is worth

    def of(self, table: PackedTable) -> float:
        cost = table.n_bytes + _TABLE_CODE_BYTES + self.instruction * _TABLE_INSTRUCTIONS
        if table.bits % 8:
            cost += _UNALIGNED_CODE_BYTES + self.instruction * _UNALIGNED_INSTRUCTIONS
        return cost

    def cheapest(self, *fields: Field) -> PackedTable:
        packed = PackedTable.of(*fields)
        return min(packed.aligned(), packed, key=self.of)


def shape_of(forest: Forest) -> Shape:
    tree = np.repeat(np.arange(len(forest)), forest.size)
    place, split, depth = np.zeros((3, len(tree)), np.intp)
    if forest.of_products:  # a row takes each test in turn
        slot = np.arange(len(tree))
        return Shape(tree, slot, split, slot - forest.first_node[tree] + 1)
    node = forest.first_node[:-1][forest.size > 0]
    low, level = np.zeros(len(node), np.intp), 0
    while len(node):  # one level of every tree at a time
        depth[node] = level = level + 1
        left_size = forest.left_size[node]
        split[node] = last_left = low + left_size
        has_left, has_right = left_size > 0, forest.right_size[node] > 0
        node = np.concatenate([(node + 1)[has_left], (node + 1 + left_size)[has_right]])
        place[node] = np.concatenate([last_left[has_left], last_left[has_right] + 1])
        low = np.concatenate([low[has_left], last_left[has_right] + 1])
    return Shape(tree, forest.first_node[tree] + place, split, depth)


def encode_nodes(
    forest: Forest, shape: Shape, input: InputType, n_columns: int, prices: Prices
) -> Nodes:
    """The forest is unfolded: its columns from `n_columns` on are pairs."""
    order = np.argsort(shape.slot)
    column, split = forest.feature[order].astype(np.int64), Field.of(shape.split[order])
    keys, on_pair = threshold_keys(forest.threshold[order], input), column >= n_columns
    if on_pair.any():
        keys[on_pair] = derived_keys(forest.threshold[order][on_pair])
    apart = on_pair & (input == "float")
    scale, pair_scale = Coding.fitting(keys[~apart]), Coding.fitting(keys[apart])
    code = np.where(apart, pair_scale.codes(keys).values, scale.codes(keys).values)
    missing = forest.missing_right[order] & (input == "float")

    candidates = list(_encode_tests("nodes", (split,), column, missing, code, prices))
    _, example, index = np.unique(
        (column << 1 | missing) << 32 | code, return_index=True, return_inverse=True
    )
    distinct = column[example], missing[example], code[example]
    nodes = prices.cheapest(split, Field.of(index))
    candidates += [
        tests._replace(tables={"nodes": nodes, **tests.tables})
        for tests in _encode_tests("tests", (), *distinct, prices)
    ]
    best = min(
        (each for each in candidates if all(table.is_readable for table in each.tables.values())),
        key=lambda each: sum(map(prices.of, each.tables.values())),
    )
    short = input in ("int8", "uint8", "int16") and ((keys >= -(2**15)) & (keys < 2**15)).all()
    return best._replace(
        thresholds=scale,
        pair_thresholds=pair_scale,
        unreachable=bool(input == "int32" and (keys == UNREACHABLE_INT32).any()),
        short_keys=bool(short and not on_pair.any()),
    )


def _encode_tests(
    name: str,
    leading: tuple[Field, ...],
    column: Array,
    missing: Array,
    code: Array,
    prices: Prices,
) -> Iterator[Nodes]:
    """Each way to store these tests in the table `name`, after its `leading` fields."""
    first_column, offset = above_least(column)
    side, threshold = Field.of(missing), Field.of(code)
    columns = [(offset, {}), _indexed("columns", offset, prices)]
    thresholds = [
        (threshold, {}),
        _indexed("thresholds", threshold, prices),
        # A table of their own, in step with the tests, holds thresholds of any length.
        (Field.of(np.zeros_like(code)), {"thresholds": prices.cheapest(threshold)}),
    ]
    for (where, column_table), (what, threshold_table) in product(columns, thresholds):
        yield Nodes(
            {name: prices.cheapest(*leading, where, side, what), **column_table, **threshold_table},
            first_column,
            missing_right=side.bits > 0,
            shared_thresholds=what is thresholds[1][0],
        )


def _indexed(name: str, field: Field, prices: Prices) -> tuple[Field, dict[str, PackedTable]]:
    distinct, index = np.unique(field.values, return_inverse=True)
    return Field.of(index), {name: prices.cheapest(Field.of(distinct))}
