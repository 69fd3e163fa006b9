"""Filters in C: the table that filters.c.j2 reads, and what each pass costs."""

from collections.abc import Sequence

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
# On a Cortex-M4. tests/exporters/test_c_windows.py holds the sums against real builds.
_PER_SAMPLE = {"axis": 5, "sum": 10, "difference": 10, "norm": 8, "motion": 9}
_PER_PASS, _PER_BLOCK, _PER_RESPONSE, _PER_TAP, _PER_STATISTIC = 200, 30, 50, 8, 30


def c_form(passes: Sequence[Pass], n_axes: int) -> CForm:
    sources = {each.filter.source for each in passes}
    statistics = {STATISTICS[at] for each in passes for at in each.statistics}
    ring = 1 << (max(len(each.filter.weights) for each in passes) - 1).bit_length()
    axis_bytes = 0 if n_axes == 1 else 1 if n_axes <= 16 else 2
    records = b"".join(_record(each, axis_bytes) for each in passes)
    return CForm(
        "filters",
        records + bytes(3),  # the last pass's weights are loaded as a whole word
        {
            "n_bytes": len(records),
            "every_source": SOURCES,
            "sources": [each for each in SOURCES if each in sources],
            "every_statistic": STATISTICS,
            "statistics": [each for each in STATISTICS if each in statistics],
            "ring": ring,
            "axis_bytes": axis_bytes,
        },
        code_bytes=560 + 50 * len(sources) + 24 * len(statistics),
        stack_bytes=150 + 4 * ring,
    )


def instructions(its: Pass, length: int) -> int:
    """No shorter window takes more."""
    taps, step = len(its.filter.weights), min(its.filter.step, length)
    n_blocks = length // step
    responses = min(-(-n_blocks * (its.end - its.start) // PARTS) + 1, n_blocks)
    blocks = responses + taps - 1
    per_sample = _PER_SAMPLE[its.filter.source]
    if its.filter.source == "norm":
        per_sample *= its.filter.other - its.filter.axis + 1
    return (
        _PER_PASS
        + min(blocks * step, length) * per_sample
        + blocks * _PER_BLOCK
        + responses * (_PER_RESPONSE + taps * _PER_TAP)
        + len(its.statistics) * _PER_STATISTIC
    )


def _record(its: Pass, axis_bytes: int) -> bytes:
    each = its.filter
    exponent, taps = max(each.step.bit_length() - STEP_BITS, 0), len(each.weights)
    wanted = sum(1 << at for at in its.statistics)
    head = [
        SOURCES.index(each.source) << 5 | SHIFTS.index(each.shift),
        exponent << 4 | each.step >> exponent,
        (its.end - 1) << 4 | its.start,
        *(taps - 1 << 12 | wanted).to_bytes(2, "little"),
    ]
    axes = (each.other << 4 * axis_bytes | each.axis).to_bytes(axis_bytes, "little")
    weights = sum((weight & 3) << 2 * tap for tap, weight in enumerate(each.weights))
    return bytes(head) + axes + weights.to_bytes(-(-taps // _WEIGHTS_PER_BYTE), "little")
