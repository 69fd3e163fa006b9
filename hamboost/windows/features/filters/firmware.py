"""Filters in C: the table that filters.c.j2 reads, and what each pass costs."""

from collections.abc import Sequence
from itertools import accumulate

from hamboost.windows.features.family import CForm
from hamboost.windows.features.filters.definition import (
    PARTS,
    SHIFTS,
    SOURCES,
    STATISTICS,
    STEP_BITS,
    Pass,
)

_WEIGHTS_PER_BYTE = 4
# Instructions on a Cortex-M4. tests/exporters/test_c_windows.py holds them against real builds.
_PER_SAMPLE = {"axis": 5, "sum": 10, "difference": 10, "norm": 11, "motion": 11}
_PER_MIXED_BLOCK = {"axis": 0, "sum": 30, "difference": 30, "norm": 22, "motion": 40}
_PER_PASS, _PER_BLOCK, _PER_RESPONSE, _PER_TAP, _PER_STATISTIC = 200, 29, 50, 5, 50
_PER_LONG_DIVISION, _DIVISIONS_PER_STATISTIC = 130, 4


def c_form(passes: Sequence[Pass], n_axes: int) -> CForm:
    sources = {each.filter.source for each in passes}
    statistics = {STATISTICS[at] for each in passes for at in each.statistics}
    ring = 1 << (max(len(each.filter.weights) for each in passes) - 1).bit_length()
    axis_bytes = 0 if n_axes == 1 else 1 if n_axes <= 16 else 2
    records = [_record(each, axis_bytes) for each in passes]
    return CForm(
        "filters",
        b"".join(records) + bytes(3),  # the last pass's weights are loaded as a whole word
        [0, *accumulate(map(len, records))],
        {
            "every_source": SOURCES,
            "sources": [each for each in SOURCES if each in sources],
            "every_statistic": STATISTICS,
            "statistics": [each for each in STATISTICS if each in statistics],
            "ring": ring,
            "axis_bytes": axis_bytes,
        },
        code_bytes=520 + 50 * len(sources) + 24 * len(statistics),
        stack_bytes=170 + 8 * ring,
        is_int16=True,
    )


def instructions(its: Pass, length: int, has_divider: bool) -> int:
    """No shorter window takes more."""
    source, taps, step = its.filter.source, len(its.filter.weights), min(its.filter.step, length)
    n_blocks = length // step
    responses = min(-(-n_blocks * (its.end - its.start) // PARTS) + 1, n_blocks)
    blocks = responses + taps - 1
    axes = its.filter.other - its.filter.axis + 1 if source == "norm" else 1
    summing = min(blocks * step, length) * _PER_SAMPLE[source] * axes
    summing += min(blocks, n_blocks) * _PER_MIXED_BLOCK[source] * (axes + (source == "norm"))
    divisions = 0 if has_divider else 1 + _DIVISIONS_PER_STATISTIC * len(its.statistics)
    return (
        _PER_PASS
        + summing
        + blocks * _PER_BLOCK
        + responses * (_PER_RESPONSE + taps * _PER_TAP)
        + len(its.statistics) * _PER_STATISTIC
        + divisions * _PER_LONG_DIVISION
    )


def _record(its: Pass, axis_bytes: int) -> bytes:
    each = its.filter
    exponent, taps = max(each.step.bit_length() - STEP_BITS, 0), len(each.weights)
    wanted = sum(1 << at for at in its.statistics)
    head = [
        SOURCES.index(each.source) << 5 | SHIFTS.index(each.shift),
        exponent << 4 | each.step >> exponent,
        (PARTS - its.end) << 4 | its.start,
        *(taps - 1 << 12 | wanted).to_bytes(2, "little"),
    ]
    axes = (each.other << 4 * axis_bytes | each.axis).to_bytes(axis_bytes, "little")
    weights = sum((weight & 3) << 2 * tap for tap, weight in enumerate(each.weights[::-1]))
    return bytes(head) + axes + weights.to_bytes(-(-taps // _WEIGHTS_PER_BYTE), "little")
