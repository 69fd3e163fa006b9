"""A text file's bytes as UTF-8, with as few copies and passes as a large file allows."""

import math
from collections.abc import Iterator

import numpy as np

from hamboost._support.arrays import Bytes
from hamboost.data.sources import FORMAT_NAMES, Content, NotDataError
from hamboost.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES, _CONTROLS = 4096, bytes([*range(1, 9), *range(14, 26)])
_BLOCK_BYTES = 1 << 20  # small enough for a comparison's result to stay in the cache


def is_binary(content: Content) -> bool:
    """Whether it starts with more control characters than the noise on a serial line leaves."""
    head = content[:_HEAD_BYTES]
    controls = len(head) - len(head.translate(None, _CONTROLS))
    return controls > 2 + len(head) / 25 and head[:2] not in (b"\xff\xfe", b"\xfe\xff")


def to_utf8(content: Content, encoding: str | None) -> Content:
    """The text without the NULs that fixed-width exports and memory cards leave. What needs no
    change is returned as it is."""
    if encoding:
        try:
            content = content[:].decode(encoding).removeprefix("\N{BYTE ORDER MARK}").encode()
        except (UnicodeError, LookupError) as error:
            raise InputError(f"it is not text in {encoding}: {error}") from None
    elif any(block.max() > 0x7F for block in _blocks(content, 0)):
        from charset_normalizer import from_bytes

        # The first that fits wins. Left to judge by how much a text is like prose, the library
        # takes a table's UTF-8 minus signs for Windows-1252.
        fitting = from_bytes(content[:], cp_isolation=_ENCODINGS, threshold=math.inf)
        if not fitting:
            raise NotDataError(
                "it is not text in UTF-8, UTF-16 or Windows-1252 (see --encoding): hamboost reads "
                + FORMAT_NAMES
            )
        text = min(fitting, key=lambda match: _ENCODINGS.index(match.encoding))
        if text.encoding != "utf_8" or text.bom:
            content = str(text).encode()
    return content[:].replace(b"\0", b"") if content.find(b"\0") >= 0 else content


def count(content: Content, character: str, start: int) -> int:
    """How often a character occurs from `start` on: four times as fast as `bytes.count`."""
    if content.find(character.encode(), start) < 0:
        return 0
    return sum(int(np.count_nonzero(block == ord(character))) for block in _blocks(content, start))


def _blocks(content: Content, start: int) -> Iterator[Bytes]:
    codes = np.frombuffer(content, np.uint8)
    return (codes[at : at + _BLOCK_BYTES] for at in range(start, len(codes), _BLOCK_BYTES))
