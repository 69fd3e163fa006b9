"""From the answers for a stream's windows to its events, each once. See docs/events.md."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Indices, Ints
from hamboost._support.late_jit import compiled_on_request

MAX_WINDOWS = 255  # the C counts them in a byte


class Detector(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A window is heard as its class if that leads the background by over `margin`. An event is
    `run` such windows in a row. The next waits for `pause` windows that are not of its class."""

    background: Annotated[int, msgspec.Meta(ge=0)]  # among the classes
    margin: Annotated[int, msgspec.Meta(ge=0, le=2 * limits.MAX_ALPHA_SUM)] = 0
    run: Annotated[int, msgspec.Meta(ge=1, le=MAX_WINDOWS)] = 2
    pause: Annotated[int, msgspec.Meta(ge=1, le=MAX_WINDOWS)] = 2

    def heard(self, scores: Ints, is_known: Bools) -> Indices:
        lead = scores.max(axis=1) - scores[:, self.background]
        return np.where((lead > self.margin) & is_known, scores.argmax(axis=1), self.background)

    def firing(self, heard: Indices) -> Indices:
        """The windows at which an event is reported. Its class is the one heard there."""
        fires = np.zeros(len(heard), bool)
        _follow(True)(heard, self.background, self.run, self.pause, fires)
        return np.flatnonzero(fires)


class Event(NamedTuple):
    """The window in which an event was reported, in samples from 0. `end` is past its last."""

    start: int
    end: int
    label: str | bool | int | float


@compiled_on_request
def _follow(heard: Array, background: int, needed: int, pause: int, fires: Array) -> None:
    leader, run, fired, waiting = background, 0, background, 0
    for window in range(len(heard)):
        run = min(run + 1, needed) if heard[window] == leader else 1
        leader = heard[window]
        if waiting:
            waiting = pause if leader == fired else waiting - 1
        elif leader != background and run == needed:
            fired, waiting, fires[window] = leader, pause, True
