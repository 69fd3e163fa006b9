"""From recordings to windows of int16 samples, and from windows to features."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hamboost.arrays import Array
from hamboost.errors import InputError

_INT16 = np.iinfo(np.int16)
# A sensor may exceed what it recorded, so the peak takes at most a quarter of the range.
_SCALED_PEAK_BITS = 13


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


def choose_scale(recordings: Iterable[Array]) -> float:
    """1 for whole numbers that fit int16. Otherwise a power of two, which multiplies exactly."""
    low, high, whole = 0.0, 0.0, True
    for recording in recordings:
        values = np.asarray(recording)
        values = values[np.isfinite(values)]
        low, high = min(low, float(values.min(initial=0))), max(high, float(values.max(initial=0)))
        whole = whole and (values.dtype.kind != "f" or bool((values == np.rint(values)).all()))
    if whole and _INT16.min <= low and high <= _INT16.max:
        return 1.0
    _, peak_bits = math.frexp(max(-low, high))
    return 2.0 ** min(max(_SCALED_PEAK_BITS - peak_bits, -100), 100)
