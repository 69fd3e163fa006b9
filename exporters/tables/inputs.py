"""The C input types, and each threshold as the integer that the C compares an input with."""

from typing import Any, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from hamboost._support.arrays import Array, Floats
from hamboost.columns import Column
from hamboost.errors import InputError
from hamboost.model.model import Model
from hamboost.model.target import INPUT_TYPES, InputType
from hamboost.windows.features.family import FEATURE_LIMIT

Longs: TypeAlias = NDArray[np.int64]

# Stands for a threshold above every int32. No real one takes it: its neighbours round alike.
UNREACHABLE_INT32 = 2**31 - 1


def resolve_input(model: Model, input: str | None) -> InputType:
    """The input type to export for, refused if it cannot hold what the trees were trained on."""
    trained_for = model.target.input if model.target else None
    input = input_named(input or (None if model.recipe else trained_for), bool(model.recipe))
    if input != "float" and not model.recipe:
        for index in model.used_features:
            column = model.columns[index]
            if not column.range and input != trained_for:
                column = replace(column, range=_range_by_thresholds(model, index))
            require_carried(column, input)
    return input


def input_named(input: str | None, of_samples: bool) -> InputType:
    if of_samples and input not in (None, "int16"):
        raise InputError(f"the C takes raw samples as int16, not {input}")
    input = input or ("int16" if of_samples else "float")
    if input not in INPUT_TYPES:
        raise InputError(f"unknown input type {input!r}: choose from {', '.join(INPUT_TYPES)}")
    return input


def require_carried(column: Column, input: InputType) -> None:
    """Refuse an integer type that cannot hold the values that a column had in training."""
    limits = np.iinfo(input)
    low, high = (0, len(column.categories) - 1) if column.is_text else column.range or (0, 0)
    if column.has_fractions or column.has_missing:
        held = "fractions" if column.has_fractions else "missing values"
    elif low < limits.min or high > np.float32(limits.max):
        held = f"{'categories' if column.is_text else 'values'} from {low:.0f} to {high:.0f}"
    else:
        return
    raise InputError(
        f"column {column.name!r} holds {held}, which {input} input cannot carry: "
        "use a wider type, or float input"
    )


def _range_by_thresholds(model: Model, column: int) -> tuple[float, float]:
    """For a file of format 1, which has no ranges. Jitter can put the outermost thresholds beyond
    the data, so only the inner half of their span counts."""
    own = (model.forest.feature == column) & ~model.forest.is_pair
    thresholds = model.forest.threshold[own].astype(np.float64) if own.any() else np.ones(1)
    margin = np.ptp(thresholds) / 4
    return float(np.ceil(thresholds.min() + margin) - 1), float(np.ceil(thresholds.max() - margin))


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


def derived_keys(threshold: Floats) -> Longs:
    """For integers that float32 holds exactly: features of windows, and pairs."""
    return threshold_keys(threshold, "int32").clip(-FEATURE_LIMIT, FEATURE_LIMIT + 1)


def values_around(threshold: Floats, input: InputType) -> Array:
    """[3, thresholds]: the inputs just below, at and just above each, as far as the type goes."""
    if input == "float":
        with np.errstate(over="ignore"):
            below, above = (np.nextafter(threshold, np.float32(end)) for end in (-np.inf, np.inf))
        return np.stack([below, threshold, above])
    limits = np.iinfo(input)
    values = threshold_keys(threshold, input) + np.array([[-1], [0], [1]])
    return np.asarray(np.clip(values, limits.min, limits.max).astype(input_dtype(input)))
