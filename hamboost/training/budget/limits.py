"""The limits that a model's C must keep, and checking a model against them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from hamboost.chips import bounds, toolchain
from hamboost.chips.catalog import chip_named
from hamboost.chips.measure import draft_footprint
from hamboost.errors import InputError, MissingToolError
from hamboost.exporters.tables.layout import lower
from hamboost.model.model import Model
from hamboost.model.target import InputType, Target
from hamboost.training.options import Options

DEFAULT_MCU = "cortex-m4"
_UNITS = {"": 1, "b": 1, "k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10}
_UNITS |= {"m": 1 << 20, "mb": 1 << 20, "mib": 1 << 20}


def parse_bytes(size: int | str) -> int:
    """A size such as 2048, "8k" or "1.5 KiB", where 1k is 1,024 bytes."""
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)\s*([a-z]*)", str(size).strip().lower())
    if not found or found[2] not in _UNITS:
        raise InputError(f"{size!r} is not a size: write it as 2048 or 8k")
    return int(float(found[1]) * _UNITS[found[2]])


class Cost(NamedTuple):
    flash: int
    code: int
    linked: bool  # if not, there was no cross compiler, and the code's size is an upper bound
    stack: int  # an upper bound
    instructions: int  # an upper bound for any row; cycles on AVR


def target_of_budget(mcu: str | None, input: InputType) -> Target:
    """With the compiler that will link the model, if there is one."""
    mcu = mcu or DEFAULT_MCU
    try:
        return Target(mcu, input, toolchain.cross_compiler(chip_named(mcu)).kind, "size")
    except MissingToolError:
        return Target(mcu, input, None, "size")


@dataclass(frozen=True)
class Budget:
    """Its methods take models whose target is this chip."""

    mcu: str
    flash: int
    stack: int | None = None
    instructions: int | None = None

    @classmethod
    def of(cls, target: Target, options: Options) -> "Budget":
        """No budget is larger than the chip."""
        chip = chip_named(target.mcu or DEFAULT_MCU)
        flash = chip.flash if options.flash is None else min(parse_bytes(options.flash), chip.flash)
        return cls(chip.name, flash, options.stack, options.instructions)

    def cost(self, model: Model) -> Cost:
        """From the real link, where there is a compiler."""
        where = (model, self.mcu)
        layout = lower(model)
        try:
            flash, linked = draft_footprint(*where).flash, True
        except MissingToolError:
            flash, linked = layout.n_bytes + bounds.code_bound(*where), False
        stack, instructions = bounds.stack_bound(*where), bounds.instruction_bound(*where)
        return Cost(flash, flash - layout.growing_bytes, linked, stack, instructions)

    def load(self, model: Model, code: int, share: float = 1.0) -> float:
        """How much of the tightest limit a model with this much code takes. Needs no compiler."""
        room = max(self.flash - code, 1) * share
        loads = [lower(model).growing_bytes / room]
        if self.instructions:
            worst = bounds.instruction_bound(model, self.mcu)
            loads.append(worst / (self.instructions * share))
        if self.stack and bounds.stack_bound(model, self.mcu) > self.stack:
            loads.append(1.1)  # it falls only in steps, as types narrow
        return max(loads)

    def breaches(self, cost: Cost) -> list[str]:
        """Each limit that the cost is over, with what it would have to be."""
        pairs = (
            ("bytes of flash", cost.flash, self.flash),
            ("bytes of stack", cost.stack, self.stack),
            ("instructions", cost.instructions, self.instructions),
        )
        return [
            f"{needed:,} {what} (the limit is {limit:,})"
            for what, needed, limit in pairs
            if limit is not None and needed > limit
        ]
