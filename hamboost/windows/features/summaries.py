"""Sixteen fixed summaries of each channel. docs/window-features.md defines them."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Self

import numpy as np

from hamboost._support.arrays import Array, Ints
from hamboost._support.late_jit import compiled_on_request
from hamboost.windows.features.family import (
    CHANNEL,
    DOUBLE,
    TIME,
    Calculator,
    CForm,
    Feature,
    OnnxWindows,
    Takes,
    Trace,
    duration,
)

KINDS = (
    *("mean", "variance", "min", "max", "range", "energy", "crossings"),
    *("change", "band2", "band4", "band8", "band16"),
    *("quarter1", "quarter2", "quarter3", "quarter4"),
)
FRACTION = 16  # means are in sixteenths of a sample, so that quiet signals stay apart
NORM_MAX = 2**16 - 1
# A mean square v becomes min(v, KNEE + v // SLOPE), which keeps its order and is below 2^24.
KNEE, SLOPE = 2**23, 2**9
_FIRST_BAND, _FIRST_QUARTER = KINDS.index("change"), KINDS.index("quarter1")
_N_BANDS = _FIRST_QUARTER - _FIRST_BAND
_WORDS = {
    "mean": "the mean of",
    "variance": "the variance of",
    "min": "the lowest value of",
    "max": "the highest value of",
    "range": "the range of",
    "energy": "the mean square of",
    "crossings": "the number of crossings of its mean by",
    "change": "the mean step in",
}

# Kinds that share their C, each group under the name of its first.
_GROUP = {kind: kind for kind in KINDS} | {"max": "min", "range": "min", "energy": "variance"}
_GROUP |= dict.fromkeys(KINDS[_FIRST_BAND:_FIRST_QUARTER], "change")
_GROUP |= dict.fromkeys(KINDS[_FIRST_QUARTER:], "quarter1")
# For each group: its bytes of code, its passes over a window, and its reads at each sample.
_COSTS = {
    "mean": (0, 1, 1),
    "variance": (110, 2, 2),
    "min": (100, 1, 1),
    "crossings": (100, 2, 3),
    "change": (170, 2, 4),
    "quarter1": (100, 2, 2),
}


class Summary(Feature, frozen=True, tag="summary"):
    channel: int  # an axis, or after them their norm
    kind: str

    def fits(self, n_axes: int) -> bool:
        return 0 <= self.channel <= n_axes and self.kind in KINDS

    def name(self, channels: Sequence[str]) -> str:
        return f"{channels[self.channel]}_{self.kind}"

    def describe(self, channels: Sequence[str], length: int | None, rate: float | None) -> str:
        channel, number = channels[self.channel], self.kind.lstrip(ascii_lowercase)
        if self.kind.startswith("band"):
            return f"the mean size of the rise of {channel} over {duration(2 * int(number), rate)}"
        if self.kind.startswith("quarter"):
            return f"the mean of {channel} in quarter {number}, less its mean throughout"
        return f"{_WORDS[self.kind]} {channel}"

    def trace(self, window: Array) -> Trace:
        x = np.column_stack([window, np.minimum(np.abs(window).sum(axis=1), NORM_MAX)])[
            :, self.channel
        ]
        quarter = KINDS.index(self.kind) - _FIRST_QUARTER
        start, end = (quarter / 4, (quarter + 1) / 4) if quarter >= 0 else (0, 1)
        return Trace(x, start * len(x), end * len(x), np.arange(len(x)) + 0.5, x)

    @property
    def steps_per_level(self) -> float:
        return {"mean": FRACTION, "min": 1, "max": 1}.get(self.kind, 0)

    @property
    def work(self) -> int:
        return self.code

    @property
    def sort_key(self) -> int:
        return self.code

    @property
    def code(self) -> int:
        return self.channel * len(KINDS) + KINDS.index(self.kind)

    @classmethod
    def calculator(cls, features: Sequence[Self]) -> Calculator:
        codes = np.array([feature.code for feature in features])

        def calculate(takes: Takes, compiled: bool) -> Ints:
            lengths, n_channels = np.diff(takes.bounds), takes.samples.shape[1] + 1
            every = np.empty((len(lengths), n_channels, len(KINDS)), np.int32)
            scratch = np.empty(lengths.max(), np.int32 if compiled else np.int64)
            _summarise(compiled)(*takes, scratch, every)
            return every.reshape(len(lengths), -1)[:, codes]

        return calculate

    @classmethod
    def add_to_onnx(cls, features: Sequence[Self], windows: OnnxWindows) -> tuple[str, list[int]]:
        """One chain of operators for each kind, on all the channels that want it.

        Float64 is exact here: no sum passes 2^47.
        """
        add, channels = windows.add, windows.samples
        channel, kind = np.divmod([feature.code for feature in features], len(KINDS))
        if channel.max() == windows.n_axes:
            # Float32 is exact here too, as 255 axes sum to less than 2^23.
            norm = add("ReduceSum", add("Abs", channels), [CHANNEL])
            channels = add("Concat", channels, add("Min", norm, np.float32(NORM_MAX)), axis=CHANNEL)
        channels, graph = add("Cast", channels, to=DOUBLE), _Graph(windows)
        parts = [
            graph.of(KINDS[each], add("Gather", channels, channel[kind == each], axis=CHANNEL))
            for each in np.unique(kind)
        ]
        return add("Concat", *parts, axis=CHANNEL), np.argsort(kind, kind="stable").tolist()

    @classmethod
    def c_form(cls, features: Sequence[Self], n_axes: int) -> CForm:
        codes, groups = [each.code for each in features], {_GROUP[each.kind] for each in features}
        norm, wide = any(each.channel == n_axes for each in features), max(codes) > 0xFF
        return CForm(
            "summaries",
            np.array(codes, "<u2" if wide else "u1").tobytes(),
            [at * (1 + wide) for at in range(len(codes) + 1)],
            {
                "kinds": KINDS,
                "groups": sorted(groups),
                "norm": norm,
                "wide": wide,
            },
            code_bytes=300 + 100 * norm + sum(_COSTS[group][0] for group in groups),
            stack_bytes=120,
        )

    @classmethod
    def instructions(
        cls, features: Sequence[Self], n_axes: int, length: int, has_divider: bool
    ) -> int:
        total = 0
        for feature in features:
            _, passes, reads = _COSTS[_GROUP[feature.kind]]
            per_read = 20 + (14 * n_axes if feature.channel == n_axes else 0)
            total += length * (passes * 28 + reads * per_read) + passes * 500
        return total


def all_summaries(n_axes: int) -> tuple[Summary, ...]:
    return tuple(Summary(channel, kind) for channel in range(n_axes + 1) for kind in KINDS)


@compiled_on_request
def _summarise(samples: Array, bounds: Array, scratch: Ints, features: Ints) -> None:
    """Window w is `samples[bounds[w]:bounds[w + 1]]`. `features` is [windows, channels, kinds]."""
    n_axes = samples.shape[1]
    for window in range(len(bounds) - 1):
        first = bounds[window]
        x = scratch[: bounds[window + 1] - first]
        for channel in range(n_axes + 1):
            for i in range(len(x)):
                x[i] = (
                    samples[first + i, channel] if channel < n_axes else _norm(samples[first + i])
                )
            _describe(x, features[window, channel])


def _norm(sample: Array) -> int:
    total = 0
    for value in sample:
        total += max(value + 0, 0 - value)  # widened first: -32768 has no int16 opposite
    return min(total, NORM_MAX)


def _describe(x: Ints, features: Ints) -> None:
    n, mean = len(x), _mean(x)
    floor = mean // FRACTION
    low, high, crossings = x[0], x[0], 0
    for i in range(1, n):
        low, high = min(low, x[i]), max(high, x[i])
        crossings += (x[i] > floor) != (x[i - 1] > floor)
    features[0] = mean
    features[1] = _mean_square(x, (mean + FRACTION // 2) // FRACTION)
    features[2] = low
    features[3] = high
    features[4] = high - low
    features[5] = _mean_square(x, 0)
    features[6] = crossings
    for octave in range(_N_BANDS):
        features[_FIRST_BAND + octave] = _band(x, 1 << octave)
    for quarter in range(4):
        part = x[quarter * n // 4 : ((quarter + 1) * n + 3) // 4]
        features[_FIRST_QUARTER + quarter] = _mean(part) - mean


def _mean(x: Ints) -> int:
    total = 0
    for i in range(len(x)):
        total += x[i]
    return FRACTION * total // len(x)


def _mean_square(x: Ints, centre: int) -> int:
    total = 0
    for i in range(len(x)):
        total += (x[i] - centre) * (x[i] - centre)
    mean = total // len(x)
    return min(mean, KNEE + mean // SLOPE)


def _band(x: Ints, width: int) -> int:
    """The mean absolute step between the means of two adjacent runs of `width` samples."""
    step = total = 0
    for i in range(len(x)):
        step += x[i] - 2 * x[max(i - width, 0)] + x[max(i - 2 * width, 0)]
        total += abs(step)
    return FRACTION // width * total // len(x)


class _Graph:
    """From x, [rows, length, channels], to one kind of feature, [rows, 1, channels]."""

    def __init__(self, windows: OnnxWindows) -> None:
        self.add, self.length = windows.add, windows.length
        self._delay, self._over = windows.delayed, windows.over

    def of(self, kind: str, x: str) -> str:
        add = self.add
        match kind.rstrip("0123456789"):
            case "mean":
                return self._mean(x, self.length)
            case "variance":
                centre = self._divide(add("Add", self.of("mean", x), FRACTION / 2), FRACTION)
                return self.of("energy", add("Sub", x, centre))
            case "min" | "max":
                return add(f"Reduce{kind.title()}", x, axes=[TIME])
            case "range":
                return add("Sub", self.of("max", x), self.of("min", x))
            case "energy":
                mean = self._mean(add("Mul", x, x), self.length, times=1)
                return add("Min", mean, add("Add", self._divide(mean, SLOPE), float(KNEE)))
            case "crossings":
                above = add("Greater", x, self._divide(self.of("mean", x), FRACTION))
                crossed = add("Xor", above, self._delay(above, 1))
                return add("ReduceSum", add("Cast", crossed, to=DOUBLE), [TIME])
            case "change":
                return self._band(x, 1)
            case "band":
                return self._band(x, int(kind.removeprefix("band")))
            case _:
                return self._quarter(x, int(kind.removeprefix("quarter")))

    def _divide(self, value: str, divisor: int) -> str:
        return self._over(value, float(divisor))

    def _mean(self, x: str, count: str, times: int = FRACTION) -> str:
        add = self.add
        total = add("Mul", add("ReduceSum", x, [TIME]), float(times))
        return self._over(total, add("Cast", count, to=DOUBLE))

    def _band(self, x: str, width: int) -> str:
        add = self.add
        rise = add("Sub", x, self._delay(x, width))
        step = add("CumSum", add("Sub", rise, self._delay(rise, width)), TIME)
        return self._mean(add("Abs", step), self.length, FRACTION // width)

    def _quarter(self, x: str, number: int) -> str:
        add = self.add
        start = add("Div", add("Mul", self.length, number - 1), 4)
        end = add("Div", add("Add", add("Mul", self.length, number), 3), 4)
        mean = self._mean(add("Slice", x, start, end, [TIME]), add("Sub", end, start))
        return add("Sub", mean, self.of("mean", x))
