"""How well a model finds events, in streams that are spliced from labelled takes."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from hamboost._support.arrays import Array, Indices
from hamboost.errors import InputError
from hamboost.model.model import Model
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import float_windows
from hamboost.windows.scaling import from_int16, to_int16
from hamboost.windows.streams import Stream, Takes

FEWEST_EVENTS, QUIET_LENGTHS, MOST_QUIET_VALUES = 200, 2_500, 4_000_000
REPORTED_WINDOWS = 2_000
_SECONDS_IN_AN_HOUR = 3_600


class EventFigures(msgspec.Struct, frozen=True):
    """A report belongs to an event if its window overlaps the take. Any other is a false alarm."""

    events: int
    caught: int  # reported once, with the right class
    missed: int
    wrong_class: int
    doubled: int  # reported more than once
    false_alarms: int
    background_samples: int
    delays: tuple[int, ...]  # of each caught event: the samples from its take's end to the report

    @property
    def error(self) -> float:
        return 1 - self.caught / self.events if self.events else 0.0

    def false_alarms_an_hour(self, rate: float) -> float:
        return self.false_alarms * _SECONDS_IN_AN_HOUR * rate / max(self.background_samples, 1)


def pooled(figures: Iterable[EventFigures]) -> EventFigures:
    *counts, delays = zip(*map(msgspec.structs.astuple, figures), strict=True)
    totals: list[Any] = [*map(sum, counts), sum(delays, ())]
    return EventFigures(*totals)


def count_events(stream: Stream, ends: Indices, classes: Indices, length: int) -> EventFigures:
    """For reports of these classes, after so many samples."""
    firsts, lasts = stream.spans.T
    event = np.searchsorted(firsts, ends) - 1
    belongs = (event >= 0) & (ends - length < np.append(lasts, 0)[event])
    ends, classes, event = ends[belongs], classes[belongs], event[belongs]
    reports = np.bincount(event, minlength=len(firsts))
    is_caught = (reports[event] == 1) & (classes == stream.labels[event])
    return EventFigures(
        events=len(firsts),
        caught=int(is_caught.sum()),
        missed=int((reports == 0).sum()),
        wrong_class=int((reports == 1).sum() - is_caught.sum()),
        doubled=int((reports > 1).sum()),
        false_alarms=int((~belongs).sum()),
        background_samples=int(len(stream.samples) - (lasts - firsts + length).sum()),
        delays=tuple((ends - lasts[event])[is_caught].tolist()),
    )


def quiet_lengths(recipe: Recipe) -> int:
    """How much background to test on, in windows' lengths: about an hour of a motion sensor's."""
    return min(QUIET_LENGTHS, MOST_QUIET_VALUES // (recipe.framing[0] * len(recipe.axes)))


def takes_for(model: Model, takes: Any, labels: Any) -> Takes:
    """Takes in users' units. A label that the model lacks is background."""
    if not (model.recipe and model.events):
        raise InputError("this model finds no events: train it with --events")
    index, recipe = {label: at for at, label in enumerate(model.classes)}, model.recipe
    classes = np.array(
        [index.get(each, model.events.background) for each in np.asarray(labels).tolist()]
    )
    samples = [to_int16(recipe.scales, take) for take in float_windows(recipe.axes, takes)]
    return Takes(samples, classes, model.events.background, recipe.framing[0])


def spliced_windows(model: Model, takes: Any, labels: Any) -> tuple[Array, Array]:
    """Labelled windows in users' units, of the kind that a model of events is trained on."""
    own = takes_for(model, takes, labels)
    assert model.recipe
    windows, shown = own.windows(REPORTED_WINDOWS, np.random.default_rng(0), to_train=False)
    return from_int16(model.recipe.scales, windows), np.array(model.classes)[shown]


def evaluate_events(model: Model, takes: Any, labels: Any) -> EventFigures:
    """Splice labelled takes into a stream, each equally often, and count what the model reports."""
    own = takes_for(model, takes, labels)
    assert model.recipe
    n_takes = max(len(own.events), 1)
    n_events = -(-FEWEST_EVENTS // n_takes) * n_takes
    stream = own.spliced(n_events, np.random.default_rng(0), quiet_lengths(model.recipe))
    found = model.sample_events(stream.samples)
    classes = np.array([model.classes.index(event.label) for event in found], np.intp)
    return count_events(
        stream, np.array([event.end for event in found], np.intp), classes, own.length
    )
