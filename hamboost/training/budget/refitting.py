"""Filling a fixed amount of room with trees, and refitting them to make the most of it."""

import math
from collections.abc import Callable
from typing import TypeAlias

from hamboost.model.forest import Forest
from hamboost.trainer.booster import Booster
from hamboost.trainer.fitting import Run

Load: TypeAlias = Callable[[Forest], float]  # the share of the room that a forest takes
MAX_GROWTH = 8  # per step, since a few trees say little of what many will take
NEARLY_FULL = 0.98  # finding the last trees that fit takes as long as fitting a small forest


def fill(booster: Booster, load: Load, max_trees: int, enough: float = 1.0) -> None:
    """Add or drop trees until they fit, and either take `enough` of the room or leave none for
    another. One tree always stays."""
    while (taken := load(booster.forest())) <= enough and len(booster) < max_trees:
        wanted = max(int(len(booster) / max(taken, 1 / MAX_GROWTH)), len(booster) + 1)
        booster.boost_to(min(wanted, max_trees))
    while taken > 1 and len(booster) > 1:
        wanted = min(math.ceil(len(booster) / taken), len(booster) - 1)
        while len(booster) > max(wanted, 1):
            booster.drop()
        taken = load(booster.forest())


def fit_compact(booster: Booster, load: Load, max_trees: int, passes: int, run: Run) -> None:
    """Nearly fill the room, then go over the trees again: each was grown blind to later ones."""
    for done in range(passes):
        # New trees differ in size. The last pass lets the others adapt to any that came or went.
        if done in (0, passes - 1):
            fill(booster, load, max_trees, NEARLY_FULL if done == 0 else 1.0)
        run.progress("Refitting", done, passes)
        booster.refit(goes_on=lambda: not run.deadline.passed)
    fill(booster, load, max_trees, NEARLY_FULL)
