"""Measure the C's flash and instructions on emulated chips, and what early exit saves.

    python benchmarks/firmware.py DATA_FOLDER

Input is int16, and alphas have 4 bits. Errors are over all test rows, and instructions (on AVR,
cycles) are the mean over about 200 evenly spaced ones.
"""

from dataclasses import replace

from common import Data, heading, load, parser, row

from hamboost import HamBoostClassifier, Model
from hamboost.chips.catalog import CHIPS
from hamboost.chips.measure import footprint, profile

# For each data set, numbers of trees and of nodes in a tree.
SIZES = {"pendigits": [(34, 12), (150, 12)], "letter": [(100, 12), (330, 15)]}
EARLY_EXIT = {"pendigits": (500, 15), "letter": (300, 15)}
M4, INPUT, COUNTED_ROWS = "cortex-m4", "int16", 200
FIGURES = ("Test error", "Flash (B)", "Code (B)", "Stack (B)", "Instructions")


def train(data: Data, trees: int, nodes: int, early_exit: bool = False) -> Model:
    classifier = HamBoostClassifier(
        trees, n_nodes=nodes, alpha_bits=4, early_exit=early_exit, random_state=0
    )
    return classifier.fit(data.X, data.y).model_


def report(data: Data, model: Model, variant: str, mcu: str = M4) -> None:
    predict = model.predict_early if model.early_exit else model.predict
    counted = data.X_test[:: len(data.X_test) // COUNTED_ROWS]
    size, speed = footprint(model, mcu, INPUT), profile(model, mcu, INPUT, counted)
    figures = (size.flash, size.code, speed.stack, round(speed.mean_instructions))
    row(
        f"{data.name}, {len(model.forest)} trees of {model.forest.size.max()}",
        variant,
        f"{data.error(predict(data.X_test)):.2%}",
        *(f"{figure:,}" for figure in figures),
    )


def main() -> None:
    arguments = parser(__doc__).parse_args()
    sets = [load(arguments.data, name) for name in arguments.sets or SIZES]
    models = [(data, [train(data, *size) for size in SIZES[data.name]]) for data in sets]

    heading("The layouts on Cortex-M4", "Model", "Layout", *FIGURES)
    for data, trained in models:
        for model in trained:
            for layout in ("size", "balanced", "speed"):
                report(data, model.optimized(layout), layout)

    heading("The smallest layout on each chip", "Model", "Chip", *FIGURES)
    for data, (model, *_) in models:
        for mcu in CHIPS:
            report(data, model.optimized("size"), mcu, mcu)

    heading("Early exit on Cortex-M4", "Model", "Entry", *FIGURES)
    for data in sets:
        model = train(data, *EARLY_EXIT[data.name], early_exit=True)
        report(data, replace(model, early_exit=None), "predict")
        report(data, model, "predict_early")


if __name__ == "__main__":
    main()
