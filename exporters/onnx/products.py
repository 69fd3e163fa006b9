"""The tests of products of stumps. As a tree, a product of m tests would take 2^m leaves."""

from functools import partial, reduce

import numpy as np
from onnx import TensorProto

from hamboost.exporters.onnx.builder import Builder
from hamboost.model.forest import Forest


def add_parities(add: Builder, features: str, forest: Forest) -> str:
    """[rows, products]: the columns that `forest.as_stumps` cuts."""
    # Nothing reaches NaN, so a test against it pads the shorter products.
    nodes = np.column_stack([forest.feature, forest.threshold, forest.missing_right])
    distinct, index = np.unique(nodes, axis=0, return_inverse=True)
    column, threshold, missing_right = np.vstack([distinct, [0, np.nan, 0]]).T
    tests = np.full((len(forest), max(int(forest.size.max()), 1)), len(distinct))
    tests[np.arange(tests.shape[1]) < forest.size[:, None]] = index.ravel()

    # With the rows last, each Gather copies whole lines.
    values = add("Gather", add("Transpose", features), column.astype(np.int64))
    holds = add("GreaterOrEqual", values, threshold[:, None].astype(np.float32))
    if missing_right.any():
        holds = add("Or", holds, add("And", add("IsNaN", values), missing_right[:, None] > 0))
    odd = reduce(partial(add, "Xor"), (add("Gather", holds, each) for each in tests.T))
    return add("Cast", add("Transpose", odd), to=TensorProto.FLOAT)
