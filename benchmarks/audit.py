"""How many swapped labels `hamboost audit` puts first.

    python benchmarks/audit.py DATA_FOLDER

In each set, 5% of the training labels become another class at random. The figure is their share
among as many of the first suspects.
"""

import time

import numpy as np
import pandas as pd
import signals
from common import heading, load, parser, row

from hamboost.audit.findings import audit
from hamboost.data.load.examples import Examples
from hamboost.trainer.fitting import Run
from hamboost.windows.given import recipe_for

SETS = ["pendigits", "segment", "wdbc", "NATOPS", "PLAID"]
SWAPPED, SEEDS = 0.05, (0, 1, 2)


def share_found(X: object, y: np.ndarray, are_signals: bool, seed: int) -> float:
    random, y = np.random.default_rng(seed), np.unique(y, return_inverse=True)[1]
    swapped = random.permutation(len(y))[: round(SWAPPED * len(y))]
    y[swapped] = (y[swapped] + random.integers(1, y.max() + 1, len(swapped))) % (y.max() + 1)
    origins, recipe = pd.DataFrame({"row": range(len(y))}), recipe_for(X) if are_signals else None
    found = audit(Examples(X, y, recipe=recipe, origins=origins), Run.of(seed, None)).labels
    return float(np.isin(swapped, [each["row"] for each in found[: len(swapped)]]).mean())


def main() -> None:
    arguments = parser(__doc__).parse_args()
    heading("Swapped labels among the first suspects", "Data", "Examples", "Found (%)", "Time (s)")
    for name in arguments.sets or SETS:
        are_signals = name in signals.names(arguments.data)
        data, start = (
            (signals.load if are_signals else load)(arguments.data, name),
            time.perf_counter(),
        )
        found = np.mean([share_found(data.X, data.y, are_signals, seed) for seed in SEEDS])
        seconds = (time.perf_counter() - start) / len(SEEDS)
        row(name, f"{len(data.y):,}", f"{100 * found:.0f}", f"{seconds:.1f}")


if __name__ == "__main__":
    main()
