"""A table as it was read, whatever its format, and finding its columns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Doubles, Indices
from hamboost._support.messages import counted, listing, note, quote, quoted
from hamboost.columns import default_names
from hamboost.data.options import GUESS, ReadOptions
from hamboost.data.sources import Source
from hamboost.data.spelling import distinct_names, same_name
from hamboost.errors import InputError
from hamboost.model.schema import DecimalMark

UNNAMED = "Unnamed: "  # and the position: what pandas calls a column with an empty name
SAVED_INDEX = f"{UNNAMED}0"


class NoSuchColumnError(InputError):
    """A table lacks a column that was asked for."""


@dataclass(frozen=True)
class Header:
    """A table's distinct column names."""

    names: tuple[str, ...]
    named: bool = True  # False if the file has no header, and the names are the default ones
    repeated: frozenset[str] = frozenset()

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Header":
        limits.require_at_most(len(cells), limits.MAX_COLUMNS, "columns")
        names = [cell.strip() or f"{UNNAMED}{at}" for at, cell in enumerate(cells)]
        repeated = frozenset(name for name, count in Counter(names).items() if count > 1)
        return cls(tuple(distinct_names(names)), repeated=repeated)

    @classmethod
    def absent(cls, width: int) -> "Header":
        limits.require_at_most(width, limits.MAX_COLUMNS, "columns")
        return cls(tuple(default_names(width)), named=False)

    def match(self, wanted: Sequence[str]) -> dict[str, str]:
        """This table's name for each wanted name that it has: the same, or else the only one
        that differs just in letter case, spaces or underscores."""
        present, asked = set(self.names), set(wanted)
        for name in sorted(self.repeated & asked):
            if f"{name}.1" not in asked:
                raise InputError(f"more than one column is named {quote(name)}")
        found = {name: name for name in wanted if name in present}
        if len(found) < len(asked):
            spare: dict[str, list[str]] = {}
            for name in present - asked:
                spare.setdefault(same_name(name), []).append(name)
            for name in wanted:
                if name not in found and len(spare.get(same_name(name), ())) == 1:
                    found[name] = spare.pop(same_name(name))[0]
        return found

    def find_all(self, choices: Iterable[str], option: str) -> list[str]:
        """The columns that a repeated option names. Commas make a list, unless a name has them."""
        parts = [
            part
            for choice in choices
            for part in ([choice] if self.match([choice]) else choice.split(","))
        ]
        return list(dict.fromkeys(self.find(part, option) for part in parts))

    def find(self, choice: str, option: str) -> str:
        """The column that an option names, or gives as `first`, `last` or a position from 1."""
        if found := self.match([choice]):
            return found[choice]
        position = _position(choice)
        if position and abs(position) <= len(self.names):
            return self.names[position - (position > 0)]
        have = f"the columns are {quoted(self.names, most=30)}"
        if not self.named:
            have = f"there is no header, so give first, last or a number to {len(self.names)}"
        raise NoSuchColumnError(f"{option}: there is no column {quote(choice)}; {have}")


def names_among(choices: Iterable[str]) -> list[str]:
    """The column names that options may hold."""
    parts = (part for choice in choices for part in (choice, *choice.split(",")))
    return [part for part in parts if _position(part) is None]


def _position(choice: str) -> int | None:
    """Counted from 1, or backwards from -1."""
    if choice.removeprefix("-").isdecimal() and len(choice) < 10:
        return int(choice)
    return {"first": 1, "last": -1}.get(choice)


@dataclass(frozen=True)
class Request:
    """What the caller knows of a table before it is read."""

    # Names that help to tell the header from titles and data.
    expected: Collection[str] = ()
    # The columns to leave exactly as typed: there, 01 is not 1 and NA is not missing.
    verbatim: Callable[[Header], Collection[str]] = lambda _: ()
    options: ReadOptions = GUESS
    # For a model of tables, each row counts, and reads the same whatever the other rows are.
    row_by_row: bool = False
    trained_mark: DecimalMark | None = None
    lone_column: bool = False  # the model takes no other


@dataclass(frozen=True)
class Table:
    """One file. Its columns hold numbers or text, and its index is each row's number there."""

    source: Source
    header: Header
    frame: pd.DataFrame
    mark: DecimalMark | None = "."  # None if nothing tells what 1,234 means
    mark_is_firm: bool = False  # no other cell can change what 2.750 means
    texts: frozenset[str] = frozenset()  # columns that the format declares to be text
    notes: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)  # from a row below the header
    # The numbers of the rows that hold no data: blank lines, rows of empty cells such as `,,`,
    # and rows such as `-,-,-` or a repeated header.
    blank_rows: Sequence[int] = ()
    empty_rows: Sequence[int] = ()
    dividers: Sequence[int] = ()
    times: Doubles | None = None  # each row's, in seconds, where the format has them
    weights: Doubles | None = None  # likewise
    is_sound: bool = False


def note_tables(tables: Sequence[Table]) -> None:
    """The tables' own notes. One that several share is said once."""
    files: dict[str, list[str]] = {}
    for table in tables:
        for remark in table.notes:
            files.setdefault(remark, []).append(table.source.name)
    for remark, names in files.items():
        note(f"{listing(names, most=2)}: {remark}.")


@dataclass(frozen=True)
class JoinedRows:
    """The rows of one or more tables, under common column names."""

    tables: Sequence[Table]
    frame: pd.DataFrame
    file: Array  # each row's index into `tables`
    number: "pd.Index[int]"  # each row's number in its file

    @classmethod
    def join(cls, tables: Sequence[Table], frames: Sequence[pd.DataFrame]) -> "JoinedRows":
        """`frames` are the tables' own, cut down to the same columns."""
        sizes = [len(frame) for frame in frames]
        limits.require_at_most(sum(sizes), limits.MAX_ROWS, "rows")
        joined = pd.concat(frames) if len(frames) > 1 else frames[0]
        file = np.repeat(np.arange(len(frames), dtype=np.min_scalar_type(-len(frames))), sizes)
        return cls(tables, joined.reset_index(drop=True), file, joined.index)

    def __len__(self) -> int:
        return len(self.frame)

    def where(self, at: int | np.integer, column: str | None = None) -> str:
        """The place of a row or a cell, for a message."""
        place = f"{self.tables[self.file[at]].source.name}, row {self.number[int(at)]}"
        return place if column is None else f"{place}, column {quote(column)}"

    def file_names(self, at: Array | slice = slice(None)) -> pd.Categorical:
        codes, names = pd.factorize(np.array([table.source.name for table in self.tables], object))
        file = self.file[at] if len(names) == len(codes) else codes[self.file[at]]
        return pd.Categorical.from_codes(file, pd.Index(names), validate=False)

    def note_dividers(self) -> None:
        """Between recordings dividers are expected. Among examples, they are worth a word."""
        for table in self.tables:
            if len(rows := table.dividers):
                note(
                    f"{table.source.name}: passed over {counted(len(rows), 'line')} without data, "
                    f"such as rules, comments or repeated headers (first: row {rows[0]})."
                )

    def file_starts(self) -> Bools:
        starts = np.zeros(len(self), bool)
        starts[self.bounds[:-1]] = True
        return starts

    @cached_property
    def bounds(self) -> Indices:
        """Where each table's rows begin, and where the last one's end."""
        return np.searchsorted(self.file, np.arange(len(self.tables) + 1))

    def origins(self) -> pd.DataFrame:
        return pd.DataFrame({"file": self.file_names(), "row": self.number}, copy=False)

    @cached_property
    def mark(self) -> DecimalMark | None:
        marks = {table.mark for table in self.tables} - {None}
        return marks.pop() if len(marks) == 1 else None
