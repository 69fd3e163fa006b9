"""What reading users' files gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from hamboost._support.arrays import Array, Bools, Doubles, Indices
from hamboost.data.table import Table
from hamboost.model.schema import DecimalMark
from hamboost.windows.recipe import Recipe

Values: TypeAlias = pd.DataFrame | Array | list[Array]


@dataclass(frozen=True)
class Examples:
    """Rows of a table or windows of recordings, as `Model.scores` and the trainer take them."""

    # Feature columns; or raw windows in the user's units, stacked where they have one length.
    X: Values
    # Classes; for multi-label, 0 or 1 in [rows, labels]. None where labels were not asked for.
    y: Array | None = None
    # The columns that held the labels: none where the class came from the path.
    label_names: tuple[str, ...] = ()
    # Rows with the same number belong on the same side of a validation split.
    groups: Indices | None = None
    group_noun: str = "group"  # what one of those is called
    # Further ways in which new data may differ, such as by its folder, each with every row's code.
    crossings: Mapping[str, Indices] = field(default_factory=dict)
    order: Indices | None = None  # each row's place in time, where a clock gives it
    decimal: DecimalMark | None = None
    weights: Doubles | None = None
    recipe: Recipe | None = None
    # The files that were read, which no output may overwrite.
    files: tuple[Path, ...] = ()
    # Where each row came from: file and row, or for a window file, recording and start.
    origins: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.X)

    def take(self, chosen: Bools) -> "Examples":
        """The examples where `chosen` is true."""
        if chosen.all():
            return self
        return replace(
            self,
            crossings={noun: codes[chosen] for noun, codes in self.crossings.items()},
            **{
                name: _take(getattr(self, name), chosen)
                for name in ("X", "y", "groups", "order", "weights", "origins")
            },
        )


def files_of(tables: Sequence[Table]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(table.source.file for table in tables if table.source.file))


def _take(values: Values | None, chosen: Bools) -> Any:
    if isinstance(values, pd.DataFrame):
        return values[chosen].reset_index(drop=True)
    if isinstance(values, list):
        return list(compress(values, chosen))
    return None if values is None else values[chosen]
