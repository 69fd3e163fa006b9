"""Sending rows to the exported sketch on a real board, and comparing every score."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array
from hamboost._support.messages import counted, note, quote
from hamboost.board.port import Port, UnpluggedError, opened
from hamboost.chips.probes.inputs import CInputs, features_of, with_edges
from hamboost.columns import Column
from hamboost.errors import HamBoostError
from hamboost.exporters.tables.inputs import resolve_input
from hamboost.model.model import Model
from hamboost.model.target import InputType
from hamboost.verify.parity import Output, Verdict, compare
from hamboost.windows.scaling import from_int16

START, STOP = "\x05", "\x04"  # as templates/packages/checking.ino.j2 takes them
_GREETING = re.compile(r"hamboost (\w+) (\w+) (\d+) (\d+)$")
_ASKING_SECONDS = 0.5  # many boards restart when the port is opened, and miss the first words
MOST_GENERATED_ROWS, MOST_GENERATED_WINDOWS = 64, 12


class _BoardError(HamBoostError):
    """The board is silent, or does not run this model's sketch."""


class _Sketch(NamedTuple):
    input: InputType
    capacity: int  # in samples


def verify_board(
    model: Model, name: str, baud: int, given: CInputs | None, seconds: float
) -> Verdict:
    """`seconds` is the longest wait for any one answer."""
    with opened(name, baud) as port:
        try:
            sketch = _greeted(model, port, seconds)
            given, inputs = _inputs(model, given, sketch)
            found = [_answer(model, port, each, seconds) for each in inputs]
        except (_BoardError, UnpluggedError) as error:
            return Verdict(name, 0, 0, str(error))
        finally:
            with suppress(UnpluggedError):
                port.write(STOP)
    features = features_of(model, inputs)
    outputs = [Output("scores", model.encoded_scores(features))]
    if model.unknown:
        outputs.append(Output("novelty", model.encoded_novelty(features)[:, None]))
    answers = np.split(np.array(found), [len(model.classes)], axis=1)[: len(outputs)]
    return compare(model, name, features, given, outputs, answers)


def _greeted(model: Model, port: Port, seconds: float) -> _Sketch:
    deadline, said = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        port.write(START)
        asked_until = time.monotonic() + _ASKING_SECONDS
        while (line := port.read_line(asked_until - time.monotonic())) is not None:
            if found := _GREETING.search(line):
                if found[1] != model.fingerprint:
                    raise _BoardError(
                        f"the board runs the model {found[1]}, not {model.fingerprint}"
                    )
                if found[4] != "0":
                    raise _BoardError(f"the board's self-test returned {found[4]}")
                return _Sketch(resolve_input(model, found[2]), int(found[3]))
            said = line
    heard = "is silent" if said is None else f"says {quote(said)}, but does not answer"
    raise _BoardError(
        f"after {seconds:g} s the board {heard}: upload the example Predict from "
        "`export --format arduino`, and check --baud"
    )


def _inputs(model: Model, given: CInputs | None, sketch: _Sketch) -> tuple[CInputs | None, CInputs]:
    """The given ones that the sketch can take; and those with a few generated ones."""
    if not model.recipe:
        rows, count = (
            np.asarray(with_edges(model, given, sketch.input, "avr")),
            0 if given is None else len(given),
        )
        generated = rows[count :: -(-(len(rows) - count) // MOST_GENERATED_ROWS)]
        # A board's own arithmetic may lack the smallest floats, and it reads a number with that.
        tiny = np.finfo(np.float32).tiny
        generated = np.where((generated > -tiny) & (generated < tiny), 0, generated)
        return given, np.concatenate([rows[:count], generated]).astype(np.float32)
    fitting = [each for each in ([] if given is None else given) if len(each) <= sketch.capacity]
    if given is not None and len(fitting) < len(given):
        note(f"Left out {counted(len(given) - len(fitting), 'recording')} too long for the sketch.")
    windows = [
        each for each in with_edges(model, None, "int16", "avr") if len(each) <= sketch.capacity
    ]
    return fitting, [*fitting, *windows[:: len(windows) // MOST_GENERATED_WINDOWS + 1]]


def _answer(model: Model, port: Port, input: Array, seconds: float) -> list[int]:
    for line in _lines(model, input):
        port.write(f"{line}\n")
        reply = _reply(port, seconds)
    numbers = reply.split()[1:]
    if not re.fullmatch(r"=( -?\d{1,10})+", reply) or len(numbers) != len(model.classes) + bool(
        model.unknown
    ):
        raise _BoardError(f"the board answered {quote(reply)} in place of its scores")
    return list(map(int, numbers))


def _reply(port: Port, seconds: float) -> str:
    """Other lines, such as greetings or the user's own prints, are passed over."""
    deadline = time.monotonic() + seconds
    while (line := port.read_line(deadline - time.monotonic())) is not None:
        if line.startswith("error:"):
            raise _BoardError(f"the board answered {quote(line)}")
        if line == "." or line.startswith("="):
            return line
    raise _BoardError(f"the board gave no answer for {seconds:g} s")


def _lines(model: Model, input: Array) -> Iterator[str]:
    if not model.recipe:
        yield ",".join(map(_cell, model.columns, input))
        return
    samples: Sequence[Array] = list(from_int16(model.recipe.scales, input))
    yield from (",".join(map(str, sample)) for sample in samples)
    yield ""


def _cell(column: Column, value: np.float32) -> str:
    if not column.is_text:
        return str(value)
    if np.isnan(value):
        return '""'
    text = column.categories[int(value)] or "?" + max(
        filter(None, column.categories), key=len, default=""
    )
    return '"' + text.replace('"', '""') + '"'
