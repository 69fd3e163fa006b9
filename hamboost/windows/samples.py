"""From recordings to windows of int16 samples, and from windows to features."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hamboost import limits
from hamboost._support.arrays import Array, Floats, Indices, Ints
from hamboost._support.late_jit import side_by_side
from hamboost.columns import Column, encode, to_float32
from hamboost.errors import InputError
from hamboost.windows.features.family import Takes
from hamboost.windows.recipe import MAX_LENGTH, Recipe
from hamboost.windows.scaling import to_int16

Windows: TypeAlias = Array | Sequence[Array]  # int16 [rows, length, axes], or [length, axes] each

# Overlapping windows are views of one recording, so they are converted a block at a time.
_BLOCK_VALUES = 1 << 18


def cut(samples: Array, length: int, hop: int) -> Array:
    """The whole windows of a [samples, axes] recording: a read-only view, [rows, length, axes]."""
    if length < 1 or hop < 1:
        raise InputError(f"a window's length and hop must be at least 1, not {length} and {hop}")
    samples = np.asarray(samples)
    if samples.ndim != 2:
        raise InputError(f"expected a recording of shape [samples, axes], not {samples.shape}")
    if len(samples) < length:
        return np.empty((0, length, samples.shape[1]), samples.dtype)
    return sliding_window_view(samples, length, axis=0)[::hop].transpose(0, 2, 1)


def stream_windows(samples: Array, length: int, hop: int) -> Array:
    """A window that ends after every hop. Before its first sample, a stream stays at that one."""
    return cut(np.concatenate([samples[:1].repeat(length - hop, axis=0), samples]), length, hop)


def to_samples(recipe: Recipe, X: Any) -> Array | list[Array]:
    """Windows in users' units as int16: rounded to float32, scaled, rounded to even and saturated.

    Gives [rows, length, axes], or a list of [length, axes] if the recipe has no length.
    """
    n_axes, scales = len(recipe.axes), recipe.scales
    X = X if recipe.length else without_padding(X)
    if isinstance(X, np.ndarray) and X.ndim == 3 and X.dtype.kind in "biuf":
        _check_shape(recipe, X.shape[1:], 0)
        samples = np.empty(X.shape, np.int16)
        block = max(_BLOCK_VALUES // (X.shape[1] * n_axes), 1)
        for first in range(0, len(X), block):
            rows = slice(first, first + block)
            samples[rows] = to_int16(scales, to_float32(X[rows]))
        return samples if recipe.length else list(samples)

    windows = []
    for row, values in enumerate(float_windows(recipe.axes, X)):
        _check_shape(recipe, values.shape, row)
        windows.append(to_int16(scales, values))
    if recipe.length is None:
        return windows
    return np.array(windows, np.int16).reshape(len(windows), recipe.length, n_axes)


def without_padding(X: Any) -> Any:
    """A list of takes, if they were padded with NaN to fill one array. Anything else as it is."""
    is_floats = isinstance(X, np.ndarray) and X.ndim == 3 and X.dtype.kind == "f" and X.size
    if not (is_floats and np.isnan(X[:, -1]).all(axis=1).any()):
        return X
    padding = np.isnan(X[:, ::-1]).all(axis=2).argmin(axis=1)
    return [take[: len(take) - end] for take, end in zip(X, padding, strict=True)]


def float_windows(axes: Sequence[str], X: Any) -> Iterator[Floats]:
    """Each window as float32 [length, axes]. A DataFrame's columns are matched by name."""
    columns = [Column(axis) for axis in axes]
    for row, window in enumerate(as_windows(X)):
        try:
            yield encode(columns, window)
        except InputError as error:
            raise InputError(f"window {row}: {error}") from None


def as_windows(X: Any) -> Any:
    """X itself, unless it is a table: one recording, perhaps, but not a batch of windows."""
    if getattr(X, "ndim", 1) not in (1, 3) or not isinstance(X, Iterable):
        raise InputError(
            "expected windows of shape [rows, length, axes], or a list of [length, axes], "
            f"not {np.shape(X)}"
        )
    return X


def window_features(recipe: Recipe, X: Any) -> Ints:
    """The features [rows, recipe.feature_names] of windows in users' units."""
    return sample_features(recipe, to_samples(recipe, X))


def sample_features(recipe: Recipe, windows: Windows, compiled: bool = True) -> Ints:
    """The features of int16 windows, as `to_samples` gives them and as the C takes them."""
    features = np.empty((len(windows), len(recipe.features)), np.int32)
    if len(windows):
        takes = _end_to_end(recipe, windows, np.int16 if compiled else np.int64)
        for calculate, places in recipe.calculators:
            features[:, places] = calculate(takes, compiled)
    return features


def feature_table(recipe: Recipe, windows: Windows, n_jobs: int | None = None) -> Floats:
    """The same as float32, which the trees cut, a block of windows on each thread."""
    table = np.empty((len(windows), len(recipe.features)), np.float32)

    def fill(rows: slice) -> None:
        table[rows] = sample_features(recipe, windows[rows])

    block = max(_BLOCK_VALUES // (table.shape[1] + (windows[0].size if len(windows) else 0)), 1)
    starts = range(0, len(windows), block)
    side_by_side([partial(fill, slice(first, first + block)) for first in starts], n_jobs)
    return table


def pick(windows: Windows, index: Indices) -> Windows:
    return windows[index] if isinstance(windows, np.ndarray) else [windows[at] for at in index]


def _end_to_end(recipe: Recipe, windows: Windows, dtype: type[np.integer]) -> Takes:
    if isinstance(windows, np.ndarray) and windows.ndim == 3:
        lengths = np.full(len(windows), windows.shape[1])
        samples = windows.reshape(lengths.sum(), windows.shape[2])
    else:
        lengths = np.array([len(window) for window in windows])
        samples = np.concatenate(windows)
    for row in (int(lengths.argmin()), int(lengths.argmax())):
        _check_shape(recipe, windows[row].shape, row)
    samples = np.require(samples.astype(dtype, casting="safe", copy=False), None, ["C", "W"])
    return Takes(samples, np.concatenate([[0], lengths.cumsum()]))


def _check_shape(recipe: Recipe, shape: tuple[int, ...], row: int) -> None:
    if shape != (recipe.length or max(shape[0], 1), len(recipe.axes)):
        raise InputError(
            f"window {row} has the shape {list(shape)}, and the model takes "
            f"[{recipe.length or 'one or more'} samples, {len(recipe.axes)} axes]"
        )
    limits.require_at_most(shape[0], MAX_LENGTH, f"samples in window {row}")
