"""What the benchmarks share: the data sets, the peers, timing and printing."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from hamboost import Model

PAPER_SETS = ["pendigits", "optdigits", "letter", "usps", "isolet"]


class Data(NamedTuple):
    """X is a float32 array, or a frame where there is text. y holds class indices, or 0/1 rows."""

    name: str
    X: Any
    y: Any
    X_test: Any
    y_test: Any

    def error(self, predicted: Any) -> float:
        return float((np.asarray(predicted) != self.y_test).mean())


def parser(description: str | None, parts: Sequence[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the data folder; see docs/benchmarks.md")
    parser.add_argument("--sets", nargs="+", help="only these data sets")
    if parts:
        parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    return parser


def set_names(folder: Path) -> list[str]:
    """Every table in the folder, the paper's five first."""
    found = {path.parent.name for path in folder.glob("*/*.csv.gz")}
    return [name for name in PAPER_SETS if name in found] + sorted(found - set(PAPER_SETS))


def splits(folder: Path, name: str, n_folds: int = 5, seed: int = 0) -> Iterator[Data]:
    """A set's standard split, or else stratified folds."""
    files = [folder / name / f"{part}.csv.gz" for part in ("train", "test", "all")]
    frames = [pd.read_csv(file) for file in files if file.exists()]
    X = pd.concat(frames, ignore_index=True)
    labels = [column for column in X if column.startswith("label")]
    y = X[labels].to_numpy() if len(labels) > 1 else np.unique(X["label"], return_inverse=True)[1]
    X = X.drop(columns=labels)
    if text := X.select_dtypes(exclude="number").columns.tolist():
        X = X.astype(dict.fromkeys(text, "category"))
    else:
        X = np.ascontiguousarray(X.to_numpy(np.float32))
    if len(frames) == 2:
        tests = [np.arange(len(y)) >= len(frames[0])]
    else:
        shuffled = np.random.default_rng(seed).permutation(len(y))
        place = np.argsort(shuffled[np.argsort(y[shuffled], kind="stable")])
        tests = [place % n_folds == fold for fold in range(n_folds)]
    for test in tests:
        yield Data(name, X[~test], y[~test], X[test], y[test])


def load(folder: Path, name: str) -> Data:
    return next(splits(folder, name))


def generate(n_rows: int, n_columns: int, n_classes: int, kind: str = "float") -> Data:
    """Gaussian clusters with 2% wrong labels. `kind` is float, integer, missing, text or labels."""
    n_test, random = 10_000, np.random.default_rng(0)
    X, y = make_classification(
        n_rows + n_test,
        n_columns,
        n_informative=min(n_columns, 16),
        n_redundant=min(n_columns - min(n_columns, 16), n_columns // 5),
        n_classes=1 << n_classes if kind == "labels" else n_classes,
        class_sep=1.5,
        flip_y=0.02,
        random_state=0,
    )
    X = np.ascontiguousarray(X, np.float32)
    if kind == "integer":
        X = np.rint(X * 8)
    elif kind == "missing":
        X[random.random(X.shape) < 0.1] = np.nan
    elif kind == "text":
        X = pd.DataFrame(X).rename(columns=str)
        for name in X.columns[::2]:
            words = random.permutation([f"c{code}" for code in range(12)])
            X[name] = pd.Categorical(words[pd.qcut(X[name], 12, labels=False)])
    elif kind == "labels":
        y = y[:, None] >> np.arange(n_classes) & 1
    name = f"{n_rows:,} x {n_columns:,} {kind}, {n_classes} {'labels' if y.ndim > 1 else 'classes'}"
    return Data(name.replace(" labels,", " float,"), X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def peer(name: str, data: Data, threads: int | None, seed: int = 0, **settings: Any) -> Any:
    """An unfitted peer with its defaults. LightGBM and XGBoost take text as categories."""
    from sklearn.multioutput import MultiOutputClassifier

    settings |= {"n_jobs": threads, "random_state": seed}
    if name == "LightGBM":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(verbose=-1, **settings)
        return MultiOutputClassifier(model) if data.y.ndim > 1 else model
    if name == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier(enable_categorical=True, **settings)
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    model = RandomForestClassifier(**settings)
    if name == "CatBoost":
        from catboost import CatBoostClassifier

        model = CatBoostClassifier(verbose=0, allow_writing_files=False, random_state=seed)
    is_frame = isinstance(data.X, pd.DataFrame)
    return make_pipeline(FunctionTransformer(pd.get_dummies), model) if is_frame else model


def trees_to_reach(model: Model, data: Data, error: float) -> int | None:
    """How many of the model's first trees have at most this test error."""
    stages = enumerate(model.staged_scores(data.X_test), start=1)
    return next((n for n, scores in stages if data.error(model.labels(scores)) <= error), None)


def seconds(job: Callable[[], object], patience: float = 2.0) -> float:
    """The least wall time of up to seven runs, starting no new one after `patience` seconds."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < patience:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
