"""`hamboost export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hamboost.cli.output import say
from hamboost.exporters.formats import FORMATS, export_as
from hamboost.model.target import InputType, Optimize


def export(
    model: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    format: Annotated[str | None, Parameter(choices=list(FORMATS))] = None,
    name: str = "model",
    input: InputType | None = None,
    optimize: Optimize | None = None,
) -> None:
    """Write a model as C, ONNX, an Arduino library or a CMake library. No compiler is needed.

    Parameters
    ----------
    model
        The model file.
    output
        The folder to write into; for onnx, the file.
    format
        By default, onnx if the output ends in .onnx, and otherwise c.
    name
        The prefix of every C symbol, and the name of the .h and .c.
    input
        The C type of a feature. By default, the type that the model was trained for, or float.
        A model of recordings takes int16 samples.
    optimize
        size gives the smallest tables, and speed straight-line code, which is several times as
        fast and as large. By default, what a budget chose, or else balanced.
    """
    from hamboost.model.model import load

    format = format or ("onnx" if output.suffix.lower() == ".onnx" else "c")
    say(*export_as(format, load(model).optimized(optimize), output, name, input, spared=[model]))
