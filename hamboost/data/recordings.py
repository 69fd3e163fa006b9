"""From rows of raw samples to recordings, their windows, and groups that keep validation honest."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hamboost import limits
from hamboost.arrays import Array, Bools, Doubles, Indices
from hamboost.data.table import Rows
from hamboost.data.wording import counted
from hamboost.errors import InputError
from hamboost.recipe import MAX_LENGTH
from hamboost.windows import cut

# Blank lines that mostly cut off less than this are slips or double spacing, not dividers.
_SHORTEST_RECORDING = 4
_MOST_STRETCHES = 5
# A wider row is taken for features, or for a whole window, rather than for one sample.
MOST_LIKELY_AXES = 32


@dataclass(frozen=True)
class Windows:
    """Examples cut from rows of samples. Each of the arrays has one entry for each."""

    X: Array | list[Array]
    first: Indices  # the row of its first sample
    length: Indices
    recording: Indices

    def take(self, chosen: Bools) -> "Windows":
        if chosen.all():
            return self
        X = self.X
        X = [X[at] for at in np.flatnonzero(chosen)] if isinstance(X, list) else X[chosen]
        return Windows(X, self.first[chosen], self.length[chosen], self.recording[chosen])

    def means(self, values: Doubles) -> Doubles:
        """The mean over each window of a value that every row has."""
        bounds = np.column_stack([self.first, self.first + self.length]).ravel()
        return np.asarray(np.add.reduceat(np.append(values, 0), bounds)[::2] / self.length)


def find_starts(rows: Rows, keys: Sequence[Array]) -> Bools:
    """The rows that begin a recording: in a new file, after a divider, or where a key changes."""
    starts = np.zeros(len(rows) + 1, bool)
    bounds = np.searchsorted(rows.file, np.arange(len(rows.tables) + 1))
    starts[bounds] = True
    for table, begin, end in zip(rows.tables, bounds, bounds[1:], strict=False):
        numbers = rows.number[begin:end].to_numpy()
        gaps = np.searchsorted(numbers, np.append(table.blank_rows, table.empty_rows))
        if len(table.dividers):
            starts[begin + np.searchsorted(numbers, table.dividers)] = True
        elif len(gaps):
            lengths = np.diff(np.unique([0, *gaps, len(numbers)]))
            if np.quantile(lengths, 0.5, method="lower") >= _SHORTEST_RECORDING:
                starts[begin + gaps] = True
    for key in keys:
        starts[1:-1] |= key[1:] != key[:-1]
    return starts[:-1]


@dataclass(frozen=True)
class Recordings:
    rows: Rows
    samples: Doubles  # [rows, axes]
    bounds: Indices  # recording r is the rows from bounds[r] up to bounds[r + 1]

    @classmethod
    def of(cls, rows: Rows, samples: Doubles, starts: Bools) -> "Recordings":
        return cls(rows, samples, np.append(np.flatnonzero(starts), len(rows)))

    def windows(
        self, length: int | None, hop: int | None, usable: Bools, notes: list[str]
    ) -> Windows:
        """The windows of each recording whose rows are `usable`; with no length, each whole."""
        chosen = np.flatnonzero(usable[self.bounds[:-1]])
        missing = ~np.isfinite(self.samples).all(axis=1) & usable
        if length is None or hop is None:
            windows, fate = self._whole(chosen, missing), "Left out"
        else:
            windows = self._sliding(chosen, missing, length, hop, notes)
            fate = "No window holds the"
        if missing.any():
            lacking = f"{counted(int(missing.sum()), 'sample')} with a missing or infinite value"
            lacking += f" (first: {self.rows.where(missing.argmax())})"
            if not len(windows.first):
                raise InputError(f"no example is left without the {lacking}")
            notes.append(f"{fate} {lacking}.")
        return windows

    def origins(self, windows: Windows) -> pd.DataFrame:
        """Each window's file, its recording there from 1, and its first sample in that from 0."""
        file = self.rows.file[self.bounds[:-1]]
        number = np.arange(len(file)) - np.searchsorted(file, file) + 1
        return pd.DataFrame(
            {
                "file": self.rows.file_names(windows.first),
                "recording": number[windows.recording],
                "start": windows.first - self.bounds[windows.recording],
            }
        )

    def group(self, windows: Windows, classes: Indices, notes: list[str]) -> tuple[Bools, Indices]:
        """Which windows to train on, and their groups: one for each distinct recording. A class
        with only one is cut into stretches, less the windows that would join two of them."""
        seen: dict[bytes, int] = {}
        original = np.arange(len(self.bounds) - 1)
        used = np.unique(windows.recording).tolist()
        for at in used:
            samples = self.samples[self.bounds[at] : self.bounds[at + 1]]
            original[at] = seen.setdefault(hashlib.blake2b(samples.tobytes()).digest(), at)
        if copies := len(used) - len(seen):
            notes.append(f"Found {counted(copies, 'exact duplicate')} among the recordings.")

        source = original[windows.recording]
        alone = pd.Series(source).groupby(classes).transform("nunique").to_numpy() == 1
        size = np.diff(self.bounds)[windows.recording]
        stretches = np.where(alone, np.clip(size // (2 * windows.length), 1, _MOST_STRETCHES), 1)
        start = windows.first - self.bounds[windows.recording]
        stretch = start * stretches // size
        inside: Bools = stretch == (start + windows.length - 1) * stretches // size
        if divided := len(np.unique(source[stretches > 1])):
            notes.append(
                f"For validation, {counted(divided, 'recording')} that a class depends on alone "
                f"split into stretches of time, less {counted(int((~inside).sum()), 'window')} "
                "that would join two."
            )
        groups = np.unique((source * _MOST_STRETCHES + stretch)[inside], return_inverse=True)[1]
        return inside, groups

    def _whole(self, chosen: Indices, missing: Bools) -> Windows:
        first, sizes = self.bounds[chosen], np.diff(self.bounds)[chosen]
        if sizes.max() > MAX_LENGTH:
            raise InputError(
                f"{self.rows.where(first[sizes.argmax()])}: a recording of {sizes.max():,} samples "
                f"is too long for one example (the limit is {MAX_LENGTH:,}); give --window"
            )
        spans = [slice(begin, begin + size) for begin, size in zip(first, sizes, strict=True)]
        X = [self.samples[span][~missing[span]] for span in spans]
        return Windows(X, first, sizes, chosen).take(np.array([len(x) > 0 for x in X]))

    def _sliding(
        self, chosen: Indices, missing: Bools, length: int, hop: int, notes: list[str]
    ) -> Windows:
        sizes = np.diff(self.bounds)[chosen]
        counts = np.maximum((sizes - length) // hop + 1, 0)
        if not counts.any():
            raise InputError(
                f"no recording fills a window of {length:,}: the longest has {sizes.max():,}"
            )
        if len(short := self.bounds[chosen[counts == 0]]):
            place = self.rows.where(short[0])
            count = counted(len(short), "recording")
            notes.append(f"Left out {count} shorter than a window (first: {place}).")
        size = int(counts.sum()) * length * self.samples[0].nbytes
        limits.require_at_most(size, limits.MAX_DATA_BYTES, "bytes of windows (raise --hop)")

        recording = np.repeat(chosen, counts)
        position = np.arange(len(recording)) - np.repeat(counts.cumsum() - counts, counts)
        first = self.bounds[recording] + position * hop
        missing_before = np.append(0, missing.cumsum())
        complete = missing_before[first + length] == missing_before[first]
        first, recording = first[complete], recording[complete]
        X = np.ascontiguousarray(cut(self.samples, length, 1)[first])
        return Windows(X, first, np.full(len(first), length), recording)
