"""What a model, or any other C, costs on a chip: from the linked binary and the emulator."""

from typing import NamedTuple

from hamboost.arrays import Array, Floats
from hamboost.chips import running
from hamboost.chips.catalog import Chip, chip_named
from hamboost.chips.firmware import Firmware, as_input
from hamboost.chips.image import link
from hamboost.errors import InputError
from hamboost.exporters.c_inputs import input_dtype
from hamboost.exporters.c_tables import lower
from hamboost.model import Model


class TooLargeError(InputError):
    """The model does not fit the chip."""


class Footprint(NamedTuple):
    """Bytes in a program that only calls the entry point. Flash is the tables plus the code, which
    includes that call and every library routine. RAM is static RAM."""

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


def footprint(model: Model, mcu: str, input: str | None = None) -> Footprint:
    """Link the model for the chip, and refuse it if it does not fit."""
    chip = chip_named(mcu)
    _require_room_for_data(model, chip, input)
    linked = firmware_footprint(Firmware.of(model, input), mcu)
    _require_room(linked.flash, chip.flash, "flash", chip)
    return linked


def profile(model: Model, mcu: str, input: str | None, features: Floats) -> Profile:
    """Run the model's entry point on encoded rows."""
    _require_room_for_data(model, chip_named(mcu), input)
    firmware = Firmware.of(model, input)
    return firmware_profile(firmware, mcu, as_input(model, features, firmware.input))


def firmware_footprint(firmware: Firmware, mcu: str) -> Footprint:
    image = link(firmware, chip_named(mcu))
    return Footprint(image.flash, image.tables, image.flash - image.tables, image.ram)


def firmware_profile(firmware: Firmware, mcu: str, rows: Array) -> Profile:
    unit = chip_named(mcu).unit
    run = running.run(firmware, mcu, rows, measure=True)
    return Profile(run.stack, float(run.costs.mean()), int(run.costs.max()), unit)


def _require_room_for_data(model: Model, chip: Chip, input: str | None) -> None:
    """Before compiling, which on a small chip fails obscurely for an array that is too large."""
    layout = lower(model, input)
    _require_room(layout.n_bytes + 1, chip.flash, "flash", chip, "at least ")
    row_bytes = len(model.columns) * input_dtype(layout.input).itemsize
    least_ram = row_bytes + layout.votes.n_words * 4 + model.forest.n_outputs * 2
    _require_room(least_ram, chip.ram, "RAM with one row of features", chip, "at least ")


def _require_room(needed: int, available: int, what: str, chip: Chip, bound: str = "") -> None:
    if needed > available:
        raise TooLargeError(
            f"the model needs {bound}{needed:,} bytes of {what}, and {chip.name} "
            f"({chip.description}) has {available:,}"
        )
