"""Running an exported ONNX file in onnxruntime."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from hamboost._support.arrays import Array, Floats
from hamboost.columns import Column
from hamboost.errors import InputError
from hamboost.exporters.onnx.graph import split_columns
from hamboost.model.model import Model

_FATAL_ONLY = 4  # onnxruntime would log each error that it also raises
# The graph holds several float64 copies of its input, so windows go in a few megabytes at a time.
_VALUES_PER_BATCH = 1 << 18


class OnnxOutputs(NamedTuple):
    """The file's outputs. The scores stay float32, so that a fraction cannot hide in a cast."""

    label: Array
    scores: Floats
    probabilities: Floats
    novelty: Array | None = None  # these two only for a model that has a novelty
    known: Array | None = None


def run_onnx(model: Model, onnx_file: Path | bytes, inputs: Array | Sequence[Array]) -> OnnxOutputs:
    """Run the file on encoded rows or, for a model with a recipe, on windows in users' units.

    A file that cannot run as this model is refused. One that merely gives other results is not:
    finding those is the caller's job.
    """
    name = "the ONNX file" if isinstance(onnx_file, bytes) else str(onnx_file)
    content = onnx_file if isinstance(onnx_file, bytes) else onnx_file.read_bytes()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f"onnxruntime cannot load {name}: {error}") from None
    wanted = OnnxOutputs._fields[: None if model.unknown else -2]
    try:
        batches = [session.run(wanted, feed) for feed in _feeds(model, inputs)]
        outputs = OnnxOutputs(*map(np.concatenate, zip(*batches, strict=True)))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name} lacks the inputs or outputs of this model: {error}") from None
    per_class = (len(inputs), len(model.classes))
    per_row = per_class[:1]
    expected = (per_class if model.multilabel else per_row, per_class, per_class, per_row, per_row)
    for field, output, shape in zip(outputs._fields, outputs, expected, strict=True):
        if output is not None and output.shape != shape:
            raise InputError(
                f"{name} is not of this model: its {field!r} has shape {output.shape}, not {shape}"
            )
    return outputs


def _feeds(model: Model, inputs: Any) -> Iterator[dict[str, Array]]:
    if model.recipe:
        if not len(inputs):
            shape = 0, model.recipe.length or 1, len(model.recipe.axes)
            yield {"samples": np.empty(shape, np.float32)}
        for _, run in groupby(inputs, len):
            windows = list(run)
            batch = max(_VALUES_PER_BATCH // windows[0].size, 1)
            for first in range(0, len(windows), batch):
                yield {"samples": np.array(windows[first : first + batch], np.float32)}
        return
    numeric, text = split_columns(model)
    feed = {}
    if len(numeric):
        feed["features"] = np.ascontiguousarray(inputs[:, numeric], np.float32)
    if len(text):
        feed["categories"] = np.stack([_texts(model.columns[at], inputs[:, at]) for at in text], 1)
    yield feed


def _texts(column: Column, codes: Floats) -> Array:
    """The strings that have these codes."""
    missing = np.isnan(codes)
    if not (missing | np.isin(codes, np.arange(len(column.categories)))).all():
        raise InputError(f"text column {column.name!r} holds a value that is no category's code")
    unseen = "?" + max(filter(None, column.categories), key=len, default="")
    texts = np.array([*(name or unseen for name in column.categories), ""], object)
    return np.asarray(texts[np.where(missing, -1, codes).astype(np.intp)])
