"""Splitting rows for validation.

scikit-learn's splitters refuse a class with fewer rows than folds, and importing them would
double the time that `hamboost train` takes on a small table.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from hamboost._support.arrays import Indices
from hamboost.trainer.categories import rank_categories, recode
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.related import copies_among, stretches_of

Unit: TypeAlias = Literal["rows", "groups", "stretches"]

# A split is a copy of its rows. More of them would cost time and memory, and choose much the same.
MAX_TRAINING_ROWS, MAX_HELD_OUT_ROWS = 250_000, 50_000
MAX_GROUPS_TO_BALANCE = 500
ROWS_WORTH_ONE = 10  # among related rows, to one that is independent


@dataclass(frozen=True)
class Split:
    """Rows to train on, and rows held out. Neither is copied until it is needed."""

    rows: Rows
    train: Indices | None  # None: all the rows, with `outside` held out
    held_out: Indices | None = None
    outside: Rows | None = None
    unit: Unit = "rows"  # what was held out whole

    def parts(self) -> tuple[Rows, Rows]:
        if self.outside is not None:
            return self.rows, self.outside
        assert self.train is not None and self.held_out is not None
        train, held_out = self.rows.take(self.train), self.rows.take(self.held_out)
        # The order of the categories was learned from all the labels: learn it again without these.
        ranks = rank_categories(train, train.n_codes)
        return recode(train, ranks), recode(held_out, ranks)

    def held_out_rows(self) -> Rows:
        """Without copying the training rows, unless they decide the codes of text."""
        is_plain = self.held_out is not None and not self.rows.n_codes
        return self.rows.take(self.held_out) if is_plain else self.parts()[1]  # type: ignore[arg-type]


def make_splits(
    rows: Rows,
    n_folds: int,
    seed: int,
    wanted_rows: int | None = None,
    most_held_out: int = MAX_HELD_OUT_ROWS,
) -> list[Split]:
    """Stratified folds that keep related rows together: a group, a stretch of time, or a row and
    its copies. With `wanted_rows`, only as many as it takes to hold out so many."""
    original = copies_among(rows)
    unit: Unit = "rows" if rows.groups is None else "groups"
    # Groups differ from each other, so one fold of them says little however many rows it has.
    rows_worth_one = 1 if rows.groups is None else ROWS_WORTH_ONE
    if rows.groups is None and (stretches := stretches_of(rows, n_folds)):
        # A file that was given twice has its second copy in the stretches of the first.
        codes = stretches.codes if original is None else _without_copies(rows, original, n_folds)
        rows = replace(rows, groups=codes)
        unit, rows_worth_one = "stretches", ROWS_WORTH_ONE if stretches.drifting else 1
    elif rows.groups is None and original is not None:
        rows = replace(rows, groups=original)
    fold = assign_folds(rows, n_folds, seed)

    random, splits, n_held_out = np.random.default_rng(seed), [], 0
    for index in np.unique(fold):
        held_out, train = np.flatnonzero(fold == index), np.flatnonzero(fold != index)
        if original is not None:
            train = train[~np.isin(original[train], original[held_out])]
        if len(train):
            held_out = thin_out(held_out, most_held_out, random)
            splits.append(
                Split(rows, thin_out(train, MAX_TRAINING_ROWS, random), held_out, unit=unit)
            )
            n_held_out += len(held_out)
        if wanted_rows and n_held_out >= wanted_rows * rows_worth_one:
            break
    return splits


def _without_copies(rows: Rows, original: Indices, n_folds: int) -> Indices:
    """Stretches of the rows that are no copies. Each copy joins its original's."""
    firsts, place = np.unique(original, return_inverse=True)
    stretches = stretches_of(rows.take(firsts), n_folds)
    return stretches.codes[place] if stretches else original


def thin_out(index: Indices, most: int, random: np.random.Generator) -> Indices:
    return index if len(index) <= most else np.sort(random.choice(index, most, replace=False))


def assign_folds(rows: Rows, n_folds: int, seed: int) -> Indices:
    """Each row's fold. Dealing each class out in turn spreads even two rows over two folds."""
    random = np.random.default_rng(seed)
    strata = rows.strata()
    if rows.groups is None:
        return _deal(strata, n_folds, random)
    _, first_row, group = np.unique(rows.groups, return_index=True, return_inverse=True)
    if len(first_row) > MAX_GROUPS_TO_BALANCE:
        return _deal(strata[first_row], n_folds, random)[group]
    return _balance_groups(group, strata, n_folds, random)[group]


def _deal(strata: Indices, n_folds: int, random: np.random.Generator) -> Indices:
    shuffled = random.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled].astype(np.int16), kind="stable")]
    fold = np.empty(len(strata), np.intp)
    fold[order] = np.arange(len(strata)) % n_folds
    return fold


def _balance_groups(
    group: Indices, strata: Indices, n_folds: int, random: np.random.Generator
) -> Indices:
    """Give each group, largest first, to the fold that has least of the group's classes."""
    shares = np.zeros((group.max() + 1, strata.max() + 1))
    np.add.at(shares, (group, strata), 1 / np.bincount(strata)[strata])
    shuffled = random.permutation(len(shares))
    filled, fold = np.zeros((n_folds, shares.shape[1])), np.empty(len(shares), np.intp)
    for index in shuffled[np.argsort(-shares[shuffled].sum(axis=1), kind="stable")]:
        fold[index] = np.lexsort((filled.sum(axis=1), (filled * shares[index]).sum(axis=1)))[0]
        filled[fold[index]] += shares[index]
    return fold
