"""A file of data, and its bytes."""

import gzip
import io
import mmap
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import BinaryIO, Literal, NamedTuple, TypeAlias

from hamboost import limits
from hamboost._support.files import PathLike
from hamboost._support.messages import listing, note
from hamboost.errors import HamBoostError, InputError

DATA_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log"),
    *(".arff", ".json", ".parquet", ".pq", ".xlsx", ".wav", ".npy", ".npz", ".cbor"),
}
FORMAT_NAMES = (
    "CSV and other text, ARFF, .xlsx, Parquet, .wav, .npy, .npz, Edge Impulse JSON and CBOR, "
    "micro:bit CreateAI JSON, and .gz and .zip of them"
)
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


class Member(NamedTuple):
    """A part of a file that holds many. Its source has the path that unpacking would give it."""

    file: Path
    name: str
    read: Callable[[], bytes]
    listings: Mapping[Path, Callable[[], bytes]]  # those in the same file, by their paths
    group: str | None = None


@dataclass(frozen=True)
class Source:
    """A file, or with no path, standard input."""

    path: Path | None
    root: Path | None = None  # the folder that the user named, if the file was found in one
    part: Part = "train"
    listed_as: str | tuple[LabelSpan, ...] | None = None  # its class or classes, by info.labels
    member: Member | None = field(default=None, compare=False)

    @property
    def file(self) -> Path | None:
        """The one on the disk."""
        return self.member.file if self.member else self.path

    @property
    def may_be_data(self) -> bool:
        is_hidden = Path(self.name).name.startswith((".", "~$"))
        is_other = is_hidden or self.stem.lower() in _DOCUMENTS or self.suffix not in DATA_SUFFIXES
        return not is_other and bool(self.file and self.file.is_file())

    @property
    def name(self) -> str:
        if self.member:
            return self.member.name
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
        if self.member:
            content: Content = self.member.read()
        else:
            content = _read_file(self.path) if self.path else _read_bounded(sys.stdin.buffer)
        if content[:2] != b"\x1f\x8b":
            return content
        packed = io.BytesIO(content)
        try:
            return _read_bounded(gzip.GzipFile(fileobj=packed), packed)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"the gzip data is damaged: {error}") from None


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Put the file's name before the message of any error."""
    try:
        yield
    except HamBoostError as error:
        raise type(error)(f"{source.name}: {error}") from None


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
