"""What reading users' files gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from hamboost.arrays import Array, Doubles, Indices
from hamboost.recipe import Recipe

Inputs: TypeAlias = pd.DataFrame | Array | list[Array]


@dataclass(frozen=True)
class Examples:
    """Rows of a table or windows of recordings, as `Model.scores` and the trainer take them."""

    # Feature columns; or raw windows in the user's units, stacked where they have one length.
    X: Inputs
    # Classes; for multi-label, 0 or 1 in [rows, labels]. None where labels were not asked for.
    y: Array | None = None
    # The columns that held the labels: none where the class came from the path.
    label_names: tuple[str, ...] = ()
    # Rows with the same number belong on the same side of a validation split.
    groups: Indices | None = None
    weights: Doubles | None = None
    recipe: Recipe | None = None
    # Sentences for the user: what was left out or passed over, and the classes found.
    notes: tuple[str, ...] = ()
    # The files that were read, which no output may overwrite.
    files: tuple[Path, ...] = ()
    # Where each row came from: its file, and for a window its recording and first sample.
    origins: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.X)
