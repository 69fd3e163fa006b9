"""The temperature that turns integer scores into probabilities."""

import math
from collections.abc import Sequence

import numpy as np

from hamboost.model import decisions
from hamboost.model.forest import Forest
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.folds import Split, assign_folds, thin_out
from hamboost.trainer.selection.validation import HeldOut
from hamboost.trainer.settings import Settings

TRAINING_ROWS = 50_000
CALIBRATION_ROWS = 3_000
MAX_STEPS = 30


def rows_for_temperature(rows: Rows, settings: Settings, forest: Forest, run: Run) -> HeldOut:
    """Half the trees on a third of the rows, for about a fifth of the cost.

    The two cuts pull the temperature opposite ways and about cancel, so it carries over as it is.
    """
    fold, random = assign_folds(rows, 3, run.seed), np.random.default_rng(run.seed)
    train = thin_out(np.flatnonzero(fold == 0), TRAINING_ROWS, random)
    rest = thin_out(np.flatnonzero(fold != 0), CALIBRATION_ROWS, random)
    train_rows, held_out = Split(rows, train, rest).parts()
    n_trees = -(-len(forest) // 2)
    return HeldOut(fit_forest(train_rows, settings, n_trees, run), held_out)


def fit_temperature(parts: Sequence[HeldOut]) -> float:
    """Minimise the log loss, which is convex in 1 / temperature, by guarded Newton steps."""
    scores = np.concatenate([part.scores() * part.growth for part in parts])
    labels = np.concatenate([part.rows.labels for part in parts])
    weights = np.concatenate([part.rows.weights for part in parts])
    # Each row is doubted as if one more had been wrong, or faultless rows would ask for certainty.
    doubt, multilabel = 1 / (len(scores) + 2), labels.ndim == 2
    if multilabel:
        wanted = (scores * np.where(labels, 1 - doubt, doubt)).sum(axis=1)
    else:
        wanted = (1 - doubt) * scores[np.arange(len(scores)), labels] + doubt * scores.mean(axis=1)

    size = max(float(np.abs(scores).mean()), 1.0)
    low, sharpness, high = 0.01 / size, 1 / size, 1000 / size
    for _ in range(MAX_STEPS):
        moment = decisions.probabilities(scores, 1 / sharpness, multilabel) * scores
        expected = moment.sum(axis=1)
        squares = np.square(moment).sum(axis=1) if multilabel else np.square(expected)
        slope = (weights * (expected - wanted)).sum()
        curvature = (weights * ((moment * scores).sum(axis=1) - squares)).sum()
        low, high = (sharpness, high) if slope < 0 else (low, sharpness)
        previous, sharpness = sharpness, sharpness - slope / max(curvature, 1e-30)
        if not low <= sharpness <= high:
            sharpness = math.sqrt(low * high)
        if abs(sharpness / previous - 1) < 0.005:
            break
    return float(f"{1 / sharpness:.4g}")
