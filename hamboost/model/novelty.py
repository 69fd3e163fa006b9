"""How unlike the training data an input is, as an integer. docs/unknown.md defines it."""

from functools import cached_property
from typing import Annotated, Self, TypeAlias

import msgspec
import numpy as np

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Floats, Indices, Ints
from hamboost.errors import InputError
from hamboost.model.pairs import LIMIT_BITS, MAX_SHIFT, TERM_LIMIT, term

MAX_READINGS, MAX_CENTRES, MAX_CAP, MAX_WEIGHT = 4_096, 64, 255, 4_096
MAX_NOVELTY = 2**31 - 1
_BLOCK_CELLS = 1 << 20

_Place: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=limits.MAX_COLUMNS)]
_Shift: TypeAlias = Annotated[int, msgspec.Meta(ge=-MAX_SHIFT, le=MAX_SHIFT)]
_Level: TypeAlias = Annotated[int, msgspec.Meta(ge=-(2**LIMIT_BITS), le=2**LIMIT_BITS)]
_Weight: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=MAX_WEIGHT)]


class Guard(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A limit on one column that no known input comes near."""

    column: _Place
    shift: _Shift
    level: _Level
    above: bool  # it trips at or above the level, or else below it
    winner: Annotated[int, msgspec.Meta(ge=0)] | None = None  # only for inputs given this class


class Novelty(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The distance to the nearest centre of the winning class, plus the votes against it."""

    columns: Annotated[tuple[_Place, ...], msgspec.Meta(min_length=1, max_length=MAX_READINGS)]
    shifts: tuple[_Shift, ...]
    centres: tuple[tuple[tuple[_Level, ...], ...], ...]  # [classes, centres of a class, columns]
    cap: Annotated[int, msgspec.Meta(ge=1, le=MAX_CAP)]  # on one column's part of the distance
    guards: Annotated[tuple[Guard, ...], msgspec.Meta(max_length=MAX_READINGS)] = ()
    distance_weight: _Weight = 1
    doubt_weight: _Weight = 0
    limit: Annotated[int, msgspec.Meta(ge=0, le=MAX_NOVELTY)] = 0  # the most that is still known

    def check(self, n_classes: int, alpha_sum: int) -> None:
        counts = set(map(len, self.centres))
        widths = {len(centre) for own in self.centres for centre in own} | {len(self.shifts)}
        if (
            len(self.centres) != n_classes
            or len(counts) > 1
            or not 1 <= min(counts) <= MAX_CENTRES
            or widths != {len(self.columns)}
            or any((guard.winner or 0) >= n_classes for guard in self.guards)
        ):
            raise InputError("the centres or guards do not match the classes and their columns")
        distance = self.distance_weight * self.cap * len(self.columns)
        if distance + self.doubt_weight * alpha_sum + self.limit >= MAX_NOVELTY:
            raise InputError("a novelty could pass 2^31")

    @cached_property
    def readings(self) -> Ints:
        """[columns and then guards, (column, shift)]"""
        guards = [(guard.column, guard.shift) for guard in self.guards]
        return np.array([*zip(self.columns, self.shifts, strict=True), *guards], np.int32)

    @cached_property
    def centre_array(self) -> Ints:
        return np.array(self.centres, np.int32)

    @cached_property
    def guard_applies(self) -> Bools:
        """[classes, guards]"""
        classes = range(len(self.centres))
        return np.array([[each.winner in (None, k) for each in self.guards] for k in classes], bool)

    def renumbered(self, new: Array) -> Self:
        """The same, where column c has become `new[c]`."""
        replace = msgspec.structs.replace
        guards = tuple(replace(each, column=int(new[each.column])) for each in self.guards)
        return replace(self, columns=tuple(new[list(self.columns)].tolist()), guards=guards)

    def of(self, features: Floats, scores: Ints, alpha_sum: int) -> Ints:
        """The novelty of encoded rows that have these scores."""
        distance, tripped = self.parts(features, scores.argmax(axis=1))
        novelty = self.distance_weight * distance + self.doubt_weight * doubt(scores, alpha_sum)
        return np.asarray(novelty + tripped * (self.limit + 1), np.int32)

    def parts(self, features: Floats, winner: Indices) -> tuple[Ints, Bools]:
        """Each row's distance, and whether it trips a guard."""
        count, (columns, shifts) = len(self.columns), self.readings.T
        guard_levels, above = (
            np.array([(each.level, each.above) for each in self.guards]).reshape(-1, 2).T
        )
        distance, tripped = np.empty(len(features), np.int32), np.empty(len(features), bool)
        block = max(_BLOCK_CELLS // (len(columns) * len(self.centres[0])), 1)
        for first in range(0, len(features), block):
            rows = slice(first, first + block)
            read = levels(features[rows][:, columns], shifts)
            gaps = np.abs(read[:, None, :count] - self.centre_array[winner[rows]])
            distance[rows] = np.minimum(gaps, self.cap).sum(axis=2).min(axis=1)
            beyond = (read[:, count:] >= guard_levels) == above
            tripped[rows] = (beyond & self.guard_applies[winner[rows]]).any(axis=1)
        return distance, tripped


def levels(values: Floats, shifts: Array) -> Ints:
    """Values as the integers that a pair would add. NaN is the highest."""
    with np.errstate(over="ignore", invalid="ignore"):
        terms = term(values, np.ldexp(np.float32(1), shifts.astype(np.int32)))
    return np.where(np.isnan(terms), TERM_LIMIT, terms).astype(np.int32)


def doubt(scores: Ints, alpha_sum: int) -> Ints:
    """The alphas of the trees that vote against the winner."""
    return np.asarray((alpha_sum - scores.max(axis=1)) // 2)
