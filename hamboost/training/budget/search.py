"""Choosing a design on validation rows, one step at a time from a first guess."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hamboost.errors import InputError
from hamboost.exporters.tables.layout import lower
from hamboost.limits import MAX_PRODUCT_TESTS
from hamboost.model.forest import Forest
from hamboost.model.target import Optimize
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.jitter import n_copies
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.defaults import PRODUCT_TESTS, SMALL_TABLE_ROWS
from hamboost.trainer.selection.folds import Split, thin_out
from hamboost.trainer.selection.search import Choice, Search
from hamboost.trainer.selection.validation import SOFT, STEADY_RULE, HeldOut, Trial, noise_in
from hamboost.trainer.settings import Settings
from hamboost.training.budget.design import Design, Fitter, PilotedRows
from hamboost.training.budget.limits import Cost
from hamboost.training.budget.refitting import fill
from hamboost.training.budget.vocabulary import Vocabulary

# docs/tuning.md has what the constants here are worth.
# In the units of Fitter.work, of which one core does several billion a second.
WORK_PER_FIT, WORK_PER_SEARCH, WORK_FOR_PRODUCTS = 8e10, 6e10, 3e10
WORK_TO_POLISH, POLISH_PASSES = 2e10, 8
MOST_PRODUCTS = 700  # about 4k: there they only just beat trees, in five times the time
SEARCH_PASSES, FINAL_PASSES = 1, 30
PRODUCTS_CATCH_UP = 1.15  # on letter in 2k, refitting took them from 2% behind trees to 15% ahead
JITTER, NEARLY_NO_ERROR = 0.2, 0.03
STRENGTH_STEP = 1.5
PRODUCT_STRENGTH = 0.7  # of the trees': on letter in 1k, 3.0 was best against their 4.5
SHORT_ENSEMBLES, SHORT_SLOWER = ((1, 1), (1, 16), (8, 4), (32, 4)), 2  # trees, and their nodes
SHORT_SHARE = 1 / 8  # of a budget
CLEAR_GAIN = 1.6  # standard errors
MAX_NODES = 512
STRAIGHT_PAIRS, STRAIGHT_CUT_BITS, ROWS_PER_NODE, KEPT_TREES = 400, 5, 60, 0.7
TREES_TO_GROW = 100
FLASH_PER_PAIR = 48
FIRST_GUESS_TREES = 1_000  # a larger budget starts out part used
# Where the user fixes a setting, the design's matching field is not varied.
SETTING_OF_FIELD = {"strength": "learning_rate"}
MAX_SEARCH_ROWS = 50_000
PROBE_TREES = 40  # enough to bring in all the code that a design needs
STUMP = Settings(n_nodes=1, votes="independent", alpha_bits=1)


def _try_out(
    fitter: Fitter,
    design: Design,
    fold: tuple[PilotedRows, Rows],
    code: int,
    is_first: bool,
    run: Run,
) -> Trial:
    forest = fitter.fit(design, fold[0], code, run).forest()
    if run.deadline.passed and not is_first:
        return Trial()  # its refitting was cut short
    trial = Trial().with_errors(forest, fold[1], [fitter.max_trees], STEADY_RULE)
    fits = fitter.load(replace(design, share=1.0), code)(forest) <= 1
    return trial if fits else replace(trial, errors=(math.inf,))


class BudgetSearch(Search[Design]):
    """The most accurate design that it finds, confirmed on the real link."""

    cost: Cost
    layout: Optimize

    def __init__(self, splits: Sequence[Split], run: Run, fitter: Fitter) -> None:
        super().__init__(splits, run)
        self._fitter, self._given = fitter, fitter.options.given
        self._stump = self._fit_stump(splits[0].rows)
        layouts: list[Optimize] = ["speed", "size"] if self._minds_speed else ["size"]
        costs = {layout: fitter.cost(self._stump, layout) for layout in layouts}
        self.layout = min(layouts, key=lambda each: len(fitter.budget.breaches(costs[each])))
        self.cost = costs[self.layout]
        if breaches := fitter.budget.breaches(self.cost):
            needs = " and ".join(breaches)
            raise InputError(f"no model fits on {fitter.budget.mcu}: the smallest needs {needs}")
        self._folds = list(map(self._fold, splits))
        self._rows, self._work = self._folds[0][0].rows, 0.0
        self._allowance = WORK_PER_SEARCH
        self._polished: dict[Design, Design] = {}  # what the last fit takes in its place
        self._code: dict[Hashable, int] = {}
        self.best = self._first_guess()

    def final(self, rows: Rows, run: Run) -> Choice:
        """Drop trees until the finished model's link fits."""
        self.best = self.best if self.best in self.candidates else self.ranking()[0]
        fitter, forests = self._fitter, self.candidates[self.best].forests()
        parts = [HeldOut(each, fold[1]) for each, fold in zip(forests, self._folds, strict=True)]
        code = fitter.cost(forests[0], self.best.layout).code
        design = self._polished.get(self.best, self.best)
        booster = fitter.fit(design, self._fitter.piloted(rows, run), code, run)
        fill(booster, fitter.load(design, code), fitter.max_trees)
        while fitter.budget.breaches(cost := fitter.cost(booster.forest(), design.layout, parts)):
            if len(booster) == 1:
                stump = self._fit_stump
                parts = [HeldOut(stump(own.rows), held_out) for own, held_out in self._folds]
                return Choice(self._stump, STUMP, parts, stump)
            drafted = lower(fitter.model(booster.forest(), design.layout)).growing_bytes
            booster.drop()
            # What a draft lacks of the finished model counts as code.
            code = max(code, cost.flash - drafted)
            fill(booster, fitter.load(self.best, code), max_trees=len(booster))
        self.cost, self.layout = cost, design.layout
        return Choice(booster.forest(), fitter.settings(self.best, rows), parts, self._fit_again)

    def _fit_stump(self, rows: Rows) -> Forest:
        """The smallest model that there can be."""
        return fit_forest(rows, STUMP, 1, self.run.aside())

    def _fit_again(self, rows: Rows) -> Forest:
        run = self.run.aside()
        return self._fitter.fit(
            self.best, self._fitter.piloted(rows, run), self.cost.code, run
        ).forest()

    def explore(self) -> None:
        guesses = [replace(self.best, vocabulary=each) for each in self._vocabularies()]
        guesses += self._straight_designs() if self._minds_speed else []
        self._evaluate(guesses)
        self.best = min(guesses, key=self._error)
        self._step(self._short_designs())
        self._climb("strength", "n_nodes", "vocabulary", "alpha_bits", "strength", "share")
        if "jitter" not in self._given and n_copies(self._rows):
            self._step([replace(self.best, jitter=JITTER)], favoured=self._fits_nearly_all)
        # Products come last, as they take longest to fit.
        finalists, self._allowance = [self.best], self._work + WORK_FOR_PRODUCTS
        if products := [] if self.run.deadline.passed else list(self._products()):
            self._evaluate(products)
            best = min(products, key=self._error)
            if self._error(best) < PRODUCTS_CATCH_UP * self._error(self.best):
                self.best = best
                self._climb("strength", "pairs")
                finalists.append(self.best)
                self.best = min(finalists, key=self._error)
        self._polish(finalists)
        is_drifting = self.splits[0].unit == "stretches" and self.best.share < SHORT_SHARE
        if is_drifting and self.best in self.candidates:
            self.best = min(filter(self._is_tied_over_time, self.candidates), key=self._size)

    def _is_tied_over_time(self, design: Design) -> bool:
        """Where a short ensemble wins on stretches of time, the rows drift, and will drift on. A
        smaller model is then safer, unless it is clearly worse."""
        loss = self._error(design) - self._error(self.best)
        return loss <= CLEAR_GAIN * self._standard_error(self.best, design)

    def _size(self, design: Design) -> int:
        return len(self.candidates[design].forests()[0].feature)

    def _standard_error(self, one: Design, other: Design) -> float:
        """Of the difference between two designs' errors, from block to block."""
        own, its = (self.candidates[each].mistakes()[0, SOFT] for each in (one, other))
        return float(np.linalg.norm(own - its)) / sum(len(held_out) for _, held_out in self._folds)

    @property
    def _fits_nearly_all(self) -> bool:
        """The few errors that are left then cannot show what jitter gains."""
        return self._rows.one_of_many and self._error(self.best) < NEARLY_NO_ERROR

    def _climb(self, *fields: str) -> None:
        for field in fields:
            if SETTING_OF_FIELD.get(field, field) not in self._given:
                while self._step(self._neighbours(field)):
                    pass

    @property
    def _minds_speed(self) -> bool:
        """A window's instructions are mostly those of its features."""
        return bool(self._fitter.budget.instructions and not self.splits[0].rows.copies)

    def _straight_designs(self) -> Iterator[Design]:
        """As code, any threshold is free and a large tree costs little more time than a small one,
        so trees grow until the flash is full too."""
        fitter, pairs = self._fitter, self._fitter.options.pairs
        for n_pairs in {None: (0, STRAIGHT_PAIRS), True: (STRAIGHT_PAIRS,), False: (0,)}[pairs]:
            design = replace(
                self.best,
                vocabulary=Vocabulary("own", STRAIGHT_CUT_BITS, n_pairs),
                layout="speed",
                share=1.0,
            )
            while (
                "n_nodes" not in self._given
                and design.learner == "tree"
                and design.n_nodes < min(MAX_NODES, len(self._rows) / ROWS_PER_NODE)
            ):
                larger = replace(design, n_nodes=2 * design.n_nodes)
                if fitter.expected_trees(larger, self._rows) < KEPT_TREES * fitter.expected_trees(
                    design, self._rows
                ):
                    break
                design = larger
            yield design

    def _vocabularies(self) -> list[Vocabulary]:
        single = [Vocabulary("shared", 4), Vocabulary("tests", 6), Vocabulary("tests", 3)]
        paired = [Vocabulary("shared", 4, self._n_pairs), Vocabulary("tests", 7, 1 << 7)]
        return {None: single + paired, True: paired, False: single}[self._fitter.options.pairs]

    @property
    def _n_pairs(self) -> int:
        """Where the nodes name their column, its bits hold as many pairs as they have room for."""
        n_columns = self._rows.features.shape[1]
        wanted = n_columns + self._fitter.budget.flash // FLASH_PER_PAIR
        return int(max(2 ** math.ceil(math.log2(wanted)) - n_columns, 1))

    def _short_designs(self) -> Iterator[Design]:
        """One tree, and a few. Every budget tries the same ones, since rows that drift or are
        noisy can favour them by far, and steps from a full budget would not find them."""
        tests = Vocabulary("tests", 8, bool(self._fitter.options.pairs) << 8)
        for n_trees, n_nodes in SHORT_ENSEMBLES:
            design = replace(self._first_guess(), vocabulary=tests, share=1.0, sees_all=True)
            design = replace(design, n_nodes=self._given.get("n_nodes", n_nodes))
            share = n_trees / self._fitter.expected_trees(design, self._rows)
            if share < self.best.share / 2:
                yield replace(design, share=share, strength=design.strength / SHORT_SLOWER)

    def _products(self) -> Iterator[Design]:
        """Their votes take the least room, which tells where the classes are many. But a row
        takes all their tests, and early exit stops later among them."""
        now, is_free = self.best, not {"learner", "n_nodes", "votes"} & self._given.keys()
        if is_free and self._rows.n_outputs > 1 and not self._fitter.options.early_exit:
            strength = PRODUCT_STRENGTH * now.strength
            for size in (2, 3):
                design = replace(now, learner="product", n_nodes=size, strength=strength)
                if self._fitter.expected_trees(design, self._rows) <= MOST_PRODUCTS:
                    yield self._affordable(design, WORK_FOR_PRODUCTS / 3 / len(self._folds))

    def _polish(self, finalists: Iterable[Design]) -> None:
        """More passes, from which products gain most. If a few more are no loss on the folds, the
        last fit gets many."""
        self._allowance = math.inf
        for design in dict.fromkeys(finalists):
            many = self._affordable(replace(design, passes=FINAL_PASSES), WORK_PER_FIT)
            few = replace(design, passes=min(many.passes, POLISH_PASSES))
            few = self._affordable(few, WORK_TO_POLISH / len(self._folds))
            few = replace(few, passes=max(few.passes, design.passes))
            self._polished[few] = replace(many, passes=max(many.passes, few.passes))
            self._step([few], favoured=design == self.best)

    def _first_guess(self) -> Design:
        strength = 4.5 if self._rows.one_of_many else 1.5
        design = Design(4, Vocabulary("shared", 4), strength, SEARCH_PASSES)
        # Grow the trees until there are about as many of them as tends to be best.
        largest = 4 if len(self._rows) <= SMALL_TABLE_ROWS else 32 if self._rows.one_of_many else 8
        expected_trees = partial(self._fitter.expected_trees, rows=self._rows)
        while design.n_nodes < largest and expected_trees(design) > TREES_TO_GROW:
            design = replace(design, n_nodes=2 * design.n_nodes)
        if self._given.get("learner") == "product":
            strength *= PRODUCT_STRENGTH
            design = replace(design, learner="product", n_nodes=PRODUCT_TESTS, strength=strength)
        design = replace(design, n_nodes=self._given.get("n_nodes", design.n_nodes))
        most_trees = min(FIRST_GUESS_TREES, len(self._rows) / 2 + 1)
        while expected_trees(design) > most_trees:
            design = replace(design, share=design.share / 2)
        return self._affordable(design, WORK_PER_SEARCH / 15 / len(self._folds))

    def _affordable(self, design: Design, work: float) -> Design:
        """With no more passes than this much work pays for."""
        per_pass = self._fitter.work(replace(design, passes=0), self._rows)
        return replace(design, passes=min(design.passes, max(int(work / per_pass) - 1, 0)))

    def _step(self, designs: Iterable[Design], favoured: bool = False) -> bool:
        """Move to the best of these, if it is better. A smaller one need only be as good,
        and a `favoured` one no worse than chance would make it."""
        now, work = self.best, partial(self._fitter.work, rows=self._rows)
        rivals = [
            design
            for design in designs
            if design not in self.candidates and work(design) <= max(WORK_PER_FIT, work(now))
        ]
        if not rivals or self._work > self._allowance or self.run.deadline.passed:
            return False
        self._evaluate(rivals)
        rival = min(rivals, key=self._error)
        noise = self._noise_between(now, rival)
        gain = self._error(now) - self._error(rival)
        # Early exit stops sooner among few large trees than among many small ones.
        favoured |= bool(self._fitter.options.early_exit) and rival.n_nodes > now.n_nodes
        # A tie is with the lowest error yet, or a chain of them could drift far above it.
        tied = self._error(rival) <= min(map(self._error, self.candidates)) + noise
        leaner = favoured or rival.share < now.share or rival.vocabulary.bits < now.vocabulary.bits
        if gain > noise or (favoured and tied) or (leaner and gain >= 0):
            self.best = rival
        return self.best == rival

    def _noise_between(self, now: Design, rival: Design) -> float:
        return noise_in(self._error(now), sum(len(held_out) for _, held_out in self._folds))

    def _neighbours(self, field: str) -> Iterator[Design]:
        now = self.best
        if field == "strength":
            for factor in (1 / STRENGTH_STEP, STRENGTH_STEP):
                yield replace(now, strength=float(f"{now.strength * factor:.2g}"))
        elif field == "n_nodes":
            sizes, most = (now.n_nodes // 2, now.n_nodes * 2), MAX_NODES
            if now.learner == "product":
                sizes, most = (now.n_nodes - 1, now.n_nodes + 1), MAX_PRODUCT_TESTS
            yield from (replace(now, n_nodes=size) for size in sizes if 1 <= size <= most)
        elif field == "pairs" and now.vocabulary.n_pairs:
            yield replace(now, vocabulary=now.vocabulary._replace(n_pairs=0))
        elif field == "vocabulary":
            kind, bits, n_pairs = now.vocabulary
            for width in (width for width in (bits - 1, bits + 1) if 1 <= width <= 10):
                count = 1 << width if n_pairs and kind == "tests" else n_pairs
                yield replace(now, vocabulary=Vocabulary(kind, width, count))
        elif field == "alpha_bits":
            yield replace(now, alpha_bits=4, strength=now.strength * 2)
        elif field == "share":
            if self._fitter.expected_trees(now, self._rows) >= 4:
                yield replace(now, share=now.share / 2)
            if now.share < 1:
                yield replace(now, share=min(now.share * 2, 1.0))

    def _error(self, design: Design) -> float:
        return self.candidates[design].error if design in self.candidates else math.inf

    def _evaluate(self, designs: Sequence[Design]) -> None:
        stage = f"Trying designs ({len(self.candidates)} so far)"
        self.advance(designs, self._fitter.max_trees, stage)
        work = sum(self._fitter.work(each, self._rows) for each in designs)
        self._work += work * len(self._folds)

    def _task(
        self, entrant: Design, split: int, trial: Trial, n_trees: int, run: Run
    ) -> Callable[[], Trial]:
        fold, code = self._folds[split], self._code_of(entrant)
        return partial(_try_out, self._fitter, entrant, fold, code, not self.candidates, run)

    def _fold(self, split: Split) -> tuple[PilotedRows, Rows]:
        rows, held_out = split.parts()
        kept = thin_out(np.arange(len(rows)), MAX_SEARCH_ROWS, np.random.default_rng(self.run.seed))
        return self._fitter.piloted(rows.take(kept), self.run), held_out

    def _code_of(self, design: Design) -> int:
        """The code's size depends mostly on the vocabulary, so link one small model for each."""
        small = Design(4, design.vocabulary, strength=3.0, passes=0, shortlist=design.shortlist)
        small, (kind, _, n_pairs) = (
            replace(small, learner=design.learner, layout=design.layout),
            design.vocabulary,
        )
        key = kind, n_pairs > 0, design.learner, design.layout, design.shortlist
        if key not in self._code:
            few = replace(self._fitter.options, n_trees=min(PROBE_TREES, self._fitter.max_trees))
            probe = replace(self._fitter, options=few).fit(
                small, self._folds[0][0], 0, self.run.aside()
            )
            self._code[key] = self._fitter.cost(probe.forest(), design.layout).code
        return self._code[key]
