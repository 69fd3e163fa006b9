"""Labels, groups and weights from the columns that hold them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamboost import limits
from hamboost.arrays import Array, Bools, Doubles, Indices
from hamboost.data import cells
from hamboost.data.cells import Texts
from hamboost.data.spelling import MISSING, is_number
from hamboost.data.table import Rows
from hamboost.data.wording import counted, listing, quote
from hamboost.errors import InputError
from hamboost.modelfile import Label

_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_YES, _NO = ("1", "1.0", "true", "yes", "y", "t"), ("0", "0.0", "-1", "false", "no", "n", "f")
# NumPy sorts its own strings far faster than objects, but pads each to the longest.
_LONGEST_PADDED_LABEL = 32


@dataclass(frozen=True)
class Labels:
    """Each row's label, as an index into the distinct ones."""

    codes: Indices  # -1 where a row has none
    values: Array  # classes; for multi-label, rows of 0 and 1
    columns: tuple[str, ...] = ()

    def at(self, rows: Array | slice) -> Array:
        return self.values.take(self.codes[rows], axis=0)

    def present(self, rows: Rows, notes: list[str]) -> Bools:
        """Which rows have a label. The others are to be left out, and the notes say so."""
        present: Bools = self.codes >= 0
        if not present.any():
            raise InputError(f"no row has a label in {listing(map(quote, self.columns))}")
        if lacking := len(present) - int(present.sum()):
            first = rows.where(present.argmin())
            notes.append(f"Left out {counted(lacking, 'row')} with no label (first: {first}).")
        return present


def read_labels(
    rows: Rows, columns: Sequence[str], known: Sequence[Label] | None, notes: list[str]
) -> Labels:
    """The labels in these columns. `known` are the classes of an existing model."""
    if len(columns) > 1:
        flags = np.column_stack([_flags(rows, name) for name in columns])
        distinct, codes = np.unique(flags, axis=0, return_inverse=True)
        codes = np.where((flags < 0).any(axis=1), -1, codes.ravel())
        return Labels(codes, distinct.astype(np.int64), tuple(columns))

    texts = Texts.of(rows.frame[columns[0]])
    # NA or None may name a class, but not among classes that are all numbers.
    absent = MISSING - set(map(str, known or ()))
    given = [text for text in texts.distinct if text not in absent]
    if len(given) > 1 and all(map(is_number, given)):
        texts = texts.renamed([None if text in absent else text for text in texts.distinct])
    if known is None:
        subject = f"classes in column {quote(columns[0])}"
        limits.require_at_most(len(texts.distinct), limits.MAX_CLASSES, subject)
        cells.note_lookalikes(texts, f"Column {quote(columns[0])}", notes)
    return Labels(texts.codes, class_values(texts.distinct, known), tuple(columns))


def labels_of_files(rows: Rows, names: Sequence[str], known: Sequence[Label] | None) -> Labels:
    """Each row's label, given the class of each table."""
    texts = Texts.of(np.array(names, object))
    return Labels(texts.codes[rows.file], class_values(texts.distinct, known))


def class_values(texts: Sequence[str], known: Sequence[Label] | None) -> Array:
    """Integers if every text is one, digit for digit, and otherwise the texts. For an existing
    model, its own classes; a text that matches none stays a text."""
    values: Sequence[Label] = texts
    if known is not None:
        matches = zip(texts, cells.match_spellings(texts, known), strict=True)
        values = [text if at is None else known[at] for text, at in matches]
    elif all(map(_CANONICAL_INTEGER.fullmatch, texts)):
        values = [int(text) for text in texts]
    short = all(len(text) <= _LONGEST_PADDED_LABEL for text in texts)
    return np.array(values, None if short and len(set(map(type, values))) == 1 else object)


def describe_classes(labels: Labels, chosen: Array | slice, noun: str) -> str:
    """A sentence with the count of each class among the chosen rows."""
    counts = np.bincount(labels.codes[chosen], minlength=len(labels.values))
    found = sorted(zip(labels.values.tolist(), counts.tolist(), strict=True), key=_class_order)
    each = listing([f"{label} {count:,}" for label, count in found], most=30)
    return f"{noun.capitalize()} per class: {each}."


def read_groups(rows: Rows, name: str) -> Indices:
    codes = Texts.of(rows.frame[name]).codes
    if codes.min() < 0:
        raise InputError(f"{rows.where(codes.argmin(), name)}: the group is missing")
    return codes


def read_weights(rows: Rows, name: str) -> Doubles:
    weights = cells.numbers(rows, name).astype(np.float64)
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        place = rows.where(usable.argmin(), name)
        raise InputError(f"{place}: a weight must be a finite number, 0 or more")
    return weights


def _class_order(found: tuple[Label, int]) -> tuple[bool, Label]:
    return isinstance(found[0], str), found[0]


def _flags(rows: Rows, name: str) -> Array:
    """One label of several: 1, 0, or -1 where it is missing."""
    texts = Texts.of(rows.frame[name])
    words = [text.lower() for text in texts.distinct]
    other = [t not in MISSING and t.lower() not in (*_YES, *_NO) for t in texts.distinct]
    if any(other):
        at = texts.first_row(other)
        raise InputError(
            f"{rows.where(at, name)}: each of several labels must be 0 or 1, "
            f"not {quote(texts.distinct[texts.codes[at]])}"
        )
    flags = [1 if word in _YES else 0 if word in _NO else -1 for word in words]
    return np.array([*flags, -1], np.int8)[texts.codes]
