"""Predictions as CSV."""

import re
from collections.abc import Callable
from itertools import compress
from typing import TypeAlias

import numpy as np
import pandas as pd

from hamboost._support.arrays import Array
from hamboost._support.messages import note, quoted
from hamboost.data.load.examples import Examples
from hamboost.data.spelling import distinct_names
from hamboost.model import decisions
from hamboost.model.model import Model

Columns: TypeAlias = list[tuple[str, Array]]
LABEL_JOINER = "|"
# A spreadsheet computes a cell that starts with one of these signs. It can do no harm with bare
# signs, a number or a word, so labels such as -1, +1, ++ and -ve are left alone.
_FORMULA = re.compile(r"\s*+(?![=+@-]+$)(?:=|[+@-](?![\w .]*$|[\d.]+[eE][+-]?\d+$))")


def as_csv(columns: Columns, verbatim: bool, display: Callable[[str], str]) -> str:
    """Each text goes through `display`, and unless `verbatim`, one that a spreadsheet would take
    for a formula gets an apostrophe before it."""
    formulas: dict[str, None] = {}

    def cell(text: str) -> str:
        if not verbatim and _FORMULA.match(text):
            formulas[text] = None
            text = f"'{text}"
        text = display(text)
        return text if re.fullmatch(r'[^",\r\n]+', text) else '"' + text.replace('"', '""') + '"'

    def cells(values: Array) -> list[str]:
        if values.dtype.kind == "f":
            return [f"{value:.9g}" for value in values.tolist()]
        codes, distinct = pd.factorize(values)
        texts: list[str] = np.array([cell(str(v)) for v in distinct], object)[codes].tolist()
        return texts

    header = ",".join(map(cell, distinct_names(name for name, _ in columns)))
    lines = map(",".join, zip(*(cells(values) for _, values in columns), strict=True))
    text = "\n".join([header, *lines, ""])
    if formulas:
        note(
            f"Put an apostrophe before {quoted(formulas, 3)}, which a spreadsheet would take for a "
            "formula (--verbatim turns this off)."
        )
    return text


def event_columns(model: Model, streams: Examples) -> Columns:
    assert streams.origins is not None
    found = [model.find_events(stream) for stream in streams.X]
    origins = streams.origins.iloc[np.repeat(np.arange(len(found)), list(map(len, found)))]
    events = [event for own in found for event in own]
    return [
        *((str(name), origins[name].to_numpy()) for name in origins if name != "start"),
        ("start", np.array([event.start for event in events], np.int64)),
        ("end", np.array([event.end for event in events], np.int64)),
        ("prediction", np.array([str(event.label) for event in events], object)),
    ]


def prediction_columns(
    model: Model, examples: Examples, *, probabilities: bool, scores: bool, early: bool
) -> Columns:
    names = [str(label) for label in model.classes]

    def per_class(prefix: str, matrix: Array) -> Columns:
        return [(prefix + name, values) for name, values in zip(names, matrix.T, strict=True)]

    points = model.scores(examples.X)
    decided = (
        model.early_winners(examples.X) if early else decisions.decide(points, model.multilabel)
    )

    columns = []
    if model.recipe and examples.origins is not None:
        columns += [(str(name), values.to_numpy()) for name, values in examples.origins.items()]
    if model.multilabel:
        joined = [LABEL_JOINER.join(compress(names, flags)) for flags in decided.tolist()]
        columns += [("prediction", np.array(joined, object)), *per_class("", decided)]
    else:
        columns.append(("prediction", np.array(names, object)[decided]))
    if model.unknown:
        novelty = model.novelty(examples.X)
        columns.append(("known", (novelty <= model.unknown.limit).astype(int)))
        columns += [("novelty", novelty)] * scores
    if probabilities:
        chances = decisions.probabilities(points, model.temperature, model.multilabel)
        columns += per_class("probability_", chances)
    if scores:
        columns += per_class("score_", points)
    return columns
