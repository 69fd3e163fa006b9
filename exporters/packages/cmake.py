"""A static library for CMake's `add_subdirectory`, an ESP-IDF component and a Zephyr module."""

from pathlib import Path

from hamboost.exporters.c.printing import render
from hamboost.model.model import Model


def package(
    sources: dict[str, str], model: Model, folder: Path, name: str, input: str | None
) -> dict[str, str]:
    paths = ("CMakeLists.txt", "idf_component.yml", "zephyr/module.yml")
    return sources | {
        path: render(f"packages/{Path(path).name}.j2", name, model=model) for path in paths
    }
