"""Test errors beside the peers' and the paper's. The test rows choose nothing.

python benchmarks/accuracy.py DATA_FOLDER
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from common import (
    PAPER_SETS,
    Data,
    geometric_mean,
    heading,
    load,
    parser,
    peer,
    row,
    set_names,
    splits,
)
from sklearn.metrics import log_loss

from hamboost import HamBoostClassifier

SEEDS = (0, 1, 2)
LARGE_SET_SECONDS, SMALL_SET_SECONDS = 200, 4  # for each of the paper's searches
PEERS = ("LightGBM", "XGBoost", "random forest")
# Kégl, arXiv:1312.6086: test error in percent, with its standard error or its spread over folds.
PAPER = {
    "pendigits": (2.1, 0.3),
    "optdigits": (2.0, 0.3),
    "letter": (2.1, 0.2),
    "usps": (4.5, 0.5),
    "isolet": (3.5, 0.5),
    "balance": (6, 4),
    "blood": (22, 4),
    "wdbc": (3, 2),
    "breast": (34, 13),
    "ecoli": (15, 6),
    "iris": (7, 6),
    "pima": (24, 5),
    "sonar": (13, 10),
    "wine": (2, 3),
}
PAPER_PRODUCTS = {"pendigits": 2.1, "optdigits": 2.1, "letter": 2.5, "usps": 4.4, "isolet": 4.2}


def spread(errors: Sequence[float]) -> str:
    digits = 3 if np.mean(errors) < 0.1 else 2
    return f"{np.mean(errors):.{digits}f} ± {np.std(errors):.{digits}f}"


def measure(make: Callable[[Data], Any], folds: Sequence[Data]) -> tuple[float, float]:
    """The error in percent and the log loss, as means over the folds."""
    figures = []
    for data in folds:
        fitted, loss = make(data).fit(data.X, data.y), np.nan
        if data.name in PAPER_SETS:
            loss = log_loss(data.y_test, fitted.predict_proba(data.X_test))
        figures.append((100 * data.error(fitted.predict(data.X_test)), loss))
    error, loss = np.mean(figures, axis=0)
    return error, loss


def measure_peers(folds: Sequence[Data]) -> list[Any]:
    """At their defaults the two boosters draw nothing at random, so one seed will do."""
    return [
        np.mean([measure(partial(peer, name, threads=None, seed=seed), folds) for seed in seeds], 0)
        for name, seeds in zip(PEERS, (SEEDS[:1], SEEDS[:1], SEEDS), strict=True)
    ]


def defaults(folder: Path, names: Sequence[str], memory: joblib.Memory) -> None:
    heading("Defaults: test error (%)", "Data", "hamboost", *PEERS)
    single_label, two_class, losses = [], {}, {}
    for name in names:
        folds = list(splits(folder, name))
        ours = [
            measure(lambda _, s=seed: HamBoostClassifier(random_state=s), folds) for seed in SEEDS
        ]
        theirs = memory.cache(measure_peers)(folds)
        errors = [error for error, _ in ours]
        row(name, spread(errors), *(f"{error:.{3 if error < 0.1 else 2}f}" for error, _ in theirs))
        if folds[0].y.ndim == 1:
            single_label.append([np.mean(errors), *(error for error, _ in theirs)])
        if folds[0].y.ndim == 1 and len(np.unique(folds[0].y)) == 2:
            catboost = memory.cache(measure)(partial(peer, "CatBoost", threads=None), folds)[0]
            two_class[name] = [*single_label[-1], catboost]
        if name in PAPER_SETS:
            losses[name] = [np.mean(ours, axis=0)[1], *(loss for _, loss in theirs)]
    means = (f"{geometric_mean(column):.2f}" for column in zip(*single_label, strict=True))
    row("Geometric mean, single-label", *means)
    heading("Two classes: test error (%)", "Data", "hamboost", *PEERS, "CatBoost")
    means = [geometric_mean(column) for column in zip(*two_class.values(), strict=True)]
    for name, errors in (two_class | {"Geometric mean": means}).items():
        row(name, *(f"{error:.2f}" for error in errors))
    heading("Defaults: log loss", "Data", "hamboost", *PEERS)
    for name, figures in losses.items():
        row(name, *(f"{loss:.3f}" for loss in figures))


def search(folder: Path, names: Sequence[str], seeds: Sequence[int]) -> None:
    heading("Search", "Data", "Test error (%)", "Paper", "Longest search (s)", "Choice for seed 0")
    means = []
    for data in (load(folder, name) for name in names if name in PAPER_SETS):
        errors, times, fits = [], [], []
        for seed in seeds:
            start = time.perf_counter()
            fits.append(HamBoostClassifier(search=True, random_state=seed).fit(data.X, data.y))
            times.append(time.perf_counter() - start)
            errors.append(100 * data.error(fits[-1].predict(data.X_test)))
        chosen = fits[0].settings_
        choice = (
            f"{fits[0].n_estimators_} x {chosen.n_nodes}, {chosen.votes}, jitter {chosen.jitter}"
        )
        row(data.name, spread(errors), PAPER[data.name][0], f"{max(times):.0f}", choice)
        means.append((np.mean(errors), PAPER[data.name][0]))
    row("Mean", *(f"{mean:.2f}" for mean in np.mean(means, axis=0)), "", "")


def papers_method(data: Data, seconds: float, threads: int, **options: Any) -> tuple[float, str]:
    fitted = HamBoostClassifier(
        search=True, paper=True, time_limit=seconds, n_jobs=threads, **options
    ).fit(data.X, data.y)
    error = 100 * data.error(fitted.predict(data.X_test))
    return error, f"{fitted.n_estimators_} x {fitted.settings_.n_nodes}"


def paper(folder: Path, names: Sequence[str]) -> None:
    heading("The paper's method", "Data", "Test error (%)", "Paper", "Trees x nodes")
    for name in (name for name in names if name in PAPER):
        published = "{} ± {}".format(*PAPER[name])
        if name in PAPER_SETS:
            error, choice = papers_method(load(folder, name), LARGE_SET_SECONDS, threads=-1)
            row(name, f"{error:.2f}", published, choice)
        else:
            jobs = (
                joblib.delayed(papers_method)(data, SMALL_SET_SECONDS, 1)
                for data in splits(folder, name, 10)
            )
            errors = [error for error, _ in joblib.Parallel(-1)(jobs)]
            row(name, f"{np.mean(errors):.1f} ± {np.std(errors):.1f}", published, "")


def products(folder: Path, names: Sequence[str], seeds: Sequence[int]) -> None:
    heading("The paper's products", "Data", "Test error (%)", "Paper", "Products x tests")
    for data in (load(folder, name) for name in names if name in PAPER_SETS):
        search = partial(papers_method, data, LARGE_SET_SECONDS, -1, learner="product")
        errors, choices = zip(*(search(random_state=seed) for seed in seeds), strict=True)
        row(data.name, spread(errors), PAPER_PRODUCTS[data.name], choices[0])


if __name__ == "__main__":
    options = parser(__doc__, ["defaults", "search", "paper", "products"])
    options.add_argument("--seeds", type=int, default=3, help="of the search and the products")
    options.add_argument("--cache", help="a folder that keeps the peers' errors between runs")
    arguments = options.parse_args()
    memory = joblib.Memory(arguments.cache, verbose=0)
    parts = {"defaults": partial(defaults, memory=memory), "paper": paper}
    parts |= {
        each.__name__: partial(each, seeds=range(arguments.seeds)) for each in (search, products)
    }
    for name in arguments.parts:
        parts[name](arguments.data, arguments.sets or set_names(arguments.data))
