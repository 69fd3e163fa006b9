"""The classes that a list of files' names may hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from hamboost.data.sources import DATA_SUFFIXES
from hamboost.data.spelling import LABEL_WORDS, SUBJECT_WORDS, TAKE_WORDS

Names: TypeAlias = Sequence[str | None]

_GAP = r"[_\-. ]"
_WORD = re.compile(rf"(?:(?<![^_ ])-(?=\d))?(?:(?!{_GAP}).)+")  # the minus of tilt_-5 is no gap
_COUNTER = re.compile(rf"(?<=[^\W_])(?:{_GAP}+\(?\d.*|(?<=\D)\d+$)")
_LAST_NUMBER = re.compile(rf"(?<=.){_GAP}*\(?\d+\)?$")
# subject3, s01, 2024-05-01 and 007 number things. 3 and B007 could be classes.
_NOUNS = "|".join(sorted(SUBJECT_WORDS | TAKE_WORDS))
_NUMBERED = re.compile(
    rf"(?:{_NOUNS}|day|[spu]){_GAP}?\d.*|0\d.*|\d{{4}}[\d_\-.: T]{{2,}}|\d\dT\d[\d:]*Z?",
    re.IGNORECASE,
)
# The points of 0.5kg and of 01.05.2024 are no gaps. They are hidden while a name is taken apart.
_INNER_POINT = re.compile(
    r"(?<=\d)\.(?=\d{1,4}[a-zA-Z%]{0,4}[_\- ]|\d{1,3}[a-zA-Z%]{1,4}$|\d\d\.\d{2,4}(?![a-z\d]))"
    r"|(?<=\d\.\d\d)\.(?=\d{2,4}(?![a-z\d]))"
)
_HIDDEN_POINT = "\N{ONE DOT LEADER}"
_CLASS_WORDS = {*LABEL_WORDS, "digit", "gesture", "level", "state", "category"}
_MOST_NUMBERED_CLASSES = 12  # more files than this of one name are surely takes


class Reading(NamedTuple):
    """One way to take classes from the paths. A file with None lies beside the classes' folders."""

    classes: Names
    pattern: str | None  # what selects it; None where it finds only one class


def name_readings(stems: Sequence[str], suffix: str) -> list[Reading]:
    """Every plausible reading."""

    def shown(text: str | None) -> str | None:
        return text and text.replace(_HIDDEN_POINT, ".")

    readings = _readings(list(map(_hiding_points, stems)), suffix)
    return [Reading(list(map(shown, classes)), shown(pattern)) for classes, pattern in readings]


def words_of(name: str) -> list[str]:
    return [word.replace(_HIDDEN_POINT, ".") for word in _WORD.findall(_hiding_points(name))]


def is_dotted(stem: str) -> bool:
    """Whether it has a point as Edge Impulse's names do, after the class."""
    return "." in _hiding_points(stem)


def _hiding_points(name: str) -> str:
    return _INNER_POINT.sub(_HIDDEN_POINT, name)


def _readings(stems: Sequence[str], suffix: str) -> list[Reading]:
    prefixes = [stem.partition(".")[0] for stem in stems]
    if all("." in stem for stem in stems) and vary(prefixes):
        by_prefix = Reading(prefixes, f"{{label}}.*{suffix}")
        seconds = [stem.split(".")[1] for stem in stems]
        are_words = all(word.isalpha() and f".{word}" not in DATA_SUFFIXES for word in seconds)
        if are_words and _cross(prefixes, seconds):  # anna.walk.1
            return _word_readings(stems, "", suffix) or [by_prefix]
        # speed_0.5 and speed_1.5 have a decimal point, where wave.1h3k has an id.
        decimals = all(re.fullmatch(r".*\d\.\d{1,3}", stem) for stem in stems)
        if not decimals or min(Counter(prefixes).values()) > 1:
            return [by_prefix]
        return [
            Reading(stems, f"{{label}}{suffix}"),
            *[by_prefix] * (len(set(prefixes)) < len(stems)),
        ]

    with_ids = all(re.search(r"\.\w*(\d[a-z]|[a-z]\d)", stem) for stem in stems)
    if with_ids and not vary(prefixes):
        return [Reading(prefixes, None)]

    start = _common_start(stems)
    names = [stem.removeprefix(start) for stem in stems]
    whole = Reading(names, f"{start}{{label}}{suffix}")
    by_word = _word_readings(names, start, suffix)
    if by_word is not None:
        return by_word
    bases = [_COUNTER.sub("", name) for name in names]
    if len(set(names)) < 2:
        return [Reading(names, None)]
    if not vary(bases) or are_numbers(bases):
        return _one_name_readings(whole, start, bases, suffix)
    if len(set(bases)) == len(set(names)):
        return [whole]

    tails = defaultdict(list)
    for name, base in dict(zip(names, bases, strict=True)).items():
        tails[base].append([*re.findall(r"\d+", name[len(base) :]), ""][0])
    rests = [name[len(base) :] for name, base in zip(names, bases, strict=True)]
    rest = f"{rests[0][:1]}*"
    if are_numbers(rests):
        rest = "{take}" * max(len(re.findall(r"\d+", each)) for each in rests)
    by_base = Reading(bases, f"{start}{{label}}{rest}{suffix}")
    shorter = [_LAST_NUMBER.sub("", name) for name in names]
    if _are_takes(list(tails.values())):
        return [by_base]
    middle = len(set(bases)) < len(set(shorter)) < len(set(names))
    return [by_base, Reading(shorter, f"{start}{{label}}{{take}}{suffix}") if middle else whole]


def _word_readings(names: Sequence[str], start: str, suffix: str) -> list[Reading] | None:
    """Where names are made of fields, as red_walk and red_run are, a reading for each field."""
    spans = _fields(names)
    words = [
        [name[begin:end] for begin, end in own] for name, own in zip(names, spans, strict=True)
    ]
    fields = {at: field for at, field in enumerate(zip(*words, strict=True)) if vary(field)}
    wordy = [
        at
        for at, field in fields.items()
        if not are_numbered(field)
        and (2 * sum(any(map(str.isdigit, word)) for word in field) < len(field) or at == 0)
        and (at or len(set(field)) < len(field) or not are_numbers(field))
    ]

    def of_fields(chosen: Sequence[int], group: int | None = None) -> Reading:
        pattern = names[0]
        for at, (begin, end) in reversed(list(enumerate(spans[0]))):
            mark = "{label}" if at in chosen else "{group}" if at == group else "*"
            pattern = pattern[:begin] + mark + pattern[end:]
        classes = ["_".join(each[at] for at in chosen) for each in words]
        return Reading(classes, start + pattern + suffix)

    if len(wordy) == 1:  # a word among numbers, which at the start is the caller's to judge
        beside_ids = any(at not in wordy and not are_numbers(fields[at]) for at in fields)
        repeats = len(set(fields[wordy[0]])) < len(set(names))
        return (
            [of_fields(wordy)]
            if (wordy != [0] and len(fields) > 1) or (beside_ids and repeats)
            else None
        )
    together = {tuple(each[at] for at in wordy) for each in words}
    shared = [Counter(field).values() for field in zip(*together, strict=True)]
    crossed = sum(max(counts) > 1 for counts in shared) > 1
    plausible = [
        at
        for at, counts in zip(wordy, shared, strict=True)
        if (max if crossed else min)(counts) > 1
    ]
    if not plausible:
        return None
    other = {at: next(each for each in wordy if each != at) for at in plausible}
    return [*(of_fields([at], other[at]) for at in plausible), of_fields(wordy)]


def _fields(names: Sequence[str]) -> list[list[tuple[int, int]]]:
    """Where each name's fields lie. If names differ in their number of words, as 1_idle and
    1_swipe_left do, what is left between the separate words at their ends is one field."""
    spans = [[word.span() for word in _WORD.finditer(name)] or [(0, 0)] for name in names]
    if len(set(map(len, spans))) == 1:
        return spans
    left, right = 0, 0

    def middle(own: list[tuple[int, int]], left: int, right: int) -> tuple[int, int]:
        return own[left][0], own[-1 - right][1]

    def is_separate(at: int, left: int, right: int) -> bool:
        if left + right >= min(map(len, spans)):
            return False
        words = [name[slice(*own[at])] for name, own in zip(names, spans, strict=True)]
        rests = [
            name[slice(*middle(own, left, right))] for name, own in zip(names, spans, strict=True)
        ]
        counting = all(any(map(str.isdigit, word)) for word in words)
        return (counting and (at < 0 or are_numbers(words) or are_numbered(words))) or _cross(
            words, rests
        )

    while is_separate(-1 - right, left, right + 1):
        right += 1
    while is_separate(left, left + 1, right):
        left += 1
    return [[*own[:left], middle(own, left, right), *own[len(own) - right :]] for own in spans]


def _cross(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether each value of either goes with several of the other, as people and gestures do."""
    pairs = set(zip(one, other, strict=True))
    return all(min(Counter(side).values()) > 1 for side in zip(*pairs, strict=True))


def _one_name_readings(
    whole: Reading, start: str, bases: Sequence[str], suffix: str
) -> list[Reading]:
    """Names that differ only in their numbers: class_0 and class_1, or take_0 and take_1."""
    word = (start if are_numbers(bases) else start + bases[0]).rstrip("_-. ")
    numbers = [[*re.findall(r"-?\d+", name or ""), ""][0] for name in whole.classes]
    by_number = whole
    if vary(bases) and len(set(bases)) < len(set(whole.classes)):
        by_number = Reading(bases, f"{start}{{label}}_*{suffix}")
    last_word = ["", *_WORD.findall(word.lower())][-1]
    if last_word in _CLASS_WORDS:
        return [by_number]
    one_class = Reading([word or "takes"] * len(bases), None)
    if last_word in TAKE_WORDS or _surely_count(numbers) or not all(numbers):
        return [one_class]
    return [by_number, one_class] if _may_count(numbers) else [by_number]


def _are_takes(numbers: Sequence[Sequence[str]]) -> bool:
    """Whether the numbers after each class's name count its takes. They could be part of it."""
    several = [each for each in numbers if len(each) > 1]
    if all(map(_surely_count, several)):
        return True
    # In speed_1_01 beside off_01, the first number of only some classes repeats.
    alike = len({len(set(each)) < len(each) for each in numbers}) == 1
    counting = all(map(_may_count, numbers)) or _may_count([n for each in numbers for n in each])
    return len(several) == len(numbers) and alike and counting


def _surely_count(numbers: Sequence[str]) -> bool:
    padded = any(len(number) > 5 or re.match(r"0\d", number) for number in numbers)
    return len(set(numbers)) > _MOST_NUMBERED_CLASSES or (
        padded and (_may_count(numbers) or len(numbers[0]) > 5)
    )


def _may_count(numbers: Sequence[str]) -> bool:
    """Whether few are missing from the lowest to the highest."""
    values = {int(number) for number in numbers if number}
    return not values or (min(values) >= 0 and max(values) - min(values) < 3 * len(values))


def vary(names: Names) -> bool:
    return len(set(names) - {None}) > 1


def are_numbered(names: Names) -> bool:
    given = {name for name in names if name}
    numbered = [name for name in given if _NUMBERED.fullmatch(name)]
    return bool(numbered) and are_numbers([name for name in given if name not in numbered])


def are_numbers(names: Names) -> bool:
    return not any(character.isalpha() for name in names for character in name or "")


def _common_start(stems: Sequence[str]) -> str:
    """gesture_ of gesture_ring and gesture_slope."""
    # What the first and the last in order share, all share. The minus of tilt_-5 is no gap.
    start = re.match(rf"(.*{_GAP}(?<![_ ]-)).*\0\1", f"{min(stems)}\0{max(stems)}")
    return start[1] if start and vary(stems) and start[1] not in stems else ""
