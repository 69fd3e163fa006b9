"""The users' rows that the C is run on."""

from collections.abc import Sequence

import numpy as np

from hamboost._support.files import PathLike
from hamboost.chips.probes.inputs import CInputs, inputs_of, spread
from hamboost.data.options import GUESS, ReadOptions
from hamboost.errors import InputError
from hamboost.model.model import Model


def read_inputs(
    model: Model, data: Sequence[PathLike], most: int | None = None, options: ReadOptions = GUESS
) -> CInputs | None:
    """At most `most` of the rows or windows in these files, evenly spaced. None without files."""
    if most is not None and most < 1:
        raise InputError(f"--rows must be at least 1, not {most}")
    if not data:
        return None
    from hamboost.data.load.for_model import load_for_model  # loads pandas

    streams = bool(model.events)
    X = load_for_model(model, list(data), labelled=False, options=options, streams=streams).X
    if model.recipe and streams:  # as windows that make up the stream again, end to end
        samples, length = np.concatenate(X), model.recipe.framing[0]
        X = np.resize(samples, (-(-len(samples) // length), length, samples.shape[1]))
    inputs = inputs_of(model, X)
    return inputs if most is None else spread(inputs, most)
