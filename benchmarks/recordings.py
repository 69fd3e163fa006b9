"""From raw recordings to firmware: accuracy in 8k, parity on every target, and the fit on an Uno.

    python benchmarks/recordings.py DATA_FOLDER

Errors are pooled over five folds that never split a recording. The random forest has
scikit-learn's defaults and the sixteen summaries of each channel.
The exit status is 1 if any target's scores differ.
"""

import sys

import numpy as np
from common import heading, parser, row
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold

from hamboost import Model
from hamboost.chips import measure
from hamboost.chips.catalog import CHIPS
from hamboost.chips.probes.inputs import inputs_of, spread
from hamboost.data.load.examples import Examples
from hamboost.data.load.for_training import load_for_training
from hamboost.trainer.fitting import Run
from hamboost.training.options import Options
from hamboost.training.pipeline import train
from hamboost.training.prepare import prepare
from hamboost.verify import parity
from hamboost.windows.samples import window_features

WINDOWS = {"st_har": 52, "magic_wand": "whole"}
CHIP_WINDOWS = 30


def build(examples: Examples, flash: str, mcu: str, jobs: int | None) -> Model:
    """As `hamboost train --flash FLASH --mcu MCU` does."""
    problem = prepare(examples.X, examples.y, groups=examples.groups, recipe=examples.recipe)
    return train(problem, Options(validate=True, mcu=mcu, flash=flash), Run.of(0, jobs)).model


def report_errors(name: str, examples: Examples, jobs: int | None) -> None:
    features, y = window_features(examples.recipe, examples.X), examples.y
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    on_uno, ours, theirs, flash = [], [], [], []
    for _, held_out in folds.split(features, y, examples.groups):
        test = np.isin(np.arange(len(y)), held_out)
        model = build(examples.take(~test), "8k", "cortex-m0", jobs)
        small = build(examples.take(~test), "4k", "avr", jobs)
        on_uno.append(int((small.predict(examples.take(test).X) != y[test]).sum()))
        forest = RandomForestClassifier(random_state=0).fit(features[~test], y[~test])
        ours.append(int((model.predict(examples.take(test).X) != y[test]).sum()))
        theirs.append(int((forest.predict(features[test]) != y[test]).sum()))
        flash.append(measure.footprint(model, "cortex-m0").flash)
    errors = [f"{sum(wrong) / len(y):.2%} {wrong}" for wrong in (on_uno, ours, theirs)]
    row(name, f"{len(y):,}", *errors, f"{min(flash):,} to {max(flash):,}")


def report_fit(name: str, model: Model, examples: Examples) -> None:
    windows = inputs_of(model, examples.X)
    footprint, state = measure.footprint(model, "avr"), measure.caller_ram(model, windows)
    profile = measure.profile(model, "avr", None, spread(windows, CHIP_WINDOWS))
    sizes = (footprint.flash, footprint.code, state, profile.stack)
    ram = footprint.ram + state + profile.stack
    figures = (len(model.forest.used_features), *sizes, ram, profile.max_instructions)
    row(name, *(f"{figure:,}" for figure in figures))


def report_parity(name: str, model: Model, examples: Examples) -> bool:
    windows = inputs_of(model, examples.X)
    verdicts = [
        verdict
        for target in parity.BACK_ENDS
        for verdict in parity.verify(
            model, [target], spread(windows, CHIP_WINDOWS) if target in CHIPS else windows
        )
    ]
    row(name, *(f"{'FAILED: ' * (not v.ok)}{v.differing:,} of {v.rows:,}" for v in verdicts))
    return all(verdict.ok for verdict in verdicts)


def main() -> int:
    options = parser(__doc__, parts=["uno", "error"])
    options.add_argument("--jobs", type=int, help="threads; by default one for each core")
    arguments = options.parse_args()
    sets = {
        name: load_for_training(
            [arguments.data / "recordings" / name], label=[], window=WINDOWS[name]
        )
        for name in arguments.sets or WINDOWS
    }
    passed = True
    if "uno" in arguments.parts:
        models = {name: build(sets[name], "4k", "avr", arguments.jobs) for name in sets}
        sizes = (f"{what} (B)" for what in ("Flash", "Code", "State", "Stack", "RAM"))
        heading("4k on an ATmega328P", "Data", "Features", *sizes, "Most cycles")
        for name, model in models.items():
            report_fit(name, model, sets[name])
        heading("Windows that differ from Python's", "Data", *parity.BACK_ENDS)
        for name, model in models.items():
            passed &= report_parity(name, model, sets[name])
    if "error" in arguments.parts:
        columns = ("Windows", "4k on AVR", "8k on Cortex-M0", "Random forest", "Flash (B)")
        heading("Error on held-out recordings [mistakes in each fold]", "Data", *columns)
        for name, examples in sets.items():
            report_errors(name, examples, arguments.jobs)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
