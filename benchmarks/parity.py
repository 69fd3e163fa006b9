"""Count differing scores between Python, onnxruntime, the host's C and the emulated chips.

    python benchmarks/parity.py DATA_FOLDER

Each set is trained as stumps and as trees, and verified on its test rows and on generated ones.
Seeded random models follow, which take every input type and every layout of the tables. The exit
status is 1 if anything differs.
"""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from hamboost import HamBoostClassifier, Model
from hamboost.arrays import Floats
from hamboost.chips import parity
from hamboost.chips.catalog import CHIPS
from hamboost.chips.measure import TooLargeError

SETS = ["pendigits", "optdigits", "letter", "usps", "isolet", "adult", "horse_colic", "emotions"]
SHAPES = {
    "stumps": {"n_nodes": 1, "n_estimators": 200},
    "trees": {"n_nodes": 12, "n_estimators": 100},
}


def read(folder: Path, part: str) -> tuple[pd.DataFrame, pd.DataFrame | pd.Series]:
    path = folder / f"{part}.csv.gz"
    frame = pd.read_csv(path if path.exists() else folder / "all.csv.gz")
    labels = [name for name in frame if name.startswith("label")]
    return frame.drop(columns=labels), frame[labels].squeeze(axis=1)


def tally(
    cases: Iterable[tuple[Model, Floats | None, str | None]], target: str, chip_rows: int
) -> tuple[str, bool]:
    """A table's cell for these models, rows and input types, and whether all of them passed."""
    verdicts = []
    for model, features, input in cases:
        rows = features[:chip_rows] if features is not None and target in CHIPS else features
        try:
            verdicts += parity.verify(model, [target], rows, input=input)
        except TooLargeError:
            continue
    for verdict in verdicts:
        if not verdict.ok:
            print(verdict, file=sys.stderr)
    differing, total = sum(each.differing for each in verdicts), sum(each.rows for each in verdicts)
    cell = f"{differing:,} of {total:,}" if verdicts else "too large"
    return (cell, True) if all(each.ok for each in verdicts) else (f"FAILED: {cell}", False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds letter/train.csv.gz and so on")
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--random", type=int, default=30, help="the number of random models")
    parser.add_argument("--chip-rows", type=int, default=200, help="test rows on each chip")
    arguments = parser.parse_args()
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from c_models import varied_model

    passed = []

    def report(title: str, cases: list[tuple[Model, Floats | None, str | None]]) -> None:
        cells = [tally(cases, target, arguments.chip_rows) for target in parity.TARGETS]
        passed.extend(ok for _, ok in cells)
        print(f"| {title} | {' | '.join(cell for cell, _ in cells)} |", flush=True)

    print(f"| Model | {' | '.join(parity.TARGETS)} |\n|---|{'--:|' * len(parity.TARGETS)}")
    for name in arguments.sets:
        (X, y), (test, _) = (read(arguments.data / name, part) for part in ("train", "test"))
        is_short = all(dtype.kind == "i" for dtype in X.dtypes) and X.abs().max().max() < 2**15
        input = "int16" if is_short else "float"
        for shape, settings in SHAPES.items():
            model = HamBoostClassifier(**settings, random_state=0).fit(X, y).model_
            report(f"{name}, {shape}, {input}", [(model, model.encode(test), input)])
    if count := arguments.random:
        report(
            f"{count} random models", [(varied_model(seed), None, None) for seed in range(count)]
        )
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
