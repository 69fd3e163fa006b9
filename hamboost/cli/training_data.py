"""The files that `hamboost train` is given, as a problem to train on and data to measure on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hamboost._support.messages import listing, note
from hamboost.cli.parameters import ExampleOptions
from hamboost.columns import Column
from hamboost.data.load.examples import Examples
from hamboost.data.load.for_model import load_for_model
from hamboost.data.options import ReadOptions
from hamboost.data.paths.parts import Parts
from hamboost.data.sources import Source
from hamboost.errors import InputError
from hamboost.model.schema import Schema
from hamboost.training.events.splicing import prepare_events
from hamboost.training.prepare import Problem, prepare


class TrainingData(NamedTuple):
    read: Examples
    problem: Problem
    outside: Problem | None  # the user's own validation rows
    test: Examples | None
    validation_files: str
    test_files: str


@dataclass(frozen=True)
class Reader:
    parts: Parts
    examples: ExampleOptions
    reading: ReadOptions
    class_weight: Any

    def for_classes(self, unknown: bool) -> TrainingData:
        read = self.examples.load(self.parts.train, self.reading, may_be_one_class=unknown)
        problem, outside = self._prepared(read, None), None
        schema, (validation_files, test_files) = problem.schema, map(_place, self.parts[1:])
        if self.parts.validation:
            outside = self._prepared(self._for_model(schema, self.parts.validation), schema)
            problem = problem.without_copies_of(outside.rows, validation_files)
        if test := self._test(schema):
            assert test.y is not None
            seen = test if schema.multilabel else test.take(np.isin(test.y, schema.classes))
            if len(seen):
                problem = problem.without_copies_of(self._prepared(seen, schema).rows, test_files)
        return TrainingData(read, problem, outside, test, validation_files, test_files)

    def for_events(self, background: Sequence[str] | None, seed: int) -> TrainingData:
        length, hop = self.examples.window, self.examples.hop
        if self.parts.validation or self.examples.weight or isinstance(length, str):
            raise InputError(
                "events are validated on streams of their own takes, in windows of a fixed length: "
                "give no --validation, no --weight, and a number or nothing to --window"
            )
        read = self.examples.load(
            self.parts.train, self.reading, window="takes", hop=None, may_be_one_class=True
        )
        assert read.recipe and read.y is not None
        recipe, classes = read.recipe, tuple(np.unique(read.y).tolist())
        as_takes = Schema(
            columns=tuple(map(Column, recipe.feature_names)),
            classes=classes,
            recipe=recipe,
            label=next(iter(read.label_names), None),
            decimal=read.decimal,
        )
        if test := self._test(as_takes, streams=True):
            tested = {np.asarray(take).tobytes() for take in test.X}
            is_own = np.array([np.asarray(take).tobytes() not in tested for take in read.X])
            if not is_own.all():
                count, place = int((~is_own).sum()), _place(self.parts.test)
                note(f"Left {count:,} out of training, as copies of {place}.")
            read = read.take(is_own)
        problem = prepare_events(
            read.X,
            read.y,
            recipe,
            background=background,
            length=length,
            hop=hop,
            groups=read.groups,
            class_weight=self.class_weight,
            label_names=read.label_names,
            seed=seed,
        )
        return TrainingData(read, problem, None, test, "", _place(self.parts.test))

    def _for_model(
        self, schema: Schema, sources: Sequence[Source], streams: bool = False
    ) -> Examples:
        group, options = self.examples.group, self.reading
        return load_for_model(
            schema, sources, labelled=True, group=group, options=options, streams=streams
        )

    def _test(self, schema: Schema, streams: bool = False) -> Examples | None:
        """Test data that cannot be read, as when it has no labels, is no reason not to train."""
        if not self.parts.test:
            return None
        note(f"Held out {_place(self.parts.test)} as test data (--train-on-test overrides this).")
        try:
            return self._for_model(schema, self.parts.test, streams)
        except InputError as error:
            note(f"The test error is not measured: {error}.")
            return None

    def _prepared(self, examples: Examples, like: Schema | None) -> Problem:
        return prepare(
            examples.X,
            examples.y,
            sample_weight=examples.weights,
            class_weight=self.class_weight,
            groups=None if like else examples.groups,
            label_names=examples.label_names,
            recipe=examples.recipe,
            decimal=examples.decimal,
            order=examples.order,
            crossings=examples.crossings,
            like=like,
            may_be_one_class=True,  # reading has refused it, unless it is wanted
        )


def _place(sources: Sequence[Source]) -> str:
    """The file, or the folder that holds the files."""
    names = [source.name for source in sources]
    if len(names) < 3 or len({os.path.isabs(name) for name in names}) > 1:  # noqa: PTH117
        return listing(names, most=2)
    return os.path.commonpath(names) or listing(names, most=2)
