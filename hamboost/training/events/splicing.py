"""From labelled takes to the windows that a model of events is trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from hamboost._support.arrays import Array, Indices
from hamboost._support.messages import counted, note, quote, quoted
from hamboost.columns import factorize_text
from hamboost.errors import InputError
from hamboost.model.events import Detector
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.folds import assign_folds
from hamboost.training.labels import ClassWeight, check_labels
from hamboost.training.prepare import Problem, prepare
from hamboost.windows.recipe import MAX_LENGTH, Recipe
from hamboost.windows.samples import float_windows, without_padding
from hamboost.windows.scaling import from_int16, to_int16
from hamboost.windows.streams import Takes

BACKGROUND = "background"
BACKGROUND_WORDS = {BACKGROUND, "idle", "negative", "noise", "none", "nothing", "other"}
BACKGROUND_WORDS |= {"rest", "silence", "still", "unknown"}
# A window holds all but the longest takes with room to spare, so several in a row show each.
LONG_TAKE, ROOM_TO_SPARE, HOPS_IN_A_WINDOW = 0.95, 1.25, 8
WINDOWS_PER_TAKE, FEWEST_WINDOWS, MOST_WINDOWS, MOST_VALUES = 5, 5_000, 15_000, 40_000_000
N_FOLDS, _PIECE_LENGTHS = 5, 4


def prepare_events(
    X: Any,
    y: Any,
    recipe: Recipe,
    *,
    background: Sequence[Any] | None = None,
    length: int | None = None,
    hop: int | None = None,
    groups: Any = None,
    class_weight: ClassWeight = None,
    label_names: Sequence[str] = (),
    seed: int = 0,
) -> Problem:
    """`X` are takes, and the recipe gives their axes, scale and rate. The classes in `background`
    are no events; by default, those whose names say so."""
    takes = [
        to_int16(recipe.scales, each) for each in float_windows(recipe.axes, without_padding(X))
    ]
    labels, name = _with_one_background(check_labels(y, len(takes)), background)
    classes = np.union1d(labels, [name])
    codes, index = classes.searchsorted(labels), int(classes.searchsorted(name))
    sizes = [len(take) for take, code in zip(takes, codes, strict=True) if code != index]
    length = length or min(int(ROOM_TO_SPARE * np.quantile(sizes, LONG_TAKE)) + 1, MAX_LENGTH)
    hop = max(length // HOPS_IN_A_WINDOW, 1) if hop is None else hop
    if hop > length:
        raise InputError(f"for events the hop must not exceed the window, which is {length:,}")
    recipe = changed(recipe, length=length, hop=hop, longest=None)
    folds = _folds(Takes(takes, codes, index, length), groups, classes, seed)

    count = min(max(WINDOWS_PER_TAKE * len(takes), FEWEST_WINDOWS), MOST_WINDOWS)
    count = max(min(count, MOST_VALUES // (length * len(recipe.axes))) // len(folds), 50)
    random = np.random.default_rng(seed)
    windows, shown = zip(
        *(fold.windows(count, random, to_train=True) for fold in folds), strict=True
    )
    note(
        f"Spliced {counted(len(sizes), 'take')} of events into streams, and cut "
        f"{counted(sum(map(len, shown)), 'window')} of {length:,} samples; the hop is {hop:,}."
    )
    problem = prepare(
        from_int16(recipe.scales, np.concatenate(windows)),
        classes[np.concatenate(shown)],
        class_weight=class_weight,
        groups=np.repeat(np.arange(len(folds)), list(map(len, shown))),
        label_names=label_names,
        recipe=recipe,
    )
    if lost := sorted(set(classes.tolist()) - set(problem.schema.classes)):
        raise InputError(f"class {quoted(lost)} has too few takes beside the others")
    return replace(problem, schema=replace(problem.schema, events=Detector(index)), folds=folds)


def _with_one_background(labels: Array, given: Sequence[Any] | None) -> tuple[Array, Any]:
    """The labels, with every kind of background under one name, and that name."""
    if labels.ndim > 1:
        raise InputError("an event has one class, and this data is multi-label")
    labels = labels.astype(int) if labels.dtype.kind == "b" else labels
    by_name = {str(label): label for label in np.unique(labels).tolist()}
    if given is None:
        given = [name for name in by_name if name.strip("_").lower() in BACKGROUND_WORDS]
        if given:
            note(f"Took {quoted(given)} for the background (--background overrules this).")
    names = [str(name) for name in given if str(name)]
    if absent := [name for name in names if name not in by_name]:
        raise InputError(f"the background {quote(absent[0])} is not among {quoted(by_name)}")
    if set(names) == set(by_name):
        raise InputError("every class is background, so there is no event to find")
    if names:
        kinds = [by_name[name] for name in names]
        return np.where(np.isin(labels, kinds), kinds[0], labels), kinds[0]
    note(
        "With no background class, the model knows only rest and parts of events from events. "
        "Record what else the sensor will meet, and name it with --background."
    )
    if labels.dtype.kind != "U":
        return labels, min(labels.min(), 0) - 1
    name = BACKGROUND
    while name in by_name:
        name += "_"
    return labels, name


def _folds(takes: Takes, groups: Any, classes: Array, seed: int) -> tuple[Takes, ...]:
    """Takes in a few sets, whose streams share none. A few long takes of background are cut into
    pieces, so that every set gets some."""
    if groups is not None and np.shape(groups) != takes.labels.shape:
        raise InputError(
            f"groups has shape {np.shape(groups)}, and there are {len(takes.labels)} takes"
        )
    group = (
        np.arange(len(takes.labels)) if groups is None else factorize_text(np.asarray(groups))[0]
    )
    n_groups = [len(set(group[takes.labels == code])) for code in range(len(classes))]
    if few := [at for at, count in enumerate(n_groups) if count < 2 and at != takes.background]:
        raise InputError(
            f"class {quoted(classes[few])} has one take, or one group of them. Events are learned "
            "from several takes of each class, with one event in each"
        )
    pieces: list[Array] = []
    owners: list[tuple[Any, Any]] = []
    for take, label, own in zip(takes.samples, takes.labels, group, strict=True):
        is_scarce = label == takes.background and n_groups[label] < N_FOLDS
        count = (
            min(max(len(take) // (_PIECE_LENGTHS * takes.length), 1), N_FOLDS) if is_scarce else 1
        )
        pieces += np.array_split(take, count)
        owners += [(label, own * N_FOLDS + at) for at in range(count)]
    labels, group = np.array(owners).T
    rows = Rows(
        np.zeros((len(labels), 0), np.float32), labels, len(classes), np.ones(len(labels)), group
    )
    n_events = len(set(group[labels != takes.background]))
    fold: Indices = assign_folds(rows, min(N_FOLDS, n_events), seed)
    whole = Takes(pieces, labels, takes.background, takes.length)
    return tuple(whole.pick(np.flatnonzero(fold == each)) for each in np.unique(fold))
