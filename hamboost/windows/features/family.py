"""What every family of features provides: one definition, in each of its forms."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import msgspec

from hamboost._support.arrays import Array, Ints

if TYPE_CHECKING:
    from hamboost.exporters.onnx.builder import Builder

# No feature lies further from zero, so float32 holds each exactly.
FEATURE_LIMIT = 2**24
TIME, CHANNEL = 1, 2  # the dimensions of a batch of windows, after the rows
DOUBLE = 11  # onnx.TensorProto.DOUBLE


class Takes(NamedTuple):
    """Windows end to end. Window w is `samples[bounds[w]:bounds[w + 1]]`."""

    samples: Array  # [samples, axes]
    bounds: Array


# Gives [windows, features]. Unless its flag is set, Numba is not loaded, and samples are int64.
Calculator: TypeAlias = Callable[[Takes, bool], Ints]


class Trace(NamedTuple):
    """A feature at work on one window, for drawing. Times are in samples."""

    signal: Array  # what it reads
    start: float  # of the part that it measures
    end: float
    times: Array
    response: Array  # what it measures, at those times


class OnnxWindows(NamedTuple):
    """Values in an ONNX graph."""

    add: "Builder"
    samples: str  # float32 [rows, length, axes], already whole numbers in the range of int16
    length: str  # int64 [1]
    n_axes: int

    def over(self, top: str, bottom: str | float) -> str:
        """Whole numbers in float64, divided and rounded down. The half keeps that exact where a
        runtime multiplies by the reciprocal instead, as tract does."""
        return self.add("Floor", self.add("Div", self.add("Add", top, 0.5), bottom))

    def delayed(self, x: str, lag: int) -> str:
        """A signal `lag` samples earlier. Before the window, it stays at its first sample."""
        add = self.add
        times = add("Range", -lag, add("Sub", add("Squeeze", self.length), lag), 1)
        return add("Gather", x, add("Max", times, 0), axis=TIME)


class CForm(NamedTuple):
    """The template NAME.c.j2, beside the family's module, defines this function:

        void hb_NAME(samples, length, hb_address_t first, hb_address_t end, hb_ranker_t *ranker)

    It calls `hb_rank_NAME(ranker, feature)` for each feature of that part of its table.
    """

    name: str
    table: bytes
    bounds: list[int]  # where in the table each piece of work starts, and where the last ends
    values: dict[str, Any]  # for the template
    code_bytes: int  # this and the stack are upper bounds on a Cortex-M4
    stack_bytes: int
    is_int16: bool = False  # every feature of the family fits that type


class Feature(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="family"):
    """One integer computed from a window. Each subclass is a family, and its fields are saved.

    The class methods take distinct features, in the order of their `sort_key`.
    """

    # On an 8-bit chip, how much more its code and time grow than those of 16-bit arithmetic.
    EIGHT_BIT_FACTOR: ClassVar[float] = 1.0

    def fits(self, n_axes: int) -> bool:
        """Whether it is well formed, and reads only axes that are there."""
        raise NotImplementedError

    def name(self, channels: Sequence[str]) -> str:
        """`channels` are the names of the axes, and then of their norm."""
        raise NotImplementedError

    def describe(self, channels: Sequence[str], length: int | None, rate: float | None) -> str:
        """What it measures in windows of this length and rate, in plain words."""
        raise NotImplementedError

    def trace(self, window: Array) -> Trace:
        """The window is int64 [length, axes]."""
        raise NotImplementedError

    @property
    def steps_per_level(self) -> float:
        """How far it rises when all the samples rise by one; 0 unless it measures such a level."""
        raise NotImplementedError

    @property
    def work(self) -> Hashable:
        """Features with the same work cost little more together than one of them alone."""
        raise NotImplementedError

    @property
    def sort_key(self) -> Any:
        raise NotImplementedError

    @classmethod
    def calculator(cls, features: Sequence[Self]) -> Calculator:
        raise NotImplementedError

    @classmethod
    def add_to_onnx(cls, features: Sequence[Self], windows: OnnxWindows) -> tuple[str, list[int]]:
        """Float64 [rows, 1, features], and which of the features stands in each place."""
        raise NotImplementedError

    @classmethod
    def c_form(cls, features: Sequence[Self], n_axes: int) -> CForm:
        raise NotImplementedError

    @classmethod
    def instructions(
        cls, features: Sequence[Self], n_axes: int, length: int, has_divider: bool
    ) -> int:
        """The most that the C takes for one window, on a Cortex-M4."""
        raise NotImplementedError


def duration(samples: float, rate: float | None) -> str:
    if not rate:
        return f"{samples:g} samples"
    seconds = float(f"{samples / rate:.2g}")
    return f"{seconds:g} s" if seconds >= 0.1 else f"{1000 * seconds:g} ms"
