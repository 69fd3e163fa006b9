"""A model as an ONNX file: its inputs, outputs and metadata. See docs/onnx.md."""

import msgspec
import numpy as np
from onnx import TensorProto, helper

from hamboost._support.arrays import Indices, Ints
from hamboost._support.files import PathLike, write_file
from hamboost.exporters.onnx.builder import ML_DOMAIN, Builder
from hamboost.exporters.onnx.novelty import add_novelty
from hamboost.exporters.onnx.pairs import add_pairs
from hamboost.exporters.onnx.products import add_parities
from hamboost.exporters.onnx.trees import add_trees, require_size
from hamboost.exporters.onnx.windows import add_features
from hamboost.model.model import Model
from hamboost.windows.recipe import Recipe

ROWS = "rows"


def export_onnx(model: Model, path: PathLike) -> None:
    """Write the model as an ONNX file with the outputs `label`, `probabilities` and `scores`."""
    write_file(path, onnx_bytes(model))


def onnx_bytes(model: Model) -> bytes:
    """The model's ONNX file. The same model always gives the same bytes."""
    add = Builder("hamboost")
    if model.recipe:
        features, columns = _add_windows(add, model.recipe, model.used_features)
    else:
        features, columns = _add_table(add, model)
    position = np.zeros(len(model.columns), np.intp)
    position[columns] = np.arange(len(columns))
    plain, (forest, pairs) = features, model.forest.renumbered(position).unfolded(len(columns))
    if len(pairs):
        features = add("Concat", features, add_pairs(add, features, pairs), axis=1)
    if forest.of_products:
        features, forest = add_parities(add, features, forest), forest.as_stumps()
    winner, scores = add_trees(add, model, features, forest)
    unknown = model.unknown.renumbered(position) if model.unknown else None
    novelty = unknown and add_novelty(add, unknown, plain, winner, scores, model.score_limit)
    _add_outputs(add, model, winner, scores)
    if unknown and novelty:
        known = add("LessOrEqual", novelty, unknown.limit)
        add.output(
            "novelty", novelty, TensorProto.INT64, [ROWS], "Higher is less like the training data."
        )
        add.output("known", known, TensorProto.BOOL, [ROWS], "Whether the label counts.")
    helper.set_model_props(add.model, _metadata(model))
    require_size(add.model.ByteSize())
    return bytes(add.model.SerializeToString())


def split_columns(model: Model) -> tuple[Indices, Indices]:
    """The model's columns that make up the inputs `features` and `categories`."""
    is_text = np.array([column.is_text for column in model.columns])
    return np.flatnonzero(~is_text), np.flatnonzero(is_text)


def _add_windows(add: Builder, recipe: Recipe, used: Ints) -> tuple[str, Indices]:
    shape: list[int | str] = [ROWS, recipe.length or "length", len(recipe.axes)]
    samples = add.input("samples", TensorProto.FLOAT, shape, "In the units of the training files.")
    # Even trees without a cut need a column, to count the rows.
    return add_features(add, recipe, samples, used.tolist() or [0])


def _add_table(add: Builder, model: Model) -> tuple[str, Indices]:
    """The float32 matrix that the trees cut, and the model's column in each of its places."""
    numeric, text = split_columns(model)
    parts = []
    if len(numeric):
        doc = "The numeric columns. NaN is a missing value."
        parts.append(add.input("features", TensorProto.FLOAT, [ROWS, len(numeric)], doc))
    if len(text):
        doc = "The text columns. An empty string is a missing value."
        add.input("categories", TensorProto.STRING, [ROWS, len(text)], doc)
    used = np.isin(text, model.forest.used_features)
    if not parts and not used.any():
        used[0] = True  # even trees without a cut need a column, to count the rows
    for place in np.flatnonzero(used):
        column = model.columns[text[place]]
        codes = {name: code for code, name in enumerate(column.categories) if name is not None}
        parts.append(
            add(
                "LabelEncoder",
                add("Gather", "categories", [place], axis=1),
                domain=ML_DOMAIN,
                keys_strings=["", *codes],
                values_floats=[np.nan, *map(float, codes.values())],
                default_float=float(column.unseen_code),
            )
        )
    features = add("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
    return features, np.concatenate([numeric, text[used]])


def _add_outputs(add: Builder, model: Model, winner: str, scores: str) -> None:
    per_class: list[int | str] = [ROWS, len(model.classes)]
    temperature = np.float32(model.temperature)
    if model.multilabel:
        label = add("Cast", add("Greater", scores, np.float32(0)), to=TensorProto.INT64)
        probabilities = add("Sigmoid", add("Div", scores, temperature))
        add.output("label", label, TensorProto.INT64, per_class, "1 for each label that applies.")
    else:
        classes = np.array(model.classes, object if isinstance(model.classes[0], str) else None)
        label = add("Gather", classes, winner)
        # Subtracting the integers first keeps the small gaps that decide the probabilities exact.
        gaps = add("Sub", scores, add("ReduceMax", scores, axes=[1]))
        probabilities = add("Softmax", add("Div", gaps, temperature), axis=1)
        element = helper.np_dtype_to_tensor_dtype(classes.dtype)
        add.output("label", label, element, [ROWS], "The class with the highest score.")
    doc = "In the order of the metadata's classes."
    add.output("probabilities", probabilities, TensorProto.FLOAT, per_class, doc)
    add.output("scores", scores, TensorProto.FLOAT, per_class, "Exact integers.")


def _metadata(model: Model) -> dict[str, str]:
    names = [column.name for column in model.columns]
    values: dict[str, object] = {
        "classes": model.classes,
        "columns": names,
        "multilabel": model.multilabel,
        "temperature": float(model.temperature),
    }
    if model.recipe:
        values["window"] = model.recipe.about_input()
    else:
        for key, columns in zip(("features", "categories"), split_columns(model), strict=True):
            values[key] = [names[column] for column in columns]
    if model.unknown:
        values["novelty_limit"] = model.unknown.limit
    if model.events:
        values["events"] = model.events
    encoded = {key: msgspec.json.encode(value).decode() for key, value in values.items()}
    return {**encoded, "fingerprint": model.fingerprint}
