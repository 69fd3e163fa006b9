"""Raw signals: the default fit and two budgets, beside MiniRocket.

    python benchmarks/signals.py DATA_FOLDER

Every fit sees only the training rows. MiniRocket is aeon's, with its ridge classifier, on takes
padded with zeros. Instructions are the emulator's most over the longest test windows. The exit
status is 1 if ONNX or any chip gives another score than Python.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from common import heading, parser, row
from common import seconds as least_seconds

from hamboost import HamBoostClassifier, Model
from hamboost.chips import measure
from hamboost.chips.probes.inputs import inputs_of
from hamboost.exporters.onnx.graph import onnx_bytes
from hamboost.verify import parity

BUDGETS = ("8k", "4k")
SHAPES = [(count, 128, 6) for count in (100, 1_000, 10_000, 100_000)]
SHAPES += [(1_000, length, 6) for length in (1_280, 12_800)]
TIMED_SETS, TIMED_WINDOWS = ("UCIHAR", "CWRU_load"), 100
PROFILED_WINDOWS, VERIFIED_WINDOWS = 3, 10


class Signals(NamedTuple):
    name: str
    X: Any  # an array, or a list where the lengths differ
    y: np.ndarray
    groups: np.ndarray | None
    X_test: Any
    y_test: np.ndarray


def load(folder: Path, name: str) -> Signals:
    file = np.load(folder / "signals" / f"{name}.npz")
    X, X_test = (unpadded(file[part]) for part in ("X_train", "X_test"))
    return Signals(name, X, file["y_train"], file.get("g_train"), X_test, file["y_test"])


def names(folder: Path) -> list[str]:
    return sorted(path.stem for path in (folder / "signals").glob("*.npz"))


def unpadded(X: np.ndarray) -> Any:
    return [take[~np.isnan(take).any(axis=1)] for take in X] if np.isnan(X).any() else X


def fit(data: Signals, **options: Any) -> tuple[Model, float, float]:
    """The model, its test error, and the seconds that the fit took."""
    start = time.perf_counter()
    fitted = HamBoostClassifier(**options).fit(data.X, data.y, groups=data.groups)
    seconds = time.perf_counter() - start
    return fitted.model_, 1 - fitted.score(data.X_test, data.y_test), seconds


def minirocket_classifier(seed: int) -> Any:
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(n_jobs=-1, random_state=seed)


def minirocket(data: Signals, seed: int) -> tuple[float, float]:
    longest = max(len(take) for part in (data.X, data.X_test) for take in part)
    X, X_test = (
        np.array([np.pad(take, ((0, longest - len(take)), (0, 0))).T for take in part])
        for part in (data.X, data.X_test)
    )
    start = time.perf_counter()
    fitted = minirocket_classifier(seed).fit(X, data.y)
    seconds = time.perf_counter() - start
    return 1 - fitted.score(X_test, data.y_test), seconds


def is_exact(model: Model, data: Signals, back_ends: list[str]) -> bool:
    windows = inputs_of(model, data.X_test[:VERIFIED_WINDOWS])
    return all(verdict.ok for verdict in parity.verify(model, back_ends, windows))


def report_default(sets: list[Signals], seeds: int) -> bool:
    columns = ("hamboost", "MiniRocket", "Our fit (s)", "Its fit (s)", "Features kept")
    heading("Default test error, in percent", "Data", *columns)
    errors, exact = [], True
    minirocket(sets[0]._replace(X=sets[0].X[::5], y=sets[0].y[::5]), 0)  # compiles it
    for data in sets:
        models, ours, seconds = zip(
            *(fit(data, random_state=seed) for seed in range(seeds)), strict=True
        )
        theirs, their_seconds = minirocket(data, 0)
        errors.append((100 * np.mean(ours), 100 * theirs))
        figures = (*errors[-1], max(seconds), their_seconds)
        row(data.name, *(f"{each:.1f}" for each in figures), f"{len(models[0].columns):,}")
        exact &= is_exact(models[0], data, ["host", "onnx"])
    row("Mean", *(f"{each:.2f}" for each in np.mean(errors, axis=0)), "", "", "")
    return exact


def report_budget(sets: list[Signals], seeds: int, flash: str) -> bool:
    columns = ("Test error (%)", "Flash (B)", "Features", "Most instructions", "Fit (s)")
    heading(f"{flash} on a Cortex-M4", "Data", *columns)
    errors, exact = [], True
    for data in sets:
        fits = [fit(data, flash=flash, mcu="cortex-m4", random_state=seed) for seed in range(seeds)]
        models, ours, seconds = zip(*fits, strict=True)
        longest = sorted(data.X_test, key=len)[-PROFILED_WINDOWS:]
        profiles = [
            measure.profile(each, "cortex-m4", None, inputs_of(each, longest)) for each in models
        ]
        most = (
            max(measure.footprint(each, "cortex-m4").flash for each in models),
            max(len(each.columns) for each in models),
            max(each.max_instructions for each in profiles),
        )
        errors.append(100 * np.mean(ours))
        row(data.name, f"{errors[-1]:.1f}", *(f"{each:,}" for each in most), f"{max(seconds):.0f}")
        exact &= is_exact(models[0], data, ["onnx", "cortex-m4"])
    row("Mean", f"{np.mean(errors):.2f}", "", "", "", "")
    return exact


def report_prediction(sets: list[Signals]) -> None:
    def milliseconds(predict: Any, batch: Any) -> str:
        predict(batch[:1])  # which may compile
        one, many = (least_seconds(partial(predict, part), 0.5) for part in (batch[:1], batch))
        return f"{1e3 * one:.2g} / {1e3 * many / len(batch):.2g}"

    title = "Milliseconds for a window: alone / in a batch"
    heading(title, "Data", "Python", "onnxruntime", "Python, 8k", "onnxruntime, 8k", "MiniRocket")
    for data in (each for each in sets if each.name in TIMED_SETS):
        batch, cells = np.float32(data.X_test[:TIMED_WINDOWS]), []
        for options in ({}, {"flash": "8k"}):
            model = fit(data, **options)[0]
            run = onnxruntime.InferenceSession(onnx_bytes(model)).run
            cells.append(milliseconds(model.predict, batch))
            cells.append(milliseconds(lambda X, run=run: run(["label"], {"samples": X}), batch))
        peer = minirocket_classifier(0).fit(data.X.transpose(0, 2, 1), data.y)
        row(data.name, *cells, milliseconds(peer.predict, batch.transpose(0, 2, 1).copy()))


def fit_generated(shape: tuple[int, int, int]) -> tuple[float, int]:
    """The seconds and the process's peak megabytes, on six classes of noisy waves."""
    load_kernels()
    random, time_of_sample = np.random.default_rng(0), np.linspace(0, 30, shape[1])
    y, X = random.integers(6, size=shape[0]), random.standard_normal(shape, np.float32)
    for window, label in zip(X, y, strict=True):
        window[:, label] += 0.3 * np.sin(time_of_sample + random.uniform(0, 7))
    start = time.perf_counter()
    HamBoostClassifier().fit(X, y)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def report_scaling() -> None:
    heading("Time against size", "Windows", "Samples", "Axes", "Fit (s)", "Peak memory (MB)")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for shape, (seconds, peak) in zip(SHAPES, fresh.map(fit_generated, SHAPES), strict=True):
            row(*(f"{each:,}" for each in shape), f"{seconds:.1f}", f"{peak:,}")


def load_kernels() -> None:
    HamBoostClassifier(2, pairs=True).fit(np.random.default_rng(0).random((8, 9, 1)), [0, 1] * 4)


def main() -> int:
    options = parser(__doc__, parts=["scaling", "default", "prediction", *BUDGETS])
    options.add_argument("--seeds", type=int, default=3, help="fits to average")
    arguments = options.parse_args()
    load_kernels()
    if "scaling" in arguments.parts:
        report_scaling()
    sets = [load(arguments.data, name) for name in arguments.sets or names(arguments.data)]
    exact = "default" not in arguments.parts or report_default(sets, arguments.seeds)
    if "prediction" in arguments.parts:
        report_prediction(sets)
    for flash in (each for each in BUDGETS if each in arguments.parts):
        exact &= report_budget(sets, arguments.seeds, flash)
    if not exact:
        print("\nSOME SCORES DIFFER.")
    return 0 if exact else 1


if __name__ == "__main__":
    sys.exit(main())
