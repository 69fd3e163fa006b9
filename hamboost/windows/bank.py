"""The bank: the thousands of features that training chooses among. It sees no label."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from hamboost.windows.features import AnyFeature
from hamboost.windows.features.filters import Filtered
from hamboost.windows.features.filters.definition import (
    MAX_GAIN,
    MAX_NORM_AXES,
    MAX_RESPONSE,
    MAX_TAPS,
    PARTS,
    SHIFTS,
    STATISTICS,
    Filter,
    shortened,
)
from hamboost.windows.features.summaries import all_summaries
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import Windows, sample_features

# docs/tuning.md has what the constants here are worth.
N_FILTERS, INTERVALS_PER_FILTER = 500, 2
TONE_SHARE, AVERAGE_SHARE, DOUBLED_SHARE = 0.2, 0.25, 0.7
MOTION_SHARE, PAIR_SHARE, NORM_SHARE = 0.12, 0.3, 0.1
WHOLE_WINDOW_SHARE = 0.7
_TAPS, _TONE_TAPS, _INTERVAL_PARTS = (2, 3, 4, 6, 9), (8, 12, 16), (8, 4, 2)
_FEWEST_BLOCKS, _FEWEST_TONE_SPANS = 6, 8
_SENSOR_AXES, _SAME_SENSOR_SHARE = 3, 0.7  # axes mostly come in threes
_WINDOWS_EXAMINED, _LOUDEST_SHARE = 200, 0.01


def draw_bank(recipe: Recipe, windows: Windows, seed: int) -> Recipe:
    """The recipe with every summary, and every statistic of random filters for these windows."""
    random, n_axes = np.random.default_rng(seed), len(recipe.axes)
    examined = windows[:: -(-len(windows) // _WINDOWS_EXAMINED)]
    length = int(np.median([len(window) for window in examined]))
    drawn = {_filter(random, n_axes, length) for _ in range(N_FILTERS)}
    filters, channels = _scaled(sorted(drawn), recipe, examined), recipe.channels
    features = [
        Filtered(its, *interval, statistic)
        for its in filters
        for interval in sorted(set(_intervals(random)))
        for statistic in STATISTICS
    ]
    # Axes with odd names, such as "a" and "(a+b)", could give two features one name.
    every: list[AnyFeature] = [*all_summaries(n_axes), *features]
    by_name = {each.name(channels): each for each in every}
    return recipe.with_features(by_name.values())


def _filter(random: np.random.Generator, n_axes: int, length: int) -> Filter:
    """With a shift at which no response can saturate."""
    is_tone = random.random() < TONE_SHARE
    weights = _tone(random) if is_tone else _haar(random)
    fewest_blocks = max(len(weights) * (_FEWEST_TONE_SPANS if is_tone else 1), _FEWEST_BLOCKS)
    longest = min(max(length / fewest_blocks, 1), MAX_GAIN // sum(map(abs, weights)))
    # Two steps to an octave are enough, and filters with one step share their work.
    step = shortened(int((longest + 1) ** random.random()), 2)
    its = Filter(*_source(random, n_axes), step, weights, 0)
    return replace(its, shift=(MAX_NORM_AXES * its.gain).bit_length())


def _source(random: np.random.Generator, n_axes: int) -> tuple[str, int, int]:
    axis, chance = int(random.integers(n_axes)), random.random()
    first = axis - axis % _SENSOR_AXES
    sensor = range(first, min(first + _SENSOR_AXES, n_axes))
    if random.random() < MOTION_SHARE:
        return "motion", axis, axis
    if chance < NORM_SHARE:
        return "norm", sensor[0], sensor[-1]
    if chance > NORM_SHARE + PAIR_SHARE or n_axes == 1:
        return "axis", axis, axis
    among = sensor if len(sensor) > 1 and random.random() < _SAME_SENSOR_SHARE else range(n_axes)
    other = int(random.choice([each for each in among if each != axis]))
    return "sum" if random.random() < 0.5 else "difference", min(axis, other), max(axis, other)


def _haar(random: np.random.Generator) -> tuple[int, ...]:
    """An average, or a few weights that sum to zero."""
    if random.random() < AVERAGE_SHARE:
        return (1,)
    taps = int(random.choice(_TAPS))
    in_thirds = taps % 3 == 0 and (taps % 2 or random.random() < 0.5)
    weights = random.permutation(np.resize([-2, 1, 1] if in_thirds else [-1, 1], taps))
    # A weight over two blocks slides by half its width, and so sees a shape wherever it falls.
    doubled = 2 * taps <= MAX_TAPS and random.random() < DOUBLED_SHARE
    return tuple(weights.repeat(1 + doubled).tolist())


def _tone(random: np.random.Generator) -> tuple[int, ...]:
    """A cosine, rounded to weights that sum to zero."""
    time = np.arange(random.choice(_TONE_TAPS))
    wave = np.cos(np.pi * (time * random.uniform(0.2, 1) + random.uniform(0, 2)))
    weights = np.rint(1.49 * wave / np.abs(wave).max()).astype(int)
    while excess := np.sign(weights.sum()):
        weights[random.choice(np.flatnonzero(weights * excess >= 0))] -= excess
    return tuple(weights.tolist()) if weights.any() else (-1, 1)


def _intervals(random: np.random.Generator) -> Iterator[tuple[int, int]]:
    for _ in range(INTERVALS_PER_FILTER):
        parts = (
            PARTS if random.random() < WHOLE_WINDOW_SHARE else int(random.choice(_INTERVAL_PARTS))
        )
        start = int(random.choice(range(0, PARTS - parts + 1, parts // 2)))
        yield start, start + parts


def _scaled(filters: list[Filter], recipe: Recipe, windows: Windows) -> list[Filter]:
    """With shifts that bring the loudest responses to a quarter or a half of their range."""
    ends = [Filtered(its, 0, PARTS, end) for its in filters for end in ("highest", "lowest")]
    extremes = np.abs(sample_features(recipe.with_features(ends), windows))
    peaks = extremes.reshape(len(windows), len(filters), 2).max(axis=2)
    scaled = []
    for its, peak in zip(filters, np.quantile(peaks, 1 - _LOUDEST_SHARE, axis=0), strict=True):
        room = math.floor(math.log2(MAX_RESPONSE / 2 / (peak + 1)))
        least = max(-int(math.log2(MAX_GAIN / its.gain)), SHIFTS[0])
        scaled.append(replace(its, shift=max(its.shift - max(room, 0), least)))
    return scaled
