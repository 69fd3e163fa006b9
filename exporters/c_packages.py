"""The C export as a library for a build system. Each function gives text by relative path."""

from collections.abc import Callable

from hamboost.exporters.c_inputs import resolve_input
from hamboost.exporters.c_source import c_files, entry_point, render
from hamboost.model import Model

_SKETCH_BUFFER_VALUES = 600  # about what an Uno has room for, beside the serial port and the stack


def arduino_files(model: Model, name: str = "model", input: str | None = None) -> dict[str, str]:
    """An Arduino library with an example sketch."""
    if model.recipe:
        capacity = max(_SKETCH_BUFFER_VALUES // len(model.recipe.axes), 1)
        sketch = render("Stream.ino.j2", name, model=model, capacity=capacity)
    else:
        parser = "parseFloat" if resolve_input(model, input) == "float" else "parseInt"
        entry = entry_point(model, name)
        sketch = render("Predict.ino.j2", name, model=model, parser=parser, entry=entry)
    return {
        **{f"src/{file}": text for file, text in c_files(model, name, input).items()},
        "library.properties": render("library.properties.j2", name, model=model),
        "examples/Predict/Predict.ino": sketch,
    }


def cmake_files(model: Model, name: str = "model", input: str | None = None) -> dict[str, str]:
    """A static library for `add_subdirectory`."""
    return {**c_files(model, name, input), "CMakeLists.txt": render("CMakeLists.txt.j2", name)}


PACKAGES: dict[str, Callable[[Model, str, str | None], dict[str, str]]] = {
    "c": c_files,
    "arduino": arduino_files,
    "cmake": cmake_files,
}
