"""Reading files for an existing model, which says what columns and classes to look for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hamboost.arrays import Bools, Doubles, Indices
from hamboost.data import cells
from hamboost.data.examples import Examples, files_of
from hamboost.data.formats import read_tables
from hamboost.data.labels import (
    Labels,
    describe_classes,
    labels_of_files,
    read_groups,
    read_labels,
)
from hamboost.data.pathclasses import keep_classified, known_classes_from_paths
from hamboost.data.pruning import has_clock_name, is_clock
from hamboost.data.recordings import MOST_LIKELY_AXES, Recordings, find_starts
from hamboost.data.sources import find_sources
from hamboost.data.spelling import LABEL_WORDS, distinct_names
from hamboost.data.table import (
    UNNAMED,
    Header,
    NoSuchColumnError,
    Request,
    Rows,
    Table,
    names_among,
    table_notes,
)
from hamboost.data.wording import counted, quote, quoted
from hamboost.errors import InputError
from hamboost.files import PathLike
from hamboost.model import Model
from hamboost.recipe import Recipe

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

    def __init__(self, model: Model, label: Sequence[str], group: str | None) -> None:
        self.model, self.label, self.group = model, label, [group] if group else []
        self.inputs = list(model.recipe.axes if model.recipe else (c.name for c in model.columns))
        self.labels = [model.label] if model.label else []
        if model.multilabel:
            self.labels = [str(name) for name in model.classes]
        # Trained on an array, or on a file with no header.
        self.nameless = all(re.fullmatch(r"x\d+", name) for name in self.inputs)

    def request(self) -> Request:
        given = names_among([*self.label, *self.group])
        return Request([*self.inputs, *self.labels, *given], self._verbatim)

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
            rest = [name for name in rest if not has_clock_name(name)]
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


def load_for_model(
    model: Model,
    paths: Sequence[PathLike],
    *,
    labelled: bool,
    label: Sequence[str] = (),
    group: str | None = None,
) -> Examples:
    """Read what `model.scores` takes, and if `labelled`, the true labels in the model's own type.

    `label` names their columns, where the model does not. In a table of raw samples, a recording
    ends where the label or the column `group` changes.
    """
    notes: list[str] = []
    matcher = _Matcher(model, label, group)
    tables = read_tables(find_sources(paths, notes), matcher.request(), notes)
    files = files_of(tables)
    plans = {table.header: matcher.plan(table.header) for table in tables}
    classes = None
    if not all(plan.labels for plan in plans.values()):
        plans = {header: _without_labels(plan) for header, plan in plans.items()}
        by_path = labelled and not model.multilabel
        if by_path and (found := known_classes_from_paths(tables, model.classes)):
            tables, classes = keep_classified(tables, found, notes)
        elif labelled:
            plans = _with_spare_as_labels(matcher, tables, notes)
    if not (labelled or model.recipe):
        tables = [_with_empty_rows(table, plans[table.header]) for table in tables]
    notes += table_notes(tables)
    rows, plan = _join(matcher, tables, plans, notes)

    labels = None
    if classes:
        labels = labels_of_files(rows, classes, model.classes)
    elif plan.labels and (labelled or model.recipe):
        labels = read_labels(rows, plan.labels, model.classes, notes)
    usable = labels.present(rows, notes) if labels and labelled else np.ones(len(rows), bool)
    if model.recipe:
        examples, first = _of_samples(model.recipe, rows, plan, labels, usable, notes)
    else:
        notes += rows.divider_notes()
        examples = Examples(_features(model, rows, notes), origins=rows.origins()).take(usable)
        first = np.flatnonzero(usable)
    if labels and labelled:
        examples = replace(examples, y=labels.at(first), label_names=labels.columns)
        if classes:
            notes.append(describe_classes(labels, first, "examples"))
    return replace(examples, recipe=model.recipe, notes=tuple(notes), files=files)


def _without_labels(plan: _Plan) -> _Plan:
    return replace(plan, labels=[], spare=[*plan.spare, *plan.labels])


def _with_spare_as_labels(
    matcher: _Matcher, tables: Sequence[Table], notes: list[str]
) -> dict[Header, _Plan]:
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
    notes.append(f"Took the true labels from column {quoted(plan.labels)}.")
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
    matcher: _Matcher, tables: Sequence[Table], plans: dict[Header, _Plan], notes: list[str]
) -> tuple[Rows, _Plan]:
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
            notes.append(f"{table.source.name}: matched the columns by position, not by name.")
            break
        if not table.header.named and plan.spare:
            _refuse_clock_as_axis(matcher.model, table, plan)
            notes.append(f"{table.source.name}: has no header; did not use {quoted(plan.spare)}.")
            break
    labels_end = len(inputs) + len(first.labels)
    joined = _Plan(inputs, names[len(inputs) : labels_end], names[labels_end:], [], False)
    return Rows.join(tables, frames), joined


def _refuse_clock_as_axis(model: Model, table: Table, plan: _Plan) -> None:
    column = table.frame[plan.inputs[0]]
    starts = np.arange(len(column)) == 0
    if model.recipe and cells.is_numeric(column) and is_clock(column.to_numpy(), starts):
        raise InputError(
            f"{table.source.name}: column {quote(plan.inputs[0])} seems to be a timestamp, "
            "where the model expects an axis; remove it, or add a header"
        )


def _features(model: Model, rows: Rows, notes: list[str]) -> pd.DataFrame:
    frame = rows.frame.iloc[:, : len(model.columns)].copy(deep=False)
    for column, dtype in zip(model.columns, frame.dtypes, strict=True):
        if column.is_text:
            known = [category for category in column.categories if category is not None]
            frame[column.name] = cells.known_categories(rows, column.name, known, notes).cells()
        elif dtype.kind not in "biuf":
            frame[column.name] = cells.numbers(rows, column.name)
    return frame


def _of_samples(
    recipe: Recipe, rows: Rows, plan: _Plan, labels: Labels | None, usable: Bools, notes: list[str]
) -> tuple[Examples, Indices]:
    """The windows, and the row where each begins."""
    samples: Doubles = np.column_stack([cells.numbers(rows, name) for name in plan.inputs])
    samples = samples.astype(np.float64, copy=False)
    if beyond := int((np.abs(samples) > (_INT16_MAX + 1) / recipe.scale).sum()):
        notes.append(f"Clipped {counted(beyond, 'value')} beyond the model's range of samples.")
    if len(plan.inputs) > len(recipe.axes):
        X = samples.reshape(len(rows), -1, len(recipe.axes))
        return Examples(X, origins=rows.origins()).take(usable), np.flatnonzero(usable)

    keys = [read_groups(rows, name) for name in plan.group] + ([labels.codes] if labels else [])
    recordings = Recordings.of(rows, samples, find_starts(rows, keys))
    windows = recordings.windows(recipe.length, recipe.hop, usable, notes)
    origins = recordings.origins(windows)
    return Examples(windows.X, groups=windows.recording, origins=origins), windows.first
