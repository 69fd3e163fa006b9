"""The files to train on as one table of labelled rows, before it is settled what an example is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from hamboost._support.arrays import Doubles, Indices
from hamboost._support.messages import note, quote, quoted
from hamboost.data.columns import clocks
from hamboost.data.columns.labels import (
    Labels,
    labels_of_files,
    read_groups,
    read_labels,
    read_weights,
    refuse_quantity,
    refuse_two_spellings,
)
from hamboost.data.columns.pruning import Evidence, feature_frame
from hamboost.data.options import ReadOptions
from hamboost.data.paths.classes import classes_from_paths
from hamboost.data.paths.patterns import match_paths
from hamboost.data.recordings.timeline import piece_starts
from hamboost.data.sources import LISTING, Source, naming, pass_over
from hamboost.data.spelling import LABEL_WORDS, is_number, same_name
from hamboost.data.table import (
    SAVED_INDEX,
    UNNAMED,
    Header,
    JoinedRows,
    Request,
    Table,
    names_among,
    note_tables,
)
from hamboost.errors import InputError

ONE_CLASS_HINT = "With --unknown, one class trains an anomaly detector"


@dataclass(frozen=True)
class Roles:
    """The columns that options name."""

    label: Sequence[str]
    keep: Sequence[str]
    drop: Sequence[str]
    group: Sequence[str]  # one or none, as is `weight`
    weight: Sequence[str]

    def request(self, options: ReadOptions) -> Request:
        choices = [choice for role in vars(self).values() for choice in role]
        texts = replace(self, keep=(), drop=(), weight=())
        return Request(
            names_among(choices), lambda header: texts.found_in(header).not_features(), options
        )

    def found_in(self, header: Header) -> "Roles":
        found = {
            role: header.find_all(choices, f"--{role}") for role, choices in vars(self).items()
        }
        for role in ("group", "weight"):
            if len(found[role]) > 1:
                raise InputError(f"--{role} takes one column")
        for one, other in (
            ("keep", "drop"),
            *(("label", role) for role in ("drop", "group", "weight")),
        ):
            if both := set(found[one]) & set(found[other]):
                raise InputError(f"column {quote(min(both))} is given to --{one} and --{other}")
        return Roles(**found)

    def not_features(self) -> set[str]:
        return {*self.drop, *self.group, *self.weight} - set(self.keep) | set(self.label)


@dataclass(frozen=True)
class LabelledRows:
    rows: JoinedRows
    labels: Labels
    roles: Roles
    named: bool  # whether the columns have names of their own
    groups: dict[str, Indices]  # the one that was asked for, by its noun, or none
    options: ReadOptions

    @property
    def candidates(self) -> list[str]:
        excluded = self.roles.not_features()
        return [name for name in self.rows.frame.columns if name not in excluded]

    @property
    def open_columns(self) -> list[str]:
        """Those that no option has settled."""
        return [name for name in self.candidates if name not in self.roles.keep]

    def features(self, samples: bool, settled: dict[str, str]) -> tuple[pd.DataFrame, list[str]]:
        starts = piece_starts(self.rows) if samples else self.rows.file_starts()
        evidence = Evidence(self.rows, self.labels, starts, self.named, samples)
        frame, timestamps = feature_frame(evidence, self.candidates, self.roles.keep, settled)
        if not self.roles.label:
            _refuse_forgotten_label(frame, self.roles.keep)
        return frame, timestamps

    def weights(self) -> Doubles | None:
        if self.roles.weight:
            return read_weights(self.rows, self.roles.weight[0])
        tables = self.rows.tables
        if all(table.weights is None for table in tables):
            return None
        return np.concatenate(
            [np.ones(len(t.frame)) if t.weights is None else t.weights for t in tables]
        )


def labelled_rows(
    tables: Sequence[Table],
    roles: Roles,
    of_samples: bool,
    options: ReadOptions,
    may_be_one_class: bool,
) -> LabelledRows:
    matches = None
    if options.pattern:
        found = match_paths(options.pattern, [table.source for table in tables])
        matches = {table.source: match for table, match in zip(tables, found, strict=True) if match}
        pass_over([t.source for t in tables if t.source not in matches], "--pattern does not fit")
        tables = [table for table in tables if table.source in matches]
    optional = [*roles.drop, *_clocks_of_some(tables)]
    if of_samples and not roles.label and not roles.group:
        optional += _remarks_of_some(tables)
    header, frames = _common_columns(tables, optional)
    tables = [table for table in tables if table.source in frames]
    roles = roles.found_in(header)

    classes: list[Any] = [table.source.listed_as for table in tables]
    if matches and "{label}" in (options.pattern or ""):
        if roles.label:
            raise InputError("the class comes from --label or from {label} in --pattern, not both")
        classes = [matches[table.source].label for table in tables]
    elif not roles.label and not any(classes):
        classes = list(classes_from_paths([table.source for table in tables]))
    if not roles.label:
        listed = any(table.source.listed_as for table in tables)
        reason = f"not in {LISTING}" if listed else "in no class's folder"
        pass_over([t.source for t, name in zip(tables, classes, strict=True) if not name], reason)
        tables, classes = list(compress(tables, classes)), list(filter(None, classes))
    note_tables(tables)
    rows = JoinedRows.join(tables, [frames[table.source] for table in tables])

    labels = read_labels(rows, roles.label) if roles.label else labels_of_files(rows, classes)
    if not roles.label and len(labels.values) < 2 and not may_be_one_class:
        raise InputError(
            "the paths name only one class: name the column that holds the class with --label, or "
            f"give a folder or a file for each class; the columns are {quoted(header.names, 30)}. "
            + ONE_CLASS_HINT
        )
    if set(roles.label).isdisjoint(roles.keep) and (roles.label or not options.pattern):
        refuse_quantity(labels)
        refuse_two_spellings(labels)
    groups = {quote(name): read_groups(rows, name) for name in roles.group}
    if matches and "{group}" in (options.pattern or "") and not groups:
        names = np.array([matches[table.source].group for table in tables], object)
        groups = {"group": pd.factorize(names)[0][rows.file]}
    stored = [table.source.member and table.source.member.group for table in tables]
    if all(stored) and len(set(stored)) > 1 and not groups:
        groups = {"group": pd.factorize(np.array(stored, object))[0][rows.file]}
    return LabelledRows(rows, labels, roles, header.named, groups, options)


def _of_some(tables: Sequence[Table]) -> set[str]:
    """The columns that not every table has."""
    names = [set(table.header.names) for table in tables]
    return set.union(*names) - set.intersection(*names)


def _clocks_of_some(tables: Sequence[Table]) -> list[str]:
    return sorted(
        name for name in _of_some(tables) if name == SAVED_INDEX or clocks.is_surely_a_clock(name)
    )


def _remarks_of_some(tables: Sequence[Table]) -> set[str]:
    """Columns of words that only some recordings have. They would be no axes anyway."""
    uncommon = _of_some(tables)
    return uncommon - {
        name
        for table in tables
        for name in uncommon.intersection(table.header.names)
        if any(is_number(str(cell)) for cell in table.frame[name].dropna().head().tolist())
    }


def _common_columns(
    tables: Sequence[Table], drop: Sequence[str]
) -> tuple[Header, dict[Source, pd.DataFrame]]:
    """The header that most of the data has, and the tables' cells under it. Files found in a
    folder that have other columns are unrelated. Columns to `drop` need not be in every file."""
    kinds = [frozenset(map(same_name, _columns_in_use(table, drop))) for table in tables]
    sizes: Counter[frozenset[str]] = Counter()
    for table, kind in zip(tables, kinds, strict=True):
        sizes[kind] += table.frame.size
    usual = tables[kinds.index(max(sizes, key=sizes.__getitem__))]
    names = _columns_in_use(usual, drop)

    frames, unrelated = {}, []
    for table in tables:
        own = _columns_in_use(table, drop)
        with naming(table.source):
            found = dict(zip(names, own, strict=False))
            if table.header.named and usual.header.named and own != names:
                found = table.header.match(names)
        if len(found) == len(names) == len(own):
            cells = table.frame[[found[name] for name in names]]
            frames[table.source] = cells.set_axis(names, axis=1)
        elif table.source.root and not _seems_related(table, usual):
            unrelated.append(table.source)
        else:
            odd = sorted(set(names) ^ set(own))
            raise InputError(
                f"{table.source.name} and {usual.source.name} have different columns: "
                f"only one has {quoted(odd)} (--drop leaves columns out)"
            )
    pass_over(unrelated, f"other columns than {usual.source.name}")
    if repeated := usual.header.repeated:
        note(f"Columns that share a name are numbered: {quoted(sorted(repeated))}.")
    return usual.header, frames


def _seems_related(table: Table, usual: Table) -> bool:
    """Whether passing over a file that has other columns would lose data, perhaps a whole class."""
    if table.header.named != usual.header.named or len(table.frame) < clocks.ROWS_TO_JUDGE:
        return False
    own, others = (set(map(same_name, each.header.names)) for each in (table, usual))
    return 2 * len(own & others) >= len(own | others)


def _columns_in_use(table: Table, drop: Sequence[str]) -> list[str]:
    dropped = set(table.header.match(drop).values())
    return [
        name
        for name in table.header.names
        if name not in dropped and not (name.startswith(UNNAMED) and table.frame[name].isna().all())
    ]


def _refuse_forgotten_label(frame: pd.DataFrame, kept: Sequence[str]) -> None:
    for name in frame.columns:
        if same_name(name) in LABEL_WORDS and name not in kept:
            raise InputError(
                f"column {quote(name)} seems to hold the class: give it to --label, or to "
                "--keep or --drop if the class is to come from the files' paths"
            )
