"""Windows made to find a back end's faults: at the limits of int16, and of every loudness."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from hamboost._support.arrays import Array, Floats
from hamboost.model.model import Model
from hamboost.windows.recipe import Recipe
from hamboost.windows.scaling import from_int16

_LOW, _HIGH = -(2**15), 2**15 - 1
_MAX_VALUES = 1 << 23
# For whole recordings: the shortest, and some that no quarter and no band divides.
_LENGTHS = (64, 1, 37, 2, 101, 3, 18)


def usual_length(recipe: Recipe) -> int:
    """The samples in a window, or in a stand-in for a recording."""
    return recipe.length or recipe.longest or _LENGTHS[0]


def edge_windows(model: Model, recipe: Recipe, most: int) -> list[Array]:
    """The extreme windows, and typical ones up to `most` in all."""
    rng, n_axes = np.random.default_rng(0), len(recipe.axes)
    lengths = [recipe.length] if recipe.length else _LENGTHS
    extremes = [list(_extremes(length, n_axes, rng)) for length in lengths]
    windows = [extremes[at % len(lengths)][at] for at in range(len(extremes[0]))]
    most = min(most, _MAX_VALUES // (max(lengths) * n_axes))
    typical = _typical(model, n_axes, list(lengths), rng)
    return windows + list(islice(typical, max(most - len(windows), 0)))


def typical_windows(model: Model, recipe: Recipe, count: int) -> list[Array]:
    """Stand-ins for data."""
    rng = np.random.default_rng(1)
    return list(islice(_typical(model, len(recipe.axes), [usual_length(recipe)], rng), count))


def odd_values(recipe: Recipe) -> Floats:
    """[samples, axes] in users' units: NaN, infinities, ties, and both sides of saturation."""
    ends = np.array([-2, -1, 0, 1, 2047, 2048, 5000, _LOW, _HIGH - 1])[:, None]
    ends = ends.repeat(len(recipe.axes), axis=1)
    below, above = (from_int16(recipe.scales, ends + step) for step in (0, 1))
    special = np.array([np.nan, np.inf, -np.inf, -0.0, 3e38], np.float32)[:, None]
    return np.vstack([special.repeat(len(recipe.axes), axis=1), below / 2 + above / 2, above])


def odd_windows(recipe: Recipe) -> list[Array]:
    """Windows of those values: one that is constant for each, and one of them all."""
    values, shape = odd_values(recipe), (recipe.length or _LENGTHS[0], len(recipe.axes))
    return [np.resize(each, shape) for each in (*values, values)]


def _extremes(length: int, n_axes: int, rng: np.random.Generator) -> Iterator[Array]:
    time = np.indices((length, n_axes))[0]
    windows = [np.full_like(time, level) for level in (_LOW, 0, _HIGH)]
    windows += [np.where(time // run % 2, _LOW, _HIGH) for run in (1, 4, 16)]
    windows += [np.where(time < length / 4, _HIGH, _LOW), np.where(time == 0, _LOW, _HIGH)]
    windows += [rng.choice([_LOW, _LOW + 1, -1, 0, 1, _HIGH], time.shape)]
    windows += [rng.integers(_LOW, _HIGH + 1, time.shape)]
    return (window.astype(np.int16) for window in windows)


def _typical(
    model: Model, n_axes: int, lengths: list[int], rng: np.random.Generator
) -> Iterator[Array]:
    """Noisy waves around the levels at which the trees cut a mean, a minimum or a maximum."""
    assert model.recipe
    forest, levels = model.forest, [0.0]
    for at, cut in zip(
        forest.feature[~forest.is_pair], forest.threshold[~forest.is_pair], strict=True
    ):
        if steps := model.recipe.features[at].steps_per_level:
            levels.append(float(cut) / steps)
    around = np.array(levels)
    while True:
        time = np.arange(rng.choice(lengths))[:, None]
        loudness = 2 ** (rng.uniform(-2, 13) + rng.uniform(-1, 1, n_axes))
        wave = np.sin(time * np.pi / 2 ** rng.uniform(0, 6, n_axes) + rng.uniform(0, 7, n_axes))
        noise = rng.normal(0, rng.random() ** 2, wave.shape)
        values = rng.choice(around, n_axes) + loudness * (wave + noise)
        yield np.rint(values).clip(_LOW, _HIGH).astype(np.int16)
