"""Users' text as C identifiers, strings and comments, in which it can only ever be text."""

import re
import unicodedata
from collections.abc import Iterable

from hamboost.errors import InputError

# With its prefix, an identifier stays well inside what compilers tell apart.
_MAX_WORD = 40
MAX_STRING_BYTES = 1023
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
# A header of this name would hide the one that it includes.
_RESERVED_NAMES = {"stddef", "stdint", "arduino"}


def check_name(name: str) -> None:
    """The name starts every symbol and names the files, so it is never altered to fit."""
    if not _NAME.fullmatch(name) or len(name) > _MAX_WORD or name.lower() in _RESERVED_NAMES:
        raise InputError(
            f"{name!r} cannot name a C model: use up to {_MAX_WORD} letters, digits and single "
            "underscores, start with a letter, and avoid the names of system headers"
        )


def identifiers(texts: Iterable[str]) -> list[str]:
    """A distinct upper-case word for each text. A later one that clashes gains its position."""
    words = [_word(text) for text in texts]
    wanted, taken = set(words), set()
    for position, word in enumerate(words):
        if not word or word in taken:
            word = f"{word}_{position}".lstrip("_")
            while word in wanted or word in taken:
                word += "_X"
        words[position] = word
        taken.add(word)
    return words


def string_bytes(text: str) -> bytes:
    """UTF-8, cut between characters at a length that any C compiler accepts."""
    return text.encode(errors="replace")[:MAX_STRING_BYTES].decode(errors="ignore").encode()


def string_literal(text: str) -> str:
    """Octal escapes, unlike hexadecimal ones, end after three digits. `?` could be a trigraph."""
    characters = (
        chr(byte) if 0x20 <= byte < 0x7F and byte not in b'"\\?*' else f"\\{byte:03o}"
        for byte in string_bytes(text)
    )
    return f'"{"".join(characters)}"'


def comment(text: str) -> str:
    """Quoted, with nothing that ends or starts a comment, joins lines or forms a trigraph."""
    quoted = repr(string_bytes(text).decode())
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=[*/])|(?<=\?)(?=\?)", " ", quoted)


def _word(text: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    plain = re.sub(r"^-(?=\d)", "MINUS_", plain)
    return "_".join(re.findall(r"[A-Za-z0-9]+", plain)).upper()[:_MAX_WORD].rstrip("_")
