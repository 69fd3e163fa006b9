"""Unknown inputs: unseen classes, faults, an anomaly detector, and gestures that are no spell.

    python benchmarks/unknown.py DATA_FOLDER

Every fit sees only the training rows. k-means and Mahalanobis get the features that the model has.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from common import heading, parser, row
from signals import Signals, load, names
from sklearn.cluster import KMeans
from sklearn.covariance import LedoitWolf
from sklearn.metrics import roc_auc_score

from hamboost import HamBoostClassifier, Model
from hamboost.chips import measure

MCU, FAULTY_WINDOWS = "cortex-m4", 60
FAULTS = ("Stuck", "Saturated", "Noise", "Scaled")
# Sets whose test rows come from other people, or from other loads.
OTHER_SUBJECTS = {"UCIHAR", "WatchExercise", "CWRU_load", "EOGHorizontalSignal"}


def some(X: Any, chosen: np.ndarray) -> Any:
    return [X[at] for at in np.flatnonzero(chosen)] if isinstance(X, list) else X[chosen]


def faults_of(data: Signals) -> Iterator[list[np.ndarray]]:
    """Made here, and not as training makes its own."""
    random = np.random.default_rng(0)
    takes = [data.X_test[at] for at in random.integers(len(data.y_test), size=FAULTY_WINDOWS)]
    every = np.concatenate(list(data.X[:: len(data.y) // 200 + 1]))
    rail, level, size = 2 * np.abs(every).max(), every.mean(axis=0), every.std(axis=0)
    yield [np.zeros_like(take) + take[0] * (at % 2) for at, take in enumerate(takes)]
    yield [
        rail * (np.sign(take - take.mean(axis=0)) if at % 2 else np.ones_like(take))
        for at, take in enumerate(takes)
    ]
    yield [
        random.normal(level, size * (1, 0.05)[at % 2], take.shape) for at, take in enumerate(takes)
    ]
    yield [take * (9.81, 1 / 9.81, 1000, 0.001)[at % 4] for at, take in enumerate(takes)]


def rival_scores(model: Model, X: Any, y: np.ndarray, X_test: Any) -> tuple[Any, Any]:
    """The distance to the nearest of 32 centres, and to the nearest class by Mahalanobis."""
    known, tested = (np.float64(model.encode(each)) for each in (X, X_test))
    known, tested = (
        (each - known.mean(axis=0)) / (known.std(axis=0) + 1e-9) for each in (known, tested)
    )
    centres = KMeans(min(32, len(y) // 2), n_init=3, random_state=0).fit(known)
    index = np.unique(y, return_inverse=True)[1]
    means = np.array([known[index == each].mean(axis=0) for each in range(index.max() + 1)])
    spread = LedoitWolf(assume_centered=True).fit(known - means[index])
    return centres.transform(tested).min(axis=1), np.min(
        [spread.mahalanobis(tested - each) for each in means], axis=0
    )


def without_class(folder: Path, name: str, left_out: Any) -> list[float]:
    data = load(folder, name)
    kept, unseen = data.y != left_out, data.y_test == left_out
    X, y = some(data.X, kept), data.y[kept]
    groups = None if data.groups is None else data.groups[kept]
    model = HamBoostClassifier(unknown=True, flash="8k", mcu=MCU).fit(X, y, groups=groups).model_
    scores = model.novelty(data.X_test), *rival_scores(model, X, y, data.X_test)
    flash = [measure.footprint(each, MCU).flash for each in (model, replace(model, unknown=None))]
    lost = 1 - model.is_known(some(data.X_test, ~unseen)).mean()
    caught = [1 - model.is_known(each).mean() for each in faults_of(data)]
    return [*(roc_auc_score(unseen, each) for each in scores), flash[0] - flash[1], lost, *caught]


def report_classes(folder: Path, sets: list[str], most: int, memory: joblib.Memory) -> None:
    titles = ("Area", "k-means", "Mahalanobis", "Most added (B)", "Known lost (%)")
    heading("One class left out, in 8k", "Data", *titles, *(f"{each} (%)" for each in FAULTS))
    means = {}

    def show(name: str, figures: np.ndarray) -> None:
        areas, shares = np.nanmean(figures[:, :3], axis=0), np.nanmean(figures[:, 4:], axis=0)
        cells = (f"{area:.3f}" for area in areas), (f"{100 * share:.1f}" for share in shares)
        row(name, *cells[0], f"{figures[:, 3].max():.0f}", *cells[1])
        means[name] = [*areas, figures[:, 3].max(), *shares]

    for name in sets:
        classes = np.random.default_rng(0).permutation(np.unique(load(folder, name).y))[:most]
        show(name, np.array([memory.cache(without_class)(folder, name, each) for each in classes]))
    figures = np.array(list(means.values()))
    figures[[name in OTHER_SUBJECTS for name in sets], 4] = np.nan
    show("Mean; lost only of the same subjects", figures)


def report_one_class(folder: Path) -> None:
    """The last fifth of each recording is held out."""
    heading("CWRU_load, one class in 4k: unknown (%)", "Class", "Others", "Its own", "Flash (B)")
    data, figures = load(folder, "CWRU_load"), []
    place = (
        np.arange(len(data.y))
        - np.unique(data.groups, return_index=True)[1][
            np.unique(data.groups, return_inverse=True)[1]
        ]
    )
    is_late = place >= 0.8 * (place.max() + 1)
    for label in np.unique(data.y):
        own = data.y == label
        fitted = HamBoostClassifier(unknown=True, flash="4k", mcu=MCU).fit(data.X[own & ~is_late])
        unknown = 100 * ~fitted.model_.is_known(data.X)
        figures.append((unknown[~own].mean(), unknown[own & is_late].mean()))
        row(label, *(f"{each:.1f}" for each in figures[-1]), f"{fitted.cost_.flash:,}")
    row("Mean", *(f"{each:.1f}" for each in np.mean(figures, axis=0)), "")


def report_wand(folder: Path) -> None:
    heading("microbit_wand without its takes that are no spell", "Budget", "Unknown, by seed", "Of")
    classes = json.loads(
        next((folder / "recordings/microbit_wand").glob("*.json")).read_text("utf-8")
    )
    takes = [
        np.transpose(list(take["data"].values())) for each in classes for take in each["recordings"]
    ]
    y = np.array([each["name"] for each in classes for _ in each["recordings"]])
    spell = y != "Not a spell"
    for flash in (None, "8k"):
        fits = (
            HamBoostClassifier(unknown=True, flash=flash, random_state=seed) for seed in range(3)
        )
        models = (each.fit(some(takes, spell), y[spell]).model_ for each in fits)
        found = [int((~each.is_known(some(takes, ~spell))).sum()) for each in models]
        row(flash or "none", found, (~spell).sum())


if __name__ == "__main__":
    options = parser(__doc__, ["classes", "one-class", "wand"])
    options.add_argument("--classes", type=int, default=99, help="the most to leave out of a set")
    options.add_argument(
        "--cache", help="a folder that keeps finished fits, so that a run can resume"
    )
    arguments = options.parse_args()
    if "one-class" in arguments.parts:
        report_one_class(arguments.data)
    if "wand" in arguments.parts:
        report_wand(arguments.data)
    if "classes" in arguments.parts:
        memory = joblib.Memory(arguments.cache, verbose=0)
        report_classes(
            arguments.data, arguments.sets or names(arguments.data), arguments.classes, memory
        )
