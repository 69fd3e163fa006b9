"""Upper bounds on what a model's entry point costs on a chip, found without a compiler.

Each part of the runtime has a cost on a Cortex-M4, with a margin over the most that GCC or zig was
seen to need for it, and a chip's factors scale the sum. tests/chips holds them against
real builds.
"""

import math
from collections.abc import Sequence

import numpy as np

from hamboost.chips.catalog import Chip, chip_named
from hamboost.exporters.tables.bits import PackedTable
from hamboost.exporters.tables.layout import Layout, lower
from hamboost.exporters.tables.novelty import NOVELTY_TABLES
from hamboost.exporters.tables.straight import Straight
from hamboost.exporters.tables.windows import Ranking
from hamboost.model.model import Model
from hamboost.model.pairs import FIRST_SHIFT
from hamboost.windows.features import by_family
from hamboost.windows.features.family import Feature
from hamboost.windows.recipe import MAX_LENGTH, Recipe

_PAIR_CODE, _PAIR_STACK = {False: 150, True: 230}, 32  # by whether the input is float
_STRAIGHT_MARGIN = 1.8
_NOVELTY_CODE, _NOVELTY_STACK, _PER_READING, _EVENTS_CODE = 260, 48, 75, 150


def code_bound(model: Model, mcu: str, input: str | None = None) -> int:
    """Bytes of flash beyond `table_bytes`."""
    layout = lower(model, input)
    code: float = 220 + sum(_read_cost(table, 20, 40) for table in layout.tables.values())
    code += 48 * (layout.input == "float") + 24 * layout.votes.mirrored
    code += _PAIR_CODE[layout.input == "float"] * bool(layout.pairs)
    code += 64 * bool(model.early_exit) + _EVENTS_CODE * bool(model.events)
    code += _NOVELTY_CODE * bool(model.unknown)
    if layout.straight:
        code += _STRAIGHT_MARGIN * layout.straight.code_bytes + 30 * min(model.forest.n_outputs, 64)
        code += (40 + 6 * layout.straight.n_words) * len(layout.straight.ends)
    elif model.forest.n_outputs > 1:
        code += 190 + 24 * layout.votes.n_words * layout.votes.unrolled
    window = feature_code(layout.ranking.recipe, layout.ranking.used, mcu) if layout.ranking else 0
    return math.ceil(code * chip_named(mcu).code_factor + window)


def stack_bound(model: Model, mcu: str, input: str | None = None) -> int:
    """Bytes of stack: saved registers and spills, and for each class a total and a lane. With
    a recipe, also the ranks and the calls that compute them."""
    chip_named(mcu)
    layout, n_outputs = lower(model, input), model.forest.n_outputs
    stack = tree_stack(
        n_outputs, 2 * layout.straight.n_words + 16 if layout.straight else layout.votes.n_words
    )
    if layout.ranking:
        stack += feature_stack(layout.ranking.recipe, layout.ranking.used)
        stack += layout.ranking.ram
    return stack + _PAIR_STACK * bool(layout.pairs) + _NOVELTY_STACK * bool(model.unknown)


def tree_stack(n_outputs: int, n_words: int) -> int:
    return 112 if n_outputs == 1 else 144 + 4 * (n_outputs + n_words)


def instruction_bound(
    model: Model, mcu: str, input: str | None = None, length: int | None = None
) -> int:
    """Instructions (on AVR, cycles) for a row that takes every tree's deepest path and never
    exits early, so no input takes more. With a recipe, it includes pushing a window's samples
    and computing its features. A whole recording has `length` samples, by default as many as
    the longest in training."""
    layout = lower(model, input)
    total = (
        _straight_instructions(layout.straight)
        if layout.straight
        else _walking_instructions(model, layout)
    )
    total += len(layout.ranking.pairs) * _per_pair(layout) if layout.ranking else 0
    if novelty := model.unknown:
        total += _PER_READING * len(novelty.readings) * len(novelty.centres[0])
    window = _window_instructions(layout.ranking, mcu, length) if layout.ranking else 0
    return math.ceil(total * chip_named(mcu).time_factor + window)


def _straight_instructions(code: Straight) -> float:
    is_float, n_outputs = code.input == "float", code.forest.n_outputs
    per_node = (
        np.where(code.on_pair, 60 if is_float else 7, 11 if is_float else 4)
        + 2.0 * code.forest.of_products
    )
    per_node += (
        10 * code.on_pair * (code.input == "int32" or bool(code.pairs[:, FIRST_SHIFT:].any()))
    )
    per_leaf = 1 + np.count_nonzero(code.words, axis=1) * (2.0 if code.in_registers else 4.0)
    checks = (1 + len(code.margins)) * (16 + 6 * n_outputs)
    return float(
        code.longest_paths(per_node, per_leaf).sum()
        + checks
        + len(code.ends) * (8 + 2 * code.n_words)
    )


def _walking_instructions(model: Model, layout: Layout) -> float:
    forest = model.forest
    depth = np.zeros(len(forest), np.intp)
    np.maximum.at(depth, layout.shape.tree, layout.shape.depth)
    per_node = 14 + 10 * (layout.input == "float") + _reading(layout, per_tree=False)
    per_node += 0 if layout.ranking else _per_pair(layout)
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
    return per_node * int(depth.sum()) + per_tree * len(forest) + per_block * n_blocks + once


def feature_code(recipe: Recipe, places: Sequence[int], mcu: str) -> float:
    """The code that streams samples, and computes and ranks these features."""
    chip, n_axes = chip_named(mcu), len(recipe.axes)
    families = by_family(recipe.features, places)
    code = sum(
        (60 + each.c_form(its, n_axes).code_bytes) * _factor(each, chip)
        for each, its, _ in families
    )
    return (200 + code) * chip.window_code_factor


def feature_stack(recipe: Recipe, places: Sequence[int]) -> int:
    """Without the ranks."""
    families = by_family(recipe.features, places)
    return 56 + max(each.c_form(its, len(recipe.axes)).stack_bytes for each, its, _ in families)


def feature_instructions(
    recipe: Recipe, places: Sequence[int], mcu: str, length: int | None = None
) -> float:
    chip, shape = chip_named(mcu), (len(recipe.axes), length or window_length(recipe))
    return chip.window_time_factor * sum(
        each.instructions(its, *shape, chip.has_divider) * _factor(each, chip)
        for each, its, _ in by_family(recipe.features, places)
    )


def rank_instructions(n_cuts: int, mcu: str) -> float:
    return (30 + 16 * n_cuts.bit_length()) * chip_named(mcu).window_time_factor


def push_instructions(recipe: Recipe, mcu: str, length: int | None = None) -> float:
    """Each sample is added, and where windows overlap it is later moved down."""
    per_sample = 50 + 14 * len(recipe.axes)
    return (length or window_length(recipe)) * per_sample * chip_named(mcu).window_time_factor


def window_length(recipe: Recipe) -> int:
    return recipe.length or recipe.longest or MAX_LENGTH


def _factor(family: type[Feature], chip: Chip) -> float:
    return family.EIGHT_BIT_FACTOR if chip.family == "avr" else 1.0


def _window_instructions(ranking: Ranking, mcu: str, length: int | None) -> float:
    recipe, length = ranking.recipe, ranking.recipe.length or length
    return (
        push_instructions(recipe, mcu, length)
        + feature_instructions(recipe, ranking.used, mcu, length)
        + sum(rank_instructions(count, mcu) for count in ranking.counts.tolist())
    )


def _per_pair(layout: Layout) -> int:
    if not layout.pairs:
        return 0
    reading = sum(_read_cost(table, 5, 10) for table in layout.pairs.tables.values())
    return reading + (64 if layout.pairs.input == "float" else 36 if layout.pairs.saturates else 22)


def _reading(layout: Layout, per_tree: bool) -> int:
    """Instructions to read the tables that are read once for each tree, or else for each node."""
    return sum(
        _read_cost(table, 5, 10)
        for name, table in layout.tables.items()
        if (name in ("trees", "alphas")) == per_tree
        and name not in ("pairs", "scales", *NOVELTY_TABLES)
    )


def _read_cost(table: PackedTable, aligned: int, unaligned: int) -> int:
    if table.bits == 0:
        return 0
    return aligned if table.bits in (8, 16) else unaligned
