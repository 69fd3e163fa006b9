"""The chips that models are built for and run on. Adding one is adding an entry."""

from dataclasses import dataclass
from typing import Literal

from hamboost.errors import InputError


@dataclass(frozen=True)
class Chip:
    name: str
    description: str
    flash: int
    ram: int
    # The instruction set, which decides the emulator: simavr for AVR, unicorn for the others.
    family: Literal["thumb", "riscv", "avr"]
    emulated_as: str  # unicorn's CPU model, or simavr's device
    gcc: tuple[str, ...]  # the cross compiler and its flags, if one is used
    zig: tuple[str, ...]  # flags for ziglang, which serves where that GCC is not on PATH
    # The most code and instructions that the runtime takes here, relative to a Cortex-M4.
    code_factor: float = 1.0
    time_factor: float = 1.0
    # The same for the path from samples to features.
    window_code_factor: float = 1.0
    window_time_factor: float = 1.0
    has_divider: bool = True

    @property
    def unit(self) -> str:
        """What its emulator counts."""
        return "cycles" if self.family == "avr" else "instructions"


CHIPS = {
    chip.name: chip
    for chip in (
        Chip(
            "cortex-m0",
            "Cortex-M0, with the memory of a Raspberry Pi Pico",
            flash=2 << 20,
            ram=264 << 10,
            family="thumb",
            emulated_as="UC_CPU_ARM_CORTEX_M0",
            gcc=("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb"),
            zig=("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m0"),
            code_factor=1.2,
            time_factor=2.2,
            has_divider=False,
            window_code_factor=1.05,
            window_time_factor=1.5,
        ),
        Chip(
            "cortex-m4",
            "Cortex-M4, with the memory of an STM32F429",
            flash=2 << 20,
            ram=256 << 10,
            family="thumb",
            emulated_as="UC_CPU_ARM_CORTEX_M4",
            gcc=("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb"),
            zig=("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m4"),
        ),
        Chip(
            "rv32",
            "RV32IMAC, with the memory of an ESP32-C6",
            flash=4 << 20,
            ram=512 << 10,
            family="riscv",
            emulated_as="UC_CPU_RISCV32_SIFIVE_E31",
            gcc=(),
            zig=("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+a+c"),
            code_factor=1.25,
            time_factor=1.8,
            window_code_factor=1.45,
            window_time_factor=1.5,
        ),
        Chip(
            "avr",
            "ATmega328P, as on an Arduino Uno",
            flash=32_256,  # the bootloader has the rest
            ram=2 << 10,
            family="avr",
            # The same core and timing, with room for test rows beside a model that fills the chip.
            emulated_as="atmega1284p",
            gcc=("avr-gcc", "-mmcu=atmega328p"),
            zig=(),
            code_factor=2.4,
            time_factor=15.0,
            has_divider=False,
            window_code_factor=1.6,
            window_time_factor=4.5,
        ),
    )
}


def chip_named(name: str) -> Chip:
    if name not in CHIPS:
        raise InputError(f"unknown chip {name!r}: choose from {', '.join(CHIPS)}")
    return CHIPS[name]
