"""Trees as C statements: nested comparisons with constants, and additions at the leaves."""

from collections.abc import Iterator

import numpy as np

from hamboost import limits
from hamboost.errors import InputError
from hamboost.exporters.tables.inputs import UNREACHABLE_INT32
from hamboost.exporters.tables.straight import Straight
from hamboost.model.pairs import LIMIT_BITS

MAX_DEPTH = 120  # C99 promises 127 levels of blocks


def block_lines(code: Straight, first_tree: int, end_tree: int) -> Iterator[str]:
    forest = code.forest
    for tree in range(first_tree, end_tree):
        node, size = int(forest.first_node[tree]), int(forest.size[tree])
        if forest.of_products and size:
            odd = _test(code, node)
            for other in range(node + 1, node + size):
                odd = f"({odd}) != ({_test(code, other)})"
            yield from _branch(
                odd, _additions(code, node + tree + 1), _additions(code, node + tree)
            )
        else:
            yield from _subtree(code, node, node + tree, size, depth=0)


def _subtree(code: Straight, node: int, leaf: int, size: int, depth: int) -> list[str]:
    limits.require_at_most(depth, MAX_DEPTH, "levels in a tree to optimize for speed")
    if not size:
        return _additions(code, leaf)
    left = int(code.forest.left_size[node])
    return _branch(
        _test(code, node),
        _subtree(code, node + 1 + left, leaf + 1 + left, size - 1 - left, depth + 1),
        _subtree(code, node + 1, leaf, left, depth + 1),
    )


def _branch(test: str, if_true: list[str], if_false: list[str]) -> list[str]:
    if if_true == if_false:
        return if_true
    if not if_true:
        test, if_true, if_false = f"!({test})", if_false, []
    otherwise = ["} else {", *(f"  {line}" for line in if_false)] if if_false else []
    return [f"if ({test}) {{", *(f"  {line}" for line in if_true), *otherwise, "}"]


def _additions(code: Straight, leaf: int) -> list[str]:
    name = "word{}" if code.in_registers else "sums->words[{}]"
    words = enumerate(code.words[leaf].tolist())
    line = " ".join(f"{name.format(at)} += 0x{word:X}u;" for at, word in words if word)
    return [line] if line else []


def _test(code: Straight, node: int) -> str:
    """Whether a row goes right."""
    column, key = int(code.forest.feature[node]), int(code.keys[node])
    if_nan = bool(code.forest.missing_right[node])
    if code.on_pair[node]:
        return _pair_test(code, code.pairs[column - code.n_columns].tolist(), key, if_nan)
    if code.input == "float":
        if key > 0 and not if_nan:
            return f"hb_at_least(&features[{column}], 0x{key:X}u)"
        return f"hb_compare(&features[{column}], {_integer(key)}, {str(if_nan).lower()})"
    ends = np.iinfo(code.input)
    if key <= ends.min or key > ends.max or key == UNREACHABLE_INT32:
        return "true" if key <= ends.min else "false"
    return f"features[{column}] >= {key}{'u' * (ends.min == 0)}"


def _pair_test(code: Straight, pair: list[int], key: int, if_nan: bool) -> str:
    first, second, sign, *shifts = pair
    if code.input == "float":
        values = f"&features[{first}], {shifts[0]}, &features[{second}], {shifts[1]}"
        sum = f"hb_float_pair({values}, {sign}, {'INT32_MAX' if if_nan else 'INT32_MIN'})"
        return f"{sum} >= {_integer(key)}"
    if min(shifts) < 0:
        raise InputError(f"a pair divides a column, which needs float input and not {code.input}")
    terms = [_term(code, column, shift) for column, shift in zip(pair, shifts, strict=False)]
    return f"({terms[0]} {'+' if sign > 0 else '-'} {terms[1]}) >= {_integer(key)}"


def _term(code: Straight, column: int, shift: int) -> str:
    value, shift, ends = (
        f"(int32_t)features[{column}]",
        min(shift, LIMIT_BITS),
        np.iinfo(code.input),
    )
    if max(-int(ends.min), int(ends.max)) << shift > 2**LIMIT_BITS:
        value = f"hb_held({value}, {_integer(2 ** (LIMIT_BITS - shift))})"
    return f"({value} * {_integer(2**shift)})" if shift else value


def _integer(value: int) -> str:
    return str(value) if abs(value) < 2**15 else f"{'-' * (value < 0)}INT32_C({abs(value)})"
