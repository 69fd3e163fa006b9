"""Threads that run one kernel side by side, each on its own share of the work.

Numba's own `prange` is no use here: it cannot wait inside a parallel region, and its threading
layers abort the process after a fork or when two threads train at once.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic

from hamboost._support.arrays import Array
from hamboost._support.jit import inlined, subroutine

ARRIVALS, CANCELLED = 0, 1
SPINS_BEFORE_YIELDING = 20_000
# Threads that were kept off their cores stand down for a multiple of the time that this cost.
MIN_BUSY_SHARE, WAKING_SECONDS, BACK_OFF = 0.7, 0.005, 8
# A thread that shares its core runs for a few milliseconds at a time, so less says little.
TELLING_SECONDS, TRUSTED_SECONDS = 0.015, 1.0
SHORTEST_STRIDE, LONGEST_STRIDE = 2, 1_000  # rounds in a call

Result = TypeVar("Result")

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


class _Cores:
    """Whether other programs leave the cores free, as far as this process's threads have seen."""

    def __init__(self) -> None:
        self._wall = self._busy = self._free_until = self._taken_until = 0.0

    @property
    def are_free(self) -> bool:
        return self._taken_until <= time.perf_counter() < self._free_until

    def note(self, wall: float, busy: float, together: bool) -> bool:
        """A call took so long, of which a thread ran for `busy`. Gives whether that is well."""
        now = time.perf_counter()
        if together and busy < MIN_BUSY_SHARE * (wall - WAKING_SECONDS):
            self._taken_until = now + BACK_OFF * wall
            return False
        self._wall, self._busy = self._wall + wall, self._busy + busy
        if self._wall >= TELLING_SECONDS:
            is_well = together or self._busy >= MIN_BUSY_SHARE * self._wall
            self._free_until = now + TRUSTED_SECONDS * is_well
            self._wall = self._busy = 0.0
        return True


class Team:
    """Runs kernels whose result does not depend on the number of threads.

    That leaves it free to use one thread while other programs hold the cores, when every meeting
    would wait for a thread that is not running. It starts alone, and takes on short calls first.
    """

    cores = _Cores()

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(size)
        self._alone = Member(0, 1, np.zeros(2, np.int64))
        self._stride = SHORTEST_STRIDE

    def rounds_to_risk(self, wanted: int) -> int:
        return min(wanted, self._stride) if self.size > 1 else wanted

    def run(self, function: Callable[..., Result], *args: Any) -> Result:
        """Call `function(member, *args)` for each member. Gives the first member's result."""
        if self.size == 1:
            return function(self._alone, *args)

        def work(member: Member) -> tuple[Result, float]:
            before = time.thread_time()
            return function(member, *args), time.thread_time() - before

        size, signals = self.size if self.cores.are_free else 1, np.zeros(2, np.int64)
        first, *others = (Member(rank, size, signals) for rank in range(size))
        start = time.perf_counter()
        try:
            futures = [self._pool.submit(work, member) for member in others]
            result, busy = work(first)
            busy += sum(future.result()[1] for future in futures)
        finally:
            signals[CANCELLED] = 1  # after Ctrl-C, no thread may wait for one that never started
        is_well = self.cores.note(time.perf_counter() - start, busy / size, together=size > 1)
        self._stride = (
            min(3 * self._stride, LONGEST_STRIDE) if is_well and size > 1 else SHORTEST_STRIDE
        )
        return result
