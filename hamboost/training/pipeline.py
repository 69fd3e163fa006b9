"""The one way from a prepared problem to a model: split, search, fit on every row, and measure."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from hamboost.errors import InputError
from hamboost.event_metrics import EventFigures
from hamboost.model.forest import Forest
from hamboost.model.model import Model
from hamboost.model.schema import Schema
from hamboost.model.target import Target
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection import strategies
from hamboost.trainer.selection.calibration import rows_for_temperature
from hamboost.trainer.selection.defaults import (
    SMALL_TABLE_ROWS,
    bank_settings,
    default_settings,
    paper_settings,
    settings_for,
)
from hamboost.trainer.selection.folds import MAX_HELD_OUT_ROWS, Split, make_splits
from hamboost.trainer.selection.search import Choice, Search
from hamboost.trainer.selection.validation import HeldOut, Validation, validate
from hamboost.trainer.settings import Settings
from hamboost.training import signals
from hamboost.training.events.detection import DetectorFitter
from hamboost.training.finishing import Finisher
from hamboost.training.options import Options
from hamboost.training.prepare import Problem
from hamboost.training.unknown.fitter import (
    NEW_WORK_FOR_GUARDS,
    NoveltyFitter,
    UnknownFigures,
    size_for,
)
from hamboost.training.unknown.one_class import fit_one_class
from hamboost.windows.bank import draw_bank
from hamboost.windows.recipe import Recipe

if TYPE_CHECKING:
    from hamboost.training.budget.limits import Cost

N_FOLDS, SMALL_SEARCH_FOLDS = 5, 10
# Only as many folds are used as hold out so many rows: see docs/tuning.md.
HELD_OUT_ROWS, SEARCH_HELD_OUT_ROWS, BUDGET_HELD_OUT_ROWS = 800, 3_500, 3_000
BUDGET_ERRORS, QUICK_TREES = 20, 50  # on one fold of shuttle, most designs tie at no error
LOST_ROWS = 30  # enough to place the limit of the novelty
SHARE_OF_TIME_FOR_SEARCH = 0.8  # the rest is for the fit on all rows
SMALL_CHIP_FLASH = 128 << 10


class Trained(NamedTuple):
    model: Model
    settings: Settings
    validation: Validation | None
    cost: "Cost | None" = None  # under a budget
    cut_short: bool = False  # by the time limit or by Ctrl-C
    interrupted: bool = False  # by Ctrl-C
    unknown: UnknownFigures | None = None
    events: EventFigures | None = None


def train(
    problem: Problem,
    options: Options,
    run: Run,
    outside: Problem | None = None,
    earlier: Trained | None = None,
) -> Trained:
    """`outside` rows take the place of the folds, and an `earlier` fit is continued."""
    options = _within_the_chip(problem, options)
    if problem.schema.events:  # whose takes were changed as they were spliced
        options = replace(options, validate=True, copies=options.copies or "none")
    schema, rows, target = problem.schema, problem.rows, _target(problem, options)
    needs_splits = (
        options.chooses or options.validate or options.early_exit or options.unknown or outside
    )
    splits: Sequence[Split] = _splits(options, problem, run, outside) if needs_splits else []
    bank, banked = _bank(problem, options, run, earlier), None
    if bank and options.has_budget and not _affords_filters(problem, bank, target, options):
        bank, options = None, replace(options, pairs=bool(options.pairs), copies=None)
    start, seconds = _start_clock(options, rows, run), options.seconds
    if bank:
        if not earlier:
            bank, splits = signals.screened(bank, problem, splits, run)
        banked = signals.with_bank(problem, bank, options, run)
        schema, rows = banked.schema, banked.of(rows)
        splits = [banked.split(split, outside, run) for split in splits]
    options = options.for_columns(len(schema.columns))
    finish = _finisher(problem, schema, rows, splits, target, options, run)
    if rows.n_classes == 1:
        finished, cost = fit_one_class(finish, options)
        return Trained(finished.model, Settings(), None, cost, unknown=finished.unknown)
    base = _base(rows, options)

    search = None
    if options.chooses:
        searching = run.until(start + SHARE_OF_TIME_FOR_SEARCH * seconds)
        search = _search(options, schema, splits, base, target, finish, searching)
        _explore(search)
    if search and search.candidates:
        cut_short, last = search.run.deadline.passed, run.until(start + seconds)
        choice = _outlasting_one_interruption(search, partial(search.final, rows, last))
        cut_short, tried = cut_short or last.deadline.passed, search.mistakes()
    else:
        if search:  # there was no time to try even one entrant
            start, seconds = time.time(), (1 - SHARE_OF_TIME_FOR_SEARCH) * seconds
        n_trees = options.n_trees or strategies.FIRST_HORIZON
        # Each fold takes about as long again, and the fit for the temperature a quarter.
        last = run.until(start + seconds / (1 + (0.25 if outside or not splits else len(splits))))
        choice = _as_given(rows, splits, base, n_trees, last, earlier)
        cut_short, tried = bool(search) or len(choice.forest) < n_trees, None

    validation = validate(choice.parts, splits[0], tried) if splits else None
    if validation and not cut_short:
        validation = validation._replace(crossed=_crossed(problem, banked, choice.fit_again, run))
    interrupted = bool(search and search.run.deadline.interrupted)
    (model, unknown, events), cost = (
        finish.finished(choice.forest, choice.parts),
        getattr(search, "cost", None),
    )
    if cost and model.target:
        layout = getattr(search, "layout", "size")
        model = replace(model, target=changed(model.target, optimize=layout))
    return Trained(
        model, choice.settings, validation, cost, cut_short, interrupted, unknown, events
    )


def _within_the_chip(problem: Problem, options: Options) -> Options:
    """A default model of recordings would outgrow a small chip, so naming one sets a budget."""
    chooses_size = options.n_trees is None and options.max_bins is None and not options.paper
    if not (problem.schema.recipe and options.mcu and chooses_size) or options.has_budget:
        return options
    from hamboost.chips.catalog import chip_named

    flash = chip_named(options.mcu).flash
    return replace(options, flash=flash // 2) if flash <= SMALL_CHIP_FLASH else options


def _bank(problem: Problem, options: Options, run: Run, earlier: Trained | None) -> Recipe | None:
    """The features of windows to choose from. The paper's method has only the summaries."""
    recipe, windows = problem.schema.recipe, problem.windows
    if recipe is None or windows is None or options.paper:
        if options.copies not in (None, "none"):
            raise InputError("copies are of recordings, and not with paper: on a table, try jitter")
        return None
    return recipe if earlier else draw_bank(recipe, windows, run.seed)


def _affords_filters(
    problem: Problem, bank: Recipe, target: Target | None, options: Options
) -> bool:
    from hamboost.training.budget.limits import Budget
    from hamboost.training.budget.signals import SignalFitter

    assert target
    finish = Finisher(problem.schema, target)
    fitter = SignalFitter(Budget.of(target, options), options, finish, bank)
    return fitter.has_room_for_filters(problem.rows.n_outputs)


def _base(rows: Rows, options: Options) -> Settings:
    if options.paper:
        return paper_settings(rows, **options.given)
    # Pairs mostly help, but only validation can tell, and they cost time on a chip.
    given = {"pairs": bool(options.chooses)} | options.given
    if rows.copies:
        return bank_settings(rows, options.n_trees, **given)
    if options.n_trees and not options.chooses:
        return settings_for(rows, options.n_trees, **given)
    return default_settings(rows, **given)


def _as_given(
    rows: Rows,
    splits: Sequence[Split],
    settings: Settings,
    n_trees: int,
    run: Run,
    earlier: Trained | None,
) -> Choice:
    settings, first_trees = (
        (earlier.settings, earlier.model.forest) if earlier else (settings, None)
    )
    forest = fit_forest(rows, settings, n_trees, run, first_trees)
    again = partial(fit_forest, settings=settings, n_trees=len(forest), run=run.aside())
    if not splits:
        parts = [rows_for_temperature(rows, settings, forest, run.aside())]
    elif outside := splits[0].outside:
        parts = [HeldOut(forest, outside)]
    else:
        parts = _held_out(splits, again, "Validating", run)
    return Choice(forest, settings, parts, again)


def _finisher(
    problem: Problem,
    schema: Schema,
    rows: Rows,
    splits: Sequence[Split],
    target: Target | None,
    options: Options,
    run: Run,
) -> Finisher:
    unknown = None
    if options.unknown:
        flash = None
        if target and options.has_budget:
            from hamboost.training.budget.limits import Budget

            flash = Budget.of(target, options).flash
        size = size_for(rows, flash)
        # Dropping trees could not make up for the time and the stack of further features.
        new_work = 0 if options.instructions or options.stack else NEW_WORK_FOR_GUARDS
        unknown = NoveltyFitter(
            schema, rows, problem.windows, splits, options.unknown, size, run.aside(), new_work
        )
    events = DetectorFitter(problem.folds, run.seed) if schema.events else None
    return Finisher(schema, target, options.early_exit, unknown, events)


def _target(problem: Problem, options: Options) -> Target | None:
    """The chip and input type, checked now so that no training is spent on a wrong one."""
    schema = problem.schema
    for name, is_asked in (("early exit", options.early_exit), ("unknown", options.unknown)):
        if is_asked and schema.multilabel:
            raise InputError(f"{name} needs one label per row, and this data is multi-label")
    if options.early_exit and (options.unknown or schema.events):
        raise InputError("unknown and events need every tree's vote, so they have no early exit")
    if not (options.mcu or options.input or options.has_budget):
        return None
    from hamboost.chips.catalog import chip_named
    from hamboost.exporters.tables.inputs import input_named, require_carried
    from hamboost.training.budget.limits import target_of_budget

    if options.mcu:
        chip_named(options.mcu)
    input = input_named(options.input, bool(schema.recipe))
    for column in schema.columns if input != "float" and not schema.recipe else ():
        require_carried(column, input)
    if options.has_budget:
        return target_of_budget(options.mcu, input)
    return Target(options.mcu, input, optimize="balanced" if options.mcu else None)


def _splits(options: Options, problem: Problem, run: Run, outside: Problem | None) -> list[Split]:
    rows, seed = problem.rows, run.seed
    if outside:
        return [Split(rows, None, outside=outside.rows)]
    if options.search:
        n_folds = SMALL_SEARCH_FOLDS if len(rows) <= SMALL_TABLE_ROWS else N_FOLDS
        splits = make_splits(rows, n_folds, seed, None if options.paper else SEARCH_HELD_OUT_ROWS)
    else:
        wanted = BUDGET_HELD_OUT_ROWS if options.has_budget else HELD_OUT_ROWS
        # A share of changed labels can only be told from several rows' worth of it.
        for_exit = math.ceil(3 / options.early_exit) if options.early_exit else 0
        for_unknown = math.ceil(LOST_ROWS / options.unknown) if options.unknown else 0
        splits = make_splits(rows, N_FOLDS, seed, max(wanted, for_exit, for_unknown))
        if options.has_budget and 0 < len(splits) < N_FOLDS and not problem.schema.recipe:
            wanted = _rows_for_enough_errors(splits[0], run)
            splits = max(splits, make_splits(rows, N_FOLDS, seed, wanted), key=len)
    if not splits and rows.n_classes == 1 and rows.groups is not None:
        splits = make_splits(replace(rows, groups=None), N_FOLDS, seed)
    if not splits:
        raise InputError("nothing is left to validate on: each group is a copy of another")
    return splits


def _rows_for_enough_errors(split: Split, run: Run) -> int:
    """With only a few errors to count, a budget's many choices would follow noise."""
    rows, held_out = split.parts()
    forest = fit_forest(rows, default_settings(rows), QUICK_TREES, run.aside())
    error = validate([HeldOut(forest, held_out)], split, None).error
    return min(math.ceil(BUDGET_ERRORS / max(error, 1e-9)), MAX_HELD_OUT_ROWS)


def _start_clock(options: Options, rows: Rows, run: Run) -> float:
    """The time now. Compiling the kernels does not count against a limit."""
    if math.isfinite(options.seconds):
        few = rows.take(np.arange(2))
        HeldOut(fit_forest(few, Settings(), 1, run.aside()), few).scores()
    return time.time()


def _search(
    options: Options,
    schema: Schema,
    splits: Sequence[Split],
    base: Settings,
    target: Target | None,
    finish: Callable[[Forest, Sequence[HeldOut]], Model],
    run: Run,
) -> Search[Any]:
    if target and options.has_budget:
        from hamboost.training.budget.design import Fitter
        from hamboost.training.budget.limits import Budget
        from hamboost.training.budget.search import BudgetSearch
        from hamboost.training.budget.signals import SignalFitter, SignalSearch

        budget = Budget.of(target, options)
        if schema.recipe and splits[0].rows.copies:
            return SignalSearch(splits, run, SignalFitter(budget, options, finish, schema.recipe))
        return BudgetSearch(splits, run, Fitter(budget, options, finish))
    kind = strategies.search_for(splits[0].rows, base, bool(options.search), bool(options.paper))
    return kind(splits, run, base, options.given, options.n_trees)


def _explore(search: Search[Any]) -> None:
    try:
        search.explore()
    except KeyboardInterrupt:
        search.run.deadline.interrupt()
        if not (search.is_long and search.candidates):
            raise


def _outlasting_one_interruption(search: Search[Any], final: Callable[[], Choice]) -> Choice:
    """Ctrl-C ends a long search but keeps its result, even one that comes during the last fit."""
    try:
        return final()
    except KeyboardInterrupt:
        if search.run.deadline.interrupted or not search.is_long:
            raise
        search.run.deadline.interrupt()
        search.run.progress("Finishing: another Ctrl-C abandons the model", 0, 1)
        return final()


def _held_out(
    splits: Sequence[Split], fit: Callable[[Rows], Forest], stage: str, run: Run
) -> list[HeldOut]:
    parts: list[HeldOut] = []
    for split in splits:
        run.progress(stage, len(parts), len(splits))
        rows, held_out = split.parts()
        parts.append(HeldOut(fit(rows), held_out))
    return parts


def _crossed(
    problem: Problem, banked: signals.Banked | None, fit: Callable[[Rows], Forest], run: Run
) -> tuple[tuple[str, float], ...]:
    """The error on a new folder, id or file, from the same fit without some of them in turn."""
    errors = []
    for noun, codes in problem.crossings.items():
        rows = replace(problem.rows, groups=codes)
        if splits := make_splits(rows, N_FOLDS, run.seed, HELD_OUT_ROWS):
            splits = [banked.split(each, None, run) for each in splits] if banked else splits
            parts = _held_out(splits, fit, f"Validating on a new {noun}", run)
            errors.append((noun, validate(parts, splits[0], None).error))
    return tuple(errors)
