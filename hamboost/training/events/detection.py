"""Choosing how windows become events, on streams of takes that the trees never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from hamboost.event_metrics import EventFigures, count_events, pooled, quiet_lengths
from hamboost.model.events import MAX_WINDOWS, Detector
from hamboost.model.forest import Forest
from hamboost.model.model import Model
from hamboost.trainer.selection.validation import HeldOut
from hamboost.windows.streams import Takes

FEWEST_EVENTS, MOST_EVENTS = 40, 250  # in each fold
MARGINS = np.linspace(0, 0.84, 15)  # of the lead that an event's clearest window typically has
RUNS, PAUSES = (
    (2, 1, 3, 4),
    (0.4, 0.25, 0.65, 0.0),
)  # a pause is in windows' lengths; the first win a tie
# One false alarm in so many windows' lengths, about an hour, costs as much as 1% of the events.
LENGTHS_PER_ALARM, COST_OF_AN_ALARM = 2_500, 0.01
WORTH_OF_MARGIN = 0.03  # held-out takes show few of the false alarms that a real stream will have


@dataclass
class DetectorFitter:
    folds: Sequence[Takes]
    seed: int
    _tried: dict[int, tuple[Forest, float, list[EventFigures]]] = field(default_factory=dict)

    def fit(
        self, model: Model, sides: Sequence[Model], parts: Sequence[HeldOut]
    ) -> tuple[Detector, EventFigures]:
        """The detector, and the figures of choosing one on all the folds but that which counts."""
        leads, tried = zip(
            *(self._try(*each, len(parts)) for each in zip(sides, parts, strict=True)), strict=True
        )
        length = self.folds[0].length
        others = [[*tried[:at], *tried[at + 1 :]] or tried for at in range(len(tried))]
        figures = pooled(own[_best(rest, length)] for own, rest in zip(tried, others, strict=True))
        return _detectors(model, float(np.mean(leads)))[_best(tried, length)], figures

    def _try(self, side: Model, part: HeldOut, n_parts: int) -> tuple[float, list[EventFigures]]:
        """An event's typical lead, as a share of the score limit, and each detector's figures."""
        assert part.rows.groups is not None and side.recipe and side.events
        fold = int(part.rows.groups[0])
        if fold not in self._tried or self._tried[fold][0] is not part.forest:
            takes, (length, hop) = self.folds[fold], side.recipe.framing
            count = min(max(len(takes.events), FEWEST_EVENTS), MOST_EVENTS)
            random = np.random.default_rng([self.seed, fold])
            stream = takes.spliced(count, random, quiet_lengths(side.recipe) // n_parts)
            scores, is_known = side.stream_answers(stream.samples)
            leads = scores.max(axis=1) - scores[:, side.events.background]
            peaks = [
                leads[first // hop : (end + length) // hop].max() for first, end in stream.spans
            ]
            lead, figures = float(np.median(peaks or [0])) / side.score_limit, []
            for detector in _detectors(side, lead):
                heard = detector.heard(scores, is_known)
                firing = detector.firing(heard)
                figures.append(count_events(stream, hop * (firing + 1), heard[firing], length))
            self._tried[fold] = part.forest, lead, figures
        return self._tried[fold][1:]


def _detectors(model: Model, lead: float) -> list[Detector]:
    assert model.recipe and model.events
    (length, hop), background = model.recipe.framing, model.events.background
    pauses = [min(max(round(each * length / hop), 1), MAX_WINDOWS) for each in PAUSES]
    return [
        Detector(background, int(share * lead * model.score_limit), run, pause)
        for run, pause, share in product(RUNS, pauses, MARGINS)
    ]


def _best(tried: Sequence[Sequence[EventFigures]], length: int) -> int:
    """A margin is judged with its neighbours, so the best lies well inside those that do well."""
    costs = np.array([_cost(pooled(each), length) for each in zip(*tried, strict=True)])
    padded = np.pad(costs.reshape(-1, len(MARGINS)), [(0, 0), (2, 2)], mode="edge")
    weights = (1, 2, 4, 2, 1)
    smoothed = sum(weight * padded[:, at : at + len(MARGINS)] for at, weight in enumerate(weights))
    return int(np.argmin(smoothed / sum(weights) - WORTH_OF_MARGIN * MARGINS))


def _cost(figures: EventFigures, length: int) -> float:
    alarms = figures.false_alarms * LENGTHS_PER_ALARM * length / max(figures.background_samples, 1)
    # A take with a wrong label alarms every time that it is spliced in, whatever the margin.
    return float(figures.error + COST_OF_AN_ALARM * np.log2(1 + alarms))
