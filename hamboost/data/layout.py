"""Finding the separator, the header and the first row of data from the start of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

from hamboost import limits
from hamboost.data import spelling
from hamboost.data.sources import Content, NotDataError
from hamboost.data.spelling import LABEL_WORDS, DecimalMark, is_number, means_no_number, same_name
from hamboost.data.table import Header
from hamboost.data.wording import counted, quote

SPACES = " "  # as a separator: any run of spaces and tabs
SEPARATORS = (",", ";", "\t", "|", SPACES)
FILLER = re.compile(r"[-=*_#~`\s]*")
_HEAD_LINES, _FEWEST_HEAD_LINES, _MOST_HEAD_BYTES = 400, 24, 16 << 20
_SAMPLE_ROWS = 40

Cells: TypeAlias = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    width: int  # cells in a row: more than the header has if rows end with a separator
    offset: int  # of the first byte of data
    first_row: int  # the number of the row that starts there
    mark: DecimalMark | None = "."
    notes: tuple[str, ...] = ()
    file: Path | None = None  # a file that holds exactly these bytes, if there is one


class _Record(NamedTuple):
    cells: Cells
    row: int
    offset: int
    end: int


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    """Each row's cells, as pandas splits them."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def is_filler(cells: Cells) -> bool:
    """Whether a row is blank, or a rule such as `-,-,-`."""
    return all(FILLER.fullmatch(cell) for cell in cells)


def find_layout(
    content: Content, expected: Collection[str], separators: Sequence[str] = SEPARATORS
) -> Layout:
    lines = _head(content)
    separator, records = _choose_separator(lines, separators)
    sample = _sample(records)
    shape = _Shape(sample, [record.cells for record in records])
    header_at = _find_header(records, shape, expected)
    if header_at is None and 1 in (shape.width, len(records)) and not shape.numeric:
        raise NotDataError("it has no rows of data")

    if header_at is None:
        header = Header.absent(shape.filled_width)
        start = next((at for at, r in enumerate(records) if shape.may_be_data(r.cells)), 0)
    else:
        header = Header.of(shape.names(records[header_at].cells))
        start = header_at + 1
        if start + 1 < len(records) and shape.is_units(records[start].cells):
            start += 1
    if start == len(records):
        raise NotDataError("it has a header, but no rows of data")
    # Blank lines after the header belong to the data, where they are accounted for.
    above = records[start - 1] if header_at is not None else None
    offset, row = (
        (above.end, above.row + 1) if above else (records[start].offset, records[start].row)
    )

    skipped = [record for at, record in enumerate(records[:start]) if at != header_at]
    notes = []
    if skipped:
        first = f"row {skipped[0].row}: {quote(separator.join(skipped[0].cells))}"
        notes.append(f"passed over {counted(len(skipped), 'line')} above the data ({first})")
    if header_at is not None and len(header.names) > len(records[header_at].cells):
        notes.append("its header is one cell short, so the first column is taken for row names")
    mark = _decimal_mark(list(chain.from_iterable(sample)), separator)
    width = max(shape.width, len(header.names))
    return Layout(separator, header, width, offset, row, mark, tuple(notes))


def _decimal_mark(cells: Cells, separator: str) -> DecimalMark | None:
    text = "".join(cells)
    if "," not in text:
        return "." if "." in text or separator == "," else None
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    customary: dict[str, DecimalMark] = {",": ".", ";": ","}
    return spelling.decimal_mark(cells) or customary.get(separator)


def _head(content: Content) -> list[bytes]:
    size = 32 << 10
    while True:
        lines = content[:size].splitlines(keepends=True)
        if size >= len(content):
            return lines[:_HEAD_LINES]
        if len(lines) > _FEWEST_HEAD_LINES or size >= _MOST_HEAD_BYTES:
            if len(lines) < 3:
                raise NotDataError(f"its rows are too long for {limits.MAX_COLUMNS:,} columns")
            return lines[:-1][:_HEAD_LINES]
        size *= 2


def _records(lines: Sequence[bytes], separator: str) -> list[_Record]:
    """The rows that are not filler."""
    end = 0

    def texts() -> Iterator[str]:
        nonlocal end
        for line in lines:
            end += len(line)
            yield line.decode()

    records, offset = [], 0
    for row, cells in enumerate(split_lines(texts(), separator), start=1):
        if not is_filler(cells):
            records.append(_Record(cells, row, offset, end))
        offset = end
    return records


def _sample(records: Sequence[_Record]) -> list[Cells]:
    """Rows that are most likely data: the last ones, since titles and headers come first."""
    count = min(max(len(records) // 2, min(len(records) - 1, 3), 1), _SAMPLE_ROWS)
    return [record.cells for record in records[-count:]]


def _usual_width(sample: Sequence[Cells]) -> tuple[int, float]:
    """The most common width, and the share of rows that have it."""
    widths = Counter(map(len, sample))
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(sample)


def _choose_separator(
    lines: Sequence[bytes], separators: Sequence[str]
) -> tuple[str, list[_Record]]:
    """The separator that best gives rows of one width, full of numbers, from the first line on."""
    head = b"".join(lines)
    splits: dict[str, list[_Record]] = {}
    scores: dict[str, float] = {}
    for separator in separators:
        if separator != separators[0] and separator.encode() not in head:
            continue
        try:
            records = splits[separator] = _records(lines, separator)
        except csv.Error:  # a cell past the csv module's limit: a wide row, wrongly split
            continue
        if not records:
            raise NotDataError("it is empty")
        sample = _sample(records)
        width, regularity = _usual_width(sample)
        if width > 1 and regularity >= 0.5:
            cells = [cell for row in sample[-8:] for cell in row[:64] if cell]
            numeric = sum(map(is_number, cells)) / len(cells) if cells else 0.0
            # Spaces also occur inside cells, so they must prove more than the others.
            irregular = any(len(record.cells) != width for record in records)
            if separator != SPACES or numeric > 0.9 or not (scores or (irregular and not numeric)):
                # A decimal comma splits 1,5;x into as many numbers as the semicolon does.
                weight = 0.99 if separator in (",", SPACES) else 1
                fits_top = len(records[0].cells) == width
                scores[separator] = regularity + weight * numeric + 0.3 * fits_top
    if not splits:
        raise NotDataError("it holds no table")
    best = max(scores, key=scores.__getitem__, default=next(iter(splits)))
    return best, splits[best]


class _Shape:
    """What the rows of data look like, to tell other rows from them."""

    def __init__(self, sample: Sequence[Cells], head: Sequence[Cells]) -> None:
        self.width, _ = _usual_width(sample)
        limits.require_at_most(self.width, limits.MAX_COLUMNS, "columns")
        self.columns = list(zip(*(row for row in sample if len(row) == self.width), strict=True))
        self.used = [at for at, cells in enumerate(self.columns) if any(map(str.strip, cells))]
        # An empty last cell in every row is a trailing separator.
        last = (row[-1] for row in head if len(row) == self.width)
        trailing = self.width - 1 not in self.used and not any(map(is_number, last))
        self.filled_width = self.width - (trailing and self.width > 1)
        self.numeric = [at for at in self.used if _mostly_numbers(self.columns[at][-9:])]
        first = self.columns[0]
        self.has_row_names = len(set(first)) == len(first) and (
            0 not in self.numeric or _counts_up(first)
        )

    def numbers_and_words(self, cells: Cells) -> tuple[int, int]:
        """What a row has in the numeric columns."""
        given = [cells[at] for at in self.numeric if at < len(cells)]
        numbers = sum(map(is_number, given))
        return numbers, len(given) - numbers - sum(map(means_no_number, given))

    def fits(self, cells: Cells) -> bool:
        return len(cells) >= self.filled_width and not any(cells[self.width :])

    def is_full(self, cells: Cells) -> bool:
        empty = [at for at in self.used if at >= len(cells) or not cells[at].strip()]
        return empty == [0] or 3 * len(empty) < len(self.used)

    def may_be_data(self, cells: Cells) -> bool:
        numbers, words = self.numbers_and_words(cells)
        familiar = numbers and self.familiar_words(cells)
        return self.fits(cells) and (words == 0 or numbers > words or bool(familiar))

    def familiar_words(self, cells: Cells) -> int:
        """How many of a row's cells recur in the columns of text."""
        texts = set(self.used) - set(self.numeric)
        return sum(cells[at] in self.columns[at] for at in texts if at < len(cells) and cells[at])

    def is_data(self, cells: Cells) -> bool:
        return bool(self.numeric) and self.may_be_data(cells) and self.is_full(cells)

    def is_units(self, cells: Cells) -> bool:
        words = self.numbers_and_words(cells)[1]
        bare = all(means_no_number(cells[at]) for at in range(len(cells)) if at not in self.numeric)
        like_data = any(map(is_number, cells)) or self.familiar_words(cells)
        return words > (0 if bare else 1) and not like_data

    def names(self, cells: Cells) -> Cells:
        """A header's cells, one for each column."""
        if cells[0] == "#" and len(cells) == self.width + 1:  # as NumPy writes it
            return cells[1:]
        names = list(cells)
        while len(names) > self.filled_width and not names[-1].strip():
            names.pop()
        # R writes the names of rows, and gives them no heading.
        if 1 < len(names) == self.filled_width - 1 and all(names) and self.has_row_names:
            return ["", *names]
        return names

    def may_be_header(self, cells: Cells) -> bool:
        names = self.names(cells)
        if not self.filled_width <= len(names) <= self.width or not self.is_full(names):
            return False
        if not self.numeric:
            return self.width > 1 and 2 * self.familiar_words(names) < len(names)
        numbers, words = self.numbers_and_words(names)
        # pandas numbers the columns that have no names.
        numbered = [name for name in names if is_number(name)]
        if len(numbered) > 2 and numbered == [str(at) for at in range(len(numbered))]:
            return True
        if numbers and self.familiar_words(names):
            return False
        return words >= max(numbers, 1) or any(same_name(name) in LABEL_WORDS for name in names)


def _find_header(
    records: Sequence[_Record], shape: _Shape, expected: Collection[str]
) -> int | None:
    data_at = next((at for at, r in enumerate(records) if shape.is_data(r.cells)), len(records) - 1)
    rows = [record.cells for record in records[: data_at + 1]]
    if wanted := set(map(same_name, expected)):
        words = {name for name in wanted if not is_number(name)}
        present = [set(map(same_name, cells)) for cells in rows]
        hits = [len(names & (wanted if wanted <= names else words)) for names in present]
        full = [len(shape.names(cells)) >= shape.filled_width for cells in rows]
        best = max(range(len(rows)), key=lambda at: (hits[at] * full[at], hits[at]))
        if hits[best] and (full[best] or best == 0):
            return best
    if not shape.numeric:
        first = next((at for at, row in enumerate(rows) if shape.is_full(shape.names(row))), 0)
        return first if shape.may_be_header(rows[first]) else None
    # Rows of units, or of names for groups of columns, repeat themselves more than a header.
    candidates = [at for at, cells in enumerate(rows) if shape.may_be_header(cells)]
    return max(candidates, key=lambda at: len(set(rows[at]) - {""}), default=None)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    given = [cell for cell in cells if not means_no_number(cell)]
    return 2 * sum(map(is_number, given)) > len(given)


def _counts_up(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return len(numbers) == len(cells) and numbers == sorted(numbers)
