"""The one immutable model that joins the trainer, the estimator and the exporters."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Doubles, Floats, Indices, Ints
from hamboost._support.files import PathLike, write_file
from hamboost.columns import Column, encode, to_float32
from hamboost.errors import InputError
from hamboost.model import decisions, file
from hamboost.model.events import Detector, Event
from hamboost.model.forest import Forest, Tree
from hamboost.model.novelty import Novelty
from hamboost.model.schema import Schema
from hamboost.model.target import EarlyExit, Optimize, Target
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import (
    Windows,
    feature_table,
    float_windows,
    stream_windows,
    to_samples,
)
from hamboost.windows.scaling import to_int16

# Inside this range a float32 back end can hold 1 / temperature and every logit.
TEMPERATURE_RANGE = (1e-6, 1e12)
_BLOCK_FEATURES = 1 << 24


@dataclass(frozen=True, repr=False)
class Model(Schema):
    """A trained classifier.

    Methods that take `X` accept a DataFrame (matched by name) or an array (by position). A model
    with a `recipe` takes raw windows instead: [rows, length, axes], or a list of [length, axes].
    """

    forest: Forest
    temperature: float
    early_exit: EarlyExit | None = None
    target: Target | None = None
    unknown: Novelty | None = None
    # The layout that one export asks for. It is no part of the model, and is not saved.
    asked_layout: Optimize | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unknown:
            self.unknown.check(len(self.classes), self.score_limit)
        used, count = self.used_features, len(self.classes)
        if len(used) and not 0 <= used[0] <= used[-1] < len(self.columns):
            raise InputError(f"a column is read that is not among the model's {len(self.columns)}")
        paired = np.unique(self.forest.columns_read[self.forest.is_pair])
        if any(self.columns[at].is_text for at in paired.tolist()):
            raise InputError("a pair has a column of text")
        if self.forest.n_outputs != (1 if count == 2 and not self.multilabel else count):
            raise InputError(f"the leaves' votes do not match the {count} classes")
        if not TEMPERATURE_RANGE[0] <= self.temperature <= TEMPERATURE_RANGE[1]:
            raise InputError(f"the temperature {self.temperature} is outside {TEMPERATURE_RANGE}")
        if count < 2 and not (self.unknown and self.forest == Forest.for_one_class()):
            raise InputError("a model of one class needs a novelty, and one leaf for its trees")
        measured = self.unknown.readings[:, 0].tolist() if self.unknown else []
        if measured and (self.multilabel or any(self.columns[at].is_text for at in measured)):
            raise InputError("novelty is for numeric columns, and one class for each row")
        if self.early_exit:
            if self.multilabel or self.unknown or self.events:
                raise InputError("a model of several labels, novelty or events has no early exit")
            if len(self.early_exit.margins) != (len(self.forest) - 1) // self.early_exit.stride:
                raise InputError("the early-exit margins do not match the number of trees")

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.forest)} trees, {len(self.forest.feature)} nodes, "
            f"{len(self.columns)} columns, {len(self.classes)} classes>"
        )

    @property
    def schema(self) -> Schema:
        return Schema(**{each.name: getattr(self, each.name) for each in fields(Schema)})

    @cached_property
    def used_features(self) -> Ints:
        """The places of the columns that the trees or the novelty read."""
        return columns_read(self.forest, self.unknown)

    @property
    def used_columns(self) -> list[Column]:
        return [self.columns[at] for at in self.used_features]

    @cached_property
    def score_limit(self) -> int:
        """No score lies further from zero."""
        return int(self.forest.alpha.sum())

    @property
    def layout(self) -> Optimize:
        """What its C is optimized for."""
        if chosen := self.asked_layout or (self.target and self.target.optimize):
            return chosen
        return "size" if self.target and self.target.mcu else "balanced"

    def optimized(self, optimize: str | None) -> "Model":
        """The same model, whose C has this layout. None leaves it as it was trained for."""
        if optimize not in (None, *get_args(Optimize)):
            raise InputError(f"cannot optimize for {optimize!r}: choose size, balanced or speed")
        return replace(self, asked_layout=cast(Optimize, optimize)) if optimize else self

    def parts(self) -> dict[str, Any]:
        return {name: part for name, part in super().parts().items() if name != "asked_layout"}

    def encode(self, X: Any) -> Floats:
        """The float32 [rows, columns] that the trees cut."""
        if self.recipe:
            return feature_table(self.recipe, to_samples(self.recipe, X))
        return encode(self.columns, X)

    def encoded_blocks(self, X: Any) -> Iterator[Floats]:
        """The same in blocks of rows, which for windows spares memory."""
        if self.recipe:
            return self._feature_blocks(to_samples(self.recipe, X))
        return iter([self.encode(X)])

    def scores(self, X: Any, n_jobs: int | None = None) -> Ints:
        """Integer scores, [rows, classes]: the same in ONNX and in C on every chip.

        A large batch is shared among `n_jobs` threads, by default one for each core.
        """
        if self.recipe:
            return self.sample_scores(to_samples(self.recipe, X), n_jobs)
        return self.encoded_scores(self.encode(X), n_jobs)

    def sample_scores(self, windows: Windows, n_jobs: int | None = None) -> Ints:
        """The scores of windows of int16 samples, as the C takes them."""
        blocks = self._feature_blocks(windows, n_jobs)
        return np.concatenate([self.encoded_scores(each, n_jobs) for each in blocks])

    def encoded_scores(self, features: Floats, n_jobs: int | None = None) -> Ints:
        """The scores of rows as `encode` gives them, and as the C of a table takes them."""
        outputs = self._predictor.outputs(self._checked(features), n_jobs)
        return decisions.class_scores(outputs, len(self.classes))

    def staged_scores(self, X: Any, stride: int = 1) -> Iterator[Ints]:
        """The scores after every `stride` trees, and after the last."""
        return self.encoded_stages(self.encode(X), stride)

    def predict(self, X: Any) -> Array:
        """Labels; for a multi-label model, 0 or 1 in [rows, labels]."""
        return self.labels(self.scores(X))

    def labels(self, scores: Ints) -> Array:
        """The labels that these scores stand for."""
        decided = decisions.decide(scores, self.multilabel)
        return decided if self.multilabel else self._class_array[decided]

    def predict_proba(self, X: Any) -> Doubles:
        return decisions.probabilities(self.scores(X), self.temperature, self.multilabel)

    def novelty(self, X: Any) -> Ints:
        """Integers, the same in ONNX and in C. Higher is less like the training data."""
        return np.concatenate([self.encoded_novelty(each) for each in self.encoded_blocks(X)])

    def is_known(self, X: Any) -> Bools:
        """Whether each input is enough like the training data for its class to count."""
        return np.asarray(self.novelty(X) <= self._novelty.limit)

    def encoded_novelty(self, features: Floats, scores: Ints | None = None) -> Ints:
        scores = self.encoded_scores(features) if scores is None else scores
        return self._novelty.of(self._checked(features), scores, self.score_limit)

    def find_events(self, stream: Any) -> list[Event]:
        """The events in one recording, [samples, axes], as the C's `NAME_push` reports them."""
        recipe, _ = self._for_events
        return self.sample_events(
            to_int16(recipe.scales, next(float_windows(recipe.axes, [stream])))
        )

    def sample_events(self, samples: Array) -> list[Event]:
        """The same for int16 samples."""
        (recipe, detector), answers = self._for_events, self.stream_answers(samples)
        heard, (length, hop) = detector.heard(*answers), recipe.framing
        ends = {hop * (at + 1): heard[at] for at in detector.firing(heard).tolist()}
        return [Event(max(end - length, 0), end, self.classes[at]) for end, at in ends.items()]

    def stream_answers(self, samples: Array) -> tuple[Ints, Bools]:
        """The scores of a stream of int16 samples after every hop, and which windows are known."""
        scores, known = [], []
        for features in self._feature_blocks(stream_windows(samples, *self._for_events[0].framing)):
            scores.append(self.encoded_scores(features))
            known.append(np.ones(len(features), bool))
            if self.unknown:
                known[-1] = self.encoded_novelty(features, scores[-1]) <= self.unknown.limit
        return np.concatenate(scores), np.concatenate(known)

    def predict_early(self, X: Any) -> Array:
        """The labels that the C function `NAME_predict_early` gives."""
        return self._class_array[self.early_winners(X)]

    def early_winners(self, X: Any) -> Indices:
        """The same as indices into the classes."""
        return np.concatenate([self.encoded_early_exit(each)[0] for each in self.encoded_blocks(X)])

    def encoded_early_exit(self, features: Floats) -> tuple[Indices, Indices]:
        """With early exit, each encoded row's class index and the number of trees it took."""
        if self.early_exit is None:
            raise InputError("this model has no early exit: train it with --early-exit")
        stride, n_trees = self.early_exit.stride, len(self.forest)
        winner, taken = np.zeros((2, len(features)), np.intp)
        stages = zip(
            self.encoded_stages(features, stride), (*self.early_exit.margins, -1), strict=True
        )
        for stage, (scores, margin) in enumerate(stages, start=1):
            leaving = (taken == 0) & (decisions.lead(scores) > margin)
            winner[leaving] = decisions.decide(scores[leaving], multilabel=False)
            taken[leaving] = min(stage * stride, n_trees)
        return winner, taken

    def feature_importances(self) -> Doubles:
        """Each column's share of the fall in the loss."""
        return self.forest.importances(len(self.columns))

    def cut_of(self, tree: Tree, node: int, shown: Callable[[str], str] = str) -> tuple[str, str]:
        """What a node cuts and where, as text in users' units. Each name goes through `shown`."""
        name, threshold = shown(self.columns[tree.feature[node]].name), tree.threshold[node]
        other, sign, shift, other_shift = tree.partner[node].tolist()
        if not sign:
            return name, str(threshold)
        times = "" if shift == other_shift else f"{2.0 ** (other_shift - shift):.7g} * "
        pair = f"{name} {'+' if sign > 0 else '-'} {times}{shown(self.columns[other].name)}"
        return pair, f"{math.ceil(threshold) * 2.0**-shift:.7g}"

    def to_json(self) -> bytes:
        return file.dumps(**self.parts())

    def save(self, path: PathLike) -> None:
        write_file(path, self.to_json())

    @cached_property
    def fingerprint(self) -> str:
        """16 hex digits that change with anything in the model."""
        return file.fingerprint(**self.parts())

    @property
    def _novelty(self) -> Novelty:
        if self.unknown is None:
            raise InputError("this model has no novelty: train it with --unknown")
        return self.unknown

    @property
    def _for_events(self) -> tuple[Recipe, Detector]:
        if not (self.recipe and self.events):
            raise InputError("this model finds no events: train it with --events")
        return self.recipe, self.events

    @cached_property
    def _class_array(self) -> Array:
        return np.array(self.classes)

    @cached_property
    def _predictor(self) -> Any:
        from hamboost.model.predictor import Predictor  # loads Numba, which exporting never needs

        return Predictor(self.forest)

    def __getstate__(self) -> dict[str, Any]:
        return self.parts()

    def _feature_blocks(self, windows: Windows, n_jobs: int | None = None) -> Iterator[Floats]:
        """One block at a time, since a window can have far more features than samples."""
        assert self.recipe
        block = _BLOCK_FEATURES // len(self.columns)
        for first in range(0, max(len(windows), 1), block):
            yield feature_table(self.recipe, windows[first : first + block], n_jobs)

    def _checked(self, features: Floats) -> Floats:
        """The kernel trusts the width."""
        if features.ndim != 2 or features.shape[1] != len(self.columns):
            raise InputError(f"expected [rows, {len(self.columns)}], not {features.shape}")
        return to_float32(features)

    def encoded_stages(self, features: Floats, stride: int) -> Iterator[Ints]:
        ends = range(stride, len(self.forest) + stride, stride)
        for outputs in self._predictor.stages(self._checked(features), ends):
            yield decisions.class_scores(outputs, len(self.classes))


def columns_read(forest: Forest, novelty: Novelty | None) -> Ints:
    return (
        np.union1d(forest.used_features, novelty.readings[:, 0])
        if novelty
        else forest.used_features
    )


def load(path: PathLike) -> Model:
    """Read a model file and check all of it."""
    path = Path(path)
    try:
        limits.require_at_most(path.stat().st_size, limits.MAX_MODEL_BYTES, "bytes")
        return Model(**file.loads(path.read_bytes()))
    except InputError as error:
        raise InputError(f"{path} is not a usable model: {error}") from None
