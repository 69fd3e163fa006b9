"""The files behind the paths that a user gives, and their bytes."""

import gzip
import io
import mmap
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO, Literal, NamedTuple, TypeAlias

from hamboost import limits
from hamboost._support.files import PathLike
from hamboost._support.messages import listing, note
from hamboost.errors import InputError

DATA_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log"),
    *(".arff", ".json", ".parquet", ".pq", ".xlsx", ".wav"),
}
LISTING = "info.labels"  # where Edge Impulse lists each file's class and part
_DOCUMENTS = ("readme", "license", "licence", "copying", "changelog")
# No real table packs this well at this size, and a bomb is refused before it fills the memory.
MAX_PACKING, PACKING_CHECKED_FROM = 200, 128 << 20
LARGE_FILE_BYTES = 4 << 20
_CHUNK_BYTES = 1 << 20

Part: TypeAlias = Literal["train", "validation", "test"]
Content: TypeAlias = bytes | mmap.mmap


class NotDataError(InputError):
    """A file holds no table at all. One that was merely found in a folder is passed over."""


class LabelSpan(NamedTuple):
    """Samples of one class in a file that has several."""

    first: int
    last: int
    label: str


@dataclass(frozen=True)
class Source:
    """A file, or with no path, standard input."""

    path: Path | None
    root: Path | None = None  # the folder that the user named, if the file was found in one
    part: Part = "train"
    listed_as: str | tuple[LabelSpan, ...] | None = None  # its class or classes, by info.labels

    @property
    def name(self) -> str:
        return path_text(self.path) if self.path else "standard input"

    @property
    def suffix(self) -> str:
        return self._unzipped_name.suffix.lower()

    @property
    def stem(self) -> str:
        name = self._unzipped_name
        return name.stem if self.suffix in DATA_SUFFIXES else name.name

    @property
    def folders(self) -> tuple[str, ...]:
        """From the top of the file system down."""
        return PurePath(path_text(os.path.abspath(self.path))).parts[:-1] if self.path else ()  # noqa: PTH100

    @property
    def depth(self) -> int:
        """How many of those folders lie below the one that the user named."""
        return len(self.path.relative_to(self.root).parts) - 1 if self.path and self.root else 0

    @property
    def _unzipped_name(self) -> Path:
        name = Path(self.name)
        return name.with_suffix("") if name.suffix.lower() == ".gz" else name

    def read(self) -> Content:
        """The content, unzipped. A large file is mapped into memory rather than copied."""
        if self.path is None and not sys.stdin:
            raise InputError("it is closed")
        content = _read_file(self.path) if self.path else _read_bounded(sys.stdin.buffer)
        if content[:2] != b"\x1f\x8b":
            return content
        packed = io.BytesIO(content)
        try:
            return _read_bounded(gzip.GzipFile(fileobj=packed), packed)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"the gzip data is damaged: {error}") from None


def find_sources(paths: Sequence[PathLike | Source]) -> list[Source]:
    """Each file that was named, and the data files at any depth of each folder."""
    sources: list[Source] = []
    unrelated: list[Source] = []
    for given in paths:
        if isinstance(given, Source):
            sources.append(given)
        elif str(path := Path(given)) == "-":
            sources.append(Source(None))
        elif path.is_dir():
            for file in _walk(path):
                source = Source(file, path)
                if file.name != LISTING:
                    (sources if _may_be_data(source, file) else unrelated).append(source)
        elif path.exists():
            sources.append(Source(path))
        else:
            raise InputError(f"{path_text(path)}: no such file or folder")
    if not sources:
        raise InputError(
            f"no data files in {listing(map(str, paths))}" if paths else "no data was given"
        )
    pass_over(unrelated, "not data")
    return sources


def pass_over(sources: Sequence[Source], reason: str) -> None:
    if sources:
        note(f"Passed over ({reason}): {listing([s.name for s in sources], most=20)}.")


def path_text(path: PathLike) -> str:
    """A path as text that can be stored and printed, whatever the locale."""
    return os.fsencode(path).decode(errors="replace")


def check_unpacked_size(size: int, packed_size: int | None) -> None:
    limits.require_at_most(size, limits.MAX_DATA_BYTES, "bytes")
    if packed_size and size > max(PACKING_CHECKED_FROM, MAX_PACKING * packed_size):
        raise InputError(f"it unpacks to over {MAX_PACKING} times its size, which is the limit")


def _read_file(path: Path) -> Content:
    with path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        check_unpacked_size(size, None)
        if size >= LARGE_FILE_BYTES:
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        return _read_bounded(stream)


def _read_bounded(stream: BinaryIO | gzip.GzipFile, packed: BinaryIO | None = None) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        check_unpacked_size(content.tell() + len(chunk), packed.tell() if packed else None)
        content.write(chunk)
    return content.getvalue()


def _walk(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__")) and Path(folder, name).resolve() not in visited
        )
        yield from (Path(folder, name) for name in sorted(names))


def _may_be_data(source: Source, file: Path) -> bool:
    hidden = file.name.startswith((".", "~$"))
    document = source.stem.lower() in _DOCUMENTS
    return source.suffix in DATA_SUFFIXES and not hidden and not document and file.is_file()
