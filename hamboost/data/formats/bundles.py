"""Files that hold many tables or takes: zip archives, NumPy's, and micro:bit CreateAI's.

Each part becomes a source of its own, which is read from memory. Nothing is written to the disk.
"""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec
import numpy as np

from hamboost import limits
from hamboost._support.arrays import Array
from hamboost._support.messages import quoted
from hamboost.columns import default_names
from hamboost.data.formats.arrays import load_array, reading_as
from hamboost.data.sources import LISTING, Member, Source, check_unpacked_size, naming
from hamboost.errors import InputError
from hamboost.windows.samples import without_padding

ARCHIVE = ".zip"
MAX_MEMBERS = 200_000
_KEY = re.compile(r"(?:(train|test|val)[a-z]*_)?(.+?)(?:_(train|test|val)[a-z]*)?")
_ROLES = {
    **dict.fromkeys(["x", "data", "features", "samples", "signals", "windows", "arr_0"], "values"),
    **dict.fromkeys(["y", "label", "labels", "target", "targets", "arr_1"], "labels"),
    **dict.fromkeys(["g", "group", "groups", "subject", "subjects"], "groups"),
}


class _Piece(NamedTuple):
    place: PurePosixPath
    read: Callable[[], bytes]
    label: str | None = None
    group: str | None = None


class _MicrobitTake(msgspec.Struct):
    data: dict[str, list[float]]


class _MicrobitAction(msgspec.Struct):
    name: str
    recordings: list[_MicrobitTake]


def unpacked(source: Source) -> list[Source] | None:
    """The sources inside this one, or None if it is one table or recording."""
    if source.suffix not in _OPENERS or not (source.path and source.file and source.file.is_file()):
        return None
    with naming(source):
        pieces = _OPENERS[source.suffix](source)
        if pieces is None:
            return None
        limits.require_at_most(len(pieces), MAX_MEMBERS, "files or takes in it")
    # As unzipping does: into a folder of the archive's name, unless all is in one folder already.
    has_own_folder = (
        source.suffix == ARCHIVE and len({piece.place.parts[:-1][:1] for piece in pieces}) == 1
    )
    has_own_folder &= all(len(piece.place.parts) > 1 for piece in pieces)
    folder = source.path.parent if has_own_folder else source.path.with_suffix("")
    root = source.root or (folder / pieces[0].place.parts[0] if has_own_folder else folder)
    listings = {
        Path(os.path.abspath(folder / piece.place)): piece.read  # noqa: PTH100
        for piece in pieces
        if piece.place.name == LISTING
    }
    return [
        replace(
            source,
            path=folder / piece.place,
            root=root,
            listed_as=piece.label,
            member=Member(
                source.file, f"{source.name}/{piece.place}", piece.read, listings, piece.group
            ),
        )
        for piece in pieces
    ]


def _opened(source: Source) -> zipfile.ZipFile:
    """Its index is checked before anything is unpacked. No member can outgrow what that says."""
    content = source.read()[:]
    with reading_as("a zip archive"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    limits.require_at_most(len(archive.infolist()), MAX_MEMBERS, "files in it")
    check_unpacked_size(sum(each.file_size for each in archive.infolist()), len(content))
    return archive


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with reading_as("part of a zip archive"), archive.open(entry) as stream:
        return stream.read(entry.file_size)


def _of_archive(source: Source) -> list[_Piece]:
    archive, pieces = _opened(source), {}
    for entry in archive.infolist():
        parts = [
            part for part in re.split(r"[/\\:]", entry.filename) if part not in ("", ".", "..")
        ]
        is_hidden = any(folder.startswith((".", "__")) for folder in parts[:-1])
        if parts and not entry.filename.endswith(("/", "\\")) and not is_hidden:
            pieces[tuple(parts)] = _Piece(PurePosixPath(*parts), partial(_member, archive, entry))
    return [pieces[parts] for parts in sorted(pieces)]


def _of_microbit(source: Source) -> list[_Piece] | None:
    content = source.read()[:].removeprefix("\N{BYTE ORDER MARK}".encode())
    if not re.match(rb"\s*+\[", content) or b'"recordings"' not in content:
        return None
    with reading_as("a micro:bit CreateAI file"):
        actions = msgspec.json.decode(content, type=list[_MicrobitAction])
    takes = [(action.name, take.data) for action in actions for take in action.recordings]
    return [
        _Piece(PurePosixPath(f"{number}.npy"), partial(_as_table, axes), name)
        for number, (name, axes) in enumerate(takes, start=1)
    ]


def _of_npy(source: Source) -> list[_Piece] | None:
    array = load_array(source.read()[:])
    return list(_takes(array, "", [source.stem] * len(array))) if array.ndim == 3 else None


def _of_npz(source: Source) -> list[_Piece]:
    archive = _opened(source)
    arrays = {
        Path(entry.filename).stem: load_array(_member(archive, entry))
        for entry in archive.infolist()
    }
    arrays = {key: array for key, array in arrays.items() if array.size > 1}
    parts: dict[str, dict[str, Array]] = {}
    for key, array in arrays.items():
        if (found := _KEY.fullmatch(key.lower())) and (role := _ROLES.get(found[2])):
            parts.setdefault(found[1] or found[3] or "", {})[role] = array
    if parts and all(own.get("values", np.zeros(0)).ndim > 1 for own in parts.values()):
        return [piece for part, own in parts.items() for piece in _labelled(source, part, own)]
    if {array.ndim for array in arrays.values()} == {1}:
        return [_Piece(PurePosixPath(f"{source.stem}.npy"), partial(_as_table, arrays))]
    if {array.ndim for array in arrays.values()} == {3}:  # an array of takes for each class
        numbered = enumerate(arrays.items())
        return [
            each for at, (key, own) in numbered for each in _takes(own, str(at), [key] * len(own))
        ]
    if len(arrays) == 1:
        return list(_labelled(source, "", {"values": next(iter(arrays.values()))}))
    raise InputError(
        f"its arrays are {quoted(arrays)}: name them X and y, or X_train, y_train and so on, or "
        "save an array of takes for each class"
    )


def _labelled(source: Source, part: str, arrays: dict[str, Array]) -> Iterator[_Piece]:
    values = arrays.pop("values")
    for role, array in arrays.items():
        if array.size != len(values):
            raise InputError(f"it has {len(values):,} examples, and {role} of shape {array.shape}")
    labels, groups = (
        arrays[role].ravel() if role in arrays else None for role in ("labels", "groups")
    )
    if values.ndim == 3:
        yield from _takes(
            values, part, [source.stem] * len(values) if labels is None else _texts(labels), groups
        )
        return
    if values.ndim != 2:
        raise InputError(f"its values have the shape {values.shape}, and no table or takes do")
    columns = dict(zip(default_names(values.shape[1]), values.T, strict=True))
    columns |= {
        name: own for name, own in (("group", groups), ("label", labels)) if own is not None
    }
    yield _Piece(PurePosixPath(part, f"{source.stem}.npy"), partial(_as_table, columns))


def _takes(
    array: Array, folder: str, labels: list[str], groups: Array | None = None
) -> Iterator[_Piece]:
    """[takes, samples, axes], perhaps padded at the end with NaN."""
    limits.require_at_most(len(array), MAX_MEMBERS, "takes in it")
    names = [None] * len(array) if groups is None else _texts(groups)
    for number, (take, label, group) in enumerate(
        zip(without_padding(array), labels, names, strict=True), 1
    ):
        yield _Piece(PurePosixPath(folder, f"{number}.npy"), partial(_as_npy, take), label, group)


def _texts(array: Array) -> list[str]:
    values = array.tolist()
    return [
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values
    ]


def _as_table(columns: Mapping[str, Array | list[float]]) -> bytes:
    if len({len(values) for values in columns.values()}) != 1 or "" in columns:
        raise InputError(f"its columns {quoted(columns)} need names, and one length")
    return _as_npy(np.rec.fromarrays(list(map(np.asarray, columns.values())), names=list(columns)))  # type: ignore[call-overload, unused-ignore]


def _as_npy(array: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


_OPENERS: dict[str, Callable[[Source], list[_Piece] | None]] = {
    ARCHIVE: _of_archive,
    ".json": _of_microbit,
    ".npy": _of_npy,
    ".npz": _of_npz,
}
