"""Lowering the path from a window's samples to the trees, for runtime_c/windows.c.j2.

The C computes each feature that the trees use once, and keeps only its rank among its own
thresholds. That is one byte instead of four, and changes no decision.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hamboost import limits
from hamboost.exporters.tables.bits import Coding, Field, PackedTable
from hamboost.exporters.tables.inputs import Longs, threshold_keys
from hamboost.model.forest import Forest
from hamboost.model.target import InputType
from hamboost.windows.features import by_family
from hamboost.windows.features.family import FEATURE_LIMIT, CForm
from hamboost.windows.recipe import Recipe

_MAX_CUTS = 0xFFFF  # training gives a feature at most 254 in one fit
# The fields beside the samples: a count, or else a pointer, a capacity and a count.
_WINDOW_STATE_BYTES, _RECORDING_STATE_BYTES = 2, 8


class FamilyInC(NamedTuple):
    form: CForm
    counts: PackedTable  # of each feature's thresholds
    coding: Coding
    codes: PackedTable  # the thresholds, rising for one feature after another

    @classmethod
    def of(cls, form: CForm, counts: Longs, cuts: Longs) -> Self:
        coding = Coding.fitting(cuts)
        return cls(form, _in_bytes(Field.of(counts)), coding, _in_bytes(coding.codes(cuts)))

    @property
    def cut_bytes(self) -> int:
        return self.counts.n_bytes + self.codes.n_bytes

    def pack_cuts(self) -> bytes:
        """Each feature's count, and then its thresholds."""
        counts, codes = (np.frombuffer(each.pack(), np.uint8) for each in (self.counts, self.codes))
        own = self.counts.fields[0].values * (self.codes.bits // 8)
        starts = (own.cumsum() - own).repeat(self.counts.bits // 8)
        return np.insert(codes, starts, counts).tobytes()


@dataclass(frozen=True)
class Ranking:
    recipe: Recipe
    used: list[int]  # the recipe's features that are computed, in the order of their ranks
    groups: list[FamilyInC]
    forest: Forest  # the same trees, cutting ranks

    @property
    def counts(self) -> Longs:
        return np.concatenate([group.counts.fields[0].values for group in self.groups])

    @property
    def input(self) -> InputType:
        """The type of a rank."""
        return "uint8" if self.counts.max() <= 0xFF else "uint16"

    def table_at(self, group: int) -> int:
        """The families' tables follow all the thresholds."""
        tables = sum(len(each.form.table) for each in self.groups[:group])
        return sum(each.cut_bytes for each in self.groups) + tables

    @property
    def n_bytes(self) -> int:
        return self.table_at(len(self.groups))

    def pack(self) -> bytes:
        cuts = b"".join(group.pack_cuts() for group in self.groups)
        return cuts + b"".join(group.form.table for group in self.groups)


def rank_features(recipe: Recipe, forest: Forest) -> Ranking:
    # Where every tree is a lone leaf, C still has no empty array.
    families = by_family(recipe.features, forest.used_features.tolist() or [0])
    used = [place for members in families for place in members.places]
    column_of = np.zeros(len(recipe.features), np.int64)
    column_of[used] = np.arange(len(used))
    column = column_of[forest.feature]
    keys = threshold_keys(forest.threshold, "int32").clip(-FEATURE_LIMIT, FEATURE_LIMIT + 1)
    _, example, test = np.unique((column << 32) + keys, return_index=True, return_inverse=True)
    counts = np.bincount(column[example], minlength=len(used))
    limits.require_at_most(int(counts.max()), _MAX_CUTS, "thresholds on one feature")
    starts, groups, first = np.append(0, counts.cumsum()), [], 0
    for family, members, _ in families:
        form, end = family.c_form(members, len(recipe.axes)), first + len(members)
        cuts = keys[example[starts[first] : starts[end]]]
        groups.append(FamilyInC.of(form, counts[first:end], cuts))
        first = end
    # A rank counts the cuts that a value reaches, so reaching cut j is a rank of j + 1 or more.
    ranked = replace(forest.cutting(column), threshold=test - starts[column] + 1)
    return Ranking(recipe, used, groups, ranked)


def _in_bytes(field: Field) -> PackedTable:
    return PackedTable((field,), max(field.bits, 1)).aligned()


def state_bytes(recipe: Recipe, length: int) -> int:
    """The RAM that the caller gives to the streaming form, for `length` samples."""
    fields = _WINDOW_STATE_BYTES if recipe.length else _RECORDING_STATE_BYTES
    return 2 * length * len(recipe.axes) + fields
