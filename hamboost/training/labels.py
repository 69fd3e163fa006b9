"""Users' labels and weights, checked."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Doubles
from hamboost.errors import InputError
from hamboost.model.schema import Label

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None

# Relative to the heaviest row. A lighter one would underflow the trainer's float32 weights.
LEAST_WEIGHT = 1e-12


def check_labels(y: Any, n_rows: int) -> Array:
    """One label for each row, or for multi-label a matrix of booleans."""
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
    if labels.dtype.kind in "OT":
        distinct = set(values := labels.tolist())
        if len({isinstance(label, str) for label in distinct}) > 1 or None in distinct:
            raise InputError("the labels mix text with numbers or missing values")
        if any(str(label).endswith("\0") for label in distinct):
            raise InputError("a label ends in a NUL character, which NumPy would drop")
        labels = np.array(values)
    kind = labels.dtype.kind
    if kind not in "biufU" or (kind in "uf" and not (np.abs(labels) < 2.0**63).all()):
        raise InputError("labels must be text, booleans, or finite numbers below 2^63")
    return labels


def align_labels(
    y: Array, names: Sequence[str], classes: Sequence[Label], multilabel: bool
) -> Array:
    """Further labels for known classes. Named label columns are put in the classes' order."""
    if (y.ndim == 2) != multilabel or (multilabel and y.shape[1] != len(classes)):
        expected = f"{len(classes)} label columns" if multilabel else "one label for each row"
        raise InputError(f"y has shape {y.shape}, where training had {expected}")
    if not (multilabel and names and isinstance(classes[0], str)):
        return y
    if set(names) != set(classes):
        raise InputError(f"the label columns are {list(names)}, and in training {list(classes)}")
    return y[:, [names.index(label) for label in classes]]


def classes_of(y: Array, label_names: Sequence[str], may_be_one: bool) -> tuple[Label, ...]:
    if (y.ndim == 2 or may_be_one) and len(y) < 2:
        raise InputError("training needs two or more rows")
    found: Sequence[Label] = (
        (label_names or range(y.shape[1])) if y.ndim == 2 else np.unique(y).tolist()
    )
    if len(found) < 2 and not may_be_one:
        raise InputError(
            f"training needs two or more classes, and there is one class: {found[0]!r}. "
            "With unknown=True, it trains an anomaly detector"
        )
    limits.require_at_most(len(found), limits.MAX_CLASSES, "classes")
    return tuple(found)


def indices(y: Array, classes: Sequence[Label]) -> Array:
    """Each label's place among the sorted classes. Multi-label rows stay as they are."""
    if y.ndim == 2:
        return y
    known = np.isin(y, classes)
    if not known.all():
        raise InputError(f"the label {y[~known][0].item()!r} is not among the training classes")
    return np.searchsorted(np.array(classes), y)


def row_weights(y: Array, by_row: Any, by_class: ClassWeight, names: Sequence[Label]) -> Doubles:
    """The product of both kinds of weight, with the heaviest at 1.

    `names` are those of the label columns, or classes that are known though `y` may lack them.
    """
    weights = _scaled(np.ones(len(y)) if by_row is None else by_row, len(y))
    if by_class is not None:
        weights = _scaled(weights * _class_weights(by_class, y, weights > 0, names), len(y))
    return weights


def _scaled(given: Any, count: int) -> Doubles:
    weights = np.asarray(given, np.float64)
    if weights.shape not in ((), (count,)):
        raise InputError(f"sample_weight has shape {weights.shape}, and there are {count} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("weights must be finite and not negative")
    if not weights.any():
        raise InputError("every weight is zero")
    return np.broadcast_to(np.maximum(weights / weights.max(), LEAST_WEIGHT * (weights > 0)), count)


def _class_weights(asked: ClassWeight, y: Array, counted: Bools, names: Sequence[Label]) -> Doubles:
    """Each row's class weight; for multi-label, the mean over its labels, or 1 if it has none."""
    if y.ndim == 2:
        classes, counts = list(names or range(y.shape[1])), y[counted].sum(axis=0)
    else:
        distinct, index = np.unique(y, return_inverse=True)
        classes, counts = distinct.tolist(), np.bincount(index[counted], minlength=len(distinct))
    if isinstance(asked, Mapping):
        unknown = [key for key in asked if key not in classes and key not in names]
        if unknown and any(label not in asked for label in classes):
            raise InputError(f"class_weight names {unknown[0]!r}, which is not a class")
        weights = np.array([asked.get(label, 1) for label in classes], np.float64)
    elif asked == "balanced":
        weights = counts.sum() / max(np.count_nonzero(counts), 1) / np.maximum(counts, 1)
    else:
        raise InputError(f"class_weight must be 'balanced' or a dict, not {asked!r}")
    if y.ndim == 2:
        return np.where(y.any(axis=1), (y * weights).sum(axis=1) / np.maximum(y.sum(axis=1), 1), 1)
    return np.asarray(weights[index])
