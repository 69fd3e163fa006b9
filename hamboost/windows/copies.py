"""Copies of windows, changed as another take of the same thing might be. They cost no flash."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from hamboost._support.arrays import Array

CopyKind: TypeAlias = Literal["none", "shifted", "stretched"]


class Change(NamedTuple):
    """Standard deviations. Those in time are shares of the window."""

    loudness: float
    shift: float
    stretch: float = 0.0  # of each of a few points in time


# About as far as two takes of one gesture differ.
CHANGES: dict[CopyKind, Change] = {
    "shifted": Change(0.1, 0.05),
    "stretched": Change(0.1, 0.05, 0.025),
}
_KNOTS = np.linspace(0, 1, 5)
_INT16 = np.iinfo(np.int16)


def copy_of(window: Array, kind: CopyKind, any_length: bool, random: np.random.Generator) -> Array:
    """Beyond its ends, a window stays at its first and last samples."""
    change, last = CHANGES[kind], len(window) - 1
    # A whole take that is faster or slower has another length.
    pace = np.exp(3 * change.stretch * random.standard_normal()) if any_length else 1
    length = int(np.clip(round(len(window) * pace), 1, _INT16.max))
    knots = _KNOTS + random.normal(0, change.stretch, len(_KNOTS)) + random.normal(0, change.shift)
    times = np.interp(np.linspace(0, 1, length), _KNOTS, np.sort(knots)).clip(0, 1) * last
    if change.stretch:
        before = times.astype(np.intp)
        low, high = (window[at].astype(np.float32) for at in (before, np.minimum(before + 1, last)))
        values = low + (high - low) * (times - before)[:, None]
    else:  # by whole samples, since blending two would dull the highest pitches
        values = window[np.rint(times).astype(np.intp)]
    mean, gain = values.mean(axis=0), np.exp(random.normal(0, change.loudness, window.shape[1]))
    return np.asarray(np.rint(mean + (values - mean) * gain).clip(_INT16.min, _INT16.max), np.int16)
