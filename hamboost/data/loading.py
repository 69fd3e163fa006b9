"""Users' files in, examples out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from hamboost.data.examples import Examples as Examples
from hamboost.errors import InputError
from hamboost.files import PathLike
from hamboost.model import Model


def load_for_training(
    paths: Sequence[PathLike],
    *,
    label: Sequence[str],
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    group: str | None = None,
    weight: str | None = None,
    window: int | Literal["whole"] | None = None,
    hop: int | None = None,
) -> Examples:
    frame = pd.concat([pd.read_csv(path) for path in paths], ignore_index=True)
    if not label or not set(label) <= set(frame.columns):
        raise InputError("--label must name a column")
    y = frame[list(label)].to_numpy() if len(label) > 1 else np.array(frame[label[0]].tolist())
    X = frame.drop(columns=[*label, *drop])
    return Examples(X, y, tuple(label), files=tuple(map(Path, paths)))


def load_for_model(model: Model, paths: Sequence[PathLike], *, labelled: bool) -> Examples:
    label = list(map(str, model.classes)) if model.multilabel else [model.label or "label"]
    if labelled:
        return load_for_training(paths, label=label)
    frame = pd.concat([pd.read_csv(path) for path in paths], ignore_index=True)
    return Examples(frame, files=tuple(map(Path, paths)))
