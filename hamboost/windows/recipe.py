"""How raw sensor samples become the features that the trees cut. See docs/window-features.md."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from hamboost import limits
from hamboost._support.arrays import Indices
from hamboost.errors import InputError
from hamboost.windows.features import AnyFeature, by_family
from hamboost.windows.features.family import Calculator
from hamboost.windows.features.summaries import all_summaries

MAX_LENGTH = 2**15 - 1  # twice a remainder then fits 16 bits, in the C's long division
MAX_AXES = 255
# Inside this range float32 holds a scale's factor, and every int16 divided by it.
FACTOR_RANGE = (2.0**-100, 2.0**100)
# A logarithmic sample is the scaled value up to twice this. Each doubling then adds this much.
STEPS_PER_OCTAVE = 1024
_LARGEST_FLOAT32 = 3.4e38


class Scale(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How one axis's values become int16 samples: (value - offset) * factor, rounded."""

    factor: float = 1.0
    offset: float = 0.0
    logarithmic: bool = False  # for takes whose loudness differs by more than 16 bits span

    def __post_init__(self) -> None:
        if not FACTOR_RANGE[0] <= self.factor <= FACTOR_RANGE[1]:
            raise InputError(f"the scale must be from 2^-100 to 2^100, not {self.factor}")
        if not abs(self.offset) <= _LARGEST_FLOAT32:
            raise InputError(f"an axis's offset must be a finite float32, not {self.offset}")

    def __str__(self) -> str:
        steps = [f"less {self.offset:.9g}"] * bool(self.offset) + [f"times {self.factor:.9g}"]
        return ", ".join(steps + ["on a logarithmic scale"] * self.logarithmic)


class Recipe(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Windows of `length` samples on each axis, one every `hop` samples, and their features.

    With no length, each recording is one example of its own length.
    """

    axes: tuple[str, ...]
    length: int | None
    hop: int | None
    scale: float | tuple[Scale, ...] = 1.0  # a factor that all the axes share, or a scale for each
    rate: float | None = None  # samples a second, where that is known
    longest: int | None = None  # with no length: the samples in the longest training recording
    features: tuple[AnyFeature, ...] = ()  # by default, every summary of every channel

    def __post_init__(self) -> None:
        limits.require_at_most(len(self.axes), MAX_AXES, "axes")
        if not self.axes or len(set(self.axes)) < len(self.axes):
            raise InputError("a window needs at least one axis, and a distinct name for each")
        if (self.length is None) != (self.hop is None):
            raise InputError("a window's length and hop are either both given or both absent")
        for what, count in (("length", self.length), ("hop", self.hop), ("length", self.longest)):
            if count is not None and not 1 <= count <= MAX_LENGTH:
                raise InputError(f"a window's {what} must be from 1 to {MAX_LENGTH:,}, not {count}")
        if len(self.scales) != len(self.axes):
            raise InputError(f"there are {len(self.scales)} scales for {len(self.axes)} axes")
        if self.rate is not None and not 1e-12 <= self.rate <= 1e12:
            raise InputError(f"a sample rate must be from 1e-12 to 1e12 Hz, not {self.rate}")
        if not self.features:
            msgspec.structs.force_setattr(self, "features", all_summaries(len(self.axes)))
        elif not all(feature.fits(len(self.axes)) for feature in self.features):
            raise InputError("a feature is of an unknown kind, or of a channel that is not there")
        elif len(set(self.features)) < len(self.features):
            raise InputError("a feature is listed twice")

    @property
    def scales(self) -> tuple[Scale, ...]:
        """One for each axis."""
        return (
            self.scale if isinstance(self.scale, tuple) else (Scale(self.scale),) * len(self.axes)
        )

    @property
    def framing(self) -> tuple[int, int]:
        """The length and the hop, where they are known to be set."""
        assert self.length and self.hop
        return self.length, self.hop

    @property
    def channels(self) -> tuple[str, ...]:
        """The axes and then their norm, the sum of their absolute values."""
        norm = "norm"
        while norm in self.axes:
            norm += "_"
        return (*self.axes, norm)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        channels = self.channels
        return tuple(feature.name(channels) for feature in self.features)

    @cached_property
    def calculators(self) -> list[tuple[Calculator, Indices]]:
        """One for each family, with the places of its features."""
        groups = by_family(self.features)
        return [(family.calculator(members), np.array(at)) for family, members, at in groups]

    def describe(self, place: int) -> str:
        """What a feature measures, in plain words."""
        return self.features[place].describe(self.channels, self.length, self.rate)

    def with_features(self, features: Iterable[AnyFeature]) -> Self:
        fields: dict[str, Any] = msgspec.structs.asdict(self) | {"features": tuple(features)}
        return type(self)(**fields)  # unlike `replace`, this checks them

    def about_input(self) -> dict[str, Any]:
        """What a caller needs to know of the samples, as plain data."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        del fields["features"]
        return fields
