"""A novelty for a forest, and its limit, which is fitted on held-out rows.

Everything that a novelty learns is learned again in each fold, so those rows are as new to it as
the user's will be.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hamboost._support.arrays import Array, Bools, Doubles, Floats, Indices
from hamboost.errors import InputError
from hamboost.model.forest import Forest
from hamboost.model.novelty import MAX_NOVELTY, MAX_WEIGHT, Guard, Novelty, doubt
from hamboost.model.schema import Schema
from hamboost.trainer.fitting import Run
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.folds import Split, thin_out
from hamboost.trainer.selection.validation import HeldOut
from hamboost.training.unknown.centres import Size, fit_centres
from hamboost.training.unknown.faults import faulty_rows, faulty_windows
from hamboost.training.unknown.guards import Extent, choose_guards
from hamboost.windows.samples import Windows, feature_table

SHARE_OF_FLASH, FEWEST_BYTES, GUARDS_SHARE = 0.036, 64, 0.25  # for the tables, under a budget
BYTES_PER_GUARD, BYTES_PER_COLUMN, BUDGET_BITS = 4.0, 2.7, 4
USUAL_SIZE, ROWS_PER_CENTRE = Size(n_columns=64, n_centres=4, bits=8, n_guards=96), 60
NEW_WORK_FOR_GUARDS = 3
_MOST_ROWS, _MOST_SPARE_COLUMNS, _LARGEST = 3_000, 1_500, 1e18
# Rows that are all alike would otherwise make the smallest difference count for everything.
_LEAST_DISTANCE_SPREAD, _LEAST_DOUBT_SPREAD = 0.05, 0.02


class UnknownFigures(NamedTuple):
    """On held-out rows, which are all of known classes."""

    n_rows: int
    lost: float  # the share that were called unknown
    error: float  # those, and the others that got a wrong class


class FittedNovelty(NamedTuple):
    novelty: Novelty
    of_parts: list[Novelty]  # for the folds' forests
    figures: UnknownFigures


class _Shape(NamedTuple):
    """A novelty before its weights and limit, and what its own training rows typically get."""

    novelty: Novelty
    score_limit: int
    distance: float
    doubt: float  # as a share of the score limit


def size_within(
    n_bytes: float, n_classes: int, n_centres: int = 1, most_columns: int = USUAL_SIZE.n_columns
) -> Size:
    per_column = BYTES_PER_COLUMN + n_classes * n_centres * BUDGET_BITS / 8
    n_guards = min(int(GUARDS_SHARE * n_bytes / BYTES_PER_GUARD), USUAL_SIZE.n_guards)
    n_columns = int((n_bytes - n_guards * BYTES_PER_GUARD) / per_column)
    return Size(min(max(n_columns, 1), most_columns), n_centres, BUDGET_BITS, n_guards)


def size_for(rows: Rows, flash: int | None) -> Size:
    if flash:
        return size_within(max(SHARE_OF_FLASH * flash, FEWEST_BYTES), rows.n_classes)
    n_centres = min(max(int(rows.class_counts().min()) // ROWS_PER_CENTRE, 1), USUAL_SIZE.n_centres)
    return USUAL_SIZE._replace(n_centres=n_centres)


@dataclass
class NoveltyFitter:
    schema: Schema  # whose columns the rows have
    rows: Rows
    windows: Windows | None
    splits: Sequence[Split]
    share: float
    size: Size
    run: Run
    most_new_work: int = NEW_WORK_FOR_GUARDS
    # With one class there is no forest to choose features, and no other class to lie far from.
    candidates: Indices | None = None
    contrast: Floats | None = None
    _of_folds: dict[int, tuple[Forest, _Shape]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self._numeric):
            raise InputError("telling unknown rows needs a column of numbers")

    def draft(self, forest: Forest) -> Novelty:
        """One that takes about as much room, and no time to make."""
        random, size, candidates = np.random.default_rng(0), self.size, self._candidates(forest)
        columns = candidates[: size.n_columns].tolist()
        shifts = (-random.integers(16, size=len(columns))).tolist()
        shape = self.rows.n_classes, size.n_centres, len(columns)
        centres = random.integers(2**size.bits, size=shape).tolist()
        guards = (
            Guard(
                int(random.choice(candidates)), -1, 255 - at % 2 * 511, at % 2 == 0, at % shape[0]
            )
            for at in range(size.n_guards)
        )
        return Novelty(tuple(columns), tuple(shifts), centres, 20, tuple(guards), 9, 9, 9_999)

    def fit(self, forest: Forest, parts: Sequence[HeldOut]) -> FittedNovelty:
        shapes = [self._shape_of_fold(at, part) for at, part in enumerate(parts)]
        measured = (_measure(shape, part) for shape, part in zip(shapes, parts, strict=True))
        distance, against, tripped, wrong = map(np.concatenate, zip(*measured, strict=True))
        weights = (
            1 / max(float(distance.std()), _LEAST_DISTANCE_SPREAD),
            (self.rows.n_classes > 1) / max(float(against.std()), _LEAST_DOUBT_SPREAD),
        )
        combined = weights[0] * distance + weights[1] * against
        limit = _limit_losing(self.share, combined, tripped)
        lost = tripped | (combined > limit)
        return FittedNovelty(
            _weighted(self._shape(forest, self.rows), weights, limit),
            [_weighted(shape, weights, limit) for shape in shapes],
            UnknownFigures(len(lost), float(lost.mean()), float((lost | wrong).mean())),
        )

    def _shape_of_fold(self, at: int, part: HeldOut) -> _Shape:
        """A budget finishes several forests on the same folds."""
        if at not in self._of_folds or self._of_folds[at][0] is not part.forest:
            self._of_folds[at] = part.forest, self._shape(part.forest, self.splits[at].parts()[0])
        return self._of_folds[at][1]

    def _shape(self, forest: Forest, rows: Rows) -> _Shape:
        random, candidates = np.random.default_rng(self.run.seed), self._candidates(forest)
        some = rows.take(thin_out(np.arange(len(rows)), _MOST_ROWS, random))
        values, labels = _with_copies(some, candidates)
        filled = ~np.isnan(values).all(axis=0)
        values[:, ~filled] = 0
        contrast = None if self.contrast is None else _bounded(self.contrast[:, candidates])
        centred = fit_centres(
            values, labels, rows.n_classes, self.size, self._least_unit[candidates], contrast
        )
        novelty = centred.renumbered(candidates)
        novelty = replace(novelty, guards=self._guards(forest, rows, novelty))
        scores, limit = HeldOut(forest, some).scores(), int(forest.alpha.sum())
        distance = novelty.parts(some.features, scores.argmax(axis=1))[0]
        return _Shape(novelty, limit, distance.mean() + 1, doubt(scores, limit).mean() / limit)

    def _guards(self, forest: Forest, rows: Rows, novelty: Novelty) -> tuple[Guard, ...]:
        places, new_work = self._guard_candidates(np.union1d(forest.used_features, novelty.columns))
        features, worths = self._faults
        faults = Rows(features, np.zeros(len(features), np.intp), rows.n_classes, worths)
        guards = choose_guards(
            Extent.of(*_with_copies(rows, places), rows.n_classes),
            _bounded(features[:, places]),
            worths,
            HeldOut(forest, faults).scores().argmax(axis=1),
            self.size.n_guards,
            self._least_unit[places],
            new_work,
            self.most_new_work,
        )
        return tuple(replace(guard, column=int(places[guard.column])) for guard in guards)

    def _guard_candidates(self, used: Indices) -> tuple[Indices, Indices]:
        """Their places, and a number for the work that each would add, or else -1."""
        if not self.schema.recipe:
            return self._numeric, np.full(len(self._numeric), -1)
        features = self.schema.recipe.features
        families, paid = {type(features[at]) for at in used}, {features[at].work for at in used}
        spare = [at for at, each in enumerate(features) if type(each) in families]
        is_paid = np.array([features[at].work in paid for at in spare])
        random = np.random.default_rng(self.run.seed)
        drawn = (
            thin_out(np.array(spare)[own], _MOST_SPARE_COLUMNS, random)
            for own in (is_paid, ~is_paid)
        )
        places = np.concatenate(list(drawn))
        numbers = dict.fromkeys(paid, -1)
        return places, np.array(
            [numbers.setdefault(features[at].work, len(numbers)) for at in places]
        )

    def _candidates(self, forest: Forest) -> Indices:
        """For the centres. A window's features cost time, so they are those that the trees have."""
        if self.candidates is not None:
            return self.candidates
        if self.schema.recipe:
            return np.array(forest.used_features.tolist() or [0])
        complete = [at for at in self._numeric if not self.schema.columns[at].has_missing]
        return np.array(complete) if 2 * len(complete) >= len(self._numeric) else self._numeric

    @cached_property
    def _numeric(self) -> Indices:
        return np.flatnonzero([not column.is_text for column in self.schema.columns])

    @cached_property
    def _least_unit(self) -> Doubles:
        """The smallest difference that means something: 1 for whole numbers, and else 0."""
        return np.array([float(not column.has_fractions) for column in self.schema.columns])

    @cached_property
    def _faults(self) -> tuple[Floats, Doubles]:
        """Their features, and what each is worth catching."""
        recipe, seed = self.schema.recipe, self.run.seed
        if recipe and self.windows is not None:
            windows, worths = faulty_windows(recipe, self.windows, seed)
            return feature_table(recipe, windows, self.run.threads), worths
        faults = faulty_rows(self.rows.features[:, self._numeric], seed)
        rows = self.rows.features[np.arange(len(faults)) % len(self.rows)]
        rows[:, self._numeric] = faults
        return rows, np.ones(len(rows))


def _bounded(values: Array) -> Doubles:
    return np.asarray(values.astype(np.float64).clip(-_LARGEST, _LARGEST))


def _with_copies(rows: Rows, places: Indices) -> tuple[Doubles, Indices]:
    """These columns and the labels. Few takes show too little of how a class varies."""
    blocks = [rows.features[:, places]]
    if rows.copies and "shifted" in rows.copies.features:
        wanted = rows.copies.features["shifted"][: _MOST_ROWS // len(rows)]
        blocks += [copy[np.ix_(rows.copies.window, places)] for copy in wanted]
    return _bounded(np.concatenate(blocks)), np.tile(rows.labels, len(blocks))


def _measure(shape: _Shape, part: HeldOut) -> tuple[Doubles, Doubles, Bools, Bools]:
    """Each row's distance and doubt in terms that hold from fold to fold, whether it trips a
    guard, and whether its class is wrong."""
    scores = part.scores()
    distance, tripped = shape.novelty.parts(part.rows.features, scores.argmax(axis=1))
    against = doubt(scores, shape.score_limit) / shape.score_limit - shape.doubt
    return distance / shape.distance, against, tripped, scores.argmax(axis=1) != part.rows.labels


def _limit_losing(share: float, novelties: Doubles, tripped: Bools) -> float:
    """A new row exceeds the k-th largest of n with probability k / (n + 1). Where that is too
    often even for the largest, the tail is taken to fall off exponentially."""
    ordered = np.sort(novelties if tripped.all() else novelties[~tripped])[::-1]
    rank = max(share - tripped.mean(), share / 4) * (len(ordered) + 1)
    if rank >= 1:
        return float(np.interp(rank - 1, np.arange(len(ordered)), ordered))
    tail = ordered[: len(ordered) // 3 + 2]
    return float(ordered[0] - math.log(rank) * (tail - tail[-1]).mean())


def _weighted(shape: _Shape, weights: tuple[float, float], limit: float) -> Novelty:
    """With integer weights in about the same proportion, and the limit that goes with them."""
    novelty, per_step = shape.novelty, np.array(weights) / (shape.distance, shape.score_limit)
    greatest = per_step @ (novelty.cap * len(novelty.columns), shape.score_limit)
    scale = min(
        8 / per_step[per_step > 0].min(), MAX_WEIGHT / per_step.max(), MAX_NOVELTY / 4 / greatest
    )
    distance_weight, doubt_weight = np.rint(scale * per_step).astype(int).tolist()
    whole = scale * limit + doubt_weight * shape.doubt * shape.score_limit
    whole = min(max(math.ceil(whole), 0), int(scale * greatest))
    return replace(novelty, distance_weight=distance_weight, doubt_weight=doubt_weight, limit=whole)
