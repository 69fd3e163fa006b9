"""The C files that verify checks: a fresh export, or the user's own copies."""

import re
from pathlib import Path
from typing import NamedTuple

from hamboost import limits
from hamboost.errors import InputError
from hamboost.exporters.c.source import EXPORT_VERSION, c_files
from hamboost.exporters.c.text import check_name
from hamboost.exporters.tables.inputs import c_type, resolve_input
from hamboost.model.model import Model
from hamboost.model.target import INPUT_TYPES, InputType

# An exported string has no `*` in it, so this never starts inside one.
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CONSTANT = re.compile(r'"[^"\n]*"|[\w.]+|[+<>!=-]')
_ARRAY = re.compile(r'\b(\w+) ?\[[^;={}"]{1,200}= ?\{((?:"[^"]*"|[^"}]+)*+)\}')
_ENUMERATOR = re.compile(r"\b([A-Z]\w*_(?:FEATURE|AXIS|CLASS|CATEGORY)_\w+) ?= ?(\d+)")
_BLOCK = re.compile(r"\bvoid (\w+_block_\d+) ?\((.*?)(?= static | \w+_(?:INLINE|OUTLINE) )")
_SETTINGS = "SAMPLE_SCALE|SAMPLE_RATE_HZ|WINDOW_LENGTH|HOP|NOVELTY_LIMIT|BACKGROUND|EVENT_[A-Z]+"
_RECIPE = re.compile(rf"# ?define (\w+_(?:{_SETTINGS})) (\S+)")


class Export(NamedTuple):
    name: str
    input: InputType
    files: dict[str, str]


def fresh_export(model: Model, name: str | None, input: str | None) -> Export:
    name, input = name or "model", resolve_input(model, input)
    return Export(name, input, c_files(model, name, input))


def read_export(model: Model, directory: Path, name: str | None, input: str | None) -> Export:
    """The name and input type, unless given, are those of the files."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a folder")
    if not any(directory.glob("*.h")) and (directory / "src").is_dir():
        directory /= "src"  # as in an Arduino library
    name = name or _only_name(directory)
    check_name(name)
    files = {}
    for path in (directory / f"{name}.h", directory / f"{name}.c"):
        limits.require_at_most(path.stat().st_size, limits.MAX_MODEL_BYTES, f"bytes in {path}")
        files[path.name] = path.read_text("utf-8", errors="replace")
    declared = re.search(rf"typedef\s+(\w+)\s+{name}_input_t\b", files[f"{name}.h"])
    found = next((each for each in INPUT_TYPES if declared and c_type(each) == declared[1]), None)
    if input and found and input != found:
        raise InputError(f"{directory / name}.h was exported for {found} input, not {input}")
    return Export(name, resolve_input(model, input or found), files)


def as_exported(model: Model, export: Export) -> Model:
    """With the layout that the files have."""
    found = re.search(r'_LAYOUT\s+"(size|balanced|speed)"', export.files[f"{export.name}.h"])
    if found and model.asked_layout not in (None, found[1]):
        raise InputError(f"{export.name}.h is optimized for {found[1]}, not {model.asked_layout}")
    return model.optimized(found and found[1])


def is_outdated(export: Export) -> bool:
    """Whether an earlier release wrote these files."""
    header = export.files[f"{export.name}.h"]
    found = re.search(r"_EXPORT_VERSION\s+(\d+)", header)
    return "_EXPORT_ID" in header and (not found or int(found[1]) < EXPORT_VERSION)


def staleness(model: Model, export: Export) -> str | None:
    """Why the files must be exported again, if they must."""
    difference = _difference(model, export)
    if not is_outdated(export) or not (difference or model.recipe):
        return difference
    cause = difference or "its to_sample gives -32768 for NaN, where every back end now gives 0"
    return f"an earlier release of hamboost wrote {export.name}.h, and {cause}: export it again"


def _difference(model: Model, export: Export) -> str | None:
    """How the files' constants differ from a fresh export's. No set of rows could show all of
    this: a class's name, say, or the votes of a leaf that the rows do not reach."""
    if f'"{model.fingerprint}"' not in export.files[f"{export.name}.h"]:
        return f"{export.name}.h lacks the model's fingerprint, {model.fingerprint}"
    for file, text in c_files(as_exported(model, export), export.name, export.input).items():
        expected, found = _constants(text), _constants(export.files[file])
        for symbol, values in expected.items():
            if found.get(symbol) != values:
                return f"{symbol} in {file} differs from a fresh export of the model"
    return None


def _constants(source: str) -> dict[str, list[str]]:
    """Each array, enumerator, setting and block of trees, however it has been formatted."""
    code = " ".join(_COMMENT.sub(" ", source).split())
    pairs = (
        _ARRAY.findall(code)
        + _ENUMERATOR.findall(code)
        + _RECIPE.findall(code)
        + _BLOCK.findall(code)
    )
    return {symbol: _CONSTANT.findall(values) for symbol, values in pairs}


def _only_name(directory: Path) -> str:
    names = sorted(path.stem for path in directory.glob("*.c") if path.with_suffix(".h").exists())
    if "model" in names or not names:
        return "model"
    if len(names) > 1:
        raise InputError(f"{directory} holds {', '.join(names)}: choose one with --name")
    return names[0]
