"""Cuts on two columns. Each is brought to an integer by a power of two, so their sum is exact."""

from typing import Any

import numpy as np

from hamboost._support.arrays import Array, Floats, Ints

# A pair, as a row of integers: scaled(x[FIRST], FIRST_SHIFT) + SIGN * scaled(x[SECOND], ...).
FIRST, SECOND, SIGN, FIRST_SHIFT, SECOND_SHIFT = range(5)
PAIR_FIELDS = 5
LIMIT_BITS = 22  # a sum of two terms then stays where float32 is exact
TERM_LIMIT = np.float32(2**LIMIT_BITS)
MAX_SHIFT = 126  # float32 holds every such power of two


def no_pairs() -> Ints:
    return np.zeros((0, PAIR_FIELDS), np.int32)


def factors(pairs: Ints) -> Floats:
    """[pairs, 2]: what each of the two columns is multiplied by."""
    signs = np.column_stack([np.ones(len(pairs)), pairs[:, SIGN]])
    return np.ascontiguousarray(np.ldexp(signs, pairs[:, FIRST_SHIFT:]), np.float32)


def term(value: Any, factor: Any) -> Any:
    """Saturated, and rounded toward zero. NaN stays NaN. This serves for arrays and in kernels."""
    return np.trunc(np.minimum(np.maximum(value * factor, -TERM_LIMIT), TERM_LIMIT))


def with_pair_values(features: Array, pairs: Ints) -> Floats:
    """A few rows, with a further column for each pair."""
    with np.errstate(over="ignore", invalid="ignore"):
        features = np.asarray(features, np.float32)
        return np.hstack([features, term(features[:, pairs[:, :SIGN]], factors(pairs)).sum(axis=2)])
