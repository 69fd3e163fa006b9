"""What a model's C is run on: encoded rows or, with a recipe, windows of int16 samples."""

from typing import Any, TypeAlias

import numpy as np

from hamboost._support.arrays import Array, Floats
from hamboost.chips.catalog import CHIPS
from hamboost.chips.probes.edge_rows import edge_rows, typical_rows
from hamboost.chips.probes.edge_windows import edge_windows, typical_windows, usual_length
from hamboost.errors import InputError
from hamboost.exporters.tables.inputs import input_dtype
from hamboost.model.model import Model
from hamboost.model.target import InputType
from hamboost.windows.samples import sample_features, to_samples

CInputs: TypeAlias = Array | list[Array]
# One feature of about this many samples takes as long as walking a tree.
_SAMPLES_PER_WALK = 3
_WALKS, _WALKS_ON_THIS_COMPUTER = {"thumb": 400_000, "riscv": 400_000, "avr": 20_000}, 20_000_000


def inputs_of(model: Model, X: Any) -> CInputs:
    """From users' data, as `model.scores` takes it."""
    return to_samples(model.recipe, X) if model.recipe else model.encode(X)


def spread(inputs: CInputs, most: int) -> CInputs:
    """At most `most` of them, evenly spaced."""
    if most >= len(inputs):
        return inputs
    chosen = np.arange(most) * len(inputs) // most
    return [inputs[at] for at in chosen] if isinstance(inputs, list) else inputs[chosen]


def typical_inputs(model: Model, input: InputType, count: int) -> CInputs:
    if model.recipe:
        return typical_windows(model, model.recipe, count)
    return typical_rows(model, input, count).astype(np.float32)


def with_edges(model: Model, given: CInputs | None, input: InputType, where: str) -> CInputs:
    """The given inputs in the C's type, and then as many generated ones as there is time for."""
    most = affordable(model, where, fewest=24 if model.recipe else 64, most=40_000)
    if model.recipe:
        return [*([] if given is None else given), *edge_windows(model, model.recipe, most)]
    generated = edge_rows(model, input, most)
    return generated if given is None else np.concatenate([c_rows(model, given, input), generated])


def features_of(model: Model, inputs: CInputs) -> Floats:
    """What the trees cut."""
    return np.asarray(sample_features(model.recipe, inputs) if model.recipe else inputs, np.float32)


def longest(model: Model, inputs: CInputs | None) -> int:
    """The most samples in one of these windows; 0 for a model of tables."""
    if not model.recipe:
        return 0
    if model.recipe.length or inputs is None:
        return usual_length(model.recipe)
    return max(map(len, inputs), default=1)


def affordable(
    model: Model, where: str, fewest: int, most: int, inputs: CInputs | None = None
) -> int:
    """How many inputs a back end runs in a few seconds."""
    walks = (
        len(model.forest) + len(model.used_features) * longest(model, inputs) // _SAMPLES_PER_WALK
    )
    # Adding up the votes of about 16 classes takes as long as walking a tree.
    each = (walks + 16) * (1 + model.forest.n_outputs // 16)
    family = CHIPS[where].family if where in CHIPS else where
    return min(max(_WALKS.get(family, _WALKS_ON_THIS_COMPUTER) // each, fewest), most)


def c_rows(model: Model, inputs: CInputs, input: InputType) -> Array:
    """[rows, values] in the C's type. A whole recording is its length, and its padded samples."""
    recipe = model.recipe
    if not recipe:
        return _exactly(model, np.asarray(inputs), input)
    if any(np.ndim(window) != 2 or window.dtype != np.int16 for window in inputs):
        raise InputError("a model with a recipe runs on windows of int16 samples, not on features")
    if recipe.length:
        return np.reshape(inputs, (len(inputs), recipe.length * len(recipe.axes)))
    rows = np.zeros((len(inputs), 1 + longest(model, inputs) * len(recipe.axes)), np.int16)
    for row, window in zip(rows, inputs, strict=True):
        row[0], row[1 : 1 + window.size] = len(window), window.ravel()
    return rows


def _exactly(model: Model, features: Array, input: InputType) -> Array:
    """A value that a tree reads must fit the input type."""
    if input == "float":
        return features
    used, limits = model.used_features, np.iinfo(input)
    read = features[:, used].astype(np.float64)
    read[read == np.float32(limits.max)] = limits.max  # float32 rounds the greatest int32 up
    unfit = ~((read == np.floor(read)) & (read >= limits.min) & (read <= limits.max))
    if unfit.any():
        row, at = np.argwhere(unfit)[0]
        raise InputError(
            f"row {row + 1}, column {model.columns[used[at]].name!r}: {read[row, at]:g} cannot be "
            f"passed as {input}"
        )
    rows = np.zeros(features.shape, input_dtype(input))
    rows[:, used] = read
    return rows
