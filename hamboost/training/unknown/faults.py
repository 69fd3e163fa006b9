"""Made-up inputs that a model must not take for known ones: what a broken sensor would give."""

from collections.abc import Iterator

import numpy as np

from hamboost._support.arrays import Array, Doubles, Floats
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import Windows
from hamboost.windows.scaling import from_int16, to_int16

FAULTS, MOST_VALUES, FEWEST_FAULTS = 1_200, 4_000_000, 360
MILD_WORTH = 0.2
_WRONG_UNITS = (8, 10, 10, 30, 1_000)  # such as g for m/s², and mg for g


def faulty_windows(recipe: Recipe, windows: Windows, seed: int) -> tuple[list[Array], Doubles]:
    """With what each is worth catching."""
    random = np.random.default_rng(seed)
    faults: list[tuple[Array, float]] = []
    for window in _some(windows, random, at_once=12):
        values = from_int16(recipe.scales, window).astype(np.float64)
        faults += [
            (each, 1.0) for each in (*_broken(values, random), *_in_other_units(values, random))
        ]
        faults += [(each, MILD_WORTH) for each in _mildly_wrong(values, random)]
    with np.errstate(over="ignore"):
        samples = [to_int16(recipe.scales, each.astype(np.float32)) for each, _ in faults]
    return samples, np.array([worth for _, worth in faults])


def altered_windows(windows: Windows, seed: int) -> list[Array]:
    """Windows of a machine that is only a little off: louder or quieter, and faster or slower.
    Added noise, tones and knocks picked features that caught fewer real faults."""
    random, altered = np.random.default_rng(seed), []
    for window in _some(windows, random, at_once=2):
        gain, pace = np.exp(random.choice([-1, 1], 2) * (0.3, 0.15))
        times = np.rint(np.arange(len(window)) * pace).astype(np.intp) % len(window)
        altered += [_with_gain(window, gain), window[times]]
    limits = np.iinfo(np.int16)
    return [np.rint(each).clip(limits.min, limits.max).astype(np.int16) for each in altered]


def faulty_rows(features: Floats, seed: int) -> Floats:
    """Whole rows that are stuck, noise or in other units, and rows with one such column."""
    random, n_columns = np.random.default_rng(seed), features.shape[1]
    count = max(min(FAULTS, MOST_VALUES // n_columns), FEWEST_FAULTS) // 6
    rows = np.nan_to_num(
        features[random.integers(len(features), size=(6, count))], posinf=0, neginf=0
    )
    rows, every = rows.astype(np.float64), np.arange(count)
    low, high = rows.min(axis=(0, 1)), rows.max(axis=(0, 1))
    factors = random.choice(_WRONG_UNITS, (count, 1)) ** random.choice([-1.0, 1.0], (count, 1))
    rows[0] *= factors
    rows[1] = random.choice([0, 0, low.min(), high.max()], (count, 1))
    rows[2] = random.uniform(low.min(), high.max(), rows[2].shape)
    for at, side in enumerate((1, -1), start=3):
        column = every % n_columns
        rows[at, every, column] += side * 10 * np.maximum(high - low, np.abs(high))[column]
    rows[5, every, every % n_columns] *= factors[:, 0]
    with np.errstate(over="ignore"):
        return rows.reshape(-1, n_columns).astype(np.float32)


def _some(windows: Windows, random: np.random.Generator, at_once: int) -> Iterator[Array]:
    count = max(min(FAULTS, MOST_VALUES // windows[0].size), FEWEST_FAULTS) // at_once
    return (windows[at] for at in random.integers(len(windows), size=count))


def _broken(values: Array, random: np.random.Generator) -> Iterator[Array]:
    peak, (length, n_axes) = np.abs(values).max() + 1e-30, values.shape
    levels = (np.zeros(n_axes), random.choice([-1, 1], n_axes) * peak * 10 ** random.uniform(0, 1))
    yield np.broadcast_to(levels[random.integers(2)], values.shape)
    yield np.broadcast_to(values[random.integers(length)], values.shape)
    yield (values * random.uniform(8, 50)).clip(*np.array([-1, 1]) * peak * random.uniform(1, 3))
    loudness = 10 ** random.uniform(-2, 0.5)
    yield random.normal(values.mean(axis=0), values.std(axis=0), values.shape)
    yield random.normal(
        values.mean(axis=0) * random.integers(2), values.std() * loudness, values.shape
    )
    yield random.uniform(-1, 1, values.shape) * peak * random.uniform(0.3, 3)


def _in_other_units(values: Array, random: np.random.Generator) -> Iterator[Array]:
    yield values * random.choice(_WRONG_UNITS)
    yield values / random.choice(_WRONG_UNITS)
    yield values / _WRONG_UNITS[0]
    one_axis = np.arange(values.shape[1]) == random.integers(values.shape[1])
    yield values * np.where(one_axis, random.choice([0, 1 / 30, 30]), 1)


def _mildly_wrong(values: Array, random: np.random.Generator) -> Iterator[Array]:
    """As with another range set on the sensor, or a slower rate."""
    yield _with_gain(values, 4.0 ** random.choice([-1, 1]))
    times = (np.arange(len(values)) + random.uniform(0, 3 * len(values))) / 4
    yield np.column_stack([np.interp(times, np.arange(len(values)), axis) for axis in values.T])


def _with_gain(window: Array, gain: float) -> Array:
    return np.asarray(window.mean(axis=0) + (window - window.mean(axis=0)) * gain)
