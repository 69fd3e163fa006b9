"""NumPy's .npy files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from hamboost._support.arrays import Array
from hamboost.data.sources import check_unpacked_size
from hamboost.errors import HamBoostError, InputError

MAGIC = b"\x93NUMPY"
_LONGEST_HEADER = 1 << 21  # the names of as many columns as a table may have


@contextmanager
def reading_as(format: str) -> Iterator[None]:
    """For a library's reader. They have no common base for what a damaged file raises."""
    try:
        yield
    except HamBoostError:
        raise
    except Exception as error:
        raise InputError(f"it cannot be read as {format}: {error}") from None


def load_array(content: bytes) -> Array:
    """Never a pickle, which could run code."""
    with reading_as("a NumPy array of numbers or text"):
        array = np.lib.format.read_array(io.BytesIO(content), max_header_size=_LONGEST_HEADER)
    check_unpacked_size(array.size, None)  # items of no size take no bytes, however many
    return np.asarray(array.astype(array.dtype.newbyteorder("="), copy=False))


def as_frame(array: Array) -> pd.DataFrame:
    """Rows, or samples. Only an array of records has names for its columns."""
    kinds = [array.dtype[name].kind for name in array.dtype.names or ()] or [array.dtype.kind]
    if array.ndim not in (1, 2 - bool(array.dtype.names)) or not set(kinds) <= set("biufSUM"):
        raise InputError(f"an array of {array.dtype} with the shape {array.shape} is no table")
    with reading_as("a table"):
        return pd.DataFrame(array)
