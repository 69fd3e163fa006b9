"""Filtered features against their definition, and what is said of them."""

import msgspec
import numpy as np
import pytest
from window_oracle import filtered, hard_windows, random_filtered

from hamboost.errors import InputError
from hamboost.windows.features.filters import Filtered
from hamboost.windows.features.filters.definition import MAX_GAIN, STATISTICS, Filter
from hamboost.windows.recipe import MAX_LENGTH, Recipe
from hamboost.windows.samples import sample_features

XYZ = ("x", "y", "z")


def assert_as_defined(features, windows, compiled=True):
    recipe = Recipe(XYZ, None, None, features=features)
    expected = [[filtered(window, each) for each in features] for window in windows]
    assert sample_features(recipe, windows, compiled).tolist() == expected


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("length", [1, 2, 7, 50, 131])
def test_random_filters_are_as_defined(length, compiled):
    windows = [*hard_windows(length, 3), hard_windows(19, 3)[-2]]
    assert_as_defined(random_filtered(length, 3, 20), windows, compiled)


@pytest.mark.parametrize(
    "its",
    [
        Filter("norm", 0, 2, MAX_GAIN // 32, (-2,) * 16, 16),
        Filter("norm", 0, 2, 8, (-2,) * 4, -8),
        Filter("sum", 0, 1, 1, (1,), 0),
    ],
)
def test_the_largest_gain_on_the_longest_window_does_not_overflow(its):
    features = tuple(Filtered(its, 0, 16, name) for name in STATISTICS)
    assert_as_defined(features, hard_windows(MAX_LENGTH, 3)[[0, 3]])


@pytest.mark.parametrize(
    "change",
    [
        {"source": "product"},
        {"axis": -1},
        {"other": 1},
        {"source": "sum", "other": 3},
        {"step": 0},
        {"step": -4},
        {"step": 17},
        {"step": MAX_GAIN},
        {"step": 64, "shift": -8},
        {"weights": ()},
        {"weights": (0, 0)},
        {"weights": (2, -1)},
        {"weights": (1,) * 17},
        {"shift": 24},
    ],
)
def test_a_filter_that_the_c_could_not_run_is_refused(change):
    its = msgspec.structs.replace(Filter("axis", 0, 0, 1, (1, -1), 0), **change)
    with pytest.raises(InputError, match="feature"):
        Recipe(XYZ, None, None, features=(Filtered(its, 0, 16, "mean"),))


@pytest.mark.parametrize(
    ("feature", "name", "words"),
    [
        (
            Filtered(Filter("difference", 0, 2, 4, (-1, -1, 1, 1), 0), 4, 8, "highest"),
            "(x-z)[--++]4_4to8_highest",
            "the highest value of the rise of (x - z) over 0.32 s, from 0.5 to 1 s",
        ),
        (
            Filtered(Filter("axis", 1, 1, 1, (1, 1, -1, -1) * 4, 0), 0, 16, "magnitude"),
            "y[++--++--++--++--]1_magnitude",
            "the mean size of the waves near 12 Hz in y",
        ),
    ],
)
def test_names_and_descriptions(feature, name, words):
    recipe = Recipe(XYZ, 100, 50, rate=50.0, features=(feature,))
    assert (recipe.feature_names, recipe.describe(0)) == ((name,), words)


def test_a_tone_filter_answers_most_to_the_pitch_that_it_names():
    feature = Filtered(Filter("axis", 0, 0, 2, (1, 0, -1, 0) * 4, 3), 0, 16, "magnitude")
    recipe = Recipe(("x",), 800, 800, rate=8000.0, features=(feature,))
    pitches = np.arange(100, 4000, 100)
    tones = np.sin(2 * np.pi * pitches[:, None, None] * np.arange(800)[:, None] / 8000) * 5000
    loudest = pitches[sample_features(recipe, tones.astype(np.int16)).argmax()]
    assert loudest == 1000 and "near 1000 Hz" in recipe.describe(0).replace("990", "1000")
