"""Reading files to train on: nothing is known yet but what the options say."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from hamboost._support.arrays import Doubles, Indices
from hamboost._support.files import PathLike
from hamboost._support.messages import counted, note, quote, quoted
from hamboost.columns import default_names
from hamboost.data.columns import clocks, identifiers
from hamboost.data.columns.cells import is_numeric
from hamboost.data.columns.labels import describe_classes
from hamboost.data.columns.pruning import TIMESTAMP
from hamboost.data.columns.subjects import subjects_among
from hamboost.data.finding import find_sources
from hamboost.data.formats.read import read_tables
from hamboost.data.load.examples import Examples, files_of
from hamboost.data.load.labelled import ONE_CLASS_HINT, LabelledRows, Roles, labelled_rows
from hamboost.data.options import GUESS, ReadOptions
from hamboost.data.paths import groupings
from hamboost.data.recordings import rates
from hamboost.data.recordings.cutting import MOST_LIKELY_AXES, Devices, Recordings, describe_rate
from hamboost.data.recordings.timeline import Timeline, piece_starts
from hamboost.data.sources import Source
from hamboost.data.spelling import is_number
from hamboost.data.table import JoinedRows
from hamboost.errors import InputError
from hamboost.model.schema import DecimalMark
from hamboost.windows.recipe import MAX_LENGTH, Recipe
from hamboost.windows.scaling import choose_scale

Window: TypeAlias = int | Literal["whole", "rows", "takes"] | None
_ID = "an id, and no feature"
_SLOWEST_SENSOR_HZ = 5  # rows that come more slowly may well be features


def load_for_training(
    paths: Sequence[PathLike | Source],
    *,
    label: Sequence[str],
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    group: str | None = None,
    weight: str | None = None,
    window: Window = None,
    hop: int | None = None,
    options: ReadOptions = GUESS,
    may_be_one_class: bool = False,
) -> Examples:
    """Read tables or recordings, as docs/data.md describes.

    With no `label`, the class comes from each file's path; several make a multi-label problem.
    An example is `window` samples, a "whole" recording, or one of the "rows". By default it is a
    row, unless the classes come from paths and each has several recordings. "takes" are whole
    recordings of any length, from which a model of events will cut its own windows.
    """
    hop = _checked_hop(window, hop)
    roles = Roles(label, keep, drop, [group] if group else [], [weight] if weight else [])
    tables = read_tables(find_sources(paths), roles.request(options))
    read = labelled_rows(tables, roles, window not in (None, "rows"), options, may_be_one_class)
    length = window if isinstance(window, int) else None
    if length and not read.named and _holds_windows(len(read.candidates), length):
        examples = _of_window_rows(read, length, hop)
    elif window == "rows" or (window is None and (label or not _may_be_samples(read))):
        examples = _of_table(read)
    else:
        examples = _of_samples(read, window, hop)
    if not may_be_one_class:
        _require_two_classes(examples)
    return replace(examples, files=files_of(tables), decimal=_decimal_mark(read.rows))


def _checked_hop(window: Window, hop: int | None) -> int | None:
    if not isinstance(window, int):
        if hop is not None:
            raise InputError("--hop needs a --window of a number of samples")
        return None
    hop = max(window // 2, 1) if hop is None else hop
    return Recipe(("any",), window, hop).hop  # checks both before any file is read


def _decimal_mark(rows: JoinedRows) -> DecimalMark | None:
    """The mark for the model to remember: none where no number had a comma."""
    if rows.mark == ",":
        return ","
    texts = rows.frame.head(200).select_dtypes(exclude=["number", "bool"]).stack()
    return "." if any("," in str(text) and is_number(str(text)) for text in texts) else None


def _require_two_classes(examples: Examples) -> None:
    y = examples.y
    if y is not None and y.ndim == 1 and (y == y[0]).all():
        where = f" in column {quoted(examples.label_names)}" if examples.label_names else ""
        raise InputError(
            f"there is only one class{where}, {quote(y[0])}: training needs two. {ONE_CLASS_HINT}"
        )


def _of_table(read: LabelledRows) -> Examples:
    rows, classes = read.rows, read.labels.codes
    ids = identifiers.repeating_ids(rows, read.open_columns)
    subjects = subjects_among(ids, classes)
    frame, timestamps = read.features(samples=False, settled=dict.fromkeys(subjects, _ID))
    groups = read.groups or groupings.coarsest(subjects, classes)
    if not groups and not read.roles.weight:
        identifiers.refuse_unnamed_id(frame, classes, read.roles.keep)
    others = {name: codes for name, codes in ids.items() if name in frame}
    examples = Examples(frame, order=_order_in_time(rows, timestamps, read.options))
    return _of_rows(examples, read, groups, {} if groups else others)


def _order_in_time(
    rows: JoinedRows, timestamps: Sequence[str], options: ReadOptions
) -> Indices | None:
    """Each row's place in its file's time, where the rows are not already in that order."""
    if not timestamps and not options.time:
        return None
    found = [clocks.read_clock(table, timestamps, options) for table in rows.tables]
    if not all(found):
        return None
    times = np.concatenate([clock.times for clock in found if clock])
    if (np.diff(times) < 0).mean() < 0.25:
        return None
    return np.argsort(np.lexsort((times, rows.file)))


def _of_rows(
    examples: Examples, read: LabelledRows, groups: dict[str, Indices], ids: dict[str, Indices]
) -> Examples:
    """One example for each row."""
    rows, labels = read.rows, read.labels
    rows.note_dividers()
    present = labels.present(rows)
    noun, codes = next(iter(groups.items()), ("group", None))
    every_row = np.arange(len(rows))
    examples = replace(
        examples,
        y=labels.at(slice(None)),
        label_names=labels.columns,
        groups=codes,
        group_noun=noun,
        crossings={} if groups else groupings.crossings(rows, every_row, labels, every_row, ids),
        weights=read.weights(),
        origins=rows.origins(),
    )
    if labels.values.ndim == 1:
        note(describe_classes(labels, present, "rows"))
    return examples.take(present)


def _as_samples(frame: pd.DataFrame) -> Doubles:
    for name, column in frame.items():
        if not is_numeric(column):
            raise InputError(f"column {quote(name)} holds text, so it cannot be an axis")
    return np.ascontiguousarray(frame.to_numpy(np.float64))


def _holds_windows(width: int, length: int) -> bool:
    return width > MOST_LIKELY_AXES and width % length == 0 and width // length <= MOST_LIKELY_AXES


def _of_window_rows(read: LabelledRows, length: int, hop: int | None) -> Examples:
    frame, _ = read.features(samples=True, settled={})
    if not _holds_windows(frame.shape[1], length):
        raise InputError(
            f"the {frame.shape[1]:,} columns that are left do not make windows of {length:,}"
        )
    X = _as_samples(frame).reshape(len(frame), length, -1)
    axes = tuple(default_names(X.shape[2]))
    note(f"Each row is one window: {length:,} samples of {counted(len(axes), 'value')}.")
    recipe = Recipe(axes, length, hop, choose_scale(X, axes), read.options.rate)
    return _of_rows(Examples(X, recipe=recipe), read, read.groups, {})


def _may_be_samples(read: LabelledRows) -> bool:
    """Whether files without a label column could hold recordings, and not a table each."""
    rows = read.rows
    if rows.frame.shape[1] > MOST_LIKELY_AXES or len(rows) < 2 * piece_starts(rows).sum():
        return False
    numeric = sum(is_numeric(column) for _, column in rows.frame.items())
    return any(len(table.dividers) for table in rows.tables) or 2 * numeric >= rows.frame.shape[1]


def _of_samples(read: LabelledRows, window: Window, hop: int | None) -> Examples:
    rows, labels, options = read.rows, read.labels, read.options
    taken = {*read.roles.label, *read.roles.keep, *read.roles.group, *read.roles.weight}
    clock_names = clocks.clock_columns(rows.tables, taken, options)
    times = [clocks.read_clock(table, clock_names, options) for table in rows.tables]
    timely = clock_names.union(clocks.named_as_clocks(read.open_columns))
    settled = {name: TIMESTAMP for name in read.open_columns if name in timely}
    rest = [name for name in read.open_columns if name not in settled]
    openings = labels.codes[piece_starts(rows) & (labels.codes >= 0)]
    several_takes = (np.bincount(openings, minlength=len(labels.values)) > 1).mean() > 0.5
    if window is None and not several_takes and not any(clock and clock.unit for clock in times):
        return _table_unless_serial(read)
    numeric = rows.frame[rest].select_dtypes("number").to_numpy(np.float64)
    devices = Devices.among(rows, rows.frame[rest], times, read.groups, numeric)
    ids = {name: codes for name, codes in devices.columns.items() if name in rest}
    others = [name for name in read.candidates if name not in {*settled, *ids}]
    numeric = rows.frame[others].select_dtypes("number").to_numpy(np.float64)
    found = Timeline(rows, times, devices.codes, labels.codes, numeric).recordings()
    rate = options.rate or rates.commonest_rate(found)
    if window is None and not several_takes:
        if not rate or rate < _SLOWEST_SENSOR_HZ:
            return _table_unless_serial(read)
        firsts = labels.codes[[recording.rows[0] for recording in found]]
        if (np.bincount(firsts[firsts >= 0]) > 2).mean() <= 0.5:
            raise _samples_or_rows(f"a clock at {rate:g} Hz")

    frame, _ = read.features(samples=True, settled=settled | dict.fromkeys(ids, _ID))
    recordings = Recordings.of(rows, _as_samples(frame), found, rate)
    length = window if isinstance(window, int) else None
    usable = labels.present(rows)
    windows = (
        recordings.streams(usable) if window == "takes" else recordings.windows(length, hop, usable)
    )
    groups = read.groups or groupings.coarsest(ids, labels.codes)
    noun, codes = next(iter(groups.items()), ("recording", None))
    if codes is None:
        classes = labels.codes[recordings.row[windows.first]]
        inside, codes, divided = recordings.group(windows, classes, hop)
        windows, noun = windows.take(inside), "stretch of the same recording" if divided else noun
    else:
        codes = codes[recordings.row[windows.first]]
    first_rows, axes = recordings.row[windows.first], tuple(frame.columns)
    lost = np.setdiff1d(labels.codes[labels.codes >= 0], labels.codes[first_rows])
    if len(lost) and labels.values.ndim == 1:
        raise InputError(
            f"class {quoted(labels.values[lost])} has no example: try a shorter --window"
        )
    longest = None if length else min(int(windows.length.max()), MAX_LENGTH)
    recipe = Recipe(axes, length, hop, choose_scale(windows.X, axes), rate, longest)

    firsts = first_rows[np.unique(windows.recording, return_index=True)[1]]
    pace = f" at {describe_rate(rate, [] if options.rate else times, found)}" if rate else ""
    each = "one example each"
    if length:
        each = f"cut into windows of {length:,} samples, one every {hop:,}"
    note(f"Read {counted(len(firsts), 'recording')} of {quoted(axes)}{pace}, {each}.")
    if labels.values.ndim == 1:
        note(describe_classes(labels, firsts, "recordings"))
        if length:
            note(describe_classes(labels, first_rows, "windows"))
    weights = read.weights()
    return Examples(
        windows.X,
        y=labels.at(first_rows),
        label_names=labels.columns,
        groups=codes,
        group_noun=noun,
        crossings={} if groups else groupings.crossings(rows, first_rows, labels, codes, {}),
        weights=None if weights is None else windows.means(weights[recordings.row]),
        recipe=recipe,
        origins=recordings.origins(windows),
    )


def _table_unless_serial(read: LabelledRows) -> Examples:
    """A file for each class holds a table, unless each row nearly repeats the one before."""
    examples = _of_table(read)
    assert isinstance(examples.X, pd.DataFrame)
    values = examples.X.select_dtypes("number").to_numpy(np.float64)[: read.rows.bounds[1]]
    if len(values) >= 100 and values.shape[1]:
        with np.errstate(all="ignore"):
            near = np.nansum(np.abs(np.diff(values, axis=0)), axis=0)
            far = np.nansum(np.abs(values - np.random.default_rng(0).permutation(values)), axis=0)
        if (near < far / 2).mean() > 0.5:
            raise _samples_or_rows("each row is close to the one before")
    return examples


def _samples_or_rows(sign: str) -> InputError:
    return InputError(
        f"the rows seem to be raw samples ({sign}), in one recording for each class: give --window "
        "and a number of samples, or --window rows if each row is an example"
    )
