"""Leaving out the columns that plainly are no features. One that merely predicts well stays."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hamboost.arrays import Array, Bools
from hamboost.data import cells
from hamboost.data.cells import Texts
from hamboost.data.labels import Labels
from hamboost.data.spelling import LABEL_WORDS, loosely, name_words
from hamboost.data.table import SAVED_INDEX, Rows
from hamboost.data.wording import quote, quoted
from hamboost.errors import InputError

_INDEX_NAMES = {"", "index", "idx", "id", "no", "nr", "row", "level 0", "index level 0", "seq"}
_INDEX_NAMES |= {"row number", "rownames", "sample number", "sample index", "unnamed 0"}
_STAMP_WORDS = {"timestamp", "datetime", "millis", "micros", "epoch", "unixtime", "uptime"}
# A name made of these words alone: `time`, `t_ms` and `seconds_elapsed`, but not `lap_time`.
_CLOCK_WORDS = {"time", "t", "ts", "ms", "us", "ns", "s", "sec", "secs", "seconds", "milliseconds"}
_CLOCK_WORDS |= {"elapsed", "stamp", "unix", "utc", "date", "tick", "ticks", "sample", "counter"}
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d?-\w{3}-\d{2,4}"
_TIME = r"\d\d?:\d\d(?::\d\d)?(?:[.,:]\d+)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?"
_DATE_AND_TIME = re.compile(rf"(?:{_DATE})(?:[T ,_]+{_TIME})?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(_TIME, re.IGNORECASE)
_UNIX_SECONDS = (1e9, 4e9)  # from 2001 to 2096

# In fewer rows, a real feature may well count up, never repeat, or follow the label.
_ROWS_TO_JUDGE = 20
_MOST_TIME_SLOTS = 48
_NEARLY_ALL = 0.95

TIMESTAMP, INDEX = "a timestamp", "an index of the rows"


@dataclass(frozen=True)
class Evidence:
    """What a column is judged against."""

    rows: Rows
    labels: Labels
    starts: Bools  # the rows that begin a file or a recording, where a clock may start again
    named: bool  # whether the columns have names of their own
    samples: bool  # whether the rows are raw samples


def feature_frame(
    evidence: Evidence, names: Sequence[str], kept: Collection[str], notes: list[str]
) -> pd.DataFrame:
    """The named columns, as numbers or categories, less those that are no features."""
    rows = evidence.rows
    converted: dict[str, Array | Texts] = {}
    left_out: dict[str, list[str]] = {}
    for name in names:
        column = rows.frame[name]
        values: Array | Texts
        if cells.is_numeric(column):
            values = column.to_numpy()
        else:
            values = cells.numbers_or_categories(rows, name, notes, kept=name in kept)
            converted[name] = values
        if name not in kept and (reason := _judge(name, values, evidence, notes)):
            left_out.setdefault(reason, []).append(name)

    for reason, columns in left_out.items():
        notes.append(f"Left out {quoted(columns)}: {reason} (--keep overrides this).")
    unwanted = {name for columns in left_out.values() for name in columns}
    features = [name for name in names if name not in unwanted]
    if not features:
        why = "".join(f"; {quoted(columns)}: {reason}" for reason, columns in left_out.items())
        raise InputError(f"no column is left to learn from{why}")
    frame = rows.frame[features].copy(deep=False)
    for name in converted.keys() - unwanted:
        values = converted[name]
        frame[name] = values.cells() if isinstance(values, Texts) else values
    return frame


def has_clock_name(name: str) -> bool:
    words = set(name_words(name))
    return bool(words & _STAMP_WORDS) or (bool(words) and words <= _CLOCK_WORDS)


def is_clock(values: Array, starts: Bools) -> bool:
    """Whether numbers rise from each row to the next, in steps of much the same size."""
    steps = _steps(values, starts)
    if len(steps) < _ROWS_TO_JUDGE - 1 or (steps > 0).mean() < _NEARLY_ALL:
        return False
    return bool(np.quantile(steps, 0.8) <= 3 * np.quantile(steps, 0.2))


def _judge(name: str, values: Array | Texts, evidence: Evidence, notes: list[str]) -> str | None:
    """Why a column is no feature, if it plainly is none."""
    if isinstance(values, Texts):
        return _judge_text(name, values, evidence, notes)
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty"
    if _is_timestamp(name, values, evidence):
        return TIMESTAMP
    if _has_index_name(name) and _are_row_numbers(name, values, evidence):
        return INDEX
    if _is_named_after_label(name, evidence.labels) and _follows(values, evidence.labels):
        return "a copy of the label"
    if _counts_rows(values) and not evidence.samples:
        if not evidence.named and name == evidence.rows.frame.columns[0]:
            raise _unclear(name, "counts the rows, as a saved index does")
        notes.append(f"Kept {quote(name)}, though it counts the rows (--drop leaves it out).")
    return None


def _judge_text(name: str, texts: Texts, evidence: Evidence, notes: list[str]) -> str | None:
    values, distinct = texts.codes, texts.distinct
    some = distinct[:200]
    if all(map(_DATE_AND_TIME.fullmatch, some)):
        return TIMESTAMP
    many = len(distinct) > _MOST_TIME_SLOTS
    if all(map(_TIME_OF_DAY.fullmatch, some)) and (many or evidence.samples):
        return TIMESTAMP
    if len(distinct) == len(values) and _has_index_name(name):
        return INDEX
    if len(distinct) >= _ROWS_TO_JUDGE and len(distinct) >= _NEARLY_ALL * (values >= 0).sum():
        return "text that hardly ever repeats, such as names or identifiers"

    labels = evidence.labels
    if len(distinct) == len(labels.values) and _follows(values, labels):
        classes = {loosely(str(label)) for label in labels.values.tolist()}
        same_words = {loosely(text) for text in distinct} == classes
        judged = len(values) >= _ROWS_TO_JUDGE
        names_of_numbers = judged and labels.values.dtype.kind == "i" and len(distinct) > 2
        if same_words or names_of_numbers or _is_named_after_label(name, labels):
            return "a copy of the label"
        if not evidence.samples and judged:
            raise _unclear(name, "matches the label one to one, as a copy of it would")
        notes.append(f"Column {quote(name)} matches the label one to one.")
    return "text, which cannot be an axis" if evidence.samples else None


def _unclear(name: str, finding: str) -> InputError:
    return InputError(
        f"column {quote(name)} {finding}: leave it out with --drop, "
        "or give --keep if it is a feature"
    )


def _steps(values: Array, starts: Bools) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(values.astype(np.float64))[~starts[1:]]
    return np.asarray(steps[np.isfinite(steps)])


def _is_timestamp(name: str, values: Array, evidence: Evidence) -> bool:
    if not evidence.named:
        if name != evidence.rows.frame.columns[0] or not is_clock(values, evidence.starts):
            return False
        return (evidence.samples and evidence.rows.frame.shape[1] > 1) or _is_unix_time(values)
    words = set(name_words(name))
    if not has_clock_name(name):
        timely = "time" in words or "date" in words
        return timely and (
            _is_unix_time(values) or (evidence.samples and is_clock(values, evidence.starts))
        )
    if words & (_STAMP_WORDS - {"epoch", "uptime"}) or _is_unix_time(values):
        return True
    steps = _steps(values, evidence.starts)
    if evidence.samples:  # a coarse clock stands still for many samples, but never runs back
        return bool((steps > 0).any() and (steps >= 0).mean() >= _NEARLY_ALL)
    return is_clock(values, evidence.starts)


def _is_unix_time(values: Array) -> bool:
    """In seconds, or in thousandths, millionths or billionths of one."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    earliest, latest = _UNIX_SECONDS
    return any(earliest * unit <= low and high <= latest * unit for unit in (1, 1e3, 1e6, 1e9))


def _has_index_name(name: str) -> bool:
    words = name_words(name)
    return " ".join(words) in _INDEX_NAMES or words[-1] == "id" or name.startswith(SAVED_INDEX)


def _are_row_numbers(name: str, values: Array, evidence: Evidence) -> bool:
    """Whole numbers that do not repeat within a file. pandas' own index may, after a concat."""
    if not (np.isfinite(values).all() and (values % 1 == 0).all()):
        return False
    if name.startswith(SAVED_INDEX):
        return True
    pairs = pd.DataFrame({"start": evidence.starts.cumsum(), "value": values})
    return bool(pairs.duplicated().mean() <= 1 - _NEARLY_ALL) and not evidence.starts.all()


def _counts_rows(values: Array) -> bool:
    first = values[0]
    return bool(
        len(values) >= _ROWS_TO_JUDGE
        and first in (0, 1)
        and values[-1] == int(first) + len(values) - 1
        and (np.diff(values) == 1).all()
    )


def _is_named_after_label(name: str, labels: Labels) -> bool:
    words = set(name_words(name))
    of_label = set(name_words(labels.columns[0])) if len(labels.columns) == 1 else set()
    related = bool(words and of_label) and (of_label <= words or words <= of_label)
    return related or not words.isdisjoint(LABEL_WORDS)


def _follows(values: Array, labels: Labels) -> bool:
    """Whether each class has one value, and each value one class."""
    count = len(labels.values)
    for part in (slice(1000), slice(None)):  # the first rows rule out most columns
        known = labels.codes[part] >= 0
        classes = labels.codes[part][known]
        codes, distinct = pd.factorize(values[part][known], use_na_sentinel=False)
        if not len(distinct) == len(pd.unique(classes)) == len(pd.unique(codes * count + classes)):
            return False
    return labels.values.ndim == 1 and count > 1
