"""Which settings a search enters: by default, with `--search`, and by the paper's method.

docs/tuning.md has what each constant here is worth.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hamboost import limits
from hamboost._support.messages import counted
from hamboost.model.forest import Forest
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.jitter import n_copies
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.defaults import BANK_TREES, SMALL_TABLE_ROWS, default_settings
from hamboost.trainer.selection.folds import Split
from hamboost.trainer.selection.search import Choice, Search
from hamboost.trainer.selection.validation import (
    BANK_RULE,
    PAPER_RULE,
    PATIENT_RULE,
    STEADY_RULE,
    Candidate,
    HeldOut,
    Trial,
    extend,
)
from hamboost.trainer.settings import Settings
from hamboost.windows.copies import CopyKind

FIRST_HORIZON, LAP_TREES, VALIDATED_TREES = 200, 80, 320
DEFAULT_MOST_TREES, SEARCH_MOST_TREES, SCREENING_TREES = 800, 3_200, 400
# An entrant goes no further once its error is over this many times the leader's.
DEFAULT_DROP, SCREENING_DROP, PAPER_DROP = 1.15, 1.3, 1.5
SLOWER, MOST_ROWS_FOR_SLOW, WIDE_TABLE_COLUMNS = 1.6, 10_000, 100
MORE_TREES_IF_WIDE, MOST_PRODUCTS = 2, 3_200
# Jitter comes last, as it slows every later fit.
SEARCHED = (
    "pairs",
    "copies",
    "n_nodes",
    "max_features",
    "learning_rate",
    "loss",
    "votes",
    "jitter",
)
JITTERS = (0.0, 0.2)
PAPER_SIZES = {"tree": (1, 2, 4, 8, 16, 32, 64), "product": (2, 3, 5, 8, 12)}


class SettingsSearch(Search[Settings]):
    """Varies the `base` settings, apart from the `fixed` ones, with up to `most_trees`."""

    def __init__(
        self,
        splits: Sequence[Split],
        run: Run,
        base: Settings,
        fixed: Collection[str],
        most_trees: int | None,
    ) -> None:
        super().__init__(splits, run)
        self._base, self._fixed, self._most_trees = base, fixed, most_trees
        self._rows = splits[0].rows

    @property
    def winner(self) -> Settings:
        return self.ranking()[0]

    def final(self, rows: Rows, run: Run) -> Choice:
        settings = self.winner
        forests, n_trees = self.candidates[settings].forests(), self.candidates[settings].n_trees
        # Beside the user's own validation rows, a trial has seen every training row already.
        beside = self.splits[0].outside
        size = self._final_size(settings)
        forest = forests[0].head(n_trees) if beside else fit_forest(rows, settings, size, run)
        parts = [
            _standing_for(forest, each, split)
            for each, split in zip(forests, self.splits, strict=True)
        ]
        again = partial(fit_forest, settings=settings, n_trees=len(forest), run=run.aside())
        return Choice(forest, settings, parts, again)

    def _final_size(self, settings: Settings) -> int:
        return self.candidates[settings].n_trees

    def race(
        self, entrants: Iterable[Settings], most_trees: int, drop: float, first: int | None = None
    ) -> None:
        """Double each entrant's trees for as long as its lowest error lies near their end."""
        field = running = list(dict.fromkeys(entrants))
        horizon = min(first or FIRST_HORIZON, most_trees)
        while running and not self.run.deadline.passed:
            stage = f"Validating {counted(len(running), 'setting')} at {horizon} trees"
            self.advance(running, horizon, stage)
            if horizon == most_trees or not (ranking := self.ranking(field)):
                return
            most_error = drop * self.candidates[ranking[0]].error
            near = [s for s in self.ranking(running) if self.candidates[s].error <= most_error]
            running = [each for each in near if self.candidates[each].still_improving]
            horizon = min(2 * horizon, most_trees)

    @property
    def _furthest(self) -> list[Settings]:
        """Those with the most trees so far, from the lowest error up."""
        horizon = max(each.horizon for each in self.candidates.values())
        return [each for each in self.ranking() if self.candidates[each].horizon == horizon]

    def _changed(self, settings: Settings, change: dict[str, Any]) -> Settings:
        change = {name: value for name, value in change.items() if name not in self._fixed}
        is_open = "max_bins" not in self._fixed and not self._rows.copies
        if is_open and "pairs" in change:  # which decides the bins
            usual = default_settings(self._rows, pairs=change["pairs"])
            change |= {"max_bins": usual.max_bins, "bins_per_tree": usual.bins_per_tree}
        return replace(settings, **change)

    def _kinds_of_copy(self) -> list[CopyKind]:
        made = self._rows.copies.features if self._rows.copies else ()
        return ["none", *made] if made and "copies" not in self._fixed else []

    def _task(
        self, entrant: Settings, split: int, trial: Trial, n_trees: int, run: Run
    ) -> Callable[[], Trial]:
        return partial(extend, trial, self.splits[split], entrant, n_trees, self.rule, run)


def _standing_for(final: Forest, side: Forest, split: Split) -> HeldOut:
    if len(side) >= len(final):
        return HeldOut(side.head(len(final)), split.held_out_rows())
    # The best temperature went with the sum of the alphas to within 10%, from 400 trees to 1,600.
    return HeldOut(side, split.held_out_rows(), float(final.alpha.sum() / side.alpha.sum()))


class DefaultSearch(SettingsSearch):
    """The table's shape does not say how intricate the classes are, or how noisy the labels."""

    is_long = False

    @property
    def winner(self) -> Settings:
        return self._plainest_of_best(self.candidates)

    def _plainest_of_best(self, field: Mapping[Settings, Candidate]) -> Settings:
        """Among those that chance could have put behind, the usual kind of cut in small trees."""
        ranking = sorted(field, key=lambda each: field[each].error)
        tied = [each for each in ranking if field[ranking[0]].ties_with(field[each])]
        return min(tied, key=lambda each: (each.pairs != self._base.pairs, each.n_nodes))

    def explore(self) -> None:
        self.race(self._entrants(), self._most_trees or self._usual_most, DEFAULT_DROP)

    @property
    def _usual_most(self) -> int:
        if self._base.learner == "product":
            return MOST_PRODUCTS
        is_small = len(self._rows) <= SMALL_TABLE_ROWS and self._rows.n_outputs == 1
        return (
            DEFAULT_MOST_TREES // 2 if is_small and self.rule is STEADY_RULE else DEFAULT_MOST_TREES
        )

    def _entrants(self) -> Iterator[Settings]:
        changes = self._for_many() if self._rows.one_of_many else self._for_two()
        for change in self._for_products() if self._base.learner == "product" else changes:
            yield self._changed(self._base, change)

    def _for_products(self) -> Iterator[dict[str, Any]]:
        yield from ({}, {"n_nodes": 2}, {"n_nodes": 6}, {"pairs": False})
        yield {"learning_rate": self._base.learning_rate / SLOWER**2, "n_nodes": 2}

    def _for_many(self) -> Iterator[dict[str, Any]]:
        size = self._base.n_nodes
        yield from ({}, {"pairs": False})
        yield from ({"n_nodes": each} for each in ([size * 4] if size <= 8 else [size // 4, 4]))

    def _for_two(self) -> Iterator[dict[str, Any]]:
        base, (n_rows, n_columns) = self._base, self._rows.features.shape
        # On many rows, slow steps would not get there in time.
        slow = (
            {"learning_rate": base.learning_rate / SLOWER} if n_rows <= MOST_ROWS_FOR_SLOW else {}
        )
        yield slow | {"n_nodes": base.n_nodes * (4 if n_rows > SMALL_TABLE_ROWS else 1)}
        # For noisy labels and sharp limits: small trees on single columns.
        small = {"n_nodes": max(base.n_nodes // 2, 2), "pairs": False}
        yield slow | small | ({"max_features": base.max_features / 2} if slow else {})
        if n_rows <= SMALL_TABLE_ROWS:  # a few rows can still follow an intricate rule
            yield {"n_nodes": base.n_nodes * 4, "pairs": False}
        if n_columns > WIDE_TABLE_COLUMNS:
            yield {"max_features": min(base.max_features * 4, 1.0), "pairs": False}


class OneLapSearch(DefaultSearch):
    """With many classes and rows, the entrants keep their order, and more trees seldom hurt. So
    a short lap picks the settings, and a forest that still gains at its end gets more trees."""

    rule = PATIENT_RULE

    def explore(self) -> None:
        most = self._most_trees or VALIDATED_TREES
        usual, *rivals = self._entrants()
        self.advance([usual], most, "Validating")  # it mostly wins, and a restart takes time
        self.advance(rivals, min(LAP_TREES, most), "Trying settings")
        if self.candidates and not self.run.deadline.passed:
            laps = {each: whole.up_to(LAP_TREES) for each, whole in self.candidates.items()}
            self.advance([self._plainest_of_best(laps)], most, "Validating")

    @property
    def winner(self) -> Settings:
        return self._plainest_of_best({each: self.candidates[each] for each in self._furthest})

    def _final_size(self, settings: Settings) -> int:
        candidate = self.candidates[settings]
        if self._most_trees or not candidate.still_improving:
            return candidate.n_trees
        return DEFAULT_MOST_TREES * (MORE_TREES_IF_WIDE if self._is_wide else 1)

    def _for_many(self) -> Iterator[dict[str, Any]]:
        base = self._base
        # A wide table has many cuts that are about as good, and gains more from more trees.
        light = {"n_nodes": max(base.n_nodes // 2, 4), "max_features": base.max_features / 2}
        usual = light if self._is_wide else {}
        yield from (usual, usual | {"pairs": False}, usual | {"n_nodes": 4})

    @property
    def _is_wide(self) -> bool:
        return bool(self._rows.features.shape[1] > WIDE_TABLE_COLUMNS)


class BankSearch(SettingsSearch):
    """Which copies suit the signals, since a change in time hides some classes' marks."""

    is_long, rule = False, BANK_RULE

    def explore(self) -> None:
        most = self._most_trees or BANK_TREES
        rivals = [replace(self._base, copies=kind) for kind in self._kinds_of_copy()]
        if "pairs" not in self._fixed:
            rivals.append(replace(self._base, pairs=False))
        if rivals:
            self.advance([self._base, *rivals], min(SCREENING_TREES, most), "Trying settings")
        if not self.run.deadline.passed:
            self.advance([self.winner if self.candidates else self._base], most, "Validating")

    @property
    def winner(self) -> Settings:
        """The one that was run out; before that the usual one, unless another is clearly better."""
        field = self._furthest
        leader = self.candidates[field[0]]
        is_tied = self._base in field and leader.ties_with(self.candidates[self._base])
        return self._base if is_tied else field[0]


class PaperDefaultSearch(DefaultSearch):
    """Chooses only the number of trees, by the paper's rule."""

    rule = PAPER_RULE

    def explore(self) -> None:
        self.race([self._base], self._most_trees or self._usual_most, DEFAULT_DROP)


class PaperSearch(SettingsSearch):
    rule = PAPER_RULE

    def explore(self) -> None:
        base = self._base
        sizes = [base.n_nodes] if "n_nodes" in self._fixed else PAPER_SIZES[base.learner]
        entrants = [replace(base, n_nodes=size) for size in sizes]
        self.race(entrants, self._most_trees or limits.MAX_TREES, PAPER_DROP)


class WideSearch(SettingsSearch):
    """Varies one setting at a time in short runs, keeps each clear gain, and runs the best out."""

    def explore(self) -> None:
        most, leader = self._most_trees or SEARCH_MOST_TREES, self._base
        horizon = min(SCREENING_TREES, most)
        self.race([leader], horizon, SCREENING_DROP)
        for name in SEARCHED:
            if name not in self._fixed and leader in self.candidates:
                rivals = [
                    self._changed(leader, {name: each}) for each in self._others(name, leader)
                ]
                self.race([leader, *rivals], horizon, SCREENING_DROP)
                # The gain of jitter is often too small for validation to see, so it wins a tie.
                best = self.ranking([leader, *rivals])[0]
                usual = next(iter(self.ranking(rivals)), leader) if name == "jitter" else leader
                leader = usual if self.candidates[best].ties_with(self.candidates[usual]) else best
        if leader in self.candidates and not self.run.deadline.passed:
            self.race([leader], most, SCREENING_DROP, min(4 * horizon, most))

    @property
    def winner(self) -> Settings:
        """The one that was run out, if there was time."""
        return self._furthest[0]

    @property
    def _can_jitter(self) -> bool:
        """Windows have copies of their own."""
        return not self._rows.copies and n_copies(self._rows) > 0

    def _others(self, name: str, leader: Settings) -> Iterator[Any]:
        if name == "n_nodes":
            sizes = (leader.n_nodes // 8, leader.n_nodes // 2, leader.n_nodes * 3)
            most = limits.MAX_PRODUCT_TESTS if leader.learner == "product" else len(self._rows) - 1
            yield from (max(size, 1) for size in sizes if size <= most)
        elif name == "pairs":
            yield not leader.pairs
        elif name == "copies":
            yield from self._kinds_of_copy()
        elif name == "jitter" and self._can_jitter:
            yield from JITTERS
        elif name == "max_features":
            yield from (leader.max_features / 2, min(leader.max_features * 2, 1.0))
        elif name == "learning_rate":
            yield leader.learning_rate / 2
        elif name == "loss":
            yield "exponential"
        elif name == "votes" and self._rows.n_outputs > 1:
            yield "mirrored"


class WideBankSearch(WideSearch):
    rule = BANK_RULE


def search_for(rows: Rows, base: Settings, search: bool, paper: bool) -> type[SettingsSearch]:
    if paper:
        return PaperSearch if search else PaperDefaultSearch
    if rows.copies:
        return WideBankSearch if search else BankSearch
    if search:
        return WideSearch
    is_large = rows.one_of_many and len(rows) > SMALL_TABLE_ROWS
    return OneLapSearch if is_large and base.learner == "tree" else DefaultSearch
