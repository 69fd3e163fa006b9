"""Upper bounds on what a model's entry point costs on a chip, found without a compiler.

Each part of the runtime has a cost on a Cortex-M4, with a margin over the most that GCC or zig was
seen to need for it, and a chip's factors scale the sum. tests/chips holds them against
real builds.
"""

import math

import numpy as np

from hamboost.chips.catalog import chip_named
from hamboost.exporters.tables.bits import PackedTable
from hamboost.exporters.tables.inputs import input_dtype
from hamboost.exporters.tables.layout import Layout, lower
from hamboost.exporters.tables.windows import Ranking
from hamboost.model.model import Model
from hamboost.windows.features import by_family
from hamboost.windows.recipe import MAX_LENGTH


def code_bound(model: Model, mcu: str, input: str | None = None) -> int:
    """Bytes of flash beyond `table_bytes`."""
    layout = lower(model, input)
    code = 220 + sum(_read_cost(table, 20, 40) for table in layout.tables.values())
    code += 48 * (layout.input == "float") + 24 * layout.votes.mirrored
    code += 64 * bool(model.early_exit)
    if model.forest.n_outputs > 1:
        code += 190 + 24 * layout.votes.n_words * layout.votes.unrolled
    chip, window = chip_named(mcu), _window_code(layout.ranking) if layout.ranking else 0
    return math.ceil(code * chip.code_factor + window * chip.window_code_factor)


def stack_bound(model: Model, mcu: str, input: str | None = None) -> int:
    """Bytes of stack: saved registers and spills, and for each class a total and a lane. With
    a recipe, also the ranks and the calls that compute them."""
    chip_named(mcu)
    layout, n_outputs = lower(model, input), model.forest.n_outputs
    stack = 112 if n_outputs == 1 else 144 + 4 * (n_outputs + layout.votes.n_words)
    if layout.ranking:
        stack += 56 + max(group.form.stack_bytes for group in layout.ranking.groups)
        stack += len(layout.ranking.used) * input_dtype(layout.input).itemsize
    return stack


def instruction_bound(
    model: Model, mcu: str, input: str | None = None, length: int | None = None
) -> int:
    """Instructions (on AVR, cycles) for a row that takes every tree's deepest path and never
    exits early, so no input takes more. With a recipe, it includes pushing a window's samples
    and computing its features. A whole recording has `length` samples, by default as many as
    the longest in training."""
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
    chip = chip_named(mcu)
    window = _window_instructions(layout.ranking, length) if layout.ranking else 0
    return math.ceil(total * chip.time_factor + window * chip.window_time_factor)


def _window_code(ranking: Ranking) -> int:
    return 260 + sum(group.form.code_bytes for group in ranking.groups)


def _window_instructions(ranking: Ranking, length: int | None) -> int:
    recipe = ranking.recipe
    n_axes, length = len(recipe.axes), recipe.length or length or recipe.longest or MAX_LENGTH
    pushing = length * (50 + 14 * n_axes)  # each sample is added, and later moved down
    ranks = sum(30 + 20 * count.bit_length() for count in ranking.counts.tolist())
    families = by_family(recipe.features, ranking.used)
    return (
        pushing + ranks + sum(each.instructions(its, n_axes, length) for each, its, _ in families)
    )


def _reading(layout: Layout, per_tree: bool) -> int:
    """Instructions to read the tables that are read once for each tree, or else for each node."""
    return sum(
        _read_cost(table, 5, 10)
        for name, table in layout.tables.items()
        if (name in ("trees", "alphas")) == per_tree
    )


def _read_cost(table: PackedTable, aligned: int, unaligned: int) -> int:
    if table.bits == 0:
        return 0
    return aligned if table.bits in (8, 16) else unaligned
