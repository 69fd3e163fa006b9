"""Upper bounds on what a model's entry point costs on a chip, found without a compiler.

Each part of the runtime has a cost on a Cortex-M4, with a margin over the most that GCC or zig was
seen to need for it, and a chip's factors scale the sum. tests/test_chips.py holds them against
real builds.
"""

import math

import numpy as np

from hamboost.chips.catalog import chip_named
from hamboost.exporters.c_bits import Table
from hamboost.exporters.c_tables import Layout, lower
from hamboost.model import Model


def code_bound(model: Model, mcu: str, input: str | None = None) -> int:
    """Bytes of flash beyond `table_bytes`."""
    layout = lower(model, input)
    code = 220 + sum(_read_cost(table, 20, 40) for table in layout.tables.values())
    code += 48 * (layout.input == "float") + 24 * layout.votes.mirrored
    code += 64 * bool(model.early_exit)
    if model.forest.n_outputs > 1:
        code += 190 + 24 * layout.votes.n_words * layout.votes.unrolled
    return math.ceil(code * chip_named(mcu).code_factor)


def stack_bound(model: Model, mcu: str, input: str | None = None) -> int:
    """Bytes of stack: saved registers and spills, and for each class a total and a lane."""
    chip_named(mcu)
    n_outputs = model.forest.n_outputs
    return 112 if n_outputs == 1 else 144 + 4 * (n_outputs + lower(model, input).votes.n_words)


def instruction_bound(model: Model, mcu: str, input: str | None = None) -> int:
    """Instructions (on AVR, cycles) for a row that takes every tree's deepest path and never
    exits early, so no input takes more."""
    layout, forest = lower(model, input), model.forest
    depth = np.zeros(len(forest), np.intp)
    np.maximum.at(depth, layout.shape.tree, layout.shape.depth)
    per_node = 14 + 10 * (layout.input == "float") + _reading(layout, per_tree=False)
    per_tree = 26 + _reading(layout, per_tree=True)
    block = model.early_exit.stride if model.early_exit else layout.votes.block_trees
    per_block, once = 24, 40
    if forest.n_outputs > 1:
        per_tree += 18 * layout.votes.n_words
        per_block += 20 * forest.n_outputs
        once += 20 * forest.n_outputs
    elif model.early_exit:
        per_tree += 6
    n_blocks = -(-len(forest) // block)
    total = per_node * int(depth.sum()) + per_tree * len(forest) + per_block * n_blocks + once
    return math.ceil(total * chip_named(mcu).time_factor)


def _reading(layout: Layout, per_tree: bool) -> int:
    """Instructions to read the tables that are read once for each tree, or else for each node."""
    return sum(
        _read_cost(table, 5, 10)
        for name, table in layout.tables.items()
        if (name in ("trees", "alphas")) == per_tree
    )


def _read_cost(table: Table, aligned: int, unaligned: int) -> int:
    if table.bits == 0:
        return 0
    return aligned if table.bits in (8, 16) else unaligned
