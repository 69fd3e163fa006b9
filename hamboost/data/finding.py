"""The sources behind the paths that a user gives."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from hamboost._support.files import PathLike
from hamboost._support.messages import listing
from hamboost.data.formats.bundles import ARCHIVE, unpacked
from hamboost.data.sources import FORMAT_NAMES, LISTING, Source, pass_over, path_text
from hamboost.errors import InputError


def find_sources(paths: Sequence[PathLike | Source]) -> list[Source]:
    """Each file that was named, and the data files at any depth of each folder or archive."""
    sources: list[Source] = []
    unrelated: list[Source] = []
    for given in paths:
        if isinstance(given, Source):
            sources.append(given)
        elif str(path := Path(given)) == "-":
            sources.append(Source(None))
        elif path.is_dir():
            sources += _data_among([Source(file, path) for file in _walk(path)], unrelated)
        elif path.exists():
            inside = unpacked(Source(path))
            sources += [Source(path)] if inside is None else _data_among(inside, unrelated)
        else:
            raise InputError(f"{path_text(path)}: no such file or folder")
    if not sources:
        nothing = f"no data files in {listing(map(str, paths))}: hamboost reads {FORMAT_NAMES}"
        raise InputError(nothing if paths else "no data was given")
    pass_over(unrelated, "not data")
    return sources


def _data_among(files: Sequence[Source], unrelated: list[Source]) -> list[Source]:
    """Beside loose data, an archive is a copy or a backup, so it counts only on its own."""
    files = [each for each in files if Path(each.name).name != LISTING]
    wanted = {each for each in files if each.may_be_data} or {
        each for each in files if each.suffix == ARCHIVE and not each.member
    }
    unrelated += [each for each in files if each not in wanted]
    sources = []
    for source in (each for each in files if each in wanted):
        inside = unpacked(source)
        sources += [source] if inside is None else _data_among(inside, unrelated)
    return sources


def _walk(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__")) and Path(folder, name).resolve() not in visited
        )
        yield from (Path(folder, name) for name in sorted(names))
