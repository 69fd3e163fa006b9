"""What a model, or any other C, costs on a chip: from the linked binary and the emulator."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Array
from hamboost.chips.catalog import Chip, chip_named
from hamboost.chips.emulators import running
from hamboost.chips.firmware import Firmware
from hamboost.chips.image import link
from hamboost.chips.probes.inputs import CInputs, c_rows, longest
from hamboost.errors import InputError
from hamboost.exporters.c.printing import render
from hamboost.exporters.c.source import c_files
from hamboost.exporters.tables.inputs import input_dtype
from hamboost.exporters.tables.layout import lower
from hamboost.exporters.tables.spread import MOST_CALLS
from hamboost.exporters.tables.windows import state_bytes
from hamboost.model.model import Model


class TooLargeError(InputError):
    """The model does not fit the chip."""


class Footprint(NamedTuple):
    """Bytes in a program that only calls the entry point. Flash is the tables plus the code, which
    includes that call and every library routine. RAM is static RAM. With a recipe, the
    program pushes samples one at a time, and its state is not counted: see `caller_ram`."""

    flash: int
    tables: int
    code: int
    ram: int


class Profile(NamedTuple):
    """The peak bytes of stack, and the cost of a row: in instructions, or on AVR in cycles."""

    stack: int
    mean_instructions: float
    max_instructions: int
    unit: str


class StreamCost(NamedTuple):
    slowest_call: int  # in instructions, or on AVR in cycles
    flash: int
    state: int


def footprint(model: Model, mcu: str, input: str | None = None) -> Footprint:
    """Link the model for the chip, and refuse it if it does not fit."""
    linked, chip = draft_footprint(model, mcu, input), chip_named(mcu)
    _require_room(linked.flash, chip.flash, "flash", chip)
    return linked


def draft_footprint(model: Model, mcu: str, input: str | None = None) -> Footprint:
    """For a search, which drops trees from a model whose code takes it past the chip's flash."""
    require_room_for_data(model, chip_named(mcu), input)
    firmware = Firmware.of(model, input)
    if model.recipe:  # a program that streams holds one sample beside the state, not a window
        firmware = replace(firmware, n_features=len(model.recipe.axes))
    return firmware_footprint(firmware, mcu)


def profile(model: Model, mcu: str, input: str | None, inputs: CInputs) -> Profile:
    """Run the model's entry point on encoded rows. With a recipe, push each window of int16
    samples into an empty state, up to its label."""
    length = longest(model, inputs)
    require_room_for_data(model, chip_named(mcu), input, length)
    firmware = Firmware.of(model, input, length)
    return firmware_profile(firmware, mcu, c_rows(model, inputs, firmware.input))


def stream_cost(model: Model, mcu: str, window: Array, spread: bool) -> StreamCost:
    """For a model of events, on a window of int16 samples: `NAME_push`, or its spread form."""
    assert model.recipe
    hop = model.recipe.framing[1]
    pushes = render("harness/pushes.c.j2", "model", form="_spread" if spread else "")
    samples = np.resize(window, (2 * hop, window.shape[1])).ravel()
    files = c_files(model) | {"hamboost-pushes.c": pushes}
    firmware = replace(
        Firmware.of(model), files=files, entry="hamboost_pushes", n_features=1 + samples.size
    )
    # A call costs the difference between two runs. Only those that work on a window are slow.
    counts = np.arange(hop - 1, hop + (min(hop, MOST_CALLS) if spread else 1))
    rows = np.column_stack([counts, np.tile(samples, (len(counts), 1))])
    run = running.run(firmware, mcu, rows, measure=True)
    state = int.from_bytes(run.results[0].tobytes(), "little")
    flash = firmware_footprint(replace(firmware, n_features=1 + window.shape[1]), mcu).flash
    return StreamCost(int(np.diff(run.costs).max()), flash, state)


def caller_ram(model: Model, inputs: CInputs | None) -> int:
    """The bytes of the streaming state that these windows need; 0 for a model of tables."""
    return state_bytes(model, longest(model, inputs)) if model.recipe else 0


def firmware_footprint(firmware: Firmware, mcu: str) -> Footprint:
    image = link(firmware, chip_named(mcu))
    return Footprint(image.flash, image.tables, image.flash - image.tables, image.ram)


def firmware_profile(firmware: Firmware, mcu: str, rows: Array) -> Profile:
    unit = chip_named(mcu).unit
    run = running.run(firmware, mcu, rows, measure=True)
    return Profile(run.stack, float(run.costs.mean()), int(run.costs.max()), unit)


def require_room_for_data(model: Model, chip: Chip, input: str | None, length: int = 1) -> None:
    """Before compiling, which on a small chip fails obscurely for an array that is too large."""
    layout = lower(model, input)
    _require_room(layout.n_bytes + 1, chip.flash, "flash", chip, "at least ")
    row_bytes = len(model.columns) * input_dtype(layout.input).itemsize
    least_ram = layout.ranking.ram if layout.ranking else row_bytes
    least_ram += layout.votes.n_words * 4 + model.forest.n_outputs * 2
    held = "one row of features"
    if model.recipe:
        length = model.recipe.length or length
        least_ram, held = least_ram + state_bytes(model, length), f"{length:,} samples"
    _require_room(least_ram, chip.ram, f"RAM with {held}", chip, "at least ")


def _require_room(needed: int, available: int, what: str, chip: Chip, bound: str = "") -> None:
    if needed > available:
        raise TooLargeError(
            f"the model needs {bound}{needed:,} bytes of {what}, and {chip.name} "
            f"({chip.description}) has {available:,}"
        )
