"""The few features of a bank that a budget can pay for."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Doubles, Indices
from hamboost.chips import bounds
from hamboost.model.forest import Forest
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.defaults import bank_settings
from hamboost.windows.copies import CopyKind
from hamboost.windows.features.family import Feature
from hamboost.windows.recipe import Recipe

# docs/tuning.md has what the constants here are worth.
PILOT_TREES, PILOT_FEATURES = 400, 15
# The pilot on the whole bank must meet each feature several times, and slowly, to rank them all.
# Against the settings above, that lowered the validation error of thirteen sets by 0.5 to 1 point.
SURVEY_TREES, SURVEY_FEATURES, SURVEY_RATE, SURVEY_BINS = 800, 60, 0.1, 16
MOST_SURVEYED = 0.25  # of a small family, by one tree
SURVEY_KEEPS = 4  # times what can be paid for
FEATURES_PER_WORK = 3
SWAPPED_ROWS, SWAPPED_SHARE = 3_000, 0.12


class Shortlist(NamedTuple):
    """Of one family, since each has its own code."""

    family: type[Feature]
    n_features: int
    copies: CopyKind


class Prices(NamedTuple):
    """A family's features in a bank. Those of one piece of work are paid for together."""

    places: Indices
    work: Indices  # of each
    instructions: Doubles  # of each piece of work

    @classmethod
    def of(cls, bank: Recipe, family: type[Feature], mcu: str) -> "Prices":
        places = [at for at, each in enumerate(bank.features) if isinstance(each, family)]
        numbers: dict[Hashable, int] = {}
        work = [numbers.setdefault(bank.features[at].work, len(numbers)) for at in places]
        # A piece of work is priced with as many of its features as a model tends to use.
        members = np.split(np.array(places), np.flatnonzero(np.diff(work)) + 1)
        costs = [
            bounds.feature_instructions(bank, own[:FEATURES_PER_WORK].tolist(), mcu)
            for own in members
        ]
        return cls(np.array(places), np.array(work), np.array(costs))

    def affordable(self, worth: Doubles, n_works: float, instructions: float) -> Indices:
        """The places of the work that is worth most for its share of the two limits."""
        totals = np.bincount(self.work, worth[self.places])
        price = self.instructions / instructions + 1 / n_works
        bought: list[int] = []
        for work in np.argsort(-totals / price, kind="stable").tolist():
            if len(bought) < n_works and self.instructions[work] <= instructions:
                bought.append(work)
                instructions -= self.instructions[work]
        return self.places[np.isin(self.work, bought or self.instructions.argmin())]


def pilot_on(rows: Rows, run: Run, pairs: bool = False) -> Forest:
    """It numbers its columns as the rows do."""
    rows = replace(rows, places=None)
    settings = bank_settings(
        rows, None, max_features=min(PILOT_FEATURES / rows.features.shape[1], 1.0)
    )
    return fit_forest(rows, replace(settings, pairs=pairs), PILOT_TREES * (1 + pairs), run.aside())


def survey(rows: Rows, prices: Prices, run: Run) -> Doubles:
    """What each column is worth, of those that have prices."""
    own = rows.with_columns(prices.places)
    share = min(SURVEY_FEATURES / len(prices.places), MOST_SURVEYED)
    settings = bank_settings(
        own, None, max_features=share, learning_rate=SURVEY_RATE, max_bins=SURVEY_BINS
    )
    return fit_forest(own, settings, SURVEY_TREES, run.aside()).importances(rows.features.shape[1])


def shortlisted(
    rows: Rows, worth: Doubles, n_features: int, prices: Prices, instructions: float, run: Run
) -> Rows:
    """The rows with only the chosen columns. `worth` is from their survey."""
    # A summary is work of its own, and a filter's pass serves several features.
    n_works = n_features / min(len(prices.places) / len(prices.instructions), FEATURES_PER_WORK)
    places = prices.affordable(worth, SURVEY_KEEPS * n_works, SURVEY_KEEPS * instructions)
    worth = np.zeros_like(worth)
    worth[places] = pilot_on(rows.with_columns(places), run).importances(len(places))
    places = prices.affordable(worth, n_works, instructions)
    rows = _with_swaps(rows.with_columns(places), run.seed)
    worth = pilot_on(rows, run).importances(len(places))
    return rows.with_columns(np.sort(np.argsort(-worth, kind="stable")[:n_features]))


def _with_swaps(rows: Rows, seed: int) -> Rows:
    """More rows, each with a few of another's values. A small model then leans on no one feature
    that parts the few takes by luck."""
    random = np.random.default_rng(seed)
    own, other = random.integers(len(rows), size=(2, SWAPPED_ROWS))
    grown = rows.take(np.append(np.arange(len(rows)), own))
    swapped = random.random((SWAPPED_ROWS, rows.features.shape[1])) < SWAPPED_SHARE
    np.copyto(grown.features[len(rows) :], rows.features[other], where=swapped)
    return grown
