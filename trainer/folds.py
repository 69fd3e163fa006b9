"""Splitting rows for validation.

scikit-learn's splitters refuse a class with fewer rows than folds, and importing them would
double the time that `hamboost train` takes on a small table.
"""

from dataclasses import dataclass, replace

import numpy as np

from hamboost.arrays import Indices
from hamboost.trainer.categories import rank_categories, recode
from hamboost.trainer.rows import Rows

# A split is a copy of its rows. More of them would cost time and memory, and choose much the same.
MAX_TRAINING_ROWS, MAX_HELD_OUT_ROWS = 250_000, 50_000
MAX_GROUPS_TO_BALANCE = 2_000
# Rows are serial if, in most columns, neighbours are this close relative to any two of a class.
SERIAL_DISTANCE = 0.2
MIN_SERIAL_ROWS, SERIAL_PAIRS, STRETCHES = 200, 1_000, 5


@dataclass(frozen=True)
class Split:
    """Rows to train on, and rows held out. Neither is copied until it is needed."""

    rows: Rows
    train: Indices | None  # None: all the rows, with `outside` held out
    held_out: Indices | None = None
    outside: Rows | None = None

    def parts(self) -> tuple[Rows, Rows]:
        if self.outside is not None:
            return self.rows, self.outside
        assert self.train is not None and self.held_out is not None
        train, held_out = self.rows.take(self.train), self.rows.take(self.held_out)
        # The order of the categories was learned from all the labels: learn it again without these.
        ranks = rank_categories(train, train.n_codes)
        return recode(train, ranks), recode(held_out, ranks)


def make_splits(rows: Rows, n_folds: int, seed: int, wanted_rows: int | None = None) -> list[Split]:
    """Stratified folds that keep groups whole; just enough to hold out `wanted_rows`, if given."""
    fold = assign_folds(rows, n_folds, seed)
    random, splits, n_held_out = np.random.default_rng(seed), [], 0
    for index in np.unique(fold):
        held_out = thin_out(np.flatnonzero(fold == index), MAX_HELD_OUT_ROWS, random)
        train = thin_out(np.flatnonzero(fold != index), MAX_TRAINING_ROWS, random)
        splits.append(Split(rows, train, held_out))
        n_held_out += len(held_out)
        # Groups differ from each other, so one fold of them says little however many rows it has.
        if wanted_rows and n_held_out >= wanted_rows * (1 if rows.groups is None else n_folds):
            break
    return splits


def in_stretches_if_serial(rows: Rows) -> Rows:
    """Group a logger's rows into stretches of time, class by class.

    Where each row is nearly a copy of the one before, random folds would validate on training
    rows in disguise, and reward learning them by heart.
    """
    if rows.groups is not None or len(rows) < MIN_SERIAL_ROWS:
        return rows
    strata = _strata(rows)
    order = np.argsort(strata.astype(np.int16), kind="stable")
    counts = np.bincount(strata)
    start, count = (np.cumsum(counts) - counts)[strata[order]], counts[strata[order]]
    random = np.random.default_rng(0)
    at = random.integers(len(rows) - 1, size=SERIAL_PAIRS)
    anywhere_in_class = start[at] + random.integers(count[at])
    here, following, other = (
        rows.features[order[each]] for each in (at, at + 1, anywhere_in_class)
    )
    with np.errstate(all="ignore"):  # columns that are constant, missing or infinite say nothing
        near, far = (np.nansum(np.abs(here - each), axis=0) for each in (following, other))
        ratios = (near / far)[np.isfinite(near / far)]
    if not len(ratios) or np.median(ratios) > SERIAL_DISTANCE:
        return rows
    groups = np.empty(len(rows), np.intp)
    groups[order] = (np.arange(len(rows)) - start) * STRETCHES // count
    return replace(rows, groups=groups)


def thin_out(index: Indices, most: int, random: np.random.Generator) -> Indices:
    return index if len(index) <= most else np.sort(random.choice(index, most, replace=False))


def assign_folds(rows: Rows, n_folds: int, seed: int) -> Indices:
    """Each row's fold. Dealing each class out in turn spreads even two rows over two folds."""
    random = np.random.default_rng(seed)
    strata = _strata(rows)
    if rows.groups is None:
        return _deal(strata, n_folds, random)
    _, first_row, group = np.unique(rows.groups, return_index=True, return_inverse=True)
    if len(first_row) > MAX_GROUPS_TO_BALANCE:
        return _deal(strata[first_row], n_folds, random)[group]
    return _balance_groups(group, strata, n_folds, random)[group]


def _strata(rows: Rows) -> Indices:
    """A row's class; for multi-label its rarest label, or one more class if it has none."""
    if not rows.multilabel:
        return rows.targets
    by_rarity = rows.targets[:, np.argsort(rows.class_counts(), kind="stable")]
    return np.where(by_rarity.any(axis=1), by_rarity.argmax(axis=1), rows.n_classes)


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
