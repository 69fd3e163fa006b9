"""What a filtered feature is called, and what it measures in plain words."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from hamboost.windows.features.family import duration
from hamboost.windows.features.filters.definition import PARTS, Filter

_SIGNS = {-2: "=", -1: "-", 0: "0", 1: "+"}
_STATISTICS = {
    "mean": "the mean of",
    "magnitude": "the mean size of",
    "highest": "the highest value of",
    "lowest": "the lowest value of",
    "change": "the mean step in",
    "crossings": "the rate of zero crossings in",
    "peak_time": "the time of the peak of",
    "trough_time": "the time of the trough of",
    "pitch": "the mean step, for its size, in",
    "skew": "how near the top of its range the mean lies, in",
    "balance": "the share above zero of",
    "flatness": "the mean size, for its range, of",
}
_FREQUENCIES = 256  # enough to place the peak of sixteen weights' spectrum within 3%


@lru_cache(maxsize=1)  # a filter's features are neighbours
def filter_name(its: Filter, channels: tuple[str, ...]) -> str:
    axis, other = channels[its.axis], channels[its.other]
    source = {
        "axis": axis,
        "sum": f"({axis}+{other})",
        "difference": f"({axis}-{other})",
        "norm": f"|{axis}|" if its.axis == its.other else f"|{axis}..{other}|",
        "motion": f"motion({axis})",
    }[its.source]
    return f"{source}[{''.join(_SIGNS[weight] for weight in its.weights)}]{its.step}"


def statistic_of(statistic: str, its: Filter, channels: Sequence[str], rate: float | None) -> str:
    return f"{_STATISTICS[statistic]} {_response(its, _source(its, channels), rate)}"


def interval(start: int, end: int, length: int | None, rate: float | None) -> str:
    if end - start == PARTS:
        return ""
    if length and rate:
        return f", from {start * length / PARTS / rate:.2g} to {end * length / PARTS / rate:.2g} s"
    return f", from {start / PARTS:.0%} to {end / PARTS:.0%} of the way through"


def _source(its: Filter, channels: Sequence[str]) -> str:
    axis, other = channels[its.axis], channels[its.other]
    return {
        "axis": axis,
        "sum": f"({axis} + {other})",
        "difference": f"({axis} - {other})",
        "norm": " + ".join(f"|{each}|" for each in channels[its.axis : its.other + 1]),
        "motion": f"|change in {axis}|",
    }[its.source]


def _response(its: Filter, source: str, rate: float | None) -> str:
    weights = np.trim_zeros(np.array(its.weights))
    span, turns = its.step * len(weights), np.count_nonzero(np.diff(np.sign(weights[weights != 0])))
    if turns == 0:
        sign = "minus " * bool(weights[0] < 0)
        return sign + source + f" averaged over {duration(span, rate)}" * (span > 1)
    if turns == 1:
        return f"the {'rise' if weights[0] < 0 else 'fall'} of {source} over {duration(span, rate)}"
    cycles = np.fft.rfftfreq(2 * _FREQUENCIES)[1:]  # for each block
    strength = np.abs(np.fft.rfft(weights, 2 * _FREQUENCIES))[1:] * np.sinc(cycles) ** (
        its.step > 1
    )
    period = its.step / cycles[strength.argmax()]
    near = f"near {float(f'{rate / period:.2g}'):g} Hz" if rate else f"of {period:.3g} samples"
    return f"the waves {near} in {source}"
