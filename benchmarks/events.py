"""Events in streams that are spliced from takes that training never saw.

    python benchmarks/events.py DATA_FOLDER

motionsense has its own test takes, and of magic_wand the last third of each class is held out.
"""

from pathlib import Path

import numpy as np
from common import heading, parser, row

from hamboost import HamBoostClassifier
from hamboost.chips.measure import stream_cost
from hamboost.data.load.for_training import load_for_training
from hamboost.data.paths.parts import to_train
from hamboost.event_metrics import evaluate_events, takes_for

RATES = {"motionsense": 62.5, "magic_wand": 30.0}  # the second is an estimate
MCU = "cortex-m4"


def split_takes(folder: Path) -> tuple[list, np.ndarray, np.ndarray]:
    """The takes, their labels, and which are for testing."""
    parts = to_train([folder], [], hold_out=True)
    read = [
        load_for_training(each, label=[], window="takes")
        for each in (parts.train, parts.test)
        if each
    ]
    takes, y = [take for each in read for take in each.X], np.concatenate([each.y for each in read])
    is_test = np.arange(len(y)) >= len(read[0])
    for label in np.unique(y) if len(read) == 1 else ():
        own = np.flatnonzero(y == label)
        is_test[own[len(own) * 2 // 3 :]] = True
    return takes, y, is_test


def main() -> None:
    arguments = parser(__doc__).parse_args()
    titles = (
        "Events",
        "Caught once (%)",
        "Doubled",
        "False alarms an hour",
        "Without wrong labels",
        "Delay (s)",
    )
    heading("Events", "Data", "Budget", *titles, "Slowest call", "Spread")
    for name in arguments.sets or RATES:
        takes, y, is_test = split_takes(arguments.data / "recordings" / name)

        def some(
            chosen: np.ndarray, takes: list = takes, y: np.ndarray = y
        ) -> tuple[list, np.ndarray]:
            return [takes[at] for at in np.flatnonzero(chosen)], y[chosen]

        for flash in (None, "8k"):
            model = HamBoostClassifier(events=True, flash=flash).fit(*some(~is_test)).model_
            figures, rate = evaluate_events(model, *some(is_test)), RATES[name]
            # A take of background that moves far more than any in training has a wrong label.
            quiet = y == model.classes[model.events.background]
            movement = np.array([take.std(axis=0).sum() for take in takes])
            is_wrong = quiet & (movement > 3 * movement[quiet & ~is_test].max())
            sound = evaluate_events(model, *some(is_test & ~is_wrong)).false_alarms_an_hour(rate)
            window = takes_for(model, *some(is_test)).samples[0]
            calls = [stream_cost(model, MCU, window, each).slowest_call for each in (False, True)]
            row(
                name,
                flash or "none",
                figures.events,
                f"{100 - 100 * figures.error:.1f}",
                figures.doubled,
                f"{figures.false_alarms_an_hour(rate):.1f}",
                f"{sound:.1f} ({is_wrong.sum()} takes)",
                f"{np.median(figures.delays) / rate:+.2f}",
                *(f"{each:,}" for each in calls),
            )


if __name__ == "__main__":
    main()
