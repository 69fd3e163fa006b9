"""The class of each file, from its folders or its name, with a stop where that is ambiguous."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from hamboost._support.messages import counted, quoted
from hamboost.data.columns.cells import match_spellings
from hamboost.data.paths.names import (
    Names,
    Reading,
    are_numbered,
    are_numbers,
    is_dotted,
    name_readings,
    vary,
    words_of,
)
from hamboost.data.paths.parts import part_named, without_part
from hamboost.data.paths.patterns import match_paths
from hamboost.data.sources import Source
from hamboost.errors import InputError
from hamboost.model.schema import Label


def classes_from_paths(sources: Sequence[Source]) -> Names:
    readings = _readings(sources)
    if len(readings) == 1:
        folders = {source.folders[-1:] for source in sources}
        is_one_folder = len(sources) > 1 and len(folders) == 1 and not vary(readings[0].classes)
        return [*folders.pop()] * len(sources) if is_one_folder else readings[0].classes
    lines = ["the files' paths can be read in more than one way:"]
    for classes, pattern in readings:
        names = sorted({name for name in classes if name})
        if pattern:
            given = {match.label for match in match_paths(pattern, sources) if match}
            if len(given) != len(names):
                continue  # no pattern selects this reading
        if pattern is None:
            lines.append(
                f"  as takes of only one class, {quoted(names)}, give --unknown and "
                "--pattern '{label}/*' for an anomaly detector"
            )
        else:
            count = counted(len(names), "class")
            lines.append(f"  for {count} ({quoted(names, 4)}), give --pattern {pattern!r}")
    raise InputError("\n".join(lines))


def known_classes_from_paths(sources: Sequence[Source], known: Sequence[Label]) -> Names | None:
    """For any part of a data set, such as one file. None if the paths name no known class."""

    def share_known(classes: Names) -> float:
        matches = match_spellings([name or "" for name in classes], known)
        return sum(at is not None for at in matches) / len(matches)

    found = max((reading.classes for reading in _readings(sources)), key=share_known)
    matched = [_first_known(_parts(source), known) for source in sources]
    if not any(matched):
        return None
    if len(set(found) - {None}) > 1 and 2 * share_known(found) >= share_known(matched):
        return found
    return [match or name for match, name in zip(matched, found, strict=True)]


def other_groupings(sources: Sequence[Source]) -> Iterator[tuple[str, Names]]:
    """What else the paths tell the files apart by, such as places or people, with a noun for it."""
    for names in _folder_levels(sources):
        yield "folder", names
    words = [words_of(source.stem) for source in sources]
    if len(set(map(len, words))) == 1:
        fields = list(filter(vary, zip(*words, strict=True)))
        for field in fields:
            if field is not fields[-1] or not are_numbers(field):  # the last number counts takes
                yield "name", field
    yield "file", [source.name for source in sources]


def _readings(sources: Sequence[Source]) -> list[Reading]:
    """Every plausible reading."""
    stems = [source.stem for source in sources]
    if all(without_part(stem) != stem for stem in stems):
        stems = [without_part(stem) for stem in stems]
    suffix = sources[0].suffix if len({source.suffix for source in sources}) == 1 else ".*"
    by_name = name_readings(stems, suffix)
    levels = {at: names for at, names in enumerate(_folder_levels(sources)) if vary(names)}
    if not levels or _are_named_for_classes(sources):
        return by_name
    depth = len(_folder_levels(sources))
    (top, folders), *lower = levels.items()

    def of_level(level: int, group: int | None = None) -> Reading:
        marks = {group: "{group}", level: "{label}"}
        places = range(min(level, level if group is None else group), depth)
        return Reading(
            levels[level], "".join(f"{marks.get(at, '*')}/" for at in places) + f"*{suffix}"
        )

    rivals = [of_level(at, top) for at, names in lower if _rival(names, folders, len(sources))]
    dotted = all(is_dotted(source.stem) for source in sources)
    for classes, pattern in by_name:
        if dotted and pattern and _same_partition(classes, folders) and not are_numbers(classes):
            return [Reading(classes, pattern)]  # Edge Impulse's, whose folders mean nothing
        repeated = dotted and len(set(classes)) < len(classes) and not are_numbers(classes)
        if pattern and (_rival(classes, folders, len(sources)) or repeated):
            above = "{group}/" + "*/" * (depth - top - 1)
            rivals.append(Reading(classes, above + pattern.replace("{group}", "*")))
    if are_numbered(folders) and not rivals and not are_numbers(folders):
        rivals = [of_level(at, top) for at, names in lower if not are_numbered(names)]
        rivals += [each for each in by_name if each.pattern and not are_numbers(each.classes)]
    if are_numbered(folders) and rivals:
        return rivals
    if aside := next((name for name in folders if name and part_named(name) == "test"), None):
        raise InputError(
            f"the folder {aside!r} may hold a class or test data: give --pattern "
            f"{of_level(top).pattern!r} if it is a class, or else name the other folders one by one"
        )
    below = "/*" * (depth - top) + suffix
    return [*_by_folder(of_level(top), below), *rivals]


def _by_folder(plain: Reading, below: str) -> list[Reading]:
    """A folder is a class, unless it is one take of a class, as walk_1 and walk_2 may be."""
    if not all(folders := [name or "" for name in plain.classes]):
        return [plain]
    classes, pattern = name_readings(folders, below)[0]
    per_class = Counter(dict(zip(folders, classes, strict=True)).values())
    counts = all(re.search(r"\d\)?$", name) for name in folders)
    if not (pattern and counts and vary(classes)) or min(per_class.values()) < 2:
        return [plain]
    dated = all(re.search(r"\d{4}\D?\d\d\D?\d\d", name) for name in folders)
    return [Reading(classes, pattern), *[plain] * (not dated)]


def _folder_levels(sources: Sequence[Source]) -> list[Names]:
    """From the top down, each file's folder, without those such as `train` that only divide."""
    several_roots = len({source.root for source in sources}) > 1
    paths = []
    for source in sources:
        below = source.folders[len(source.folders) - source.depth :]
        # Of folders named one by one, each is a class unless it has folders of its own.
        own = source.folders[-1:] if several_roots or source.root is None else ()
        paths.append(below or own)
    levels: list[Names] = []
    for at in range(max(map(len, paths))):
        names = [path[at] if at < len(path) else None for path in paths]
        divides = [bool(name and part_named(name)) for name in names]
        if all(part or not name for part, name in zip(divides, names, strict=True)):
            if at == 0 and several_roots and not any(source.depth for source in sources):
                levels.append([source.folders[-2] for source in sources])  # walk/train, run/train
        else:
            levels.append(names)
    return levels


def _rival(names: Names, folders: Names, n_files: int) -> bool:
    """Whether these could be the classes as well as the folders, across which they recur."""
    pairs = {pair for pair in zip(names, folders, strict=True) if all(pair)}
    words = {name for name, _ in pairs}
    counters = are_numbered(names) or are_numbers(names) or all(len(w or "") == 1 for w in words)
    # A stray name among numbered takes, in one folder alone, does not make classes of the numbers.
    in_folders = Counter(name for name, _ in pairs)
    recurring = [name for name in names if in_folders[name] > 1]
    counters |= len(set(recurring)) > 1 and (are_numbered(recurring) or are_numbers(recurring))
    # With several takes of each, A and B are letters to recognise, and 0 and 1 digits.
    if n_files >= 2 * len(pairs) and all(len(word or "") == 1 for word in words):
        counters = are_numbers(names) and "0" not in words
    return 1 < len(words) < len(pairs) and not counters


def _same_partition(one: Names, other: Names) -> bool:
    return len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True)))


def _are_named_for_classes(sources: Sequence[Source]) -> bool:
    """Whether files given one by one, as in `old/punch.csv new/flex.csv`, are a class each."""
    words = {s.stem for s in sources if s.root is None and not re.search(r"\d", s.stem)}
    return len(words) == len({source.folders for source in sources}) == len(sources)


def _first_known(texts: Sequence[str], known: Sequence[Label]) -> str | None:
    matches = zip(texts, match_spellings(texts, known), strict=True)
    return next((text for text, at in matches if at is not None), None)


def _parts(source: Source) -> list[str]:
    """What in a path may name its class, the likeliest first."""
    stem, folders = source.stem, source.folders[::-1]
    words = list(re.finditer(r"[^\W\d_]+|\d+", stem))[:12]
    runs = [stem[a.start() : b.end()] for at, a in enumerate(words) for b in words[at:]]
    # A number in a name is a counter more often than a class.
    runs.sort(key=lambda run: (run.isdecimal(), -len(run)))
    return [*folders[:1], stem, *runs, *folders[1:3]]
