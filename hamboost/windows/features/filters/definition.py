"""A filter, and a pass of it over part of a window. docs/window-features.md defines them."""

from typing import NamedTuple

import msgspec

# What a filter reads at each sample. `norm` adds the magnitudes from `axis` to `other`, and
# `motion` is the magnitude of the step from the sample before.
SOURCES = ("axis", "sum", "difference", "norm", "motion")
STATISTICS = (
    *("mean", "magnitude", "highest", "lowest", "change", "crossings"),
    *("peak_time", "trough_time", "pitch", "skew", "balance", "flatness"),
)
PARTS = 16  # an interval starts and ends at these parts of the window
MAX_TAPS, MAX_NORM_AXES = 16, 3
WEIGHTS = range(-2, 2)  # two bits each
SHIFTS = range(-8, 24)  # five bits
STEP_BITS = 4  # a step has no more significant bits, so that it fits a byte
# A source stays within 3 * 2^15, so with this gain a filter's sum stays within int32.
MAX_GAIN = 2**14
MAX_RESPONSE = 2**15 - 1
SHARE = 1024  # the whole, for the statistics that are shares


class Filter(msgspec.Struct, frozen=True, order=True, cache_hash=True, forbid_unknown_fields=True):
    """Weights over consecutive blocks, each the sum of `step` samples of a source."""

    source: str
    axis: int
    other: int  # the axis again, where the source has only one
    step: int
    weights: tuple[int, ...]
    shift: int  # the response is divided by two to this power

    @property
    def gain(self) -> int:
        return self.step * sum(map(abs, self.weights))

    def fits(self, n_axes: int) -> bool:
        span = {"sum": n_axes, "difference": n_axes, "norm": MAX_NORM_AXES}.get(self.source, 1)
        return (
            self.source in SOURCES
            and 0 <= self.axis <= self.other < min(n_axes, self.axis + span)
            and self.step == shortened(self.step, STEP_BITS)
            and len(self.weights) <= MAX_TAPS
            and all(weight in WEIGHTS for weight in self.weights)
            and self.shift in SHIFTS
            and 0 < self.gain << max(-self.shift, 0) <= MAX_GAIN
        )


class Pass(NamedTuple):
    """One run of a filter over an interval, which gives all these statistics."""

    filter: Filter
    start: int
    end: int
    statistics: tuple[int, ...]  # places in STATISTICS, rising


def shortened(number: int, bits: int) -> int:
    """With only its leading bits."""
    dropped = max(number.bit_length() - bits, 0)
    return number >> dropped << dropped
