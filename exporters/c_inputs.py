"""The C input types, and each threshold as the integer that the C compares an input with."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hamboost.arrays import Array, Floats
from hamboost.deployment import INPUT_TYPES, InputType
from hamboost.errors import InputError
from hamboost.model import Model

Longs: TypeAlias = NDArray[np.int64]

# Stands for a threshold above every int32. No real one takes it: its neighbours round alike.
UNREACHABLE_INT32 = 2**31 - 1


def resolve_input(model: Model, input: str | None) -> InputType:
    """The input type to export for, refused if it cannot hold what the trees were trained on."""
    if model.recipe:
        if input not in (None, "int16"):
            raise InputError(f"the C takes raw samples as int16, not {input}")
        return "int16"
    if input is None:
        input = model.target.input if model.target else "float"
    if input not in INPUT_TYPES:
        raise InputError(f"unknown input type {input!r}: choose from {', '.join(INPUT_TYPES)}")
    if input != "float":
        for index in model.forest.used_features:
            column = model.columns[index]
            if column.has_fractions or column.has_missing:
                held = "fractions" if column.has_fractions else "missing values"
                raise InputError(
                    f"column {column.name!r} held {held} in training, which {input} input cannot "
                    "carry: use float input"
                )
            if len(column.categories) - 1 > np.iinfo(input).max:
                raise InputError(f"column {column.name!r} has more categories than {input} holds")
    return input


def input_dtype(input: InputType) -> np.dtype[Any]:
    return np.dtype("float32" if input == "float" else input).newbyteorder("<")


def c_type(input: InputType) -> str:
    return "float" if input == "float" else f"{input}_t"


def threshold_keys(threshold: Floats, input: InputType) -> Longs:
    """For float input, each threshold's signed magnitude. For an integer type, the least integer
    whose float32 rounding reaches it, or one past the type's range if there is none."""
    if input == "float":
        bits = threshold.view(np.int32).astype(np.int64)
        return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    # Integers above the midpoint to the float32 below round up; the midpoint itself may too.
    near = np.clip(threshold, -(2.0**32), 2.0**32)
    midpoint = np.floor((near.astype(np.float64) + np.nextafter(near, np.float32(-np.inf))) / 2)
    least = midpoint.astype(np.int64) + (midpoint.astype(np.float32) < near)
    limits = np.iinfo(input)
    return np.asarray(np.clip(least, limits.min, min(limits.max + 1, UNREACHABLE_INT32)))


def values_around(threshold: Floats, input: InputType) -> Array:
    """[3, thresholds]: the inputs just below, at and just above each, as far as the type goes."""
    if input == "float":
        with np.errstate(over="ignore"):
            below, above = (np.nextafter(threshold, np.float32(end)) for end in (-np.inf, np.inf))
        return np.stack([below, threshold, above])
    limits = np.iinfo(input)
    values = threshold_keys(threshold, input) + np.array([[-1], [0], [1]])
    return np.asarray(np.clip(values, limits.min, limits.max).astype(input_dtype(input)))
