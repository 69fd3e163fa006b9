"""Kernels that also run as plain Python, for callers that must not wait for Numba to load."""

from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled_on_request(function: Function) -> Callable[[bool], Function]:
    """`function(True)` is then the kernel, and `function(False)` the Python."""

    @cache
    def form(compiled: bool) -> Function:
        if not compiled:
            return function
        from hamboost._support.jit import kernel, subroutine

        # A copy of the module, in which every function calls the others' compiled forms.
        names = dict(function.__globals__)
        for name, each in names.items():
            if isinstance(each, FunctionType) and each.__globals__ is function.__globals__:
                names[name] = subroutine(FunctionType(each.__code__, names))
        return kernel(FunctionType(function.__code__, names))  # type: ignore[return-value]

    return form


def side_by_side(tasks: Sequence[Callable[[], None]], n_jobs: int | None) -> None:
    """Run tasks that call kernels on `n_jobs` threads, by default one for each core."""
    from hamboost._support.jit import on_threads, thread_count

    list(on_threads(tasks, thread_count(n_jobs)))
