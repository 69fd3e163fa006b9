"""Filling a fixed amount of room with trees, and refitting them to make the most of it."""

import math
from collections.abc import Callable
from typing import TypeAlias

from hamboost.model.forest import Forest
from hamboost.trainer.booster import Booster
from hamboost.trainer.fitting import Run

Load: TypeAlias = Callable[[Forest], float]  # the share of the room that a forest takes
MAX_GROWTH = 8  # per step, since a few trees say little of what many will take


def fill(booster: Booster, load: Load, max_trees: int) -> None:
    """Add or drop trees until they fit and one more would not. One tree always stays."""
    if not len(booster):
        booster.boost()
    while (taken := load(booster.forest())) <= 1 and len(booster) < max_trees:
        wanted = max(int(len(booster) / max(taken, 1 / MAX_GROWTH)), len(booster) + 1)
        while len(booster) < min(wanted, max_trees):
            booster.boost(min(wanted, max_trees) - len(booster))
    while taken > 1 and len(booster) > 1:
        wanted = min(math.ceil(len(booster) / taken), len(booster) - 1)
        while len(booster) > max(wanted, 1):
            booster.drop()
        taken = load(booster.forest())


def fit_compact(booster: Booster, load: Load, max_trees: int, passes: int, run: Run) -> None:
    """Fill the room, then go over the trees again: each was grown blind to those after it."""
    for done in range(passes):
        # New trees differ in size. The last pass lets the others adapt to any that came or went.
        if done in (0, passes - 1):
            fill(booster, load, max_trees)
        run.progress("Refitting", done, passes)
        booster.refit(goes_on=lambda: not run.deadline.passed)
    fill(booster, load, max_trees)
