"""Takes that a sensor or a slip of the hand spoiled: flat, clipped or repeated ones."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Bools, Doubles, Indices

SHORTEST_FLAT = 8  # samples: fewer can be equal by chance
# An axis clips where its highest or lowest value is far commoner than the values next to it.
FEWEST_LEVELS, NEIGHBOURS, PILE_UP, FEWEST_CLIPPED = 24, 8, 4, 3
USUAL_SHARE = 0.5  # what happens in more of a class's takes than this is how that class looks


class Flaw(NamedTuple):
    example: int
    kind: str
    axes: list[int]
    original: int | None = None  # of a repeat


def flaws_of(takes: Sequence[Array], classes: Indices) -> Iterator[Flaw]:
    """`takes` are [samples, axes] in the user's units, and `classes` has a number for each."""
    lows, highs = (np.array([end(take, axis=0) for take in takes]) for end in (np.min, np.max))
    is_long = np.array([len(take) >= SHORTEST_FLAT for take in takes])
    flat = (lows == highs) & is_long[:, None]
    # An axis may rest throughout a class, but no class is all stuck sensors.
    odd = np.where(flat.all(axis=1, keepdims=True), flat, _unusual(flat, classes))
    yield from _listed("flat", odd)
    of_sensor = _at_the_limit(takes, lows.min(axis=0)) | _at_the_limit(takes, highs.max(axis=0))
    # One take may have had a narrower range. But a level at which a whole class rests is no limit.
    own = [
        _at_the_limit([take], low) | _at_the_limit([take], high)
        for take, low, high in zip(takes, lows, highs, strict=True)
    ]
    of_take = _unusual(np.concatenate(own), classes)
    yield from _listed("clipped", (of_sensor | of_take) & ~flat)
    seen: dict[bytes, int] = {}
    for at, take in enumerate(takes):
        original = seen.setdefault(hashlib.blake2b(take.tobytes()).digest(), at)
        if original != at and not flat[at].all():
            yield Flaw(at, "repeated", [], original)


def _listed(kind: str, found: Bools) -> Iterator[Flaw]:
    for at in np.flatnonzero(found.any(axis=1)).tolist():
        yield Flaw(at, kind, np.flatnonzero(found[at]).tolist())


def _unusual(found: Bools, classes: Indices) -> Bools:
    shares = np.column_stack([np.bincount(classes, each) for each in found.T])
    return np.asarray(
        found & (shares[classes] <= USUAL_SHARE * np.bincount(classes)[classes, None])
    )


def _at_the_limit(takes: Sequence[Array], limit: Doubles) -> Bools:
    """[takes, axes]: which have several samples at this extreme, where values pile up there."""
    found = np.array([(take == limit).sum(axis=0) >= FEWEST_CLIPPED for take in takes])
    for axis in np.flatnonzero(found.any(axis=0)).tolist():
        values = np.concatenate([take[:, axis] for take in takes])
        _, levels = np.unique(np.abs(values - limit[axis]), return_counts=True)
        # A signal that rests at zero, such as a current, is not clipped there.
        can_clip = len(levels) >= FEWEST_LEVELS and limit[axis] != 0
        found[:, axis] &= can_clip and levels[0] > PILE_UP * levels[1 : 1 + NEIGHBOURS].max()
    return found
