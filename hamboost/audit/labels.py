"""Labels that a model which never saw them disagrees with."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Bools, Indices
from hamboost.audit.held_out import belief_in_labels, chances, error_of, held_out_parts
from hamboost.model import decisions
from hamboost.model.schema import Label, Schema
from hamboost.trainer.fitting import Run
from hamboost.trainer.selection.folds import Split

DISTRUSTED = 0.25  # a row with less belief in its label is left out of the second round's training


class Suspect(NamedTuple):
    example: int  # the first, where a recording has several windows
    label: Label | list[Label]
    predicted: Label | list[Label]
    belief: float  # in the label, against the prediction
    n_examples: int


def suspect_labels(
    schema: Schema, splits: Sequence[Split], unit: Indices, run: Run
) -> tuple[list[Suspect], float]:
    """The suspects, the likeliest first, and the held-out error. Examples of one `unit` share a
    label, as the windows of a recording do, and are judged together."""
    rows, trusted = splits[0].rows, np.ones(len(unit), bool)
    untaught = _never_taught(splits)
    for _ in range(2):
        parts = held_out_parts(splits, run, trusted)
        index, probabilities = chances(splits, parts)
        _, first, member, count = np.unique(
            unit[index], return_index=True, return_inverse=True, return_counts=True
        )
        pooled = np.zeros((len(first), probabilities.shape[1]))
        np.add.at(pooled, member, probabilities / count[member, None])
        belief = belief_in_labels(pooled, rows, index[first])
        belief[untaught[index[first]]] = 1
        trusted[index] = belief[member] >= DISTRUSTED
    start = np.full(len(first), len(unit))
    np.minimum.at(start, member, index)
    predicted = decisions.decide(pooled - 0.5 * rows.multilabel, rows.multilabel)  # type: ignore[arg-type]

    def named(answer: Array) -> Label | list[Label]:
        return list(compress(schema.classes, answer)) if rows.multilabel else schema.classes[answer]

    suspects = [
        Suspect(
            int(start[at]),
            named(rows.labels[start[at]]),
            named(predicted[at]),
            float(belief[at]),
            int(count[at]),
        )
        for at in np.lexsort((start, belief))[: (belief < 0.5).sum()]
    ]
    return suspects, error_of(parts)


def _never_taught(splits: Sequence[Split]) -> Bools:
    """The rows whose whole class was held out with them, so that no model can judge them."""
    strata = splits[0].rows.strata()
    untaught = np.zeros(len(strata), bool)
    for split in splits:
        untaught[split.held_out] = ~np.isin(strata[split.held_out], strata[split.train])
    return untaught
