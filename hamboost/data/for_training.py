"""Reading files to train on: nothing is known yet but what the options say."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from hamboost.arrays import Doubles, Indices
from hamboost.columns import default_names
from hamboost.data.cells import is_numeric
from hamboost.data.examples import Examples, files_of
from hamboost.data.formats import naming, read_tables
from hamboost.data.labels import (
    Labels,
    describe_classes,
    labels_of_files,
    read_groups,
    read_labels,
    read_weights,
)
from hamboost.data.pathclasses import classes_from_paths, keep_classified
from hamboost.data.pruning import Evidence, feature_frame
from hamboost.data.recordings import MOST_LIKELY_AXES, Recordings, find_starts
from hamboost.data.sources import find_sources, pass_over
from hamboost.data.spelling import LABEL_WORDS, is_number, same_name
from hamboost.data.table import (
    SAVED_INDEX,
    UNNAMED,
    Header,
    Request,
    Rows,
    Table,
    names_among,
    table_notes,
)
from hamboost.data.wording import counted, quote, quoted
from hamboost.errors import InputError
from hamboost.files import PathLike
from hamboost.recipe import Recipe
from hamboost.windows import choose_scale

Window: TypeAlias = int | Literal["whole", "rows"] | None


@dataclass(frozen=True)
class _Roles:
    """The columns that options name."""

    label: Sequence[str]
    keep: Sequence[str]
    drop: Sequence[str]
    group: Sequence[str]  # one or none, as is `weight`
    weight: Sequence[str]

    def request(self) -> Request:
        choices = [choice for role in vars(self).values() for choice in role]
        texts = replace(self, keep=(), drop=(), weight=())
        return Request(names_among(choices), lambda header: texts.found_in(header).not_features())

    def found_in(self, header: Header) -> "_Roles":
        found = {
            role: header.find_all(choices, f"--{role}") for role, choices in vars(self).items()
        }
        for role in ("group", "weight"):
            if len(found[role]) > 1:
                raise InputError(f"--{role} takes one column")
        for one, other in (("keep", "drop"), *(("label", role) for role in found)):
            if one != other and (both := set(found[one]) & set(found[other])):
                raise InputError(f"column {quote(min(both))} is given to --{one} and --{other}")
        return _Roles(**found)

    def not_features(self) -> set[str]:
        return {*self.label, *self.drop, *self.group, *self.weight} - set(self.keep)


def load_for_training(
    paths: Sequence[PathLike],
    *,
    label: Sequence[str],
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    group: str | None = None,
    weight: str | None = None,
    window: Window = None,
    hop: int | None = None,
) -> Examples:
    """Read tables or recordings, as docs/data.md describes.

    With no `label`, the class comes from each file's path; several make a multi-label problem.
    An example is `window` samples, a "whole" recording, or one of the "rows". By default it is a
    row, unless the classes come from paths and each has several recordings.
    """
    hop = _checked_hop(window, hop)
    notes: list[str] = []
    roles = _Roles(label, keep, drop, [group] if group else [], [weight] if weight else [])
    tables = read_tables(find_sources(paths, notes), roles.request(), notes)
    files = files_of(tables)
    if window not in (None, "rows") and not label and not group:
        drop = [*drop, *_remarks_of_some(tables)]
    header, tables = _with_common_columns(tables, drop, notes)
    roles = roles.found_in(header)
    rows, labels = _labelled_rows(tables, roles.label, notes)
    keys = [read_groups(rows, name) for name in roles.group]
    if window is None:
        window = "whole" if not roles.label and _are_gestures(rows, labels) else "rows"
    starts = rows.file_starts() if window == "rows" else find_starts(rows, [labels.codes, *keys])

    excluded = roles.not_features()
    evidence = Evidence(rows, labels, starts, header.named, samples=window != "rows")
    names = [name for name in rows.frame.columns if name not in excluded]
    frame = feature_frame(evidence, names, roles.keep, notes)
    if not roles.label:
        _refuse_forgotten_label(frame, roles.keep)
    examples = Examples(
        frame,
        label_names=labels.columns,
        groups=keys[0] if keys else None,
        weights=read_weights(rows, roles.weight[0]) if roles.weight else None,
        files=files,
    )

    length = window if isinstance(window, int) else None
    if window == "rows":
        examples = _of_rows(examples, rows, labels, notes)
    elif length and not header.named and _holds_windows(frame.shape[1], length):
        examples = _of_rows(_as_windows(examples, frame, length, hop, notes), rows, labels, notes)
    else:
        recordings = Recordings.of(rows, _samples(frame), starts)
        recipe = Recipe(tuple(frame.columns), length, hop, choose_scale([recordings.samples]))
        examples = _of_recordings(examples, recordings, recipe, labels, notes)
    _require_two_classes(examples, notes)
    return replace(examples, notes=tuple(notes))


def _checked_hop(window: Window, hop: int | None) -> int | None:
    if not isinstance(window, int):
        if hop is not None:
            raise InputError("--hop needs a --window of a number of samples")
        return None
    hop = max(window // 2, 1) if hop is None else hop
    return Recipe(("any",), window, hop).hop  # checks both before any file is read


def _remarks_of_some(tables: Sequence[Table]) -> set[str]:
    """Columns of words that only some recordings have. They would be no axes anyway."""
    in_all = set.intersection(*(set(table.header.names) for table in tables))
    numeric: set[str] = set()
    others: set[str] = set()
    for table in tables:
        for name in set(table.header.names) - in_all:
            first = table.frame[name].dropna().head().tolist()
            (numeric if any(is_number(str(cell)) for cell in first) else others).add(name)
    return others - numeric


def _with_common_columns(
    tables: Sequence[Table], drop: Sequence[str], notes: list[str]
) -> tuple[Header, list[Table]]:
    """The tables, under the header that most of the data has. Files that were found in a folder
    and have other columns are unrelated. Columns to `drop` need not be in every file."""
    if not all(SAVED_INDEX in table.header.names for table in tables):
        drop = [*drop, SAVED_INDEX]
    kinds = [frozenset(map(same_name, _columns_in_use(table, drop))) for table in tables]
    sizes: Counter[frozenset[str]] = Counter()
    for table, kind in zip(tables, kinds, strict=True):
        sizes[kind] += table.frame.size
    usual = tables[kinds.index(max(sizes, key=sizes.__getitem__))]
    names = _columns_in_use(usual, drop)

    related, unrelated = [], []
    for table in tables:
        own = _columns_in_use(table, drop)
        with naming(table.source):
            found = dict(zip(names, own, strict=False))
            if table.header.named and usual.header.named and own != names:
                found = table.header.match(names)
        if len(found) == len(names) == len(own):
            frame = table.frame[[found[name] for name in names]].set_axis(names, axis=1)
            related.append(replace(table, frame=frame))
        elif table.source.root:
            unrelated.append(table.source)
        else:
            odd = sorted(set(names) ^ set(own))
            raise InputError(
                f"{table.source.name} and {usual.source.name} have different columns: "
                f"only one has {quoted(odd)}"
            )
    pass_over(unrelated, f"other columns than {usual.source.name}", notes)
    if repeated := usual.header.repeated:
        notes.append(f"Columns that share a name are numbered: {quoted(sorted(repeated))}.")
    return usual.header, related


def _columns_in_use(table: Table, drop: Sequence[str]) -> list[str]:
    dropped = set(table.header.match(drop).values())
    return [
        name
        for name in table.header.names
        if name not in dropped and not (name.startswith(UNNAMED) and table.frame[name].isna().all())
    ]


def _labelled_rows(
    tables: Sequence[Table], columns: Sequence[str], notes: list[str]
) -> tuple[Rows, Labels]:
    if columns:
        notes += table_notes(tables)
        rows = Rows.join(tables, [table.frame for table in tables])
        return rows, read_labels(rows, columns, None, notes)
    tables, classes = keep_classified(tables, classes_from_paths(tables), notes)
    if len(set(classes)) < 2:
        raise InputError(
            "name the column that holds the class with --label, or give a folder or a file for "
            f"each class; the columns are {quoted(tables[0].header.names, most=30)}"
        )
    notes += table_notes(tables)
    rows = Rows.join(tables, [table.frame for table in tables])
    return rows, labels_of_files(rows, classes, None)


def _are_gestures(rows: Rows, labels: Labels) -> bool:
    """Whether files without a label column hold recordings rather than a table for each class."""
    starts = find_starts(rows, [])
    if rows.frame.shape[1] > MOST_LIKELY_AXES or len(rows) < 2 * starts.sum():
        return False
    recordings = np.bincount(labels.codes[starts])
    numeric = sum(is_numeric(column) for _, column in rows.frame.items())
    divided = any(len(table.dividers) for table in rows.tables)
    return bool((recordings > 1).mean() > 0.5) and (divided or 2 * numeric >= rows.frame.shape[1])


def _refuse_forgotten_label(frame: pd.DataFrame, kept: Sequence[str]) -> None:
    for name in frame.columns:
        if same_name(name) in LABEL_WORDS and name not in kept:
            raise InputError(
                f"column {quote(name)} seems to hold the class: give it to --label, or to "
                "--keep or --drop if the class is to come from the files' paths"
            )


def _of_rows(examples: Examples, rows: Rows, labels: Labels, notes: list[str]) -> Examples:
    notes += rows.divider_notes()
    present = labels.present(rows, notes)
    examples = replace(examples, y=labels.at(slice(None)), origins=rows.origins()).take(present)
    if not labels.columns and not examples.recipe:
        notes.append("Each row is one example. If the rows are raw samples, give --window.")
    if labels.values.ndim == 1:
        notes.append(describe_classes(labels, present, "rows"))
    return examples


def _samples(frame: pd.DataFrame) -> Doubles:
    for name, column in frame.items():
        if not is_numeric(column):
            raise InputError(f"column {quote(name)} holds text, so it cannot be an axis")
    return np.ascontiguousarray(frame.to_numpy(np.float64))


def _holds_windows(width: int, length: int) -> bool:
    return width > MOST_LIKELY_AXES and width % length == 0 and width // length <= MOST_LIKELY_AXES


def _as_windows(
    examples: Examples, frame: pd.DataFrame, length: int, hop: int | None, notes: list[str]
) -> Examples:
    X = _samples(frame).reshape(len(frame), length, -1)
    axes = tuple(default_names(X.shape[2]))
    notes.append(f"Each row is one window: {length:,} samples of {counted(len(axes), 'value')}.")
    return replace(examples, X=X, recipe=Recipe(axes, length, hop, choose_scale([X])))


def _of_recordings(
    examples: Examples, recordings: Recordings, recipe: Recipe, labels: Labels, notes: list[str]
) -> Examples:
    present = labels.present(recordings.rows, notes)
    windows = recordings.windows(recipe.length, recipe.hop, present, notes)
    groups: Indices
    if examples.groups is None:
        inside, groups = recordings.group(windows, labels.codes[windows.first], notes)
        windows = windows.take(inside)
    else:
        groups = examples.groups[windows.first]

    example = "one example each"
    if recipe.length:
        example = f"cut into windows of {recipe.length:,} samples, one every {recipe.hop:,}"
    firsts = windows.first[np.unique(windows.recording, return_index=True)[1]]
    notes.append(f"Read {counted(len(firsts), 'recording')} of {quoted(recipe.axes)}, {example}.")
    if labels.values.ndim == 1:
        notes.append(describe_classes(labels, firsts, "recordings"))
        if recipe.length:
            notes.append(describe_classes(labels, windows.first, "windows"))
    return replace(
        examples,
        X=windows.X,
        y=labels.at(windows.first),
        groups=groups,
        weights=None if examples.weights is None else windows.means(examples.weights),
        recipe=recipe,
        origins=recordings.origins(windows),
    )


def _require_two_classes(examples: Examples, notes: Sequence[str]) -> None:
    y = examples.y
    if y is not None and y.ndim == 1 and (y == y[0]).all():
        where = f" in column {quoted(examples.label_names)}" if examples.label_names else ""
        message = f"there is only one class{where}, {quote(y[0])}: training needs two"
        raise InputError("\n".join([message, *notes]))  # they tell what became of the others
