"""From a forest to a model, with all that is fitted on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hamboost.event_metrics import EventFigures
from hamboost.model.forest import Forest
from hamboost.model.model import Model, columns_read
from hamboost.model.novelty import Novelty
from hamboost.model.schema import Schema
from hamboost.model.target import Target
from hamboost.trainer.selection.calibration import fit_temperature
from hamboost.trainer.selection.early_exit import fit_early_exit, safe_exit
from hamboost.trainer.selection.validation import HeldOut
from hamboost.training.events.detection import DetectorFitter
from hamboost.training.unknown.fitter import NoveltyFitter, UnknownFigures


class Finished(NamedTuple):
    model: Model
    unknown: UnknownFigures | None = None
    events: EventFigures | None = None


@dataclass(frozen=True)
class Finisher:
    schema: Schema
    target: Target | None = None
    exit_share: float | None = None
    unknown: NoveltyFitter | None = None
    events: DetectorFitter | None = None

    def __call__(self, forest: Forest, parts: Sequence[HeldOut]) -> Model:
        """Without `parts`, a draft of about the same size."""
        if parts:
            return self.finished(forest, parts).model
        model = self._assembled(forest, self.unknown.draft(forest) if self.unknown else None)
        return replace(model, early_exit=safe_exit(forest)) if self.exit_share else model

    def finished(self, forest: Forest, parts: Sequence[HeldOut]) -> Finished:
        fitted = self.unknown.fit(forest, parts) if self.unknown else None
        model = replace(
            self._assembled(forest, fitted.novelty if fitted else None),
            temperature=fit_temperature(parts) if len(self.schema.classes) > 1 else 1.0,
            early_exit=fit_early_exit(forest, parts, self.exit_share) if self.exit_share else None,
        )
        if not self.events:
            return Finished(model, fitted.figures if fitted else None)
        novelties = fitted.of_parts if fitted else [None] * len(parts)
        sides = [
            self._assembled(part.forest, own) for part, own in zip(parts, novelties, strict=True)
        ]
        detector, figures = self.events.fit(model, sides, parts)
        return Finished(
            replace(model, events=detector), fitted.figures if fitted else None, figures
        )

    def _assembled(self, forest: Forest, novelty: Novelty | None) -> Model:
        """A model of recordings keeps only the features that it reads."""
        schema = self.schema
        if recipe := schema.recipe:
            used = columns_read(forest, novelty)
            used = used if len(used) else np.zeros(1, np.int32)
            place = used.searchsorted(np.arange(len(schema.columns)))
            schema = schema.with_recipe(
                recipe.with_features(recipe.features[at] for at in used.tolist())
            )
            forest, novelty = (
                forest.renumbered(place),
                novelty.renumbered(place) if novelty else None,
            )
        return Model(forest, 1.0, None, self.target, novelty, **schema.parts())
