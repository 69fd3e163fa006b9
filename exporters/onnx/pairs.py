"""Columns as exact integers, and the pairs that add two of them."""

import numpy as np

from hamboost._support.arrays import Array, Ints
from hamboost.exporters.onnx.builder import Builder
from hamboost.model.pairs import SIGN, TERM_LIMIT, factors


def add_terms(
    add: Builder, features: str, columns: Array, scales: Array, if_nan: np.float32
) -> str:
    """As `pairs.term`."""
    values = add("Gather", features, columns.astype(np.int64), axis=1)
    scaled = add("Mul", values, scales.astype(np.float32))
    size = add("Floor", add("Min", add("Abs", scaled), TERM_LIMIT))
    # Runtimes differ on Min of NaN.
    return add("Where", add("IsNaN", scaled), if_nan, add("Mul", add("Sign", scaled), size))


def add_pairs(add: Builder, features: str, pairs: Ints) -> str:
    """Each distinct column and factor is worked out once."""
    wanted = np.stack([pairs[:, :SIGN], factors(pairs).astype(np.float64)], axis=2).reshape(-1, 2)
    distinct, index = np.unique(wanted, axis=0, return_inverse=True)
    terms = add_terms(add, features, distinct[:, 0], distinct[:, 1], np.float32(np.nan))
    return add("Add", *(add("Gather", terms, each, axis=1) for each in index.reshape(-1, 2).T))
