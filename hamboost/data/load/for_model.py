"""Reading files for an existing model, which says what columns and classes to look for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hamboost._support.arrays import Bools, Doubles, Indices
from hamboost._support.files import PathLike
from hamboost._support.messages import counted, note, quote, quoted
from hamboost.columns import to_float32
from hamboost.data.columns import cells, clocks
from hamboost.data.columns.labels import Labels, labels_of_files, read_groups, read_labels
from hamboost.data.finding import find_sources
from hamboost.data.formats.read import read_tables
from hamboost.data.load.examples import Examples, files_of
from hamboost.data.options import GUESS, ReadOptions
from hamboost.data.paths.classes import classes_from_paths, known_classes_from_paths
from hamboost.data.paths.parts import to_evaluate
from hamboost.data.paths.patterns import match_paths
from hamboost.data.recordings.cutting import MOST_LIKELY_AXES, Devices, Recordings
from hamboost.data.recordings.timeline import Timeline
from hamboost.data.sources import Source, pass_over
from hamboost.data.spelling import LABEL_WORDS, distinct_names, is_ambiguous
from hamboost.data.table import (
    UNNAMED,
    Header,
    JoinedRows,
    NoSuchColumnError,
    Request,
    Table,
    names_among,
    note_tables,
)
from hamboost.errors import InputError
from hamboost.model.schema import Schema
from hamboost.windows.recipe import Recipe
from hamboost.windows.scaling import to_int16

_INT16_MAX = np.iinfo(np.int16).max


@dataclass(frozen=True)
class _Plan:
    """Which of a table's columns are what."""

    inputs: list[str]  # in the model's order
    labels: list[str]  # empty if the table has none
    group: list[str]  # one or none
    spare: list[str]
    by_position: bool


class _Matcher:
    """Finds a model's columns in any header."""

    def __init__(self, model: Schema, label: Sequence[str], group: str | None) -> None:
        self.model, self.label, self.group = model, label, [group] if group else []
        self.inputs = list(model.recipe.axes if model.recipe else (c.name for c in model.columns))
        self.labels = [model.label] if model.label else []
        if model.multilabel:
            self.labels = [str(name) for name in model.classes]
        # Trained on an array, or on a file with no header.
        self.nameless = all(re.fullmatch(r"x\d+", name) for name in self.inputs)

    def request(self, options: ReadOptions) -> Request:
        given = names_among([*self.label, *self.group])
        expected = [*self.inputs, *self.labels, *given]
        by_row, mark = not self.model.recipe, self.model.decimal
        return Request(expected, self._verbatim, options, by_row, mark, len(self.inputs) == 1)

    def plan(self, header: Header) -> _Plan:
        group = [header.find(name, "--group") for name in self.group]
        labels = header.find_all(self.label, "--label") or self._labels_in(header)
        if labels and len(labels) != (count := len(self.labels) or 1):
            raise InputError(f"--label: this model needs {counted(count, 'label column')}")
        inputs, by_position = self._inputs_in(header, {*labels, *group})
        if not set(labels).isdisjoint(inputs):
            labels = []
        taken = {*inputs, *labels, *group}
        spare = [name for name in header.names if name not in taken and UNNAMED not in name]
        return _Plan(inputs, labels, group, spare, by_position)

    def _verbatim(self, header: Header) -> list[str]:
        plan = self.plan(header)
        columns = () if self.model.recipe else self.model.columns
        texts = [name for name, column in zip(plan.inputs, columns, strict=False) if column.is_text]
        return [*texts, *plan.labels, *plan.group, *(plan.spare if len(plan.spare) == 1 else ())]

    def _labels_in(self, header: Header) -> list[str]:
        found = header.match([*self.labels, *self.inputs])
        if self.labels and all(name in found for name in self.labels):
            return [found[name] for name in self.labels]
        if self.model.multilabel or (self.labels and not self.nameless):
            return []
        usual = header.match(LABEL_WORDS).values()
        return [name for name in usual if name not in found.values()][:1]

    def _inputs_in(self, header: Header, others: set[str]) -> tuple[list[str], bool]:
        found = header.match(self.inputs)
        rest = [name for name in header.names if name not in others]
        if not header.named:
            if len(header.names) == len(self.inputs) and not self.label:
                return list(header.names), True
            if len(rest) == len(self.inputs) or len(rest) == self._values_in_window():
                return rest, True
        if len(found) == len(self.inputs):
            return [found[name] for name in self.inputs], False
        if not header.named:
            raise NoSuchColumnError(
                f"it has no header and {counted(len(header.names), 'column')}, but the model takes "
                f"{len(self.inputs)}: {quoted(self.inputs)}"
            )
        # Sensors' axes are often called x, y and z in one file and nothing in the next.
        if self.model.recipe:
            rest = [name for name in rest if not clocks.has_clock_name(name)]
        rest = [name for name in rest if UNNAMED not in name]
        if self.nameless and not found and len(rest) == len(self.inputs):
            return rest, True
        absent = [name for name in self.inputs if name not in found]
        raise NoSuchColumnError(
            f"it lacks the model's {'column' if len(absent) == 1 else 'columns'} {quoted(absent)}"
        )

    def _values_in_window(self) -> int | None:
        recipe = self.model.recipe
        values = recipe.length * len(recipe.axes) if recipe and recipe.length else 0
        return values if values > MOST_LIKELY_AXES else None


def load_to_evaluate(
    model: Schema,
    paths: Sequence[Path],
    label: Sequence[str],
    group: str | None,
    options: ReadOptions,
) -> Examples:
    """The labelled examples that a model is measured on. A model of events gets whole takes."""
    return load_for_model(
        model,
        to_evaluate(paths),
        labelled=True,
        label=label,
        group=group,
        options=options,
        streams=bool(model.events),
    )


def load_for_model(
    model: Schema,
    paths: Sequence[PathLike | Source],
    *,
    labelled: bool,
    label: Sequence[str] = (),
    group: str | None = None,
    options: ReadOptions = GUESS,
    streams: bool = False,
) -> Examples:
    """Read what `model.scores` takes, and if `labelled`, the true labels in the model's own type.

    `label` names their columns, where the model does not. In a table of raw samples, a recording
    ends where the label or the column `group` changes. With `streams`, recordings stay whole.
    """
    matcher = _Matcher(model, label, group)
    tables = read_tables(find_sources(paths), matcher.request(options))
    files = files_of(tables)
    plans = {table.header: matcher.plan(table.header) for table in tables}
    classes = None
    if not all(plan.labels for plan in plans.values()):
        plans = {header: _without_labels(plan) for header, plan in plans.items()}
        by_path = labelled and not model.multilabel
        if by_path and (found := _classes_by_path(model, tables, options.pattern)):
            lacking = [table.source for table, name in zip(tables, found, strict=True) if not name]
            pass_over(lacking, "no class")
            tables, classes = list(compress(tables, found)), list(filter(None, found))
        elif labelled:
            plans = _with_spare_as_labels(matcher, tables)
    if not (labelled or model.recipe):
        tables = [_with_empty_rows(table, plans[table.header]) for table in tables]
    note_tables(tables)
    rows, plan = _join(matcher, tables, plans)

    labels = None
    if classes:
        labels = labels_of_files(rows, classes, model.classes)
    elif plan.labels and (labelled or model.recipe):
        labels = read_labels(rows, plan.labels, model.classes)
    usable = labels.present(rows) if labels and labelled else np.ones(len(rows), bool)
    if model.recipe:
        spare = [plans[table.header].spare for table in tables]
        examples, first = _of_samples(
            model.recipe, rows, plan, spare, labels, usable, options, streams
        )
    else:
        rows.note_dividers()
        features = _features(model, rows, bool(options.decimal))
        examples = Examples(features, origins=rows.origins()).take(usable)
        first = np.flatnonzero(usable)
    if labels and labelled:
        examples = replace(examples, y=labels.at(first), label_names=labels.columns)
    return replace(examples, recipe=model.recipe, files=files)


def _classes_by_path(model: Schema, tables: Sequence[Table], pattern: str | None) -> Sequence[Any]:
    sources = [table.source for table in tables]
    if pattern and "{label}" in pattern:
        return [match and match.label for match in match_paths(pattern, sources)]
    if any(source.listed_as for source in sources):
        return [source.listed_as for source in sources]
    known = known_classes_from_paths(sources, model.classes)
    # A model that tells unknown inputs is also measured on classes that it never saw.
    return known or (classes_from_paths(sources) if getattr(model, "unknown", None) else [])


def _without_labels(plan: _Plan) -> _Plan:
    return replace(plan, labels=[], spare=[*plan.spare, *plan.labels])


def _with_spare_as_labels(matcher: _Matcher, tables: Sequence[Table]) -> dict[Header, _Plan]:
    """A model that was given no name for its label takes the only column that is left."""
    plans = {}
    for table in tables:
        plan = matcher.plan(table.header)
        if not plan.labels:
            if matcher.labels or len(plan.spare) != 1:
                wanted = f"no column {quoted(matcher.labels)}" if matcher.labels else "no labels"
                raise InputError(
                    f"{table.source.name}: it has {wanted}, and its path names none of the "
                    "model's classes; name the column of true labels with --label"
                )
            plan = replace(plan, labels=plan.spare, spare=[])
        plans[table.header] = plan
    note(f"Took the true labels from column {quoted(plan.labels)}.")
    return plans


def _with_empty_rows(table: Table, plan: _Plan) -> Table:
    """Where there are only features, a row such as `,,` is one with all of them missing, and
    without its prediction the later ones would be out of line."""
    if not len(table.empty_rows):
        return table
    count = counted(len(table.empty_rows), "row")
    if len(plan.inputs) < len(table.header.names):
        return replace(table, notes=(*table.notes, f"passed over {count} of empty cells"))
    frame = table.frame.reindex(np.union1d(table.frame.index, table.empty_rows))
    return replace(table, frame=frame, notes=(*table.notes, f"every value is missing in {count}"))


def _join(
    matcher: _Matcher, tables: Sequence[Table], plans: dict[Header, _Plan]
) -> tuple[JoinedRows, _Plan]:
    """All the rows under the model's names, and the plan of that one table."""
    first = plans[tables[0].header]
    inputs = matcher.inputs if len(first.inputs) == len(matcher.inputs) else first.inputs
    names = distinct_names([*inputs, *first.labels, *first.group])
    frames = []
    for table in tables:
        plan = plans[table.header]
        if len(plan.inputs) != len(inputs):
            raise InputError(f"{table.source.name}: only some of the files have a window in a row")
        frame = table.frame[[*plan.inputs, *plan.labels, *plan.group]]
        frames.append(frame.set_axis(names, axis=1))
    for table in tables:
        plan = plans[table.header]
        if plan.by_position and table.header.named == matcher.nameless:
            note(f"{table.source.name}: matched the columns by position, not by name.")
            break
        if not table.header.named and plan.spare:
            _refuse_clock_as_axis(matcher.model, table, plan)
            note(f"{table.source.name}: has no header; did not use {quoted(plan.spare)}.")
            break
    labels_end = len(inputs) + len(first.labels)
    joined = _Plan(inputs, names[len(inputs) : labels_end], names[labels_end:], [], False)
    return JoinedRows.join(tables, frames), joined


def _refuse_clock_as_axis(model: Schema, table: Table, plan: _Plan) -> None:
    column = table.frame[plan.inputs[0]]
    steps = np.diff(column.to_numpy()) if cells.is_numeric(column) else np.zeros(0)
    if model.recipe and len(steps) >= clocks.ROWS_TO_JUDGE - 1 and clocks.rises_steadily(steps):
        raise InputError(
            f"{table.source.name}: column {quote(plan.inputs[0])} seems to be a timestamp, "
            "where the model expects an axis; remove it, or add a header"
        )


def _features(model: Schema, rows: JoinedRows, decimal_is_given: bool) -> pd.DataFrame:
    frame = rows.frame.iloc[:, : len(model.columns)].copy(deep=False)
    for column, dtype in zip(model.columns, frame.dtypes, strict=True):
        if column.is_text:
            known = [category for category in column.categories if category is not None]
            frame[column.name] = cells.known_categories(rows, column.name, known).cells()
        elif dtype.kind not in "biuf":
            frame[column.name] = cells.numbers(rows, column.name)
    _check_gaps(model, frame, rows)
    if not decimal_is_given:
        _refuse_thousands_as_fractions(model, frame, rows)
    return frame


def _refuse_thousands_as_fractions(model: Schema, frame: pd.DataFrame, rows: JoinedRows) -> None:
    """Where training had whole numbers in the thousands, 77.516 is hardly a fraction."""
    for column in model.used_columns:
        if column.range and column.range[1] >= 1000 and frame[column.name].dtype.kind == "f":
            values = frame[column.name].to_numpy()
            at = np.flatnonzero(values > np.floor(values))
            texts = [f"{value:.3f}" for value in values[at[:100]]]
            exact = np.array_equal(np.array(texts, float), values[at[:100]])
            if exact and all(map(is_ambiguous, texts)) and any(t[-1] != "0" for t in texts):
                raise cells.ambiguous_number(rows.where(at[0], column.name), texts[0])


def _check_gaps(model: Schema, frame: pd.DataFrame, rows: JoinedRows) -> None:
    """The trees learned nothing of missing values in a column that had none in training."""
    gaps = frame[[column.name for column in model.used_columns if not column.has_missing]].isna()
    if not (count := int(gaps.any(axis=1).sum())):
        return
    for table, (begin, end) in zip(rows.tables, pairwise(rows.bounds), strict=True):
        if len(empty := gaps.columns[gaps.iloc[begin:end].all()]):
            raise InputError(
                f"{table.source.name}: the model needs the values of {quoted(empty)}, which "
                "training always had, and here there are none"
            )
    first = rows.where(gaps.any(axis=1).argmax())
    note(
        f"A value that training always had is missing in {counted(count, 'row')} (first: "
        f"{first}), whose prediction is a guess: {quoted(gaps.columns[gaps.any()])}."
    )


def _of_samples(
    recipe: Recipe,
    rows: JoinedRows,
    plan: _Plan,
    spare: Sequence[Sequence[str]],
    labels: Labels | None,
    usable: Bools,
    options: ReadOptions,
    streams: bool,
) -> tuple[Examples, Indices]:
    """The windows, and the row where each begins. `spare` are each table's other columns."""
    samples: Doubles = np.column_stack([cells.numbers(rows, name) for name in plan.inputs])
    samples = samples.astype(np.float64, copy=False)
    scaled = to_int16(recipe.scales, to_float32(samples.reshape(-1, len(recipe.axes))))
    at_an_end = (scaled == _INT16_MAX) | (scaled < -_INT16_MAX)
    if beyond := np.count_nonzero(at_an_end & (scaled != samples.reshape(scaled.shape))):
        note(f"Clipped {counted(int(beyond), 'value')} beyond the model's range of samples.")
    if len(plan.inputs) > len(recipe.axes):
        X = samples.reshape(len(rows), -1, len(recipe.axes))
        return Examples(X, origins=rows.origins()).take(usable), np.flatnonzero(usable)

    times, others = [], []
    for table, names in zip(rows.tables, spare, strict=True):
        unnamed = [name for name in table.header.names if UNNAMED in name]
        taken = set(table.header.names) - {*names, *unnamed}
        table = cells.with_own_numbers(table, taken)  # a lone spare was kept as text, for a label
        clock_names = clocks.clock_columns([table], taken, options)
        times.append(clocks.read_clock(table, clock_names, options))
        others.append([name for name in names if name not in clock_names])
    shared = [name for name in others[0] if all(name in names for names in others)]
    frame = pd.DataFrame(index=rows.frame.index)
    if shared:
        frame = pd.concat([table.frame[shared] for table in rows.tables], ignore_index=True)
    given = {name: read_groups(rows, name) for name in plan.group}
    devices, classes = (
        Devices.among(rows, frame, times, given, samples),
        labels.codes if labels else None,
    )
    found = Timeline(rows, times, devices.codes, classes, samples).recordings()
    if options.rate and not recipe.rate:
        note("The model does not know its sample rate, so --rate changes nothing.")
    recordings = Recordings.of(rows, samples, found, recipe.rate, options.rate)
    windows = (
        recordings.streams(usable)
        if streams
        else recordings.windows(recipe.length, recipe.hop, usable)
    )
    first_rows, origins = recordings.row[windows.first], recordings.origins(windows)
    return Examples(windows.X, groups=windows.recording, origins=origins), first_rows
