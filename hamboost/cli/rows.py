"""The users' rows that verify and inspect run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hamboost.arrays import Floats
from hamboost.cli import output
from hamboost.errors import InputError
from hamboost.model import Model


def encoded_rows(model: Model, data: Sequence[Path], most: int | None) -> Floats | None:
    """At most `most` of the rows in these files, evenly spaced. None if there are no files."""
    if most is not None and most < 1:
        raise InputError(f"--rows must be at least 1, not {most}")
    if not data:
        return None
    from hamboost.data.loading import load_for_model

    examples = load_for_model(model, list(data), labelled=False)
    output.notes(examples.notes)
    features = model.encode(examples.X)
    if most is None or most >= len(features):
        return features
    return features[np.arange(most) * len(features) // most]
