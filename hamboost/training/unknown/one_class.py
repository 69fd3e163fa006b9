"""An anomaly detector: a model of one class, which is all novelty and no trees."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hamboost._support.arrays import Doubles, Indices
from hamboost.errors import InputError
from hamboost.model.forest import Forest
from hamboost.trainer.selection.validation import HeldOut
from hamboost.training.finishing import Finished, Finisher
from hamboost.training.options import Options
from hamboost.training.unknown.centres import LEAST_SPREAD
from hamboost.training.unknown.faults import altered_windows
from hamboost.training.unknown.fitter import ROWS_PER_CENTRE, USUAL_SIZE, NoveltyFitter, size_within
from hamboost.windows.features import Filtered, Summary
from hamboost.windows.samples import feature_table

if TYPE_CHECKING:
    from hamboost.training.budget.limits import Budget, Cost

MOST_COLUMNS, MOST_CENTRES, MOST_CENTRES_IN_A_BUDGET = 128, 16, 4
_SHRINKING, _CANDIDATES_PER_COLUMN = 0.8, 6
_NOVELTY_CODE, _BYTES_PER_PASS, _FEATURES_PER_PASS, _TABLES_SHARE = 200, 9, 3, 0.6
_SELECTIVITY = 4  # on bearings, 2 caught 92% of the other faults and 4 caught 98%
_LARGEST_EFFECT = 10  # in spreads: a feature that sees one change well need not see it better


def fit_one_class(finisher: Finisher, options: Options) -> tuple[Finished, "Cost | None"]:
    assert finisher.unknown
    fitter, forest = finisher.unknown, Forest.for_one_class()
    parts = [HeldOut(forest, split.held_out_rows()) for split in fitter.splits]
    n_centres = min(max(len(fitter.rows) // ROWS_PER_CENTRE, 1), MOST_CENTRES)
    fitter = replace(fitter, size=USUAL_SIZE._replace(n_columns=MOST_COLUMNS, n_centres=n_centres))
    if (recipe := fitter.schema.recipe) and fitter.windows is not None:
        altered = altered_windows(fitter.windows, fitter.run.seed)
        contrast = feature_table(recipe, altered, fitter.run.threads)
        fitter = replace(fitter, contrast=contrast)
        telling = np.argsort(-_sensitivity(fitter), kind="stable")[
            : _CANDIDATES_PER_COLUMN * MOST_COLUMNS
        ]
        fitter = replace(fitter, candidates=np.sort(telling))
    if not (options.has_budget and finisher.target):
        return replace(finisher, unknown=fitter).finished(forest, parts), None
    from hamboost.training.budget.limits import Budget

    budget = Budget.of(finisher.target, options)
    for smaller in _ever_smaller(fitter, budget, options, finisher):
        finished = replace(finisher, unknown=smaller).finished(forest, parts)
        if not (breaches := budget.breaches(cost := budget.cost(finished.model))):
            return finished, cost
    raise InputError(f"no model fits on {budget.mcu}: the smallest needs {' and '.join(breaches)}")


def _ever_smaller(
    fitter: NoveltyFitter, budget: "Budget", options: Options, finisher: Finisher
) -> Iterator[NoveltyFitter]:
    from hamboost.training.budget.signals import SignalFitter

    recipe, room, share = fitter.schema.recipe, budget.flash - _NOVELTY_CODE, 1.0
    if recipe:
        pricing = SignalFitter(budget, options, finisher, recipe)
        family = Filtered if Filtered in pricing.prices else Summary
        room, worth = int(_TABLES_SHARE * (pricing.room(family))), _sensitivity(fitter)
    while True:
        n_centres = max(int(min(fitter.size.n_centres, MOST_CENTRES_IN_A_BUDGET) * share), 1)
        size = size_within(
            max(room, _NOVELTY_CODE) * share, 1, n_centres, max(int(MOST_COLUMNS * share), 1)
        )
        candidates: Indices | None = None
        if recipe:
            n_passes = max(size.n_columns / (_FEATURES_PER_PASS if family is Filtered else 1), 1)
            candidates = pricing.prices[family].affordable(
                worth, n_passes, pricing.instructions * share
            )
        yield replace(fitter, size=size, candidates=candidates, _of_folds={})
        if size.n_columns == 1 and not size.n_guards:
            return
        share *= _SHRINKING


def _sensitivity(fitter: NoveltyFitter) -> Doubles:
    """How far each feature moves when the signal is a little off, beside how far it does anyway."""
    assert fitter.contrast is not None
    middle = np.median(fitter.rows.features, axis=0)
    usual, moved = (
        np.abs(fitter.rows.features - middle).mean(axis=0),
        np.abs(fitter.contrast - middle),
    )
    effect = moved / np.maximum(np.maximum(usual, LEAST_SPREAD * moved.mean(axis=0)), 1)
    return np.asarray(
        np.minimum(effect, _LARGEST_EFFECT).mean(axis=0, dtype=np.float64) ** _SELECTIVITY
    )
