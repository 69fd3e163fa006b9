"""Export a model as one .h and one .c that need nothing else."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from hamboost._support.files import PathLike, refuse_replacing_foreign, write_files
from hamboost.exporters.c.confidence import PROBABILITY_ONE, PROBABILITY_TOLERANCE
from hamboost.exporters.c.printing import render
from hamboost.exporters.c.routines import INT_MAX, Routines
from hamboost.exporters.c.self_test import known_inputs
from hamboost.exporters.c.text import check_name, identifiers, string_bytes
from hamboost.exporters.tables.inputs import c_type
from hamboost.exporters.tables.layout import lower
from hamboost.exporters.tables.spread import spread_work
from hamboost.model.model import Model
from hamboost.windows.recipe import MAX_LENGTH, STEPS_PER_OCTAVE

EXPORT_VERSION = 2
NO_CLASS, UNKNOWN = -1, -2  # what the C returns beside the classes


class Enumerator(NamedTuple):
    word: str
    value: int
    text: str


def export_c(
    model: Model,
    directory: PathLike,
    name: str = "model",
    input: str | None = None,
    optimize: str | None = None,
) -> list[Path]:
    """Write NAME.h and NAME.c into `directory`, and return their paths.

    `input` is the C type of a feature: float, int8, uint8, int16, uint16 or int32. By default it
    is the type that the model was trained for, or else float. A model with a recipe takes raw
    samples, which are always int16. `optimize` is size, balanced or speed: by default, what a
    budget chose, or else balanced.
    """
    return write_sources(directory, c_files(model.optimized(optimize), name, input))


def write_sources(directory: PathLike, sources: dict[str, str]) -> list[Path]:
    contents = {Path(directory, path): text.encode() for path, text in sources.items()}
    refuse_replacing_foreign(contents)
    write_files(contents)
    return list(contents)


def c_files(model: Model, name: str = "model", input: str | None = None) -> dict[str, str]:
    """The text of NAME.h and NAME.c, by file name."""
    check_name(name)
    layout = lower(model, input)
    export = f"{model.fingerprint} {layout.input} {model.layout}"
    alpha_sum = model.score_limit
    spread = (
        spread_work(layout.ranking, layout.straight) if layout.ranking and model.events else None
    )
    export_id = hashlib.sha256(export.encode()).hexdigest()[:8]
    shared = {"model": model, "layout": layout, "spread": spread, "export_id": export_id}
    header = render(
        "c/model.h.j2",
        name,
        input=layout.input,
        input_type=c_type(layout.input),
        score_type="int16_t" if alpha_sum <= INT_MAX else "int32_t",
        alpha_sum=alpha_sum,
        probability_one=PROBABILITY_ONE,
        tolerance=PROBABILITY_TOLERANCE,
        entry=entry_point(model, name),
        export_version=EXPORT_VERSION,
        steps_per_octave=STEPS_PER_OCTAVE,
        max_length=MAX_LENGTH,
        no_class=NO_CLASS,
        unknown=UNKNOWN,
        **shared,
        **_enumerators(model),
    )
    known, class_names = known_inputs(model, layout), [str(label) for label in model.classes]
    routines = Routines(model, layout, known, spread)
    source = render(
        "c/model.c.j2",
        name,
        known=known,
        types=routines.types,
        avr_array_bytes=INT_MAX,
        class_names=class_names,
        name_bytes=max(len(string_bytes(text)) for text in class_names) + 1,
        **routines.printed(name),
        **shared,
    )
    return {f"{name}.h": header, f"{name}.c": source}


def entry_point(model: Model, name: str = "model") -> str:
    """The function that the model was trained for, which is the one that is measured."""
    form = "_labels" if model.multilabel else "_early" if model.early_exit else ""
    form = "_known" if model.unknown else form
    return f"{name}_predict{form}{'_window' if model.recipe else ''}"


def _enumerators(model: Model) -> dict[str, Any]:
    def numbered(texts: list[str]) -> list[Enumerator]:
        return list(map(Enumerator, identifiers(texts), range(len(texts)), texts))

    features = numbered([column.name for column in model.columns])
    # Named all at once: column "a" with text "b_c" must differ from column "a_b" with text "c".
    cells = [
        (feature, code, text)
        for feature, column in zip(features, model.columns, strict=True)
        for code, text in enumerate(column.categories)
    ]
    words = identifiers(
        f"{feature.word} {'unseen' if text is None else text}" for feature, _, text in cells
    )
    categories: dict[str, list[Enumerator]] = {}
    for word, (feature, code, text) in zip(words, cells, strict=True):
        categories.setdefault(feature.text, []).append(Enumerator(word, code, text or ""))
    return {
        "features": features,
        "axes": numbered(list(model.recipe.axes) if model.recipe else []),
        "used": set(model.used_features.tolist()),
        "classes": numbered([str(label) for label in model.classes]),
        "categories": categories,
    }
