"""Users' training data, checked and turned into the trainer's rows and the model's description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from hamboost import limits
from hamboost._support.arrays import Bools, Floats, Indices
from hamboost._support.jit import kernel, strided
from hamboost._support.messages import note
from hamboost.columns import Column, default_names, encode, factorize_text, numbers
from hamboost.errors import InputError
from hamboost.model.schema import DecimalMark, Schema
from hamboost.trainer.categories import rank_categories, recode
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.related import are_copies
from hamboost.training import labels
from hamboost.training.labels import ClassWeight
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import Windows, feature_table, pick, to_samples
from hamboost.windows.scaling import beyond_float32
from hamboost.windows.streams import Takes

# In a column with many categories, the rare ones share the code of unseen text. A code of their
# own would let the trees learn their few rows' labels by heart.
MANY_CATEGORIES = 32
MIN_CATEGORY_ROWS = 5
# A column is looked at closely if the middle half of its values spans fewer float32s than this.
_FEWEST_FLOATS_IN_HALF, _ROWS_EXAMINED = 1024, 100


@dataclass(frozen=True)
class Problem:
    schema: Schema
    rows: Rows
    # Further ways in which new data may differ, such as by its folder, each with every row's code.
    crossings: Mapping[str, Indices] = field(default_factory=dict)
    windows: Windows | None = None  # with a recipe, each row's samples
    folds: Sequence[Takes] = ()  # for events: the takes that each group's windows come from

    def without_copies_of(self, others: Rows, name: str) -> "Problem":
        """Without the rows that these validation or test rows repeat."""
        kept = np.flatnonzero(~are_copies(self.rows, of=others))
        if not len(kept):
            raise InputError(f"all the training data is also in {name}")
        if len(kept) < len(self.rows):
            note(f"Left {len(self.rows) - len(kept):,} out of training, as copies of {name}.")
        crossings = {noun: codes[kept] for noun, codes in self.crossings.items()}
        windows = None if self.windows is None else pick(self.windows, kept)
        return replace(self, rows=self.rows.take(kept), crossings=crossings, windows=windows)


def prepare(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    groups: Any = None,
    label_names: Sequence[str] = (),
    recipe: Recipe | None = None,
    decimal: DecimalMark | None = None,
    order: Indices | None = None,
    crossings: Mapping[str, Indices] | None = None,
    like: Schema | None = None,
    may_be_one_class: bool = False,
) -> Problem:
    """With `like`, the rows are coded by its columns and classes instead of their own."""
    y = labels.check_labels(y, len(X))
    if like:
        y = labels.align_labels(y, label_names, like.classes, like.multilabel)
    weights = labels.row_weights(
        y, sample_weight, class_weight, like.classes if like else label_names
    )
    kept = weights > 0
    windows: Windows | None = None
    if recipe:
        windows = to_samples(recipe, X)
        X = feature_table(recipe, windows)
        windows = windows if kept.all() else pick(windows, np.flatnonzero(kept))
    groups, order = _groups(groups, kept), None if order is None else order[kept]
    if not kept.all():
        X, y, weights = X[kept], y[kept], weights[kept]

    classes = like.classes if like else labels.classes_of(y, label_names, may_be_one_class)
    columns = like.columns if like else _columns(X, recipe)
    limits.require_at_most(
        len(y) * len(classes), limits.MAX_ROWS_TIMES_CLASSES, "rows times classes"
    )
    features = encode(columns, X)
    n_codes = {at: len(column.categories) for at, column in enumerate(columns) if column.is_text}
    rows = Rows(features, labels.indices(y, classes), len(classes), weights, groups, n_codes, order)
    if not recipe:
        columns = _note_contents(columns, features)
    if not like:
        _refuse_merged_values(X, columns, rows)
        rows, columns = _order_categories(rows, columns)
    label = label_names[0] if len(label_names) == 1 else None
    try:
        msgspec.json.encode((columns, classes, label))
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object!r} is not valid text, and could not be saved") from None
    schema = Schema(
        columns=columns,
        classes=classes,
        multilabel=rows.multilabel,
        label=label,
        recipe=recipe,
        decimal=decimal,
    )
    crossings = {noun: codes[kept] for noun, codes in (crossings or {}).items()}
    return Problem(schema, rows, crossings, windows)


def _groups(groups: Any, kept: Bools) -> Indices | None:
    if groups is None:
        return None
    if np.shape(groups) != kept.shape:
        raise InputError(f"groups has shape {np.shape(groups)}, and there are {len(kept)} rows")
    index = factorize_text(np.asarray(groups)[kept])[0]
    if (index == index[0]).all():
        raise InputError("validation by group needs at least two groups, and there is one")
    return index


def _columns(X: Any, recipe: Recipe | None) -> tuple[Column, ...]:
    n_columns = X.shape[1]
    limits.require_at_most(n_columns, limits.MAX_COLUMNS, "columns")
    if n_columns == 0:
        raise InputError("there is no feature column to train on")
    if not hasattr(X, "iloc"):
        names = recipe.feature_names if recipe else default_names(n_columns)
        if X.dtype.kind in "biuf":
            return tuple(map(Column, names))
        return tuple(_column(name, values) for name, values in zip(names, X.T, strict=True))
    names = [str(name) for name in X.columns]
    if len(set(names)) < n_columns:
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"more than one column is named {repeated!r}")
    return tuple(
        Column(name) if dtype.kind in "biuf" else _column(name, X.iloc[:, at])
        for at, (name, dtype) in enumerate(zip(names, X.dtypes, strict=True))
    )


def _column(name: str, values: Any) -> Column:
    """A column whose type is not plainly numeric."""
    from pandas.api.types import infer_dtype

    kind = infer_dtype(values, skipna=True)
    if kind in ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"):
        raise InputError(
            f"column {name!r} holds dates or times: turn them into numbers, or drop it"
        )
    if values.dtype.kind == "U" and _is_number(values).all():
        return Column(name)  # beside a text column, NumPy turns numbers into text too
    if kind not in ("string", "categorical"):
        return Column(name)  # numbers kept as objects; a stray word among them is an error later
    index, names = factorize_text(values)
    counts = np.bincount(index + 1, minlength=len(names) + 1)[1:]
    if kind == "string" and len(names) > MANY_CATEGORIES and 0.9 < _is_number(names).mean() < 1:
        word = names[int(_is_number(names).argmin())]
        raise InputError(
            f"column {name!r} holds numbers and the word {word!r}: make that a missing value, "
            "or give the column a categorical type"
        )
    least = MIN_CATEGORY_ROWS if len(names) > MANY_CATEGORIES else 1
    common = [text for text, count in zip(names, counts, strict=True) if count >= least]
    return Column(name, categories=(None, *common))


def _is_number(texts: Any) -> Bools:
    import pandas as pd

    cells = pd.Series(texts)
    return np.asarray(pd.to_numeric(cells, errors="coerce").notna() | (cells == "nan"))


@kernel
def _scan(cells: tuple[Floats, int, int], fractions: Bools, missing: Bools) -> None:
    """Both loops follow the memory, and so vectorise."""
    values, _, column_step = cells
    if column_step == 1:
        for start in range(0, len(values), len(fractions)):
            row = values[start : start + len(fractions)]
            for column in range(len(row)):
                fractions[column] |= row[column] > np.floor(row[column])
                missing[column] |= row[column] != row[column]
        return
    for column in range(len(fractions)):
        cells_of_column, has_fraction, has_missing = values[column * column_step :], False, False
        for at in range(column_step):
            has_fraction |= cells_of_column[at] > np.floor(cells_of_column[at])
            has_missing |= cells_of_column[at] != cells_of_column[at]
        fractions[column] |= has_fraction
        missing[column] |= has_missing


def _note_contents(columns: Sequence[Column], features: Floats) -> tuple[Column, ...]:
    """Record what rules out an integer input type."""
    fractions = np.array([column.has_fractions for column in columns])
    missing = np.array([column.has_missing for column in columns])
    _scan(strided(features), fractions, missing)
    ranges: list[Any] = [None] * len(columns)
    if not (fractions | missing).all():
        ends = np.nan_to_num([features.min(axis=0), features.max(axis=0)])
        ranges = list(zip(*ends.tolist(), strict=True))
    return tuple(
        Column(
            column.name,
            has_fractions,
            has_missing,
            column.categories,
            None if has_fractions or has_missing or column.is_text else ends,
        )
        for column, has_fractions, has_missing, ends in zip(
            columns, fractions.tolist(), missing.tolist(), ranges, strict=True
        )
    )


def _refuse_merged_values(X: Any, columns: Sequence[Column], rows: Rows) -> None:
    """Refuse a column whose values tell the classes apart by digits that float32 lacks."""
    some = np.sort(rows.features[:: max(len(rows) // _ROWS_EXAMINED, 1)], axis=0)
    low, middle, high = some[[len(some) // 4, len(some) // 2, len(some) * 3 // 4]]
    with np.errstate(invalid="ignore", over="ignore"):
        crowded = np.abs(np.spacing(middle)) * _FEWEST_FLOATS_IN_HALF > high - low
    for at in np.flatnonzero(crowded & (middle != 0)).tolist():
        if columns[at].is_text:
            continue
        values = numbers(columns[at].name, X.iloc[:, at] if hasattr(X, "iloc") else X[:, at], float)
        rounded = rows.features[:, at]
        if (values == rounded)[np.isfinite(rounded)].all():
            continue
        # Among rows that float32 merges, are neighbours in value of one class more than by chance?
        shuffle = np.random.default_rng(0).random(len(rows))
        changes, by_chance = (
            int((np.diff(rows.labels[order], axis=0) != 0).sum())
            for order in (np.lexsort((shuffle, values)), np.lexsort((shuffle, rounded)))
        )
        if by_chance - changes > 3 * np.sqrt(by_chance):
            raise beyond_float32(f"column {columns[at].name!r}", values[np.isfinite(values)])


def _order_categories(rows: Rows, columns: Sequence[Column]) -> tuple[Rows, tuple[Column, ...]]:
    ranks, ordered = rank_categories(rows, rows.n_codes), list(columns)
    for at, rank in ranks.items():
        categories = tuple(columns[at].categories[code] for code in np.argsort(rank))
        ordered[at] = msgspec.structs.replace(columns[at], categories=categories)
    return recode(rows, ranks), tuple(ordered)
