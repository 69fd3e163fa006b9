"""Time the ONNX export in onnxruntime, beside LightGBM's export through onnxmltools.

    python benchmarks/onnx_speed.py DATA_FOLDER

Both train with their defaults. The hamboost model is also cut short where its test error first
reaches LightGBM's. Times are the least CPU time of five runs on one thread, for all outputs.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import pandas as pd
from onnxmltools.convert.common.data_types import FloatTensorType

from hamboost import HamBoostClassifier, Model
from hamboost.arrays import Array, Floats
from hamboost.exporters.onnx_graph import onnx_bytes
from hamboost.forest import Forest

SETS = ["pendigits", "optdigits", "letter", "usps", "isolet"]
SINGLE_ROWS, EXPORTED_TREES = 300, 10_000


def read(path: Path) -> tuple[Floats, Array]:
    frame = pd.read_csv(path)
    labels = frame.pop("label").to_numpy()
    return np.ascontiguousarray(frame.to_numpy(np.float32)), labels


def least_time(job: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def microseconds(content: bytes, X: Floats) -> Array:
    """For a row alone, and for a row of a batch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    run = onnxruntime.InferenceSession(content, options).run
    rows = X[:SINGLE_ROWS, np.newaxis]
    alone = least_time(lambda: [run(None, {"features": row}) for row in rows]) / len(rows)
    return 1e6 * np.array([alone, least_time(lambda: run(None, {"features": X})) / len(X)])


def cut_to(model: Model, X: Floats, y: Array, error: float) -> Model:
    for count, scores in enumerate(model.staged_scores(X), start=1):
        if (model.labels(scores) != y).mean() <= error:
            return replace(model, forest=model.forest.head(count))
    return model


def compare(folder: Path) -> Model:
    (X, y), (X_test, y_test) = read(folder / "train.csv.gz"), read(folder / "test.csv.gz")
    peer = lightgbm.LGBMClassifier(verbose=-1).fit(X, y)
    peer_error = (peer.predict(X_test) != y_test).mean()
    inputs = [("features", FloatTensorType([None, X.shape[1]]))]
    peer_file = onnxmltools.convert_lightgbm(peer, initial_types=inputs, zipmap=False)
    model = HamBoostClassifier().fit(X, y).model_

    files = {"LightGBM": (peer_file.SerializeToString(), peer_error)}
    for each in (model, cut_to(model, X_test, y_test, peer_error)):
        error = (each.predict(X_test) != y_test).mean()
        files[f"hamboost, {len(each.forest):,} trees"] = onnx_bytes(each), error
    times = {name: microseconds(content, X_test) for name, (content, _) in files.items()}
    for name, (content, error) in files.items():
        gains = times["LightGBM"] / times[name]
        cells = [f"{us:.1f} ({gain:.1f}x)" for us, gain in zip(times[name], gains, strict=True)]
        size = f"{len(content) / 1e6:.2f}"
        print(
            f"| {folder.name} | {name} | {error:.2%} | {size} | {' | '.join(cells)} |", flush=True
        )
    return model


def time_export(model: Model) -> None:
    trees = [model.forest[at % len(model.forest)]._replace(alpha=1) for at in range(EXPORTED_TREES)]
    large = replace(model, forest=Forest.from_trees(trees))
    print(f"\nExporting {large}: {least_time(lambda: onnx_bytes(large), repeats=1):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds letter/train.csv.gz and so on")
    parser.add_argument("--sets", nargs="+", default=SETS)
    arguments = parser.parse_args()

    print("| Data | Model | Test error | MB | One row (µs) | In a batch (µs) |")
    print("|---|---|--:|--:|--:|--:|")
    models = [compare(arguments.data / name) for name in arguments.sets]
    time_export(max(models, key=lambda model: model.forest.votes.size / len(model.forest)))


if __name__ == "__main__":
    main()
