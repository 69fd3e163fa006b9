"""How raw sensor samples become the features that the trees cut. See docs/window-features.md."""

import msgspec

from hamboost import limits
from hamboost.errors import InputError

# Feature f is kind f % 16 of channel f // 16, which needs no division on a chip.
KINDS = (
    *("mean", "variance", "min", "max", "range", "energy", "crossings"),
    *("change", "band2", "band4", "band8", "band16"),
    *("quarter1", "quarter2", "quarter3", "quarter4"),
)
FRACTION = 16  # means are in sixteenths of a sample, so that quiet signals stay apart
NORM_MAX = 2**16 - 1
# A mean square v becomes min(v, KNEE + v // SLOPE), which keeps its order and is below 2^24.
KNEE, SLOPE = 2**23, 2**9

MAX_LENGTH = 2**15 - 1  # twice a remainder then fits 16 bits, in the C's long division
MAX_AXES = 255
# Inside this range float32 holds the scale, and every int16 divided by it.
SCALE_RANGE = (2.0**-100, 2.0**100)


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Windows of `length` samples on each axis, one every `hop` samples.

    With no length, each recording is one example of its own length. A sample is multiplied by
    `scale` and rounded to int16.
    """

    axes: tuple[str, ...]
    length: int | None
    hop: int | None
    scale: float = 1.0

    def __post_init__(self) -> None:
        limits.require_at_most(len(self.axes), MAX_AXES, "axes")
        if not self.axes or len(set(self.axes)) < len(self.axes):
            raise InputError("a window needs at least one axis, and a distinct name for each")
        if (self.length is None) != (self.hop is None):
            raise InputError("a window's length and hop are either both given or both absent")
        for what, count in (("length", self.length), ("hop", self.hop)):
            if count is not None and not 1 <= count <= MAX_LENGTH:
                raise InputError(f"a window's {what} must be from 1 to {MAX_LENGTH:,}, not {count}")
        if not SCALE_RANGE[0] <= self.scale <= SCALE_RANGE[1]:
            raise InputError(f"the scale must be from 2^-100 to 2^100, not {self.scale}")

    @property
    def channels(self) -> tuple[str, ...]:
        """The axes and then their norm, the sum of their absolute values."""
        norm = "norm"
        while norm in self.axes:
            norm += "_"
        return (*self.axes, norm)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{channel}_{kind}" for channel in self.channels for kind in KINDS)
