"""What unknown, events and the layout for speed cost through each interface, on generated data."""

import ctypes
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from common import generate, heading, row, seconds
from sklearn.ensemble import IsolationForest

from hamboost import HamBoostClassifier, Model, export_c
from hamboost.exporters.onnx.graph import onnx_bytes

TABLES, ROWS = [(500, 12, 3), (50_000, 40, 10)], 2_000
LOOP = """#include "model.h"
int run(const {input} *rows, int count) {{
    int total = 0;
    {start}
    for (int at = 0; at < count; at++) total += {call};
    return total;
}}
"""


def microseconds(job: Any, count: int) -> str:
    return f"{1e6 * seconds(job, patience=0.5) / count:.3g}"


def in_c(
    model: Model, rows: np.ndarray, call: str, start: str = "", optimize: str | None = None
) -> str:
    with TemporaryDirectory() as folder:
        source = export_c(model, folder, optimize=optimize)[1]
        input = "int16_t" if model.recipe else "float"
        Path(folder, "loop.c").write_text(LOOP.format(input=input, call=call, start=start))
        library = Path(folder, "model.so")
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", source, "loop.c", "-o", library],
            cwd=folder,
            check=True,
        )
        run = ctypes.CDLL(str(library)).run
        return microseconds(partial(run, ctypes.c_void_p(rows.ctypes.data), len(rows)), len(rows))


def in_onnxruntime(model: Model, feed: dict[str, np.ndarray]) -> str:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx_bytes(model), options)
    return microseconds(partial(session.run, None, feed), len(next(iter(feed.values()))))


def by_command(model: Model, table: pd.DataFrame, *options: str) -> str:
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model.json"))
        table.to_csv(Path(folder, "rows.csv"), index=False)
        command = [sys.executable, "-m", "hamboost", "predict", "model.json", "rows.csv", *options]
        job = partial(subprocess.run, command, cwd=folder, capture_output=True, check=True)
        return f"{seconds(job, patience=1):.2f}"


def tables() -> None:
    titles = ("Fit (s)", "Python (µs)", "onnxruntime (µs)", "C (µs)", "predict (s)")
    heading(
        f"Unknown and speed on tables: for one of {ROWS:,} rows, and the command for all",
        "Data",
        *titles,
    )
    for data in (generate(*shape) for shape in TABLES):
        X, given = data.X_test[:ROWS], "(rows + at * MODEL_N_FEATURES)"
        for name, unknown in (("plain", False), ("with unknown", True)):
            fitter = HamBoostClassifier(100, n_nodes=16, unknown=unknown, n_jobs=1)
            fit, model = seconds(partial(fitter.fit, data.X, data.y), 1), fitter.model_
            python = microseconds(partial(model.is_known if unknown else model.predict, X), ROWS)
            c = in_c(model, X, f"model_predict{'_known' * unknown}{given}")
            if not unknown:
                c += f"; for speed {in_c(model, X, f'model_predict{given}', optimize='speed')}"
            command = by_command(model, pd.DataFrame(X).add_prefix("x"))
            row(
                f"{data.name}, {name}",
                f"{fit:.2g}",
                python,
                in_onnxruntime(model, {"features": X}),
                c,
                command,
            )
        peer = IsolationForest(n_jobs=1)
        fit = seconds(partial(peer.fit, data.X), 1)
        row(
            "scikit-learn's isolation forest alone",
            f"{fit:.2g}",
            microseconds(partial(peer.predict, X), ROWS),
            "",
            "",
            "",
        )


def events() -> None:
    titles = ("Fit (s)", "Python (µs)", "onnxruntime (µs)", "C (µs)", "predict (s)")
    heading("Events: for a sample, and the command for an hour at 50 Hz", "Takes", *titles)
    random, time = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 50)[:, None]
    for count in (30, 3_000):
        y = np.arange(count) % 3
        takes = np.sin(y[:, None, None] * time * [1, 2, 3]) + random.normal(0, 0.2, (count, 50, 3))
        fitter = HamBoostClassifier(events=True, background=0)
        fit, model = seconds(partial(fitter.fit, takes, y), 1e-9), fitter.model_
        stream, (length, hop) = np.float32(np.resize(takes, (180_000, 3))), model.recipe.framing
        some = stream[: 300 * hop]
        windows = np.resize(stream, (30, length, 3))
        per_window = float(in_onnxruntime(model, {"samples": windows}))
        samples = np.int16(some * model.recipe.scale)
        c = in_c(model, samples, "model_push(&state, rows + 3 * at)", "static model_state_t state;")
        command = by_command(model, pd.DataFrame(stream).add_prefix("x"), "--events")
        python = microseconds(partial(model.find_events, some), len(some))
        row(f"{count:,}", f"{fit:.2g}", python, f"{per_window / hop:.3g}", c, command)


def run() -> None:
    tables()
    events()
