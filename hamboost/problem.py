"""Users' training data, checked and turned into the trainer's rows and the model's description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from hamboost import limits
from hamboost.arrays import Array, Bools, Doubles, Floats, Indices
from hamboost.columns import Column, default_names, encode, factorize_text
from hamboost.deployment import Target
from hamboost.errors import InputError
from hamboost.forest import Forest, Tree
from hamboost.jit import kernel, strided
from hamboost.model import Model
from hamboost.modelfile import Label
from hamboost.recipe import Recipe
from hamboost.trainer.categories import rank_categories, recode
from hamboost.trainer.plan import Fit
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Settings

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None

# In a column with many categories, the rare ones share the code of unseen text. A code of their
# own would let the trees learn their few rows' labels by heart.
MANY_CATEGORIES = 32
MIN_CATEGORY_ROWS = 5


@dataclass(frozen=True)
class Problem:
    rows: Rows
    columns: tuple[Column, ...]
    classes: tuple[Label, ...]
    label: str | None = None
    recipe: Recipe | None = None

    def model(self, fit: Fit, target: Target | None = None) -> Model:
        return Model(
            fit.forest,
            self.columns,
            self.classes,
            fit.temperature,
            self.rows.multilabel,
            self.label,
            fit.early_exit,
            target,
            self.recipe,
        )

    def blank_model(self) -> Model:
        """A model with these columns and classes and no knowledge, to read further files by."""
        nothing = np.zeros(0, np.int32)
        votes = np.ones((1, self.rows.n_outputs), np.int8)
        leaf = Tree(1, nothing, np.zeros(0, np.float32), nothing > 0, nothing, votes)
        return self.model(Fit(Forest.from_trees([leaf]), Settings(), temperature=1.0))


def prepare(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    groups: Any = None,
    label_names: Sequence[str] = (),
    recipe: Recipe | None = None,
    like: Problem | Model | None = None,
) -> Problem:
    """With `like`, the rows are coded by its columns and classes instead of their own."""
    y = _labels(y, len(X))
    weights = _sample_weights(sample_weight, len(y))
    if class_weight is not None:
        weights = weights * _class_weights(class_weight, y, weights > 0, label_names)
    if recipe:
        from hamboost.windows import window_features

        X = window_features(recipe, X)
    if not weights.any():
        raise InputError("every row's weight is zero")
    groups = _groups(groups, weights > 0)
    if not weights.all():
        kept = weights > 0
        X, y, weights = X[kept], y[kept], weights[kept]

    classes = like.classes if like else _classes(y, label_names)
    columns = like.columns if like else _columns(X, recipe)
    limits.require_at_most(
        len(y) * len(classes), limits.MAX_ROWS_TIMES_CLASSES, "rows times classes"
    )
    features = encode(columns, X)
    rows = Rows(features, _targets(y, classes), len(classes), weights / weights.max(), groups)
    columns = _note_contents(columns, features)
    if not like:
        rows, columns = _order_categories(rows, columns)
    label = label_names[0] if len(label_names) == 1 else None
    return Problem(rows, columns, classes, label, recipe)


def _labels(y: Any, n_rows: int) -> Array:
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim not in (1, 2) or len(labels) != n_rows or n_rows == 0:
        raise InputError(f"X has {n_rows} rows, and y has shape {labels.shape}")
    limits.require_at_most(n_rows, limits.MAX_ROWS, "rows")
    if labels.ndim == 2:
        if not np.isin(labels, (0, 1)).all():
            raise InputError("several label columns mean multi-label, and must hold only 0 and 1")
        return labels.astype(np.bool_)
    if labels.dtype == object:
        if len({isinstance(label, str) for label in labels}) > 1 or None in labels:
            raise InputError("the labels mix text with numbers or missing values")
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biufU" or (
        labels.dtype.kind == "f" and not np.isfinite(labels).all()
    ):
        raise InputError("labels must be text, booleans or finite numbers")
    return labels


def _sample_weights(sample_weight: Any, n_rows: int) -> Doubles:
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise InputError(f"sample_weight has shape {weights.shape}, and there are {n_rows} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("weights must be finite and not negative")
    return np.broadcast_to(weights, n_rows)


def _class_weights(asked: ClassWeight, y: Array, counted: Bools, names: Sequence[str]) -> Doubles:
    """Each row's class weight; for multi-label, the mean over its labels."""
    if y.ndim == 2:
        classes, counts = list(names or range(y.shape[1])), y[counted].sum(axis=0)
    else:
        distinct, index = np.unique(y, return_inverse=True)
        classes, counts = distinct.tolist(), np.bincount(index[counted], minlength=len(distinct))
    if isinstance(asked, Mapping):
        unknown = [key for key in asked if key not in classes]
        if unknown and any(label not in asked for label in classes):
            raise InputError(f"class_weight names {unknown[0]!r}, which is not a class")
        weights = _sample_weights([asked.get(label, 1) for label in classes], len(classes))
    elif asked == "balanced":
        weights = counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
    else:
        raise InputError(f"class_weight must be 'balanced' or a dict, not {asked!r}")
    if y.ndim == 2:
        return np.where(y.any(axis=1), (y * weights).sum(axis=1) / np.maximum(y.sum(axis=1), 1), 1)
    return weights[index]


def _groups(groups: Any, kept: Bools) -> Indices | None:
    if groups is None:
        return None
    if np.shape(groups) != kept.shape:
        raise InputError(f"groups has shape {np.shape(groups)}, and there are {len(kept)} rows")
    index = factorize_text(np.asarray(groups)[kept])[0]
    if (index == index[0]).all():
        raise InputError("validation by group needs at least two groups, and there is one")
    return index


def _classes(y: Array, label_names: Sequence[str]) -> tuple[Label, ...]:
    classes: tuple[Label, ...] = (
        tuple(label_names or range(y.shape[1])) if y.ndim == 2 else tuple(np.unique(y).tolist())
    )
    if len(classes) < 2:
        raise InputError(
            f"training needs two or more classes, and there is one class: {classes[0]!r}"
        )
    limits.require_at_most(len(classes), limits.MAX_CLASSES, "classes")
    return classes


def _targets(y: Array, classes: Sequence[Label]) -> Array:
    if y.ndim == 2:
        if y.shape[1] != len(classes):
            raise InputError(f"y has {y.shape[1]} label columns, not {len(classes)}")
        return y
    known = np.isin(y, classes)
    if not known.all():
        raise InputError(f"the label {y[~known][0].item()!r} is not among the training classes")
    return np.searchsorted(np.array(classes), y)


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
    if kind not in ("string", "categorical"):
        return Column(name)  # numbers kept as objects; a stray word among them is an error later
    index, names = factorize_text(values)
    counts = np.bincount(index + 1, minlength=len(names) + 1)[1:]
    least = MIN_CATEGORY_ROWS if len(names) > MANY_CATEGORIES else 1
    common = [text for text, count in zip(names, counts, strict=True) if count >= least]
    return Column(name, categories=(None, *common))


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
    return tuple(
        Column(column.name, has_fractions, has_missing, column.categories)
        for column, has_fractions, has_missing in zip(
            columns, fractions.tolist(), missing.tolist(), strict=True
        )
    )


def _order_categories(rows: Rows, columns: Sequence[Column]) -> tuple[Rows, tuple[Column, ...]]:
    n_codes = {at: len(column.categories) for at, column in enumerate(columns) if column.is_text}
    ranks, ordered = rank_categories(rows, n_codes), list(columns)
    for at, rank in ranks.items():
        categories = tuple(columns[at].categories[code] for code in np.argsort(rank))
        ordered[at] = msgspec.structs.replace(columns[at], categories=categories)
    return recode(replace(rows, n_codes=n_codes), ranks), tuple(ordered)
