"""From rows of raw samples to recordings, their windows, and groups that keep validation honest."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Doubles, Indices
from hamboost._support.messages import counted, listing, note
from hamboost.data.columns import identifiers
from hamboost.data.columns.clocks import UNITS, Clock
from hamboost.data.recordings import rates
from hamboost.data.recordings.timeline import SHORTEST_RECORDING, Recording
from hamboost.data.table import JoinedRows
from hamboost.errors import InputError
from hamboost.windows.recipe import MAX_LENGTH
from hamboost.windows.samples import cut

_MOST_STRETCHES = 5
# A wider row is taken for features, or for a whole window, rather than for one sample.
MOST_LIKELY_AXES = 32


class Devices(NamedTuple):
    """The columns that tell whose sample a row is."""

    columns: dict[str, Indices]  # each as codes

    @classmethod
    def among(
        cls,
        rows: JoinedRows,
        frame: pd.DataFrame,
        clocks: Sequence[Clock | None],
        given: dict[str, Indices],
        samples: Doubles,
    ) -> "Devices":
        """The `given` ones, and those that are found among these columns of the rows."""
        spare = JoinedRows(rows.tables, frame, rows.file, rows.number)
        named = identifiers.repeating_ids(spare, list(frame.columns))
        found = {name: codes for name, codes in named.items() if identifiers.may_be_an_id(codes)}
        found |= {name: pd.factorize(frame[name])[0] for name in identifiers.take_columns(frame)}
        sizes = np.diff(rows.bounds)
        pairs = zip(clocks, sizes, strict=True)
        times = np.concatenate([each.times if each else np.full(n, np.nan) for each, n in pairs])
        known = cls(given | found).codes
        taking_turns = known is not None and np.count_nonzero(np.diff(known)) > len(known) / 5
        if not taking_turns:
            others = frame.drop(columns=list(found))
            for name in identifiers.device_columns(rows, others, times, samples):
                found[name] = pd.factorize(frame[name])[0]
        for name in found:
            identifiers.refuse_sensors_in_turn(name, frame[name])
        return cls(given | found)

    @property
    def codes(self) -> Indices | None:
        """One number for each combination of them."""
        combined = None
        for codes in self.columns.values():
            combined = codes if combined is None else pd.factorize(combined * len(codes) + codes)[0]
        return combined


@dataclass(frozen=True)
class Windows:
    """Examples cut from rows of samples. Each of the arrays has one entry for each."""

    X: Array | list[Array]
    first: Indices  # the place of its first sample among all
    length: Indices
    recording: Indices

    def take(self, chosen: Bools) -> "Windows":
        if chosen.all():
            return self
        X = self.X
        X = [X[at] for at in np.flatnonzero(chosen)] if isinstance(X, list) else X[chosen]
        return Windows(X, self.first[chosen], self.length[chosen], self.recording[chosen])

    def means(self, values: Doubles) -> Doubles:
        """The mean over each window of a value that every sample has."""
        bounds = np.column_stack([self.first, self.first + self.length]).ravel()
        return np.asarray(np.add.reduceat(np.append(values, 0), bounds)[::2] / self.length)


@dataclass(frozen=True)
class Recordings:
    """Recordings end to end, at one rate."""

    rows: JoinedRows
    samples: Doubles  # [samples, axes]
    bounds: Indices  # recording r is the samples from bounds[r] up to bounds[r + 1]
    row: Indices  # where each sample was read
    place: Indices  # its number in its recording, before any resampling
    session: Indices  # of each recording

    @classmethod
    def of(
        cls,
        rows: JoinedRows,
        samples: Doubles,
        found: Sequence[Recording],
        rate: float | None,
        rate_without_clock: float | None = None,
    ) -> "Recordings":
        """Resample to `rate` those whose own is another."""
        parts, places, other_rates = [], [], []
        for recording in found:
            own = rate and (rates.rate_of(recording, rate) or rate_without_clock)
            part, place = samples[recording.rows], np.arange(len(recording.rows))
            if rate and own and rates.needs_resampling(recording, own, rate):
                if recording.rate_is_guess and rates.is_far_fetched(own, rate):
                    raise InputError(
                        f"{rows.where(recording.rows[0])}: the clock's unit is not known, and it "
                        f"seems to run at {own:,.4g} Hz. Name the unit with --time-unit, or give "
                        f"--time none if the samples are at the model's {rate:g} Hz"
                    )
                part, place = rates.resample(part, recording, own, rate)
                other_rates.append(float(f"{own:.2g}"))
            parts.append(part)
            places.append(place)
        if other_rates:
            before = listing([f"{own:g}" for own in sorted(set(other_rates))], most=4)
            count = counted(len(other_rates), "recording")
            note(f"Resampled {count} from about {before} Hz to the model's {rate:g} Hz.")
        return cls(
            rows,
            np.concatenate(parts),
            np.cumsum([0, *map(len, parts)]),
            np.concatenate([each.rows[place] for each, place in zip(found, places, strict=True)]),
            np.concatenate(places),
            np.array([recording.session for recording in found]),
        )

    def where(self, sample: int | np.integer) -> str:
        return self.rows.where(self.row[sample])

    def windows(self, length: int | None, hop: int | None, usable: Bools) -> Windows:
        """The windows of each recording whose rows are `usable`; with no length, each whole."""
        usable = usable[self.row]
        chosen = np.flatnonzero(usable[self.bounds[:-1]])
        missing = ~np.isfinite(self.samples).all(axis=1) & usable
        if length is None or hop is None:
            windows, fate = self._whole(chosen, missing), "Left out"
        else:
            windows = self._sliding(chosen, missing, length, hop)
            fate = "No window holds the"
        if missing.any():
            lacking = f"{counted(int(missing.sum()), 'sample')} with a missing or infinite value"
            lacking += f" (first: {self.where(missing.argmax())})"
            if not len(windows.first):
                raise InputError(f"no example is left without the {lacking}")
            note(f"{fate} {lacking}.")
        return windows

    def streams(self, usable: Bools) -> Windows:
        """Each `usable` recording whole, however long. A missing sample repeats the one before, so
        that the later ones keep their places."""
        chosen = np.flatnonzero(usable[self.row[self.bounds[:-1]]])
        first, sizes = self.bounds[chosen], np.diff(self.bounds)[chosen]
        X = [self.samples[begin : begin + size] for begin, size in zip(first, sizes, strict=True)]
        if (missing := ~np.isfinite(self.samples).all(axis=1) & usable[self.row]).any():
            count = counted(int(missing.sum()), "sample")
            place = self.where(missing.argmax())
            note(f"Repeated the value before in {count} without one (first: {place}).")
            X = [pd.DataFrame(x).where(np.isfinite(x)).ffill().bfill().to_numpy() for x in X]
        return Windows(X, first, sizes, chosen)

    def origins(self, windows: Windows) -> pd.DataFrame:
        """Each window's file, its recording there from 1, and its first sample in that from 0."""
        file = self.rows.file[self.row[self.bounds[:-1]]]
        number = np.arange(len(file)) - np.searchsorted(file, file) + 1
        return pd.DataFrame(
            {
                "file": self.rows.file_names(self.row[windows.first]),
                "recording": number[windows.recording],
                "start": self.place[windows.first],
            }
        )

    def group(
        self, windows: Windows, classes: Indices, hop: int | None
    ) -> tuple[Bools, Indices, bool]:
        """Which windows to train on, their groups, and whether any group is only part of a
        recording. A class with only one is cut into stretches, less the windows that join two."""
        seen: dict[bytes, int] = {}
        original = np.arange(len(self.bounds) - 1)
        used = np.unique(windows.recording).tolist()
        for at in used:
            samples = self.samples[self.bounds[at] : self.bounds[at + 1]]
            original[at] = seen.setdefault(hashlib.blake2b(samples.tobytes()).digest(), at)
        if copies := len(used) - len(seen):
            note(f"Found {counted(copies, 'exact duplicate')} among the recordings.")

        def count_in_class(keys: Indices) -> Array:
            return pd.Series(keys).groupby(classes).transform("nunique").to_numpy()

        # The pieces of one session are alike, so they stay together where a class has several.
        source = original[windows.recording]
        session = self.session[source]
        size = np.diff(self.bounds)[windows.recording]
        alone = count_in_class(source) == 1
        # Two short stretches are better than one, which would hold out the whole class.
        fewest = 1 + (size >= 2 * windows.length + (hop or 0))
        stretches = np.where(
            alone, np.clip(size // (2 * windows.length), fewest, _MOST_STRETCHES), 1
        )
        start = windows.first - self.bounds[windows.recording]
        stretch = start * stretches // size
        inside: Bools = stretch == (start + windows.length - 1) * stretches // size
        if divided := len(np.unique(source[stretches > 1])):
            note(
                f"For validation, {counted(divided, 'recording')} that a class depends on alone "
                f"split into stretches of time, less {counted(int((~inside).sum()), 'window')} "
                "that would join two."
            )
        pieces = source * _MOST_STRETCHES + stretch
        keys = np.where(count_in_class(session) > 2, -1 - session, pieces)
        return inside, pd.factorize(keys[inside])[0], bool(divided)

    def _whole(self, chosen: Indices, missing: Bools) -> Windows:
        # A stray time leaves a scrap beside the recording that it was in.
        sizes = np.diff(self.bounds)
        in_session = np.bincount(self.session, sizes)[self.session]
        scraps = (sizes < SHORTEST_RECORDING) & (in_session > 10 * sizes)
        if (scraps := scraps[chosen]).any() and not scraps.all():
            count = counted(int(scraps.sum()), "scrap")
            place = self.where(self.bounds[chosen[scraps][0]])
            note(f"Left out {count} of fewer than {SHORTEST_RECORDING} samples (first: {place}).")
            chosen = chosen[~scraps]
        first, sizes = self.bounds[chosen], sizes[chosen]
        if sizes.max() > MAX_LENGTH:
            raise InputError(
                f"{self.where(first[sizes.argmax()])}: a recording of {sizes.max():,} samples "
                f"is too long for one example (the limit is {MAX_LENGTH:,}); give --window, "
                "or train at a lower --rate"
            )
        spans = [slice(begin, begin + size) for begin, size in zip(first, sizes, strict=True)]
        X = [self.samples[span][~missing[span]] for span in spans]
        return Windows(X, first, sizes, chosen).take(np.array([len(x) > 0 for x in X]))

    def _sliding(self, chosen: Indices, missing: Bools, length: int, hop: int) -> Windows:
        sizes = np.diff(self.bounds)[chosen]
        counts = np.maximum((sizes - length) // hop + 1, 0)
        if not counts.any():
            paused = np.bincount(self.session, np.diff(self.bounds)).max() >= length
            cause = ". A new label ends a recording, as does a pause unless you give --time none"
            raise InputError(
                f"no recording fills a window of {length:,}: the longest has {sizes.max():,}"
                + cause * bool(paused)
            )
        if len(short := self.bounds[chosen[counts == 0]]):
            place = self.where(short[0])
            count = counted(len(short), "recording")
            note(f"Left out {count} shorter than a window (first: {place}).")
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


def describe_rate(rate: float, clocks: Sequence[Clock | None], found: Sequence[Recording]) -> str:
    """The rate, and the guess behind it if there is one."""
    clock = next((clock for clock in clocks if clock and clock.unit), None)
    if not clock or not all(each.rate_is_guess for each in found if each.rate):
        return f"{rate:g} Hz"
    unit = next(name for name, seconds in UNITS.items() if seconds == clock.unit)
    return f"{rate:g} Hz (with {clock.column} in {unit})"
