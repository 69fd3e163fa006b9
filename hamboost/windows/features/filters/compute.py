"""Filters in Python: the kernel, and the arrays that tell it what to compute."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Ints
from hamboost._support.late_jit import compiled_on_request
from hamboost.windows.features.family import Calculator, Takes, Trace
from hamboost.windows.features.filters.definition import (
    MAX_RESPONSE,
    MAX_TAPS,
    PARTS,
    SHARE,
    SOURCES,
    STATISTICS,
    Filter,
    Pass,
)

_AXIS, _SUM, _DIFFERENCE, _NORM = map(SOURCES.index, ("axis", "sum", "difference", "norm"))
_TIME_BITS = 15  # a response and its time share one int32, so one comparison finds both
_LAST_TIME = 2**_TIME_BITS - 1


class _Plan(NamedTuple):
    filters: Ints  # [filters, (source, axis, other, step, taps, shift, the end of its passes)]
    weights: Ints  # [filters, MAX_TAPS]
    intervals: Ints  # [passes, (start, end)]
    columns: Ints  # [passes, STATISTICS]: where each goes, or -1


class _Scratch(NamedTuple):
    running: Array  # the source's running sum
    blocks: Ints  # with the first and the last repeated MAX_TAPS times
    response: Ints
    statistics: Ints


def calculator(passes: Sequence[Pass]) -> Calculator:
    """The passes are sorted, so those that can share work are neighbours."""
    plan, n_features = _plan(passes), sum(len(each.statistics) for each in passes)

    def calculate(takes: Takes, compiled: bool) -> Ints:
        lengths = np.diff(takes.bounds)
        room, kind = lengths.max() + 2 * MAX_TAPS, np.int32 if compiled else np.int64
        scratch = _Scratch(
            np.zeros(room, np.int64), *(np.empty(n, kind) for n in (room, room, len(STATISTICS)))
        )
        features = np.empty((len(lengths), n_features), np.int32)
        _filter_windows(compiled)(*takes, *plan, *scratch, features)
        return features

    return calculate


def trace(its: Filter, start: int, end: int, window: Array) -> Trace:
    step = min(its.step, len(window))
    n_blocks = len(window) // step
    running, blocks, response = (
        np.zeros(n, np.int64) for n in (len(window) + 1, n_blocks + 2 * MAX_TAPS, n_blocks)
    )
    _run_through(window, SOURCES.index(its.source), its.axis, its.other, running)
    _sum_blocks(running, step, n_blocks, blocks)
    _respond(blocks, np.array(its.weights), its.shift, response)
    first, end = _interval(start, end, n_blocks)
    times = (np.arange(n_blocks) + 0.5) * step
    return Trace(np.diff(running), first * step, end * step, times, response)


def _plan(passes: Sequence[Pass]) -> _Plan:
    filters, weights, end = [], [], 0
    for its, own in groupby(passes, lambda each: each.filter):
        end, taps = end + len(list(own)), len(its.weights)
        source = (SOURCES.index(its.source), its.axis, its.other)
        filters.append((*source, its.step, taps, its.shift, end))
        weights.append(its.weights + (0,) * (MAX_TAPS - taps))
    wanted = np.zeros((len(passes), len(STATISTICS)), bool)
    for flags, each in zip(wanted, passes, strict=True):
        flags[list(each.statistics)] = True
    columns = np.where(wanted, wanted.cumsum().reshape(wanted.shape) - 1, -1)
    intervals = [(each.start, each.end) for each in passes]
    return _Plan(*(np.array(each, np.int32) for each in (filters, weights, intervals, columns)))


@compiled_on_request
def _filter_windows(
    samples: Array,
    bounds: Array,
    filters: Ints,
    weights: Ints,
    intervals: Ints,
    columns: Ints,
    running: Array,
    blocks: Ints,
    response: Ints,
    statistics: Ints,
    features: Ints,
) -> None:
    for window in range(len(bounds) - 1):
        x, first_pass = samples[bounds[window] : bounds[window + 1]], 0
        summed, step, n_blocks = (-1, -1, -1), 0, 0
        for at in range(len(filters)):
            source = (int(filters[at, 0]), int(filters[at, 1]), int(filters[at, 2]))
            if source != summed:
                _run_through(x, source[0], source[1], source[2], running)
                summed, step = source, 0
            if step != min(filters[at, 3], len(x)):
                step = min(int(filters[at, 3]), len(x))
                n_blocks = len(x) // step
                _sum_blocks(running, step, n_blocks, blocks)
            _respond(blocks, weights[at, : filters[at, 4]], filters[at, 5], response[:n_blocks])
            for each in range(first_pass, filters[at, 6]):
                first, end = _interval(intervals[each, 0], intervals[each, 1], n_blocks)
                _measure(response[first:end], statistics)
                for statistic in range(len(statistics)):
                    if columns[each, statistic] >= 0:
                        features[window, columns[each, statistic]] = statistics[statistic]
            first_pass = filters[at, 6]


def _interval(start: int, end: int, n_blocks: int) -> tuple[int, int]:
    return start * n_blocks // PARTS, (end * n_blocks + PARTS - 1) // PARTS


def _run_through(x: Array, source: int, axis: int, other: int, running: Array) -> None:
    total = 0
    for i in range(len(x)):
        if source == _AXIS:
            total += x[i, axis]
        elif source == _SUM:
            total += x[i, axis] + x[i, other]
        elif source == _DIFFERENCE:
            total += x[i, axis] - x[i, other]
        elif source == _NORM:
            for each in range(axis, other + 1):
                total += abs(x[i, each] + 0)  # widened first: -32768 has no int16 opposite
        else:
            total += abs(x[i, axis] - x[max(i - 1, 0), axis])
        running[i + 1] = total


def _sum_blocks(running: Array, step: int, n_blocks: int, blocks: Array) -> None:
    inner = blocks[MAX_TAPS : MAX_TAPS + n_blocks]
    for j in range(n_blocks):
        inner[j] = running[np.uintp((j + 1) * step)] - running[np.uintp(j * step)]
    after = blocks[MAX_TAPS + n_blocks :]
    for j in range(MAX_TAPS):
        blocks[j], after[j] = inner[0], inner[n_blocks - 1]


def _respond(blocks: Array, weights: Ints, shift: int, response: Array) -> None:
    """Here and below, the casts let the loops run on vectors of int32."""
    for j in range(len(response)):
        response[j] = 0
    for tap in range(len(weights)):
        weight, under = weights[tap], blocks[MAX_TAPS + tap - len(weights) // 2 :]
        if weight:
            for j in range(len(response)):
                response[j] += weight * under[j]
    up, down = max(-shift, 0) & 31, max(shift, 0) & 31
    for j in range(len(response)):
        size = np.int32(np.int32(abs(response[j]) << up) >> down)
        size = min(size, np.int32(MAX_RESPONSE))
        response[j] = -size if response[j] < 0 else size


def _measure(y: Ints, statistics: Ints) -> None:
    total = sizes = changes = crossings = np.int32(0)
    peak = trough = np.int32(-(2**31))
    for j in range(len(y)):
        total, sizes = np.int32(total + y[j]), np.int32(sizes + abs(y[j]))
        peak = max(peak, np.int32((y[j] << _TIME_BITS) + _LAST_TIME - j))
        trough = max(trough, np.int32((-y[j] << _TIME_BITS) + _LAST_TIME - j))
    later = y[1:]
    for j in range(len(later)):
        changes = np.int32(changes + abs(np.int32(later[j] - y[j])))
        crossings = np.int32(crossings + ((later[j] > 0) != (y[j] > 0)))
    count = len(y)
    above, below = _over(sizes + total, 2 * count), _over(sizes - total, 2 * count)
    highest, lowest = peak >> _TIME_BITS, -(trough >> _TIME_BITS)
    mean, magnitude, change = above - below, above + below, _over(changes, 2 * count)
    statistics[0] = mean
    statistics[1] = magnitude
    statistics[2] = highest
    statistics[3] = lowest
    statistics[4] = change
    statistics[5] = _over(SHARE * crossings, count)
    statistics[6] = _over(SHARE * (~peak & _LAST_TIME) + SHARE // 2, count)
    statistics[7] = _over(SHARE * (~trough & _LAST_TIME) + SHARE // 2, count)
    statistics[8] = _over(SHARE * change, magnitude + 1)
    statistics[9] = _over(SHARE * (mean - lowest), highest - lowest + 1)
    statistics[10] = _over(SHARE * above, magnitude + 1)
    statistics[11] = _over(SHARE * magnitude, magnitude + highest - lowest + 1)


def _over(top: Any, bottom: Any) -> int:
    """Unsigned 32-bit division is the quickest."""
    return int(np.uint32(top) // np.uint32(bottom))
