"""Features that training learns: a statistic, over an interval, of a filter."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, ClassVar, Self

from hamboost._support.arrays import Array
from hamboost.windows.features.family import Calculator, CForm, Feature, OnnxWindows, Trace
from hamboost.windows.features.filters import compute, firmware, graph, words
from hamboost.windows.features.filters.definition import PARTS, STATISTICS, Filter, Pass

_PLACE = {name: place for place, name in enumerate(STATISTICS)}


class Filtered(Feature, frozen=True, tag="filtered"):
    EIGHT_BIT_FACTOR: ClassVar[float] = 1.8

    filter: Filter
    start: int  # in sixteenths of the window
    end: int
    statistic: str

    def fits(self, n_axes: int) -> bool:
        in_window = 0 <= self.start < self.end <= PARTS
        return in_window and self.statistic in _PLACE and self.filter.fits(n_axes)

    def name(self, channels: Sequence[str]) -> str:
        part = "" if self.end - self.start == PARTS else f"_{self.start}to{self.end}"
        return f"{words.filter_name(self.filter, tuple(channels))}{part}_{self.statistic}"

    def describe(self, channels: Sequence[str], length: int | None, rate: float | None) -> str:
        what = words.statistic_of(self.statistic, self.filter, channels, rate)
        return what + words.interval(self.start, self.end, length, rate)

    def trace(self, window: Array) -> Trace:
        return compute.trace(self.filter, self.start, self.end, window)

    @property
    def steps_per_level(self) -> float:
        its = self.filter
        is_level = its.source == "axis" and self.statistic in ("mean", "highest", "lowest")
        return is_level * sum(its.weights) * its.step * 2.0**-its.shift

    @property
    def work(self) -> tuple[Filter, int, int]:
        return self.filter, self.start, self.end

    @property
    def sort_key(self) -> Any:
        return self.filter, self.start, self.end, _PLACE[self.statistic]

    @classmethod
    def calculator(cls, features: Sequence[Self]) -> Calculator:
        return compute.calculator(passes_of(features))

    @classmethod
    def add_to_onnx(cls, features: Sequence[Self], windows: OnnxWindows) -> tuple[str, list[int]]:
        return graph.add_passes(passes_of(features), windows)

    @classmethod
    def c_form(cls, features: Sequence[Self], n_axes: int) -> CForm:
        return firmware.c_form(passes_of(features), n_axes)

    @classmethod
    def instructions(
        cls, features: Sequence[Self], n_axes: int, length: int, has_divider: bool
    ) -> int:
        return sum(firmware.instructions(each, length, has_divider) for each in passes_of(features))


def passes_of(features: Sequence[Filtered]) -> list[Pass]:
    return [
        Pass(its, start, end, tuple(_PLACE[each.statistic] for each in own))
        for (its, start, end), own in groupby(features, lambda each: each.work)
    ]
