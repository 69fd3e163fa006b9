"""Reading one file as a table, in whichever format it is."""

import csv
import io
import mmap
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec

import msgspec
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from hamboost import limits
from hamboost._support.messages import quote, quoted
from hamboost.columns import factorize_text
from hamboost.data.columns.cells import with_own_numbers
from hamboost.data.formats import arrays, serial, sound
from hamboost.data.formats.arff import is_arff, read_arff
from hamboost.data.formats.arrays import reading_as
from hamboost.data.formats.delimited import read_delimited
from hamboost.data.formats.layout import find_layout
from hamboost.data.formats.text import is_binary, to_utf8
from hamboost.data.sources import (
    FORMAT_NAMES,
    Content,
    NotDataError,
    Source,
    check_unpacked_size,
    naming,
    pass_over,
)
from hamboost.data.table import Header, NoSuchColumnError, Request, Table
from hamboost.errors import InputError, MissingToolError

# Every cell of a sheet's bounding box, or of a Parquet file, takes memory even if it is empty.
MAX_SHEET_CELLS = 100_000_000
MAX_PARQUET_CELLS = limits.MAX_DATA_BYTES // 4


class _Sensor(msgspec.Struct):
    name: str


class _Payload(msgspec.Struct):
    sensors: list[_Sensor]
    values: list[list[float | None] | float]
    interval_ms: float | None = None


class _EdgeImpulseFile(msgspec.Struct):
    payload: _Payload


def read_tables(sources: Sequence[Source], request: Request) -> list[Table]:
    """Every source's table. A file that was merely found in a folder may turn out unrelated."""
    tables = []
    unrelated: dict[Source, InputError] = {}
    for source in sources:
        try:
            tables.append(read_table(source, request))
        except (NotDataError, NoSuchColumnError) as error:
            if source.root is None:
                raise
            unrelated[source] = error
    if not tables:
        raise max(unrelated.values(), key=lambda error: isinstance(error, NoSuchColumnError))
    for kind, reason in ((NotDataError, "no table"), (NoSuchColumnError, "a column is lacking")):
        pass_over([s for s, error in unrelated.items() if isinstance(error, kind)], reason)
    tables = sound.with_channels_alike(tables, request)
    if len(tables) == 1:
        return tables
    return [with_own_numbers(table, set(request.verbatim(table.header))) for table in tables]


def read_table(source: Source, request: Request) -> Table:
    with naming(source):
        content = source.read()
        if content[:4] == content[-4:] == b"PAR1":
            return _read_parquet(source, content[:], request)
        if content[:4] == b"PK\x03\x04":
            return _read_workbook(source, content[:], request)
        if sound.is_wav(content) or source.suffix == ".wav":
            return sound.read_wav(source, content[:], request)
        if content[: len(arrays.MAGIC)] == arrays.MAGIC:
            return _read_array(source, content[:], request)
        if source.suffix == ".cbor":
            return _read_edge_impulse(source, _payload_of_cbor(content[:]), request)
        if not request.options.encoding and is_binary(content):
            kind = f"its format ({source.suffix})" if source.suffix else "its format"
            raise NotDataError(
                f"it is not text, and {kind} is unknown: hamboost reads {FORMAT_NAMES}"
            )
        content = to_utf8(content, request.options.encoding)
        if source.suffix == ".json" or re.match(rb'\s*+\{\s*+"', content):
            return _read_edge_impulse(source, _payload_of_json(content[:]), request)
        content, stamps = serial.without_stamps(content)
        try:
            table = _read_text(source, content, request)
        except csv.Error as error:
            raise InputError(f"it cannot be read as a table: {error}") from None
        if stamps is None:
            return table
        return replace(table, times=stamps[np.minimum(table.frame.index, len(stamps)) - 1])


def _read_text(source: Source, content: Content, request: Request) -> Table:
    if is_arff(content):
        return read_arff(source, content[:], request)
    if not request.options.separator and serial.is_plotted(content):
        return read_delimited(source, *serial.plotted_as_csv(content[:]), request)
    content = content if request.options.separator else serial.unwrapped(content)
    layout = find_layout(content, request)
    # Above the data, pandas counts rows as we do only where each is one line, and it loses track
    # of a quote that follows a space.
    top = content[: layout.offset]
    plain_top = top.count(b"\n") == layout.first_row - 1 and b' "' not in top
    if source.path and isinstance(content, mmap.mmap) and plain_top:
        layout = replace(layout, file=source.path.absolute())
    return read_delimited(source, content, layout, request)


@contextmanager
def _reading_with(package: str, format: str) -> Iterator[None]:
    if find_spec(package) is None:
        raise MissingToolError(
            f"reading it needs a package: pip install {package.replace('_', '-')}"
        )
    with reading_as(format):
        yield


def _read_workbook(source: Source, content: bytes, request: Request) -> Table:
    """The first visible sheet that holds anything, as the CSV that a spreadsheet would save."""
    with _reading_with("python_calamine", "xlsx"):
        from python_calamine import SheetVisibleEnum

        _check_workbook_size(content)
        with pd.ExcelFile(io.BytesIO(content), engine="calamine") as book:
            about = book.book.sheets_metadata
            visible = [each.name for each in about if each.visible == SheetVisibleEnum.Visible]
            wanted = request.options.sheet
            if wanted is not None and wanted not in book.sheet_names:
                raise InputError(f"--sheet: its sheets are {quoted(book.sheet_names)}")
            for sheet in [wanted] if wanted is not None else visible or book.sheet_names:
                cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
                if not cells.empty:
                    break
    chosen = wanted is None and len(visible) > 1
    notes = [f"read only the sheet {quote(sheet)} (--sheet names another)"] if chosen else []
    text = cells.to_csv(header=False, index=False, lineterminator="\r\n").encode()
    # Its numbers have just been written with a point.
    request = replace(request, options=replace(request.options, decimal=None), trained_mark=None)
    table = read_delimited(source, text, find_layout(text, request, ","), request)
    return replace(table, notes=(*notes, *table.notes))


def _check_workbook_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked_size(sum(part.file_size for part in archive.infolist()), len(content))
        if "xl/workbook.xml" not in archive.namelist():
            raise NotDataError("it is a zip archive, but no xlsx workbook: end its name in .zip")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                height, letters = 0, set()
                for cell in re.finditer(rb' r="([A-Z]{1,9})(\d{1,12})"', archive.read(name)):
                    letters.add(cell[1])
                    height = max(height, int(cell[2]))
                width = max(map(_column_number, letters), default=0)
                limits.require_at_most(height * width, MAX_SHEET_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1]))


def _read_parquet(source: Source, content: bytes, request: Request) -> Table:
    with _reading_with("pyarrow", "parquet"):
        from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped, unused-ignore]

        file = ParquetFile(io.BytesIO(content))  # type: ignore[no-untyped-call, unused-ignore]
        about = file.metadata
        limits.require_at_most(about.num_rows, limits.MAX_ROWS, "rows")
        limits.require_at_most(about.num_rows * about.num_columns, MAX_PARQUET_CELLS, "cells")
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_unpacked_size(size, len(content))
        stored = file.read()  # type: ignore[no-untyped-call, unused-ignore]
        frame = stored.to_pandas(ignore_metadata=True)
    return _from_frame(source, frame, request)


def _read_array(source: Source, content: bytes, request: Request) -> Table:
    array = arrays.load_array(content)
    frame = arrays.as_frame(array)
    header = None if array.dtype.names else Header.absent(frame.shape[1])
    return _from_frame(source, frame, request, header)


def _payload_of_json(content: bytes) -> _Payload:
    try:
        return msgspec.json.decode(content, type=_EdgeImpulseFile).payload
    except (msgspec.DecodeError, RecursionError) as error:
        kind = InputError if b'"payload"' in content else NotDataError
        raise kind(f"it is JSON, but no Edge Impulse or CreateAI recording: {error}") from None


def _payload_of_cbor(content: bytes) -> _Payload:
    with _reading_with("cbor2", "an Edge Impulse recording"):
        import cbor2

        return msgspec.convert(cbor2.load(io.BytesIO(content)), _EdgeImpulseFile).payload


def _read_edge_impulse(source: Source, payload: _Payload, request: Request) -> Table:
    samples = [values if isinstance(values, list) else [values] for values in payload.values]
    for row, values in enumerate(samples, start=1):
        if len(values) != len(payload.sensors):
            raise InputError(f"sample {row} does not have {len(payload.sensors)} values")
    names = [sensor.name for sensor in payload.sensors]
    table = _from_frame(source, pd.DataFrame(samples, columns=names, dtype=float), request)
    if not 0 < (interval := payload.interval_ms or 0) < 1e12:
        return table
    return replace(table, times=np.arange(len(samples), dtype=np.float64) * (interval / 1000))


def _from_frame(
    source: Source, frame: pd.DataFrame, request: Request, header: Header | None = None
) -> Table:
    """A table from typed columns. What is neither number nor text, such as a date, is text."""
    if frame.empty:
        raise NotDataError("it has no rows of data")
    header = header or Header.of([str(name) for name in frame.columns])
    verbatim = set(request.verbatim(header))
    columns = {}
    for name, (_, cells) in zip(header.names, frame.items(), strict=True):
        if cells.dtype == object and infer_dtype(cells) == "bytes":
            cells = cells.map(_bytes_as_text, "ignore")
        if name in verbatim or cells.dtype.kind not in "biuf":
            hashable = cells if cells.dtype.kind == "f" else cells.astype(str).where(cells.notna())
            codes, texts = factorize_text(hashable)
            columns[name] = np.array([*texts, None], object)[codes]
        else:
            columns[name] = cells.to_numpy()
    return Table(source, header, pd.DataFrame(columns, index=pd.RangeIndex(1, len(frame) + 1)))


def _bytes_as_text(cell: bytes) -> str:
    """Some writers store text without saying so."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return f"bytes {cell.hex()}"
