"""Weka's ARFF, rewritten line for line as CSV."""

import re

from hamboost import limits
from hamboost.data.layout import Layout
from hamboost.data.sources import Content
from hamboost.data.table import Header
from hamboost.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)((?:{_QUOTED}|[^,])*+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(content: Content) -> bool:
    return bool(re.match(rb"(?:\s++|%[^\r\n]*+)*+@relation", content, re.IGNORECASE))


def arff_as_csv(content: bytes) -> tuple[bytes, Layout]:
    lines = [line.decode().strip() for line in content.splitlines()]
    data_at = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), None)
    attributes = [found for line in lines[:data_at] if (found := _ATTRIBUTE.match(line))]
    if data_at is None or not attributes:
        raise InputError("an ARFF file needs @attribute lines and a @data line")
    if any(found[2].lower().startswith("relational") for found in attributes):
        raise InputError("relational ARFF attributes are not supported")
    header = Header.of([_unquote(found[1]) for found in attributes])
    rows = lines[data_at + 1 :]
    limits.require_at_most(len(rows) * len(attributes), limits.MAX_DATA_BYTES // 8, "cells")
    # What a sparse row leaves out is 0, or the first of the nominal values.
    zeros = [
        _CELL.findall(found[2].strip("{}"))[0] if found[2].startswith("{") else "0"
        for found in attributes
    ]
    first_row = data_at + 2
    text = "".join(f"{_row(line, zeros, row)}\n" for row, line in enumerate(rows, first_row))
    return text.encode(), Layout(",", header, len(attributes), 0, first_row)


def _row(line: str, zeros: list[str], row: int) -> str:
    if line.startswith("%"):
        return ""
    if not any(sign in line for sign in "'\"{?"):
        return line
    if not line.startswith("{"):
        return ",".join(map(_csv_cell, _CELL.findall(line)))
    cells = list(zeros)
    for entry in filter(str.strip, _CELL.findall(line.strip("{}"))):
        found = re.fullmatch(r"\s*(\d{1,9})\s+(.*)", entry)
        if not found or int(found[1]) >= len(cells):
            raise InputError(f"row {row} is not a sparse row of {len(cells)} attributes")
        cells[int(found[1])] = found[2]
    return ",".join(map(_csv_cell, cells))


def _csv_cell(cell: str) -> str:
    return "" if cell.strip() == "?" else '"' + _unquote(cell.strip()).replace('"', '""') + '"'


def _unquote(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
