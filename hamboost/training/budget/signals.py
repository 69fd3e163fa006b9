"""A budget for a model of recordings, which pays for its features as well as its trees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hamboost._support.arrays import Doubles
from hamboost.chips import bounds
from hamboost.chips.catalog import chip_named
from hamboost.model.forest import Forest
from hamboost.trainer.booster import Booster
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.kernels.binning import MAX_BINS
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.defaults import BANK_TREES, default_settings
from hamboost.trainer.settings import Settings
from hamboost.training.budget.design import TYPICAL_CODE_BYTES, Design, Fitter, PilotedRows
from hamboost.training.budget.search import CLEAR_GAIN, SETTING_OF_FIELD, STUMP, BudgetSearch
from hamboost.training.budget.shortlist import Prices, Shortlist, pilot_on, shortlisted, survey
from hamboost.training.budget.vocabulary import Vocabulary
from hamboost.windows.copies import CopyKind
from hamboost.windows.features import Filtered, Summary
from hamboost.windows.features.family import Feature
from hamboost.windows.recipe import Recipe

# docs/tuning.md has what the constants here are worth.
NODES, STRENGTH, ALPHA_BITS, CUT_BITS, FEATURES_FOR_A_TREE = 4, 10.0, 4, 1, 20
FEWEST_TREES = 200  # where so many do not fit, they are half the size
FEATURES_SHARE = 0.45  # of the flash that the code leaves
PAIRS_SHARE = 0.4  # of the features
BYTES_PER_FEATURE = 6  # its thresholds, their count, and its part of a filter
MOST_FEATURES = 2_048
CODE_UNDER_BOUND = 0.8
LEAST_ROOM_FOR_FILTERS, FEWEST_FILTERED = 1_000, 8
INSTRUCTIONS_PER_TREE = 120
MOST_FOR_TREES = 0.3  # of a limit on instructions
# Without a limit, a window of a motion sensor takes a few milliseconds of a 64 MHz chip, and one
# of sound a tenth of a second. A budget above this flash gets more in proportion.
USUAL_FLASH, USUAL_PER_SAMPLE, USUAL_INSTRUCTIONS = 8 << 10, 1_150, (150_000, 6_000_000)
CYCLES_PER_INSTRUCTION = 3  # on AVR
CHOICES = ("family", "pairs", "copies", "n_features", "vocabulary", "strength", "n_nodes")


@dataclass(frozen=True)
class SignalFitter(Fitter):
    bank: Recipe
    # Each shortlist on the rows of each fold. Holding the rows keeps their id in use.
    _made: dict[tuple[int, Shortlist, int], tuple[Rows, PilotedRows]] = field(default_factory=dict)
    _surveys: dict[tuple[int, type[Feature], CopyKind], Doubles] = field(default_factory=dict)

    @property
    def max_trees(self) -> int:
        return self.options.n_trees or BANK_TREES

    @cached_property
    def prices(self) -> dict[type[Feature], Prices]:
        families = {type(each) for each in self.bank.features}
        return {family: Prices.of(self.bank, family, self.budget.mcu) for family in families}

    @cached_property
    def instructions(self) -> float:
        """Those that features may take."""
        low, high = USUAL_INSTRUCTIONS
        usual = min(max(USUAL_PER_SAMPLE * bounds.window_length(self.bank), low), high)
        usual *= CYCLES_PER_INSTRUCTION if chip_named(self.budget.mcu).unit == "cycles" else 1
        limit = self.budget.instructions or usual * max(self.budget.flash / USUAL_FLASH, 1)
        return max(limit - bounds.push_instructions(self.bank, self.budget.mcu), 1)

    @property
    def _per_rank(self) -> float:
        return bounds.rank_instructions(1 << CUT_BITS, self.budget.mcu)

    def has_room_for_filters(self, n_outputs: int) -> bool:
        """If not, the summaries are a narrow table, which the search for tables suits."""
        return (
            self.room(Filtered) >= LEAST_ROOM_FOR_FILTERS
            and self.most_features(Filtered, n_outputs) >= FEWEST_FILTERED
            and self.prices[Filtered].instructions.min() < self.instructions / 4
        )

    def room(self, family: type[Feature]) -> int:
        """The flash that the family's code leaves."""
        code = bounds.feature_code(self.bank, self._some_of(family), self.budget.mcu)
        trees = TYPICAL_CODE_BYTES * chip_named(self.budget.mcu).code_factor
        return int(self.budget.flash - CODE_UNDER_BOUND * (code + trees))

    def _some_of(self, family: type[Feature]) -> list[int]:
        """Enough to bring in all its code."""
        places = self.prices[family].places
        return list(places[:: -(-len(places) // 97)])

    def most_features(self, family: type[Feature], n_outputs: int) -> int:
        """Each takes a byte of the stack."""
        spare = chip_named(self.budget.mcu).ram // 16
        if self.budget.stack:
            calls = bounds.feature_stack(self.bank, self._some_of(family))
            spare = self.budget.stack - calls - bounds.tree_stack(n_outputs, n_outputs)
        ranked = MOST_FOR_TREES * self.instructions / self._per_rank
        return min(len(self.prices[family].places), MOST_FEATURES, spare, int(ranked))

    def piloted(self, rows: Rows, run: Run) -> PilotedRows:
        """Each shortlist has a pilot of its own, so this one only stands in."""
        stump = fit_forest(rows.with_columns(np.zeros(1, np.intp)), STUMP, 1, run.aside())
        return PilotedRows(rows, stump, stump)

    def n_columns(self, design: Design, rows: Rows) -> int:
        assert design.shortlist
        return design.shortlist.n_features

    def _n_ranks(self, design: Design) -> int:
        assert design.shortlist
        return design.shortlist.n_features + design.vocabulary.n_pairs

    def room_for_trees(self, design: Design) -> int:
        assert design.shortlist
        features = BYTES_PER_FEATURE * self._n_ranks(design) + self.bytes_of_pairs(design)
        return self.room(design.shortlist.family) - features

    def settings(self, design: Design, rows: Rows) -> Settings:
        n_columns, n_trees = self._n_ranks(design), self.expected_trees(design, rows)
        chosen = {
            "learner": design.learner,
            "n_nodes": design.n_nodes,
            "learning_rate": min(design.strength / math.sqrt(n_trees), 4.0),
            "alpha_bits": design.alpha_bits,
            "bins_per_tree": MAX_BINS,
            "careful_draws": True,
            "max_features": min(FEATURES_FOR_A_TREE / n_columns, 0.7),
            "copies": design.shortlist.copies if design.shortlist else "none",
            "pairs": design.vocabulary.n_pairs > 0,
        }
        return default_settings(rows, **(chosen | self.options.given))

    def _for_work(self, design: Design, rows: Rows) -> float:
        """The instructions that are left for the shortlist's work, after its trees and ranks."""
        usual, mcu = replace(design, n_nodes=NODES, share=1.0), self.budget.mcu
        # A limit that the user gave must hold for the deepest paths.
        per_tree = INSTRUCTIONS_PER_TREE * (2 if self.budget.instructions else 1)
        trees = self.expected_trees(usual, rows) * per_tree * chip_named(mcu).time_factor
        left = self.instructions - min(trees, MOST_FOR_TREES * self.instructions)
        n_values = self._n_ranks(design) + design.vocabulary.n_pairs / 2
        ranks = n_values * self._per_rank
        return max(left - ranks, left / 2)

    def _shortlisted(self, design: Design, bank: Rows, run: Run) -> Rows:
        assert design.shortlist
        family, n_features, copies = design.shortlist
        rows, prices = bank.with_copies(copies), self.prices[family]
        key = id(bank), family, copies
        if key not in self._surveys:
            self._surveys[key] = survey(rows, prices, run)
        instructions = self._for_work(design, bank)
        return shortlisted(rows, self._surveys[key], n_features, prices, instructions, run)

    def fit(self, design: Design, piloted: PilotedRows, code: int, run: Run) -> Booster:
        assert design.shortlist
        key = id(piloted.rows), design.shortlist, design.vocabulary.n_pairs
        if key not in self._made:
            rows = self._shortlisted(design, piloted.rows, run)
            pilot = pilot_on(rows, run)
            paired = pilot_on(rows, run, pairs=True) if design.vocabulary.n_pairs else pilot
            self._made[key] = piloted.rows, PilotedRows(rows, pilot, paired)
        return super().fit(design, self._made[key][1], code, run)


class SignalSearch(BudgetSearch):
    """Users have few takes, so validation is noisy: it starts from a design that suits most."""

    _fitter: SignalFitter

    def explore(self) -> None:
        self._evaluate([self.best])
        for name in CHOICES:
            if SETTING_OF_FIELD.get(name, name) not in self._given:
                self._step(self._neighbours(name))

    def _noise_between(self, now: Design, rival: Design) -> float:
        """A gain on one recording or person says little, however many windows that has."""
        usual = super()._noise_between(now, rival)
        if now not in self.candidates or rival not in self.candidates:
            return usual
        return max(CLEAR_GAIN * self._standard_error(now, rival), usual)

    def _first_guess(self) -> Design:
        return self._design_for(Filtered, pairs=not self._fitter.budget.stack)

    def _design_for(self, family: type[Feature], pairs: bool) -> Design:
        fitter, copies = self._fitter, self._rows.copies
        # A node names its feature in whole bits.
        wanted = 2 ** round(
            math.log2(max(FEATURES_SHARE * fitter.room(family) / BYTES_PER_FEATURE, 1))
        )
        count = max(min(wanted, fitter.most_features(family, self._rows.n_outputs)), 1)
        n_pairs = int(PAIRS_SHARE * count) if self._given.get("pairs", pairs) else 0
        kind = self._given.get("copies", "shifted" if copies and copies.features else "none")
        design = Design(
            self._given.get("n_nodes", NODES),
            Vocabulary("own", CUT_BITS if family is Filtered else CUT_BITS + 3, n_pairs),
            STRENGTH,
            passes=0,
            alpha_bits=ALPHA_BITS,
            shortlist=Shortlist(family, count - n_pairs, kind),
            learner=self._given.get("learner", "tree"),
        )
        if "n_nodes" in self._given or fitter.expected_trees(design, self._rows) >= FEWEST_TREES:
            return design
        return replace(design, n_nodes=NODES // 2, strength=STRENGTH * math.sqrt(2))

    def _neighbours(self, field: str) -> Iterator[Design]:
        now, shortlist = self.best, self.best.shortlist
        assert shortlist and self._rows.copies
        if field == "family":
            yield self._design_for(Summary, pairs=False)
        elif field == "pairs" and shortlist.family is Filtered:
            yield self._design_for(shortlist.family, pairs=not now.vocabulary.n_pairs)
        elif field == "copies" and self._rows.copies.features:
            kinds: list[CopyKind] = ["none", *self._rows.copies.features]
            yield from (replace(now, shortlist=shortlist._replace(copies=kind)) for kind in kinds)
        elif field == "n_features" and shortlist.n_features > 1:
            half = now.vocabulary._replace(n_pairs=now.vocabulary.n_pairs // 2)
            fewer = shortlist._replace(n_features=shortlist.n_features // 2)
            yield replace(now, vocabulary=half, shortlist=fewer)
        elif field != "pairs":  # summaries are for chips with no room for a pair's code and RAM
            yield from super()._neighbours(field)

    def _fit_stump(self, rows: Rows) -> Forest:
        prices = self._fitter.prices[Summary]
        cheapest = prices.instructions[prices.work] == prices.instructions.min()
        return fit_forest(rows.with_columns(prices.places[cheapest]), STUMP, 1, self.run.aside())
