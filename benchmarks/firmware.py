"""Measure the C's flash and instructions on emulated chips, and what early exit saves.

    python benchmarks/firmware.py DATA_FOLDER

Input is int16, and alphas have 4 bits. Errors are over all test rows, and instructions are the
mean over evenly spaced ones.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hamboost import HamBoostClassifier, Model
from hamboost.chips.catalog import CHIPS
from hamboost.chips.measure import TooLargeError, footprint, profile
from hamboost.deployment import Target

# The data set, the nodes in a tree, and the trees.
SIZES = [("pendigits", 12, 34), ("pendigits", 12, 150), ("letter", 12, 100), ("letter", 15, 330)]
EARLY_EXIT = [("pendigits", 15, 500), ("letter", 15, 300)]
M4, INPUT = "cortex-m4", "int16"


class Case:
    def __init__(
        self, folder: Path, nodes: int, trees: int, rows: int, early: bool = False
    ) -> None:
        train, self.X = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
        labels, self.y = train.pop("label"), self.X.pop("label")
        settings = {"n_nodes": nodes, "alpha_bits": 4, "early_exit": early, "random_state": 0}
        self.model = HamBoostClassifier(trees, **settings).fit(train, labels).model_
        self.counted = self.model.encode(self.X)[:: max(len(self.X) // rows, 1)]
        self.title = f"{folder.name}, {trees} trees of {nodes}"

    def error(self, model: Model) -> float:
        predict = model.predict_early if model.early_exit else model.predict
        return float(np.mean(predict(self.X) != self.y))

    def cost(self, model: Model, mcu: str = M4) -> list[str]:
        """Flash, code, stack and instructions."""
        size, speed = footprint(model, mcu, INPUT), profile(model, mcu, INPUT, self.counted)
        figures = (size.flash, size.code, speed.stack, round(speed.mean_instructions))
        return [f"{figure:,}" for figure in figures]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*titles: str) -> None:
    print()
    row(*titles, "Flash (B)", "Code (B)", "Stack (B)", "Instructions")
    print(f"|---|---|{'--:|' * (len(titles) + 2)}")


def packed(model: Model, mcu: str = M4) -> Model:
    return replace(model, target=Target(mcu, INPUT))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds letter/train.csv.gz and so on")
    parser.add_argument("--rows", type=int, default=200, help="rows to count instructions on")
    arguments = parser.parse_args()

    cases = [Case(arguments.data / name, *size, arguments.rows) for name, *size in SIZES]
    heading("Model", "Layout", "Test error")
    for case in cases:
        for layout, model in {"fast": case.model, "smallest": packed(case.model)}.items():
            row(case.title, layout, f"{case.error(model):.2%}", *case.cost(model))

    heading("Model", "Chip")
    for case in cases[0], cases[2]:
        for mcu in CHIPS:
            try:
                row(case.title, mcu, *case.cost(packed(case.model, mcu), mcu))
            except TooLargeError:
                row(case.title, mcu, "too large", "", "", "")

    heading("Model", "Entry", "Test error")
    for name, *size in EARLY_EXIT:
        case = Case(arguments.data / name, *size, arguments.rows, early=True)
        entries = {"predict": replace(case.model, early_exit=None), "predict_early": case.model}
        for entry, model in entries.items():
            row(case.title, entry, f"{case.error(model):.2%}", *case.cost(model))


if __name__ == "__main__":
    main()
