"""Streams that are spliced from takes, in which the place of every event is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Doubles, Indices
from hamboost.windows.copies import copy_of
from hamboost.windows.samples import cut

# A window with this share of a take's movement shows its event, and one with little shows none.
# On held-out takes of falls and shakes, 0.85 and 0.5 caught as many with twice the false alarms.
SHOWS_EVENT, SHOWS_NONE = 0.7, 0.35
EVENTS_SHARE, PARTS_SHARE = 0.45, 0.2  # of the windows; the rest is background alone
TRAINING_GAPS, TESTING_GAPS = (0.4, 2.5), (1.0, 3.0)  # between two events, in windows' lengths
_REST_SHARE, _CHANGED_SHARE, _NOISELESS_SHARE, _CALM_SAMPLES = 0.25, 0.6, 0.15, 8
_INT16 = np.iinfo(np.int16)


class Stream(NamedTuple):
    samples: Array  # int16 [samples, axes]
    spans: Indices  # [events, (first sample, end)]
    labels: Indices


@dataclass(frozen=True)
class Takes:
    """Takes of int16 samples, each with its class, for windows of this length."""

    samples: Sequence[Array]
    labels: Indices
    background: int  # the class that is no event
    length: int

    def pick(self, index: Indices) -> "Takes":
        return Takes(
            [self.samples[at] for at in index], self.labels[index], self.background, self.length
        )

    @cached_property
    def events(self) -> Indices:
        return np.flatnonzero(self.labels != self.background)

    def spliced(
        self, n_events: int, random: np.random.Generator, quiet: int = 0, to_train: bool = False
    ) -> Stream:
        """Each take of an event about equally often, and then `quiet` lengths of background. To
        train on, they are also changed a little, come closer, and lie at rest in between."""
        order = np.resize(random.permutation(self.events), n_events if len(self.events) else 0)
        takes = [self.samples[at] for at in order]
        if to_train:
            changed = random.random(len(takes)) < _CHANGED_SHARE
            takes = [
                copy_of(take, "stretched", True, random) if change else take
                for take, change in zip(takes, changed, strict=True)
            ]
        gaps = random.uniform(*(TRAINING_GAPS if to_train else TESTING_GAPS), len(takes) + 1)
        gaps[-1] += 1 + quiet
        edges = [None, *(end for take in takes for end in take[[0, -1]]), None]
        pieces = []
        for at, gap in enumerate(gaps):
            count = max(int(gap * self.length), 1)
            pieces.append(self._between(edges[2 * at], edges[2 * at + 1], count, random, to_train))
            pieces += takes[at : at + 1]
        bounds = np.cumsum([len(piece) for piece in pieces])[:-1]
        samples = np.rint(np.concatenate(pieces)).clip(_INT16.min, _INT16.max).astype(np.int16)
        return Stream(samples, bounds.reshape(-1, 2), self.labels[order])

    def windows(
        self, count: int, random: np.random.Generator, to_train: bool
    ) -> tuple[Array, Indices]:
        """Windows with an event at a random place, with only a part of one, and with none."""
        stream = self.spliced(max(len(self.events), count // 4), random, count // 8, to_train)
        shown, labels = _shown(stream, self.length)
        kinds = {
            EVENTS_SHARE: shown >= SHOWS_EVENT,
            PARTS_SHARE: (shown > 0) & (shown <= SHOWS_NONE),
            1 - EVENTS_SHARE - PARTS_SHARE: shown == 0,
        }
        starts = np.concatenate(
            [
                random.permutation(np.flatnonzero(own))[: round(share * count)]
                for share, own in kinds.items()
            ]
        )
        labels = np.where(shown[starts] >= SHOWS_EVENT, labels[starts], self.background)
        return cut(stream.samples, self.length, 1)[starts], labels

    def _between(
        self,
        before: Array | None,
        after: Array | None,
        count: int,
        random: np.random.Generator,
        to_train: bool,
    ) -> Doubles:
        """Background from one sample to another."""
        pieces, total = [], 0
        while total < count:
            if len(self._backgrounds) and not (to_train and random.random() < _REST_SHARE):
                chances = self._chances if to_train else None
                take = self.samples[random.choice(self._backgrounds, p=chances)]
                first = random.integers(max(len(take) - self.length, 0) + 1)
                piece = take[first : first + count - total].astype(np.float64)
            else:
                piece = self._at_rest(before, min(count - total, 3 * self.length), random)
            pieces.append(self._eased(piece, before, random))
            before, total = pieces[-1][-1], total + len(piece)
        return self._eased(np.concatenate(pieces)[::-1], after, random)[::-1]

    def _eased(self, piece: Doubles, before: Array | None, random: np.random.Generator) -> Doubles:
        """Half the joins are abrupt, and the others are smooth, so a model leans on neither."""
        if before is None or random.random() < 0.5:
            return piece
        duration = min(2 * self.length ** random.random(), len(piece))
        fading = (1 - np.arange(len(piece)) / duration).clip(0)[:, None]
        return np.asarray(piece + (before - piece[0]) * fading)

    def _at_rest(self, level: Array | None, count: int, random: np.random.Generator) -> Doubles:
        """Where the last take ended, or as another begins, or turned some other way."""
        if level is None or random.random() < 0.5:
            level = self.samples[int(random.integers(len(self.samples)))][0].astype(np.float64)
            if random.random() < 0.5:
                level = random.permutation(level) * random.choice([-1, 1], len(level))
        noise = self._calm * 10 ** random.uniform(-1.5, 0.2) * (random.random() > _NOISELESS_SHARE)
        return np.asarray(level + noise * random.standard_normal((count, len(level))))

    @cached_property
    def _backgrounds(self) -> Indices:
        return np.flatnonzero(self.labels == self.background)

    @cached_property
    def _chances(self) -> Doubles:
        """The few takes of background in which something happens are those that would alarm."""
        takes = [self.samples[at].astype(np.float64) for at in self._backgrounds]
        worth = np.array([len(take) * (take.std(axis=0).sum() + 1) for take in takes])
        return np.asarray(worth / worth.sum())

    @cached_property
    def _calm(self) -> Doubles:
        """The usual step from one sample to the next, in the takes' calmer moments."""
        steps = np.abs(
            np.diff(np.concatenate(self.samples[:: len(self.samples) // 200 + 1]) * 1.0, axis=0)
        )
        runs = np.resize(steps, (len(steps) // _CALM_SAMPLES + 1, _CALM_SAMPLES, steps.shape[1]))
        return np.asarray(np.quantile(runs.mean(axis=1), 0.1, axis=0))


def _shown(stream: Stream, length: int) -> tuple[Doubles, Indices]:
    """For the window that starts at each sample: the greatest share of one take's movement that it
    holds, beside the most that any window does, and that take's class."""
    n_starts = len(stream.samples) - length + 1
    shown, labels = np.zeros(n_starts), np.zeros(n_starts, np.intp)
    for (first, end), label in zip(stream.spans.tolist(), stream.labels, strict=True):
        take = stream.samples[first:end].astype(np.float64)
        movement = np.square(np.diff(take, axis=0, prepend=take[:1])).sum(axis=1) + 1
        so_far = np.append(0, movement.cumsum())
        starts = np.arange(max(first - length + 1, 0), min(end, n_starts))
        low, high = (np.clip(starts + side - first, 0, len(take)) for side in (0, length))
        share = so_far[high] - so_far[low]
        share /= share.max()
        labels[starts[share > shown[starts]]] = label
        shown[starts] = np.maximum(shown[starts], share)
    return shown, labels
