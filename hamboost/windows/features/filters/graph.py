"""Filters as ONNX operators: one chain for each step, on all the filters that have it.

Float64 is exact here: no sum passes 2^33.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hamboost.windows.features.family import CHANNEL, DOUBLE, TIME, OnnxWindows
from hamboost.windows.features.filters.definition import (
    MAX_RESPONSE,
    PARTS,
    SHARE,
    STATISTICS,
    Filter,
    Pass,
)

_TIMES = 2.0**15  # a response and its time share one number, so one maximum finds both
_Source = tuple[str, int, int]


def add_passes(passes: Sequence[Pass], windows: OnnxWindows) -> tuple[str, list[int]]:
    add = windows.add
    sources = sorted({_source_of(each.filter) for each in passes})
    running = _running_sums(sources, windows)
    order = sorted(range(len(passes)), key=lambda at: passes[at].filter.step)
    tallies = []
    for step in sorted({each.filter.step for each in passes}):
        own = [passes[at] for at in order if passes[at].filter.step == step]
        tallies.append(_Step(own, windows, running, sources).tallies())
    totals = [add("Concat", *parts, axis=CHANNEL) for parts in zip(*tallies, strict=True)]
    every = add("Concat", *_statistics(windows, *totals), axis=CHANNEL)
    place = np.argsort(order)
    wanted = [
        statistic * len(passes) + place[at]
        for at, each in enumerate(passes)
        for statistic in each.statistics
    ]
    return add("Gather", every, wanted, axis=CHANNEL), list(range(len(wanted)))


def _source_of(its: Filter) -> _Source:
    return its.source, its.axis, its.other


def _running_sums(sources: Sequence[_Source], windows: OnnxWindows) -> str:
    """[rows, length + 1, sources], from zero."""
    add, n_axes = windows.add, windows.n_axes
    x = add("Cast", windows.samples, to=DOUBLE)
    motion = add("Abs", add("Sub", x, windows.delayed(x, 1)))
    mixing = np.zeros((3, n_axes, len(sources)))  # of the axes, their magnitudes and their motions
    for at, (source, axis, other) in enumerate(sources):
        if source == "norm":
            mixing[1, axis : other + 1, at] = 1
        else:
            mixing[2 * (source == "motion"), axis, at] = 1
            mixing[0, other, at] += {"sum": 1, "difference": -1}.get(source, 0)
    parts = add("Concat", x, add("Abs", x), motion, axis=CHANNEL)
    running = add("CumSum", add("MatMul", parts, mixing.reshape(-1, len(sources))), TIME)
    zero = add("Mul", add("Gather", running, [0], axis=TIME), 0.0)
    return add("Concat", zero, running, axis=TIME)


class _Step:
    """The passes whose filters have one step."""

    def __init__(
        self, passes: Sequence[Pass], windows: OnnxWindows, running: str, sources: list[_Source]
    ) -> None:
        self._passes, self._add = passes, windows.add
        self._running, self._sources = running, sources
        length = self._add("Squeeze", windows.length)
        self._step = self._add("Min", length, passes[0].filter.step)
        self._n_blocks = self._add("Div", length, self._step)
        self._times = self._add("Range", 0, self._n_blocks, 1)

    def tallies(self) -> list[str]:
        """What `_statistics` takes, each [rows, 1, passes]."""
        add, y = self._add, self._responses
        blocks = add("Cast", self._n_blocks, to=DOUBLE)
        time = add("Unsqueeze", add("Cast", self._times, to=DOUBLE), [1])
        start, end = np.array([(each.start, each.end) for each in self._passes]).T / PARTS
        first, end = add("Floor", add("Mul", blocks, start)), add("Ceil", add("Mul", blocks, end))
        since = add("Sub", time, first)
        inside, has_previous = (
            add("Cast", add("And", add("Greater", since, low), add("Less", time, end)), to=DOUBLE)
            for low in (-1.0, 0.0)
        )
        before = add("Gather", y, add("Max", add("Sub", self._times, 1), 0), axis=TIME)
        crossed = add("Xor", add("Greater", y, 0.0), add("Greater", before, 0.0))
        steps = add("Abs", add("Sub", y, before)), add("Cast", crossed, to=DOUBLE)
        terms = [add("Mul", each, inside) for each in (y, add("Abs", y))]
        terms += [add("Mul", each, has_previous) for each in steps]
        # Earlier times win a tie, and those outside the interval lose to all.
        lateness = add("Add", since, add("Mul", add("Sub", 1.0, inside), 2.0**32))
        scaled = add("Mul", y, _TIMES)
        sums = [add("ReduceSum", each, [TIME]) for each in terms]
        peak = add("ReduceMax", add("Sub", scaled, lateness), axes=[TIME])
        trough = add("ReduceMin", add("Add", scaled, lateness), axes=[TIME])
        count = add("Add", add("Mul", peak, 0.0), add("Sub", end, first))
        return [count, *sums, peak, trough]

    @cached_property
    def _responses(self) -> str:
        """[rows, blocks, passes]"""
        add, filters = self._add, [each.filter for each in self._passes]
        channels, channel = np.unique(
            [self._sources.index(_source_of(each)) for each in filters], return_inverse=True
        )
        starts = add("Mul", self._times, self._step)
        low, high = (
            add("Gather", self._running, at, axis=TIME)
            for at in (starts, add("Add", starts, self._step))
        )
        blocks = add("Gather", add("Sub", high, low), channels, axis=CHANNEL)
        taps = max(len(each.weights) for each in filters)
        weights = np.zeros((taps, len(channels), len(filters)), np.int8)
        for at, each in enumerate(filters):
            first = taps // 2 - len(each.weights) // 2
            weights[first : first + len(each.weights), channel[at], at] = each.weights
        under = add("Add", add("Unsqueeze", self._times, [1]), np.arange(taps) - taps // 2)
        under = add("Min", add("Max", under, 0), add("Sub", self._n_blocks, 1))
        spread = add("Gather", blocks, under, axis=TIME)
        spread = add("Reshape", spread, [0, 0, taps * len(channels)])
        matrix = add("Cast", weights.reshape(-1, len(filters)), to=DOUBLE)
        matrix = add("Mul", matrix, [2.0**-each.shift for each in filters])
        total = add("MatMul", spread, matrix)
        size = add("Min", add("Floor", add("Abs", total)), float(MAX_RESPONSE))
        return add("Mul", size, add("Sign", total))


def _statistics(
    windows: OnnxWindows,
    count: str,
    total: str,
    sizes: str,
    changes: str,
    crossings: str,
    peak: str,
    trough: str,
) -> list[str]:
    add, over = windows.add, windows.over

    def share(part: str, whole: str) -> str:
        return over(add("Mul", part, float(SHARE)), whole)

    twice = add("Mul", count, 2.0)
    above, below = (over(add(sign, sizes, total), twice) for sign in ("Add", "Sub"))
    mean, magnitude = add("Sub", above, below), add("Add", above, below)
    highest, lowest = (
        add("Ceil", add("Div", peak, _TIMES)),
        add("Floor", add("Div", trough, _TIMES)),
    )
    peak_at = add("Sub", add("Mul", highest, _TIMES), peak)
    trough_at = add("Sub", trough, add("Mul", lowest, _TIMES))
    change, size = over(changes, twice), add("Add", magnitude, 1.0)
    span = add("Add", add("Sub", highest, lowest), 1.0)
    values = {
        "mean": mean,
        "magnitude": magnitude,
        "highest": highest,
        "lowest": lowest,
        "change": change,
        "crossings": share(crossings, count),
        "peak_time": share(add("Add", peak_at, 0.5), count),
        "trough_time": share(add("Add", trough_at, 0.5), count),
        "pitch": share(change, size),
        "skew": share(add("Sub", mean, lowest), span),
        "balance": share(above, size),
        "flatness": share(magnitude, add("Add", magnitude, span)),
    }
    return [values[name] for name in STATISTICS]
