"""C sources with one function to call: what is built, measured and run on a chip."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hamboost.arrays import Array, Bytes, Floats
from hamboost.deployment import InputType
from hamboost.errors import HamBoostError, InputError
from hamboost.exporters.c_inputs import c_type, input_dtype, resolve_input
from hamboost.exporters.c_source import c_files, entry_point, render
from hamboost.model import Model


class FirmwareError(HamBoostError):
    """The C did not compile, crashed or hung."""


@dataclass(frozen=True)
class Firmware:
    """The entry is `int entry(const T *features)` or, if it has `output_bytes`,
    `void entry(const T *features, uint8_t *output)`."""

    files: Mapping[str, str]  # text by file name; those that end in .c are compiled
    entry: str
    input: InputType
    n_features: int
    output_bytes: int = 0

    @classmethod
    def of(cls, model: Model, input: str | None = None) -> Self:
        """A model's export, entered at the function that it was trained for."""
        input = resolve_input(model, input)
        output_bytes = len(model.classes) if model.multilabel else 0
        return cls(
            c_files(model, input=input), entry_point(model), input, len(model.columns), output_bytes
        )

    @property
    def row_bytes(self) -> int:
        return self.n_features * input_dtype(self.input).itemsize

    @property
    def result_bytes(self) -> int:
        """A returned `int` is reported as an int32."""
        return self.output_bytes or 4

    def with_driver(self, template: str, **values: object) -> dict[str, str]:
        """The files, and a main program that calls the entry."""
        driver = render(
            template, "hamboost", firmware=self, input_type=c_type(self.input), **values
        )
        return {**self.files, "hamboost-driver.c": driver}


class Run(NamedTuple):
    """What the entry gave for each row. `costs` and `stack` are 0 unless they were measured."""

    results: Bytes  # [rows, result_bytes]
    costs: Array  # [rows], in the chip's unit
    stack: int  # the most bytes that any row took


def as_input(model: Model, features: Floats, input: InputType) -> Array:
    """Encoded rows in the C's input type. A value that a tree reads must fit it exactly."""
    if input == "float":
        return features
    used, limits = model.forest.used_features, np.iinfo(input)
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
