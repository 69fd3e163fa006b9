"""Time every interface beside the fastest peer, in one run. Keep the machine otherwise idle.

python benchmarks/speed.py DATA_FOLDER
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import speed_answers
import speed_commands
import speed_prediction
import speed_scaling
from common import (
    PAPER_SETS,
    Data,
    generate,
    geometric_mean,
    heading,
    load,
    parser,
    peer,
    row,
    seconds,
    set_names,
    trees_to_reach,
)

from hamboost import HamBoostClassifier

# Rows, columns, classes and kind. None of these had a part in choosing the defaults.
GENERATED = [
    (200, 12, 3, "float"),
    (3_000, 2_000, 2, "float"),
    (5_000, 25, 10, "missing"),
    (8_000, 18, 200, "float"),
    (15_000, 32, 26, "integer"),
    (25_000, 24, 4, "labels"),
    (30_000, 5, 3, "integer"),
    (50_000, 28, 2, "text"),
    (2_000_000, 16, 2, "float"),
]
OTHER_SETS = ["adult", "occupancy", "shuttle", "emotions"]
TUNED_FOR_SPEED = {"max_bin": 63, "colsample_bytree": 0.3}
MOST_TREES = 1_500
TWO_CLASS_ALLOWANCE = 0.003


class Contest(NamedTuple):
    """A fitted peer, and the hamboost fit with the fewest trees that is as accurate."""

    data: Data
    peer: Any
    peer_error: float
    peer_seconds: float
    ours: HamBoostClassifier
    reached: bool
    seconds: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    def cells(self) -> tuple[str, str]:
        error = self.data.error(self.ours.predict(self.data.X_test))
        outcome = f"**{self.ratio:.1f}x**" if self.reached else f"**not reached**: {error:.2%}"
        return (
            f"{self.peer_error:.2%} in {self.peer_seconds:.3g} s",
            f"{self.ours.n_estimators} trees in {self.seconds:.2g} s, {outcome}",
        )


def contest(data: Data, longest: Any, name: str, threads: int, **settings: Any) -> Contest:
    rival = peer(name, data, threads, **settings)
    peer_seconds = seconds(partial(rival.fit, data.X, data.y), patience=1)
    error = data.error(rival.predict(data.X_test))
    if longest.forest.n_outputs == 1:
        n_trees = trees_for_two_classes(data, error + TWO_CLASS_ALLOWANCE)
    else:
        n_trees = trees_to_reach(longest, data, error)
    ours = HamBoostClassifier(n_trees or MOST_TREES, n_jobs=threads)
    our_seconds = seconds(partial(ours.fit, data.X, data.y), patience=1)
    return Contest(data, rival, error, peer_seconds, ours, n_trees is not None, our_seconds)


def trees_for_two_classes(data: Data, error: float) -> int | None:
    """Their learning rate follows the number of trees, so each number takes a fit of its own."""
    for n_trees in np.unique(np.geomspace(1, MOST_TREES, 30).astype(int)).tolist():
        fitted = HamBoostClassifier(n_trees).fit(data.X, data.y)
        if data.error(fitted.predict(data.X_test)) <= error:
            return n_trees
    return None


def longest_model(data: Data) -> Any:
    """A shorter fit gives the same first trees, so one long fit shows how many are needed."""
    return HamBoostClassifier(MOST_TREES if len(data.y) < 10**6 else 300).fit(data.X, data.y).model_


def paper_sets(folder: Path, names: Sequence[str], threads: int) -> list[Contest]:
    """Gives the contests with LightGBM's defaults."""
    rivals = [("LightGBM", {}), ("XGBoost", {}), ("LightGBM", TUNED_FOR_SPEED)]
    titles = ("LightGBM", "hamboost", "XGBoost", "hamboost", "LightGBM, tuned", "hamboost")
    heading(f"Training to the peer's test error, {threads} thread(s)", "Data", *titles)
    results = []
    for data in (load(folder, name) for name in names):
        longest = longest_model(data)
        results.append([contest(data, longest, name, threads, **given) for name, given in rivals])
        row(data.name, *(cell for each in results[-1] for cell in each.cells()))
    faster = (min(each[:2], key=lambda one: one.peer_seconds).ratio for each in results)
    print(
        f"\nGeometric mean: {geometric_mean(faster):.0f}x the faster of the two defaults, "
        f"and {geometric_mean(each[2].ratio for each in results):.0f}x the tuned LightGBM."
    )
    return [contests[0] for contests in results]


def default_fits(title: str, tables: Sequence[Data]) -> None:
    """All that a user waits for, validation included, beside LightGBM's defaults."""
    heading(f"Default fits on one thread: {title}", "Data", "LightGBM", "hamboost", "Sooner")
    ratios = []
    for data in tables:
        models = peer("LightGBM", data, 1), HamBoostClassifier(n_jobs=1)
        times = [seconds(partial(each.fit, data.X, data.y), patience=1) for each in models]
        errors = [data.error(each.predict(data.X_test)) for each in models]
        ratios.append(times[0] / times[1])
        cells = (f"{error:.2%} in {time:.3g} s" for error, time in zip(errors, times, strict=True))
        row(data.name, *cells, f"{ratios[-1]:.2f}x")
    row("Geometric mean", "", "", f"{geometric_mean(ratios):.2f}x")


def two_class_sets(folder: Path) -> None:
    tables = [load(folder, name) for name in set_names(folder) if name not in PAPER_SETS]
    tables = [data for data in tables if data.y.ndim == 1 and data.y.max() == 1]
    default_fits("two classes", tables)
    heading("Training to LightGBM's test error, two classes", "Data", "LightGBM", "hamboost")
    for data in tables:
        row(data.name, *contest(data, longest_model(data), "LightGBM", 1).cells())


def other_sets(folder: Path) -> list[Contest]:
    titles = ("LightGBM", "hamboost", "XGBoost", "hamboost")
    heading("Training on other tables, 1 thread", "Data", *titles)
    results = []
    for source in [*OTHER_SETS, *GENERATED]:
        data = load(folder, source) if isinstance(source, str) else generate(*source)
        longest = longest_model(data)
        contests = [contest(data, longest, name, 1) for name in ("LightGBM", "XGBoost")]
        row(data.name, *(cell for each in contests for cell in each.cells()))
        results.append(contests[0])
    return results


if __name__ == "__main__":
    parts = [
        "defaults",
        "two-classes",
        "one-thread",
        "two-threads",
        "scaling",
        "busy",
        "commands",
        "answers",
    ]
    arguments = parser(__doc__, parts).parse_args()
    folder, names = arguments.data, arguments.sets or PAPER_SETS
    HamBoostClassifier().fit(*generate(200, 4, 2)[1:3])  # loads the kernels
    if "defaults" in arguments.parts:
        default_fits("the paper's sets", [load(folder, name) for name in names])
    if "two-classes" in arguments.parts:
        two_class_sets(folder)
    if "one-thread" in arguments.parts:
        fitted = paper_sets(folder, names, threads=1) + other_sets(folder)
        speed_prediction.run([(each.data, each.peer, each.ours) for each in fitted if each.reached])
        speed_scaling.growth()
    if "two-threads" in arguments.parts:
        paper_sets(folder, names, threads=2)
    if "scaling" in arguments.parts:
        speed_scaling.threads_and_memory()
    if "busy" in arguments.parts:
        speed_scaling.beside_other_programs()
    if "answers" in arguments.parts:
        speed_answers.run()
    if "commands" in arguments.parts:
        speed_commands.run(folder)
