"""Notes for the user, and the pieces that they and error messages are made of."""

import logging
import os
from collections.abc import Iterable

LOG = logging.getLogger("hamboost")
_LONGEST_QUOTE = 60


def note(sentence: str) -> None:
    """Say what was passed over or assumed. The CLI prints it on standard error."""
    LOG.info("%s", sentence)


def plain(text: object) -> str:
    """Users' text with newlines, terminal escapes and other invisible characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def quote(value: object) -> str:
    """A cell or a name in quotes, cut short if it is long."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")


def listing(items: Iterable[str | os.PathLike[str]], most: int = 8) -> str:
    texts = [os.fspath(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def quoted(values: Iterable[object], most: int = 8) -> str:
    return listing(map(quote, values), most)


def counted(count: int, noun: str) -> str:
    if noun == "axis" and count != 1:
        return f"{count:,} axes"
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"
