"""How every Numba function in the project is compiled."""

import hashlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from hamboost._support.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# Kernels fill arrays that Python allocated, so they need no reference counts. Without them they
# compile sooner, and threads do not fight over a shared array's counter.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
CACHE_LINE = 64


@cache
def _shared_code_digest() -> str:
    """Changes with any file that holds a function for kernels in other files to call."""
    package = Path(__file__).parent
    kernels = Path(str(files("hamboost.trainer.kernels")))
    sources = [package / "jit.py", package / "simd.py", package.parent / "model/pairs.py"]
    sources += sorted(kernels.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache that is damaged, or a disk that is full, only costs compiling again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk where a folder is writable."""
    # Numba watches only the kernel's own file, and would outlive an upgrade that changes a callee.
    function.__qualname__ += f"_{_shared_code_digest()}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # there is no such folder
        dispatcher._cache = _ForgivingCache(function)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A subroutine for inner loops."""
    compiler = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return cast(Function, compiler(function))


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def read_only(array: Array) -> Array:
    """A read-only view. Numba would compile once for writable input and again for read-only."""
    view = array.view()
    view.flags.writeable = False
    return view


def strided(table: Array) -> tuple[Array, int, int]:
    """A table's cells as one flat array, with the steps to the next row and to the next column.

    Row-major and column-major tables then share one compiled kernel, and neither is copied.
    """
    n_rows, n_columns = table.shape
    if table.flags.f_contiguous:
        return read_only(table.ravel("F")), 1, n_rows
    return read_only(table.ravel("C")), n_columns, 1


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def on_threads(tasks: Sequence[Callable[[], Result]], threads: int) -> Iterator[Result]:
    """The tasks' results, in order. Kernels release the GIL, so threads run them side by side."""
    if min(threads, len(tasks)) < 2:
        yield from (task() for task in tasks)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(operator.call, tasks)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use, -2 all but one, and so on."""
    cores: int = numba.config.NUMBA_NUM_THREADS
    if n_jobs is None:
        return cores
    return max(cores + 1 + n_jobs, 1) if n_jobs < 0 else min(n_jobs, cores)
