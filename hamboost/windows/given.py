"""The recipe for windows that are given in Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hamboost.columns import default_names
from hamboost.errors import InputError
from hamboost.windows.recipe import Recipe, Scale
from hamboost.windows.samples import as_windows, float_windows, without_padding
from hamboost.windows.scaling import choose_scale


def recipe_for(
    X: Any,
    axes: Sequence[str] | None = None,
    scale: float | tuple[Scale, ...] | None = None,
    hop: int | None = None,
    rate: float | None = None,
) -> Recipe:
    """One array holds windows of a fixed length, and a list or a padded array whole takes."""
    X = without_padding(X)
    first: Any = next(iter(as_windows(X)), None)
    if np.ndim(first) != 2 or not np.size(first):
        raise InputError("expected one or more windows, each of shape [length, axes]")
    found = getattr(first, "columns", default_names(np.shape(first)[1]))
    axes = tuple(map(str, found if axes is None else axes))
    is_stacked = getattr(X, "ndim", 1) == 3
    if hop is not None and not is_stacked:
        raise InputError("hop is for windows of one length: give them as one array")
    if scale is None:
        is_plain = (
            isinstance(X, np.ndarray) and X.dtype.kind in "iuf" and X.shape[2:] == (len(axes),)
        )
        scale = choose_scale(X if is_plain else list(float_windows(axes, X)), axes)
    scale = scale if isinstance(scale, tuple) else float(scale)
    rate = None if rate is None else float(rate)
    if not is_stacked:
        return Recipe(axes, None, None, scale, rate, longest=max(map(len, X)))
    length = X.shape[1]
    return Recipe(axes, length, max(length // 2, 1) if hop is None else int(hop), scale, rate)
