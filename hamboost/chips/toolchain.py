"""Finding a compiler, and building C with it."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hamboost.chips.catalog import Chip
from hamboost.chips.firmware import FirmwareError
from hamboost.errors import MissingToolError
from hamboost.model.target import CompilerKind

# By their own names: hamboost is on no package index, where its name could be anyone's.
INSTALL_EXTRA = "pip install pyelftools unicorn ziglang"
# Flash is always measured with these.
SIZE_FLAGS = ("-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
_ZIG = (sys.executable, "-m", "ziglang", "cc")
_ON_WINDOWS = sys.platform == "win32"
_PROGRAM = "program.exe" if _ON_WINDOWS else "program"
_BUILD_SECONDS = 600
_ERROR_LINES = 8
_EMPTY_PROGRAM = "#include <stdint.h>\nint main(void) { return 0; }\n"


class _Hints(NamedTuple):
    """How to install each compiler."""

    host: str
    arm: str
    avr: str


_ON_THIS_SYSTEM = {
    "win32": _Hints(
        f"take cc off PATH, and {INSTALL_EXTRA}",
        "install the Arm GNU Toolchain, and put it on PATH",
        "put avr-gcc and simavr on PATH, or run this in WSL",
    ),
    "darwin": _Hints(
        "xcode-select --install",
        "brew install --cask gcc-arm-embedded",
        "brew install osx-cross/avr/avr-gcc osx-cross/avr/simavr",
    ),
}.get(
    sys.platform,
    _Hints(
        "sudo apt install build-essential",
        "sudo apt install gcc-arm-none-eabi libnewlib-arm-none-eabi",
        "sudo apt install gcc-avr avr-libc simavr",
    ),
)


class Compiler(NamedTuple):
    name: str
    command: tuple[str, ...]
    install: str  # the line that installs it, or the part of it that is missing
    libraries: tuple[str, ...] = ("-lm",)  # for other tools' C; ours links nothing
    kind: CompilerKind = "gcc"


def host_compiler() -> Compiler:
    """$CC; or else `cc`; or else ziglang, which pip installs on every system."""
    if command := [
        word.strip('"') for word in shlex.split(os.environ.get("CC", ""), posix=not _ON_WINDOWS)
    ]:
        install = "mend or unset CC"
        if not shutil.which(command[0]):
            raise MissingToolError(f"the C compiler {command[0]!r} is not on PATH: {install}")
        return Compiler(command[0], tuple(command), install)
    if shutil.which("cc"):
        return Compiler("cc", ("cc",), _ON_THIS_SYSTEM.host)
    if find_spec("ziglang"):
        return Compiler("zig cc", _ZIG, INSTALL_EXTRA, libraries=(), kind="zig")
    raise MissingToolError(f"there is no C compiler: {INSTALL_EXTRA}")


def cross_compiler(chip: Chip, preferred: CompilerKind | None = None) -> Compiler:
    """The chip's GCC if it is on PATH, or else ziglang; the other way round if zig is preferred."""
    has_zig = chip.zig and find_spec("ziglang")
    if chip.gcc and shutil.which(chip.gcc[0]) and not (preferred == "zig" and has_zig):
        return Compiler(chip.gcc[0], chip.gcc, install_packages(chip))
    if has_zig:
        # Unwind tables are zig's default, and firmware in C has no use for them.
        flags = (
            *chip.zig,
            "-fno-unwind-tables",
            "-fno-asynchronous-unwind-tables",
            "-fomit-frame-pointer",
        )
        command = (*_ZIG, *flags)
        return Compiler("zig cc", command, INSTALL_EXTRA, libraries=(), kind="zig")
    install = INSTALL_EXTRA if chip.zig else install_packages(chip)
    raise MissingToolError(f"there is no compiler for {chip.name}: {install}")


def install_packages(chip: Chip) -> str:
    return _ON_THIS_SYSTEM.avr if chip.family == "avr" else _ON_THIS_SYSTEM.arm


def require_packages(*modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise MissingToolError(f"the Python package {module} is missing: {INSTALL_EXTRA}")


@contextmanager
def built(compiler: Compiler, files: Mapping[str, str], flags: Sequence[str]) -> Iterator[Path]:
    """The program linked from these files, in a folder that lasts as long as the context."""
    with TemporaryDirectory(prefix="hamboost-") as folder:
        if errors := _compile(compiler, files, [*flags, *compiler.libraries], Path(folder)):
            # Tell a broken installation from broken C.
            if said := _compile(compiler, {"empty.c": _EMPTY_PROGRAM}, flags, Path(folder)):
                raise MissingToolError(
                    f"{compiler.name} cannot compile even an empty program:\n{said}\n"
                    f"If a part of it is missing: {compiler.install}"
                )
            raise FirmwareError(f"{compiler.name} could not build it:\n{errors}")
        yield Path(folder, _PROGRAM)


def _compile(
    compiler: Compiler, files: Mapping[str, str], flags: Sequence[str], folder: Path
) -> str | None:
    """The first of the compiler's messages, if it failed."""
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    sources = [f"./{name}" for name in files if name.endswith(".c")]
    try:
        result = subprocess.run(
            [*compiler.command, *sources, *flags, "-o", _PROGRAM],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_BUILD_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"it had not finished after {_BUILD_SECONDS} s"
    if result.returncode == 0:
        return None
    return "\n".join(result.stderr.splitlines()[:_ERROR_LINES]) or f"status {result.returncode}"
