"""The C export as a library for a build system. Each function gives text by relative path."""

from collections.abc import Callable

from hamboost.exporters.c_inputs import resolve_input
from hamboost.exporters.c_source import c_files, entry_point, render
from hamboost.model import Model


def arduino_files(model: Model, name: str = "model", input: str | None = None) -> dict[str, str]:
    """An Arduino library with an example sketch."""
    parser = "parseFloat" if resolve_input(model, input) == "float" else "parseInt"
    sketch = render(
        "Predict.ino.j2", name, model=model, parser=parser, entry=entry_point(model, name)
    )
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
