"""Threads that run one kernel side by side, each on its own share of the work.

Numba's own `prange` is no use here: it cannot wait inside a parallel region, and its threading
layers abort the process after a fork or when two threads train at once.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from hamboost.arrays import Array
from hamboost.jit import inlined, subroutine

ARRIVALS, CANCELLED = 0, 1
SPINS_BEFORE_YIELDING = 20_000
# The slower way of running a kernel is tried again after this many times its own duration.
RETRY_AFTER = 30

_yield_processor = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)


class Member(NamedTuple):
    """One thread's place in the team."""

    rank: int
    team_size: int
    signals: Array


@inlined
def share(member: Member, count: int) -> tuple[int, int]:
    """This member's part of range(count)."""
    return count * member.rank // member.team_size, count * (member.rank + 1) // member.team_size


def _atomic(emit: Callable[[Any, Any], Any]) -> Callable[[Array, int], int]:
    def typer(_: Any, array: Any, index: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(array)(context, builder, args[0]).data
            return emit(builder, builder.gep(data, [args[1]]))

        return types.int64(array, types.intp), lower

    compiled: Callable[[Array, int], int] = intrinsic(typer)
    return compiled


_read = _atomic(lambda builder, cell: builder.load_atomic(cell, "acquire", 8))
_increment = _atomic(
    lambda builder, cell: builder.atomic_rmw("add", cell, cell.type.pointee(1), "acq_rel")
)


@subroutine
def meet(member: Member) -> bool:
    """Wait until every member is here. False means that the run is cancelled: return at once."""
    if member.team_size == 1:
        return True
    goal = (_increment(member.signals, ARRIVALS) // member.team_size + 1) * member.team_size
    spins = 0
    while _read(member.signals, ARRIVALS) < goal:
        spins += 1
        if spins > SPINS_BEFORE_YIELDING:
            if _read(member.signals, CANCELLED):
                return False
            _yield_processor()
    return True


class _Pace:
    """Whether a kernel has lately been faster on one thread or on all of them."""

    def __init__(self) -> None:
        self._seconds = {False: 0.0, True: 0.0}
        self._last_run = {False: 0.0, True: 0.0}

    def together(self, now: float) -> bool:
        slower = self._seconds[True] > self._seconds[False]
        overdue = now - self._last_run[slower] > RETRY_AFTER * self._seconds[slower]
        return slower if overdue else not slower

    def record(self, together: bool, start: float, end: float) -> None:
        self._seconds[together] = ((self._seconds[together] or end - start) + end - start) / 2
        self._last_run[together] = end


class Team:
    """Runs kernels whose result does not depend on the number of threads.

    That leaves it free to time them, and to use one thread where more do not pay: on a small
    table, or on a machine whose other cores are busy.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(size)
        self._alone = Member(0, 1, np.zeros(2, np.int64))
        self._paces: dict[object, _Pace] = defaultdict(_Pace)

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call `function(member, *args)` for each member. Gives the first member's result."""
        if self.size == 1:
            return function(self._alone, *args)
        pace, start = self._paces[function], time.perf_counter()
        together = pace.together(start)
        result = self.run_together(function, *args) if together else function(self._alone, *args)
        pace.record(together, start, time.perf_counter())
        return result

    def run_together(self, function: Callable[..., Any], *args: Any) -> Any:
        signals = np.zeros(2, np.int64)
        first, *others = (Member(rank, self.size, signals) for rank in range(self.size))
        try:
            futures = [self._pool.submit(function, member, *args) for member in others]
            result = function(first, *args)
            wait(futures)
        finally:
            signals[CANCELLED] = 1  # after Ctrl-C, no thread may wait for one that never started
        return result

    def for_each(self, function: Callable[[Any], None], items: Iterable[Any]) -> None:
        """Call a function on independent items."""
        items = list(items)
        list((self._pool.map if self.size > 1 and len(items) > 1 else map)(function, items))
