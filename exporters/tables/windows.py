"""Lowering the path from a window's samples to the trees, for runtime_c/windows.c.j2.

The C computes each feature that the trees use once, and keeps only its rank among its own
thresholds. That is one byte instead of four, and changes no decision.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hamboost import limits
from hamboost._support.arrays import Bools, Ints
from hamboost.exporters.tables.bits import Coding, Field, PackedTable
from hamboost.exporters.tables.inputs import Longs, derived_keys, input_dtype
from hamboost.model.forest import Forest
from hamboost.model.model import columns_read
from hamboost.model.novelty import Novelty
from hamboost.model.pairs import SIGN
from hamboost.model.schema import Schema
from hamboost.model.target import InputType
from hamboost.windows.features import by_family
from hamboost.windows.features.family import CForm
from hamboost.windows.recipe import Recipe

_PAIRS = CForm("pairs", b"", [0], {}, code_bytes=0, stack_bytes=0)  # ranked as one more family
_MAX_CUTS = 0x7FFF  # training gives a feature at most 254 in one fit
# The fields beside the samples: a count, or else a pointer, a capacity and a count.
_WINDOW_STATE_BYTES, _RECORDING_STATE_BYTES, _DETECTOR_BYTES = 2, 8, 6


class FamilyInC(NamedTuple):
    form: CForm
    counts: PackedTable  # of each feature's thresholds, and whether its value is kept whole
    coding: Coding
    codes: PackedTable  # the thresholds, rising for one feature after another

    @classmethod
    def of(cls, form: CForm, counts: Longs, is_kept: Bools, cuts: Longs) -> Self:
        coding, heads = Coding.fitting(cuts), (Field.of(counts), Field.of(is_kept))
        return cls(form, _in_bytes(*heads), coding, _in_bytes(coding.codes(cuts)))

    @property
    def n_kept(self) -> int:
        return int(self.counts.fields[1].values.sum())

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
    pairs: Ints  # of the kept values. Their ranks follow the features'
    novelty: Novelty | None  # of the kept values

    @property
    def n_ranks(self) -> int:
        """A feature that no tree cuts has none, but is written where the next rank will be."""
        return int(np.count_nonzero(self.counts) + (self.counts[-1] == 0))

    @property
    def n_kept(self) -> int:
        return sum(group.n_kept for group in self.groups)

    @property
    def paired_input(self) -> InputType:
        """The type of a kept value."""
        return (
            "int16"
            if all(each.form.is_int16 or not each.n_kept for each in self.groups)
            else "int32"
        )

    @property
    def ram(self) -> int:
        """The bytes of the ranks and the kept values."""
        ranks, kept = (input_dtype(each).itemsize for each in (self.input, self.paired_input))
        return self.n_ranks * ranks + self.n_kept * kept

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


def rank_features(recipe: Recipe, forest: Forest, novelty: Novelty | None) -> Ranking:
    # Where every tree is a lone leaf, C still has no empty array.
    families = by_family(recipe.features, columns_read(forest, novelty).tolist() or [0])
    used = [place for members in families for place in members.places]
    column_of = np.zeros(len(recipe.features), np.int64)
    column_of[used] = np.arange(len(used))
    forest, pairs = forest.renumbered(column_of).unfolded(len(used))
    column, keys = forest.feature.astype(np.int64), derived_keys(forest.threshold)
    _, example, test = np.unique((column << 32) + keys, return_index=True, return_inverse=True)
    counts = np.bincount(column[example], minlength=len(used) + len(pairs))
    limits.require_at_most(int(counts.max()), _MAX_CUTS, "thresholds on one feature")
    is_kept = np.zeros(len(counts), bool)
    is_kept[pairs[:, :SIGN]] = True
    is_kept[column_of[novelty.readings[:, 0]] if novelty else []] = True
    kept_at = is_kept.cumsum() - 1
    pairs[:, :SIGN] = kept_at[pairs[:, :SIGN]]
    novelty = novelty.renumbered(kept_at[column_of]) if novelty else None

    forms = [
        (each.c_form(members, len(recipe.axes)), len(members)) for each, members, _ in families
    ]
    forms += [(_PAIRS, len(pairs))] * bool(len(pairs))
    starts, groups, first = np.append(0, counts.cumsum()), [], 0
    for form, count in forms:
        own, cuts = (
            slice(first, first + count),
            keys[example[starts[first] : starts[first + count]]],
        )
        groups.append(FamilyInC.of(form, counts[own], is_kept[own], cuts))
        first += count
    # A rank counts the cuts that a value reaches, so reaching cut j is a rank of j + 1 or more.
    ranked = replace(
        forest.renumbered((counts > 0).cumsum() - 1), threshold=test - starts[column] + 1
    )
    return Ranking(recipe, used, groups, ranked, pairs, novelty)


def _in_bytes(*fields: Field) -> PackedTable:
    return PackedTable(fields, max(sum(field.bits for field in fields), 1)).aligned()


def state_bytes(model: Schema, length: int) -> int:
    """The RAM that the caller gives to the streaming form, for `length` samples."""
    recipe = model.recipe
    assert recipe
    fields = _WINDOW_STATE_BYTES if recipe.length else _RECORDING_STATE_BYTES
    fields += _DETECTOR_BYTES * bool(model.events)
    return 2 * length * len(recipe.axes) + fields
