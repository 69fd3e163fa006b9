"""The class of each file, from its folder or its name."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from hamboost.data.cells import match_spellings
from hamboost.data.sources import Source, pass_over, path_text
from hamboost.data.table import Table
from hamboost.modelfile import Label

# Folders that divide a data set, and are no classes.
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_GAP = r"[_\-. ]"
_COUNTER = re.compile(rf"(?<=[^\W_])(?:{_GAP}+\(?\d.*|(?<=\D)\d+$)")


def classes_from_paths(tables: Sequence[Table]) -> list[str | None]:
    """Each table's class, or None for a stray file beside the folders of the classes."""
    stems = [table.source.stem for table in tables]
    folders = _class_folders([table.source for table in tables])
    by_folder = len(set(folders) - {None}) > 1
    prefixes = [stem.partition(".")[0] for stem in stems]
    dotted = all("." in stem for stem in stems) and len(set(prefixes)) > 1
    if dotted and (not by_folder or all(map(_is_edge_impulse, tables))):
        return [*prefixes]
    if by_folder and not _are_named_for_classes([table.source for table in tables]):
        return folders
    # walk_01, walk_02, run1 and run2 are two classes, and so are class_0 and class_1.
    names = _without_common_words(stems)
    unnumbered = [_COUNTER.sub("", name) for name in names]
    files = Counter(unnumbered)
    numbered = len(files) > 1 and sum(count > 1 for count in files.values()) * 2 >= len(files)
    return [*(unnumbered if numbered else names)]


def known_classes_from_paths(
    tables: Sequence[Table], known: Sequence[Label]
) -> list[str | None] | None:
    """As `classes_from_paths`, for any part of a data set, such as one file. None if the paths
    name none of the known classes."""
    found = classes_from_paths(tables)
    names = sorted({name for name in found if name})
    if len(names) > 1 and _first_known(names, known):
        return found
    matched = [_first_known(_parts(table.source), known) for table in tables]
    if not any(matched):
        return None
    return [match or name for match, name in zip(matched, found, strict=True)]


def keep_classified(
    tables: Sequence[Table], classes: Sequence[str | None], notes: list[str]
) -> tuple[list[Table], list[str]]:
    """The tables that have a class, and their classes."""
    pairs = list(zip(tables, classes, strict=True))
    pass_over([table.source for table, name in pairs if not name], "in no class's folder", notes)
    return [table for table, name in pairs if name], [name for name in classes if name]


def _first_known(texts: Sequence[str], known: Sequence[Label]) -> str | None:
    matches = zip(texts, match_spellings(texts, known), strict=True)
    return next((text for text, at in matches if at is not None), None)


def _are_named_for_classes(sources: Sequence[Source]) -> bool:
    """Whether files given one by one, as in `old/punch.csv new/flex.csv`, are a class each."""
    words = {s.stem for s in sources if s.root is None and not re.search(r"\d", s.stem)}
    return len(words) == len(set(map(_folders, sources))) == len(sources)


def _is_edge_impulse(table: Table) -> bool:
    named = table.source.stem[0].isalpha() and table.header.names[0] == "timestamp"
    return named or table.source.suffix == ".json"


def _folders(source: Source) -> tuple[str, ...]:
    return PurePath(path_text(source.path.absolute())).parts[:-1] if source.path else ()


def _class_folders(sources: Sequence[Source]) -> list[str | None]:
    """The highest level of folders that tells the files apart."""
    several_roots = len({source.root for source in sources}) > 1
    paths = []
    for source in sources:
        folders = _folders(source)
        # Of folders named one by one, each is a class unless it has folders of its own.
        depth = (
            len(source.path.relative_to(source.root).parts) if source.path and source.root else 1
        )
        below = folders[len(folders) - depth + 1 :]
        below = tuple(name for name in below if name.lower() not in _SPLITS)
        own = tuple(name for name in folders if name.lower() not in _SPLITS)[-1:]
        paths.append(below or (own if several_roots or source.root is None else ()))
    for level in range(max(map(len, paths))):
        names = [path[level] if level < len(path) else None for path in paths]
        if len(set(names) - {None}) > 1:
            return names
    return [None] * len(sources)


def _without_common_words(stems: Sequence[str]) -> Sequence[str]:
    """gesture_ring and gesture_slope are ring and slope."""
    # What the first and the last in order share, all share. The minus of tilt_-5 is no gap.
    start = re.match(rf"(.*{_GAP}(?<![_ ]-)).*\0\1", f"{min(stems)}\0{max(stems)}")
    shorter = [stem[start.end(1) if start else 0 :] for stem in stems]
    return shorter if len(set(stems)) > 1 and all(shorter) else stems


def _parts(source: Source) -> list[str]:
    """What in a path may name its class, the likeliest first."""
    stem, folders = source.stem, _folders(source)[::-1]
    words = list(re.finditer(r"[^\W\d_]+|\d+", stem))[:12]
    runs = [stem[a.start() : b.end()] for at, a in enumerate(words) for b in words[at:]]
    # A number in a name is a counter more often than a class.
    runs.sort(key=lambda run: (run.isdecimal(), -len(run)))
    return [*folders[:1], stem, *runs, *folders[1:3]]
