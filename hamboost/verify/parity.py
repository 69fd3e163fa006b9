"""Checking that the exported files give the model's exact scores, wherever they run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hamboost._support.arrays import Array, Floats
from hamboost.chips import measure
from hamboost.chips.catalog import CHIPS
from hamboost.chips.emulators import running
from hamboost.chips.firmware import Firmware, FirmwareError
from hamboost.chips.probes.edge_windows import odd_values, odd_windows
from hamboost.chips.probes.inputs import CInputs, c_rows, features_of, longest, with_edges
from hamboost.errors import InputError
from hamboost.exporters.c.confidence import PROBABILITY_ONE, PROBABILITY_TOLERANCE
from hamboost.exporters.c.printing import render
from hamboost.exporters.c.source import UNKNOWN
from hamboost.exporters.tables.inputs import c_type
from hamboost.model import decisions
from hamboost.model.model import Model
from hamboost.verify.exported import (
    Export,
    as_exported,
    fresh_export,
    is_outdated,
    read_export,
    staleness,
)
from hamboost.verify.streams import events_problem
from hamboost.windows.scaling import from_int16, to_int16

ONNX = "onnx"
BACK_ENDS = (running.HOST, ONNX, *CHIPS)
ONNX_TOLERANCE = 1e-5


class Difference(NamedTuple):
    """The first row on which a target and the model disagree."""

    source: str  # "data" or "generated"
    row: int  # counted from 1 among the rows of that source
    output: str
    expected: list[Any]
    found: list[Any]
    features: dict[str, float]


class Verdict(NamedTuple):
    target: str
    rows: int
    differing: int
    problem: str | None = None  # why it failed, apart from any differing rows
    first: Difference | None = None

    @property
    def ok(self) -> bool:
        return not self.differing and self.problem is None

    def __str__(self) -> str:
        if self.ok:
            return f"{self.target}: ok, {self.rows:,} rows with identical scores"
        lines = [f"{self.target}: FAILED"]
        if first := self.first:
            features = ", ".join(f"{name!r}={value:.10g}" for name, value in first.features.items())
            lines += [
                f"{self.differing:,} of {self.rows:,} rows differ. "
                f"The first is {first.source} row {first.row}, in {first.output}:",
                f"expected {first.expected}",
                f"found    {first.found}",
                f"features {features}",
            ]
        return "\n  ".join(lines + (self.problem.splitlines() if self.problem else []))


class Output(NamedTuple):
    name: str
    expected: Array  # [rows, values]
    tolerance: float = 0


def verify(
    model: Model,
    back_ends: Sequence[str],
    inputs: CInputs | None = None,
    *,
    c: Path | None = None,
    onnx: Path | None = None,
    name: str | None = None,
    input: str | None = None,
) -> Iterator[Verdict]:
    """Run the files in `c` and `onnx`, or fresh exports, on `inputs` and on generated ones.

    The inputs are encoded rows or, for a model with a recipe, windows of int16 samples.
    """
    _check_back_ends(back_ends, c, onnx)
    export, stale = None, None
    if set(back_ends) != {ONNX}:
        export = read_export(model, c, name, input) if c else fresh_export(model, name, input)
        model, stale = as_exported(model, export), staleness(model, export) if c else None
    for target in dict.fromkeys(back_ends):
        if export is None or target == ONNX:
            yield _verify_onnx(model, onnx, inputs)
        elif model.recipe and is_outdated(export):
            yield Verdict(target, 0, 0, stale)  # it lacks functions that the probe calls
        else:
            verdict = _verify_c(model, export, target, inputs)
            problems = filter(None, [verdict.problem, stale])
            yield verdict._replace(problem="\n".join(problems) or None)


def default_back_ends(model: Model) -> list[str]:
    chips = [model.target.mcu] if model.target and model.target.mcu else []
    return [running.HOST, ONNX, *chips]


def _check_back_ends(back_ends: Sequence[str], c: Path | None, onnx: Path | None) -> None:
    if not back_ends or not set(back_ends) <= set(BACK_ENDS):
        raise InputError(
            f"cannot verify on {','.join(back_ends)!r}: choose from {', '.join(BACK_ENDS)}"
        )
    # Ignoring a file would pass it unchecked.
    if onnx and ONNX not in back_ends:
        raise InputError("an ONNX file was given, but onnx is not among the targets")
    if c and set(back_ends) == {ONNX}:
        raise InputError("C files were given, but neither host nor a chip is among the targets")


def _verify_c(model: Model, export: Export, target: str, given: CInputs | None) -> Verdict:
    inputs = with_edges(model, given, export.input, target)
    length = longest(model, inputs)
    if target in CHIPS:
        measure.footprint(model, target, export.input)  # refuses a model that does not fit
        measure.require_room_for_data(model, CHIPS[target], export.input, longest(model, given))
    rows = c_rows(model, inputs, export.input) if model.recipe else np.asarray(inputs)
    features = features_of(model, inputs)
    outputs = _c_outputs(model, features)
    widths = [output.expected.shape[1] for output in outputs]
    probe = render(
        "harness/probe.c.j2",
        export.name,
        model=model,
        input_type=c_type(export.input),
        length=length,
        conversions=_conversions(model),
    )
    files = {**export.files, "hamboost-probe.c": probe}
    output_bytes = 4 * (sum(widths) + 1)
    firmware = Firmware(files, "hamboost_probe", export.input, rows.shape[1], output_bytes)
    try:
        values = running.run_for_integers(firmware, target, rows)
        problem = events_problem(model, export, target, list(inputs)) if model.events else None
    except FirmwareError as error:
        return Verdict(target, 0, 0, str(error))
    *found, self_test = np.split(values, np.cumsum(widths), axis=1)
    verdict = compare(model, target, features if model.recipe else rows, given, outputs, found)
    if self_test.any():
        problem = f"{export.name}_self_test returned {self_test[0, 0]}"
    return verdict._replace(problem=problem)


def _conversions(model: Model) -> list[tuple[int, int]]:
    """The bits of awkward values, a sample after another, each with the int16 that it must give."""
    if not model.recipe:
        return []
    values = odd_values(model.recipe)
    samples = to_int16(model.recipe.scales, values)
    return list(zip(values.view(np.uint32).ravel().tolist(), samples.ravel().tolist(), strict=True))


def _c_outputs(model: Model, features: Floats) -> list[Output]:
    """In the order in which the probe writes them, before the self-test's result."""
    scores = model.encoded_scores(features)
    shares = PROBABILITY_ONE * decisions.probabilities(scores, model.temperature, model.multilabel)
    tolerance = PROBABILITY_ONE * PROBABILITY_TOLERANCE
    decided = decisions.decide(scores, model.multilabel).reshape(len(scores), -1)
    outputs = [Output("scores", scores), Output("probabilities", shares, tolerance)]
    if model.multilabel:
        outputs.append(Output("predict_labels", decided))
    else:
        outputs += [
            Output("predict", decided),
            Output("predict_confidence", decided),
            Output("confidence", shares.max(axis=1, keepdims=True), tolerance),
        ]
    if model.early_exit:
        outputs.append(Output("predict_early", model.encoded_early_exit(features)[0][:, None]))
    if model.unknown:
        novelty = model.encoded_novelty(features, scores)[:, None]
        answer = np.where(novelty <= model.unknown.limit, decided, UNKNOWN)
        outputs += [Output("novelty", novelty), Output("predict_known", answer)]
    none = np.zeros_like(scores[:, :1])
    if model.recipe and not model.events:
        streamed = outputs[-1].expected if model.early_exit or model.unknown else decided
        outputs += [Output("push", streamed), Output("faults of push", none)]
    return outputs + [Output("faults of to_samples", none)] * bool(model.recipe)


def _verify_onnx(model: Model, file: Path | None, given: CInputs | None) -> Verdict:
    from hamboost.exporters.onnx.graph import onnx_bytes
    from hamboost.verify.onnx_runner import run_onnx

    content = file.read_bytes() if file else onnx_bytes(model)
    inputs = with_edges(model, given, "float", ONNX)
    if recipe := model.recipe:
        inputs = [from_int16(recipe.scales, window) for window in inputs] + odd_windows(recipe)
    rows = model.encode(inputs) if recipe else features_of(model, inputs)
    try:
        result = run_onnx(model, content, inputs)
    except InputError as error:
        return Verdict(ONNX, 0, 0, str(error))
    scores = model.encoded_scores(rows)
    shares = decisions.probabilities(scores, model.temperature, model.multilabel)
    outputs = [
        Output("scores", scores),
        Output("label", model.labels(scores).reshape(len(rows), -1)),
        Output("probabilities", shares, ONNX_TOLERANCE),
    ]
    found = [result.scores, result.label.reshape(len(rows), -1), result.probabilities]
    if model.unknown:
        novelty = model.encoded_novelty(rows, scores)[:, None]
        outputs += [Output("novelty", novelty), Output("known", novelty <= model.unknown.limit)]
        found += [np.asarray(each)[:, None] for each in (result.novelty, result.known)]
    return compare(model, ONNX, rows, given, outputs, found)


def compare(
    model: Model,
    target: str,
    rows: Array,
    given: CInputs | None,
    outputs: list[Output],
    found: list[Array],
) -> Verdict:
    wrong = np.array([~_agrees(*pair).all(axis=1) for pair in zip(outputs, found, strict=True)])
    differing = np.flatnonzero(wrong.any(axis=0))
    if not len(differing):
        return Verdict(target, len(rows), 0)
    row, n_given = int(differing[0]), 0 if given is None else len(given)
    which = int(wrong[:, row].argmax())
    first = Difference(
        "data" if row < n_given else "generated",
        row + 1 if row < n_given else row + 1 - n_given,
        outputs[which].name,
        outputs[which].expected[row].tolist(),
        found[which][row].tolist(),
        {each.name: value for each, value in zip(model.columns, rows[row].tolist(), strict=True)},
    )
    return Verdict(target, len(rows), len(differing), first=first)


def _agrees(output: Output, found: Array) -> Array:
    if output.tolerance:
        return np.asarray(np.abs(found - output.expected) <= output.tolerance)
    return np.asarray(found == output.expected)
