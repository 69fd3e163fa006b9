"""Writing outputs so that an interruption or a full disk leaves the old files whole."""

import os
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from hamboost.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def require_writable(path: Path) -> None:
    """Also worth calling before long work, whose result would otherwise be lost."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it exists, and is not a regular file")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its destination first, and only then rename them into place."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            require_writable(path)
            destination = path.resolve()
            destination.parent.mkdir(parents=True, exist_ok=True)
            draft = destination.with_name(f".hamboost-{secrets.token_hex(8)}.tmp")
            staged[draft] = destination
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        for draft, destination in staged.items():
            draft.replace(destination)
    finally:
        for draft in staged:
            draft.unlink(missing_ok=True)


def write_file(path: PathLike, content: bytes) -> None:
    write_files({Path(path): content})


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under whatever name or link."""
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is also an input: choose another output path")
