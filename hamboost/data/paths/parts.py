"""Which files of a data set are for training, and which its makers set aside."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from hamboost._support.files import PathLike
from hamboost._support.messages import counted, note
from hamboost.data.finding import find_sources
from hamboost.data.sources import LISTING, LabelSpan, Part, Source, pass_over
from hamboost.errors import InputError

PARTS: dict[str, Part] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_NAMES = "|".join(PARTS)
# test, test_set and TestData; as part of a longer name, walk_test and test-walk.
_FOLDER = re.compile(rf"({_NAMES})(?:[_\- ]?(?:set|data|dataset))?", re.IGNORECASE)
_IN_NAME = re.compile(
    rf"(?:^|[_\-. ])(?:{_NAMES})$|^(?:{_NAMES})[_\-. ]|_(?:{_NAMES})(?=_)", re.IGNORECASE
)
_ANYWHERE = re.compile("|".join(sorted(PARTS, key=len, reverse=True)), re.IGNORECASE)


class _Span(msgspec.Struct, rename="camel"):
    start_index: int
    end_index: int
    label: str


class _Label(msgspec.Struct):
    type: str
    label: str | None = None
    labels: list[_Span] = []


class _Entry(msgspec.Struct):
    path: str
    category: str = "training"
    label: _Label | None = None


class _Listing(msgspec.Struct):
    files: list[_Entry]


def part_named(folder: str) -> Part | None:
    found = _FOLDER.fullmatch(folder)
    return PARTS[found[1].lower()] if found else None


def without_part(stem: str) -> str:
    return _IN_NAME.sub("", stem) or stem


class Parts(NamedTuple):
    train: list[Source]
    validation: list[Source]
    test: list[Source]


def to_train(paths: Sequence[PathLike], validation: Sequence[PathLike], hold_out: bool) -> Parts:
    """The files for each use. None is trained on that also validates or tests."""
    sources = _with_parts(find_sources(paths))
    given = _with_parts(find_sources(validation)) if validation else []
    aside = {_identity(source) for source in given}
    sources = [source for source in sources if _identity(source) not in aside]
    if not sources:
        raise InputError("every file is also in --validation, so none is left to train on")
    if not hold_out or all(source.part != "train" for source in sources):
        return Parts(sources, given, [])
    train, found, test = ([each for each in sources if each.part == part] for part in Parts._fields)
    return Parts(train, given or found, test)


def to_evaluate(paths: Sequence[PathLike]) -> list[Source]:
    """Of a folder that holds both training and test data, only the test data."""
    sources = _with_parts(find_sources(paths))
    tested = {source.root for source in sources if source.part == "test"} - {None}
    kept = [source for source in sources if source.part == "test" or source.root not in tested]
    if len(kept) < len(sources):
        others = counted(len(sources) - len(kept), "other file")
        note(f"Measured only the test data, and left out {others}.")
    return kept


def _identity(source: Source) -> Path | None:
    return source.path and source.path.resolve()


def _with_parts(sources: Sequence[Source]) -> list[Source]:
    """Each source with its part: by Edge Impulse's listing, or else by its folders or its name."""
    packed = {
        path: read for each in sources if each.member for path, read in each.member.listings.items()
    }
    listing_in = cache(partial(_read_listing, packed=packed))
    inside: dict[tuple[str, ...], set[str]] = defaultdict(set)
    stems: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for source in sources:
        folders = source.folders
        stems[folders].add(source.stem)
        for level in _levels(source):
            inside[folders[:level]].add(folders[level])
    trained = {
        (folders, _twin_name(stem))
        for folders, names in stems.items()
        for stem in names
        if _part_in(stem) == "train"
    }

    def by_path(source: Source) -> Part:
        folders = source.folders
        for level in _levels(source):
            part, beside = part_named(folders[level]), inside[folders[:level]]
            if part and part != "train" and _is_set_aside(source, level, beside):
                return part
        twin = folders, _twin_name(source.stem)
        return (_part_in(source.stem) or "train") if source.root and twin in trained else "train"

    result, unlabelled = [], []
    for source in sources:
        # An export has its listing at the top, and a copy in each of its two folders.
        near = [Path(*source.folders[: len(source.folders) - up]) for up in range(source.depth + 2)]
        place = Path(*source.folders, Path(source.name).name)
        entry = next(
            (e for folder in near if source.path and (e := listing_in(folder).get(place))), None
        )
        if entry is None:
            result.append(replace(source, part=by_path(source)))
        elif listed_as := _label_of(entry):
            part = PARTS.get(entry.category) or by_path(source)
            result.append(replace(source, part=part, listed_as=listed_as))
        else:
            unlabelled.append(source)
    if not result:
        raise InputError(f"{LISTING} gives none of the files a label")
    pass_over(unlabelled, f"no label in {LISTING}")
    return result


def _levels(source: Source) -> range:
    """The places among its folders of the one that the user named, and of those below it."""
    count = len(source.folders)
    return range(max(count - source.depth - 1, 0), count) if source.root else range(0)


def _part_in(stem: str) -> Part | None:
    found = _ANYWHERE.findall(stem)
    return PARTS[found[-1].lower()] if found else None


def _twin_name(stem: str) -> str:
    """What TrainData and TestData share, or datatraining and datatest2."""
    return "".join(_ANYWHERE.sub("", re.sub(r"(?<=test)\d$", "", stem)).lower().split("_"))


def _is_set_aside(source: Source, level: int, beside: Collection[str]) -> bool:
    """Whether a folder such as `test` is a part of the data set. It could be a class."""
    others = [name for name in beside if not part_named(name)]
    if not others or any(part_named(name) == "train" for name in beside):
        return True
    if any(source.folders[level].lower() in name.lower() for name in others):  # valid and invalid
        return False
    below = "/".join([*source.folders[level + 1 :], source.stem]).lower()
    return level + 1 < len(source.folders) or any(name.lower() in below for name in others)


def _read_listing(folder: Path, packed: Mapping[Path, Callable[[], bytes]]) -> dict[Path, _Entry]:
    file = folder / LISTING
    if file not in packed and not os.path.isfile(file):  # noqa: PTH113, as a member's name may be too long
        return {}
    try:
        entries = msgspec.json.decode(
            packed.get(file, file.read_bytes)().decode("utf-8-sig"), type=_Listing
        ).files
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{Source(file).name} is no Edge Impulse listing: {error}") from None
    return {Path(os.path.normpath(folder / entry.path)): entry for entry in entries}


def _label_of(entry: _Entry) -> str | tuple[LabelSpan, ...] | None:
    if entry.label is None:
        return None
    spans = (LabelSpan(each.start_index, each.end_index, each.label) for each in entry.label.labels)
    return entry.label.label if entry.label.type == "label" else tuple(spans)
