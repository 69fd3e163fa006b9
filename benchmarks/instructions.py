"""Instructions on a Cortex-M4 beside a random forest's, and the labels that early exit changes.

    python benchmarks/instructions.py DATA_FOLDER

The forest is emlearn's best in 128k, and both get the same int16 input. hamboost trains in 32k
under ever higher limits on instructions, until its test error is at or below the forest's. So the
test rows pick the limit, as they pick the forest's settings.
"""

from pathlib import Path

import joblib
import numpy as np
from common import PAPER_SETS, Data, geometric_mean, heading, load, parser, row
from flash import PEER_BUDGETS, PROFILED_ROWS, input_type
from flash_peers import MCU, Build, as_even_int16, peer_builds

from hamboost import HamBoostClassifier
from hamboost.chips.measure import profile
from hamboost.verify import parity

LIMITS = [round(700 * 1.3**step, -1) for step in range(10)]
EXIT_MODELS = {
    "default": {},
    "300 trees of 15": {"n_estimators": 300, "n_nodes": 15, "alpha_bits": 4},
}


def our_build(data: Data, limit: int) -> tuple[Build, str, bool]:
    fitted = HamBoostClassifier(
        flash="32k", instructions=limit, mcu=MCU, input="int16", early_exit=True
    )
    model = fitted.fit(data.X, data.y).model_
    sample = model.encode(data.X_test)[:: len(data.y_test) // PROFILED_ROWS]
    count = profile(model, MCU, None, sample).mean_instructions
    is_exact = all(each.ok for each in parity.verify(model, [MCU], sample))
    shape = f"{len(model.forest)} x {model.forest.size.max()}, {model.layout}"
    return (
        Build(data.error(model.predict_early(data.X_test)), fitted.cost_.flash, count),
        shape,
        is_exact,
    )


def against_a_forest(folder: Path, names: list[str], memory: joblib.Memory) -> None:
    titles = ("Forest", "hamboost", "Limit", "Trees x nodes", "Share of its instructions")
    heading("Test error / mean instructions / flash", "Data", *titles)
    shares = []
    for data in (load(folder, name) for name in names):
        forest = memory.cache(peer_builds)(data, input_type(data), PEER_BUDGETS)["Forest, emlearn"]
        forest = forest[max(forest)]
        for limit in map(int, LIMITS):
            ours, shape, is_exact = memory.cache(our_build)(as_even_int16(data), limit)
            assert is_exact, "the chip gives other scores"
            if ours.error <= forest.error:
                break
        shares.append(ours.instructions / forest.instructions)
        cells = (
            f"{each.error:.2%} / {each.instructions:,.0f} / {each.flash:,}"
            for each in (forest, ours)
        )
        row(data.name, *cells, f"{limit:,}", shape, f"{shares[-1]:.2f}")
    row("Geometric mean", "", "", "", "", f"{geometric_mean(shares):.2f}")


def early_exit(folder: Path, names: list[str]) -> None:
    heading("Early exit at 0.1%: test labels changed / trees run", "Data", *EXIT_MODELS)
    for data in (load(folder, name) for name in names):
        cells = []
        for settings in EXIT_MODELS.values():
            figures = []
            for seed in range(3):
                fitted = HamBoostClassifier(early_exit=True, random_state=seed, **settings)
                model = fitted.fit(data.X, data.y).model_
                winners, taken = model.encoded_early_exit(model.encode(data.X_test))
                changed = winners != model.scores(data.X_test).argmax(axis=1)
                figures.append((changed.mean(), taken.mean() / len(model.forest)))
            changed, run = np.array(figures).T
            cells.append(f"{changed.mean():.2%} (at most {changed.max():.2%}) / {run.mean():.0%}")
        row(data.name, *cells)


if __name__ == "__main__":
    options = parser(__doc__, ["forest", "early-exit"])
    options.add_argument(
        "--cache", help="a folder that keeps finished builds, so that a run can resume"
    )
    arguments = options.parse_args()
    if "forest" in arguments.parts:
        against_a_forest(
            arguments.data, arguments.sets or PAPER_SETS, joblib.Memory(arguments.cache, verbose=0)
        )
    if "early-exit" in arguments.parts:
        early_exit(arguments.data, arguments.sets or PAPER_SETS)
