"""What a quick model says of each row, when it was trained without it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hamboost._support.arrays import Bools, Doubles, Indices
from hamboost._support.jit import on_threads
from hamboost.model import decisions
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.calibration import fit_temperature
from hamboost.trainer.selection.defaults import bank_settings, default_settings
from hamboost.trainer.selection.folds import Split
from hamboost.trainer.selection.validation import HeldOut

# Short steps on a few hundred trees learn the classes, and not yet the wrong labels.
TREES, BANK_TREES, RATE = 300, 800, 0.25


def held_out_parts(
    splits: Sequence[Split], run: Run, trusted: Bools | None = None
) -> list[HeldOut]:
    """A quick model for each split, trained on its `trusted` rows."""

    def fit(split: Split) -> HeldOut:
        if trusted is not None and split.train is not None and trusted[split.train].any():
            split = Split(split.rows, split.train[trusted[split.train]], split.held_out)
        rows, held_out = split.parts()
        if rows.copies:
            n_trees = BANK_TREES
            settings = bank_settings(rows, n_trees, pairs=True, learning_rate=RATE)
        else:
            n_trees, settings = TREES, default_settings(rows, pairs=True, learning_rate=RATE)
        return HeldOut(fit_forest(rows, settings, n_trees, run.quiet(threads=1)), held_out)

    parts: list[HeldOut] = []
    for part in on_threads([partial(fit, split) for split in splits], run.threads):
        parts.append(part)
        run.progress("Predicting held-out rows", len(parts), len(splits))
    return parts


def chances(splits: Sequence[Split], parts: Sequence[HeldOut]) -> tuple[Indices, Doubles]:
    """The rows that were held out, and for each the probability of every class."""
    scores = np.concatenate([part.scores() for part in parts])
    held_out = np.concatenate([np.asarray(split.held_out) for split in splits])
    multilabel = parts[0].rows.multilabel
    return held_out, decisions.probabilities(scores, fit_temperature(parts), multilabel)


def error_of(parts: Sequence[HeldOut]) -> float:
    wrong = (
        decisions.decide(part.scores(), part.rows.multilabel) != part.rows.labels for part in parts
    )
    return float(np.concatenate(list(wrong)).mean())


def belief_in_labels(probabilities: Doubles, rows: Rows, index: Indices) -> Doubles:
    """The probability of each row's label, against that and its strongest rival alone. Below a
    half, the model disagrees. For multi-label, that of the least likely of its answers."""
    labels = rows.labels[index]
    if rows.multilabel:
        return decisions.least_belief(labels, probabilities)
    is_own = labels[:, None] == np.arange(rows.n_classes)
    own, rival = probabilities[is_own], np.where(is_own, 0, probabilities).max(axis=1)
    return np.asarray(own / (own + rival))
