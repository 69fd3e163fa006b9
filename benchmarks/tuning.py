"""What each tuning constant is worth: the error and the time with it halved, and doubled.

    python benchmarks/tuning.py DATA_FOLDER

Only training rows are used: each set is fitted on two thirds of them and measured on the rest.
Figures are ratios to those of the constant as it is, in geometric mean over the sets and seeds.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, NamedTuple
from unittest.mock import patch

import signals
from common import Data, geometric_mean, heading, load, parser, row
from sklearn.model_selection import train_test_split

from hamboost import HamBoostClassifier
from hamboost.trainer.selection.search import Search

SELECTION, BUDGET = "hamboost.trainer.selection", "hamboost.training.budget"
SMALL = ["segment", "wdbc", "pima", "vowel"]
SIGNALS = ["AllGestureWiimoteX", "CricketX", "NATOPS", "PLAID", "RacketSports", "ACSF1"]


class Part(NamedTuple):
    options: dict[str, Any]
    sets: list[str]
    seeds: int
    constants: dict[str, str]  # the names in each module


PARTS = {
    "defaults": Part(
        {},
        [*SMALL, "pendigits", "optdigits", "letter", "usps", "adult", "ring", "banana", "kc1"],
        2,
        {
            f"{SELECTION}.defaults": "NODES_FOR_MANY NODES_FOR_TWO SAMPLE_FOR_MANY SAMPLE_FOR_TWO "
            "FEATURES_PER_ROOT_OF_COLUMNS FAST_RATE SLOW_RATE SMALL_TABLE_ROWS HISTOGRAM_CELLS",
            f"{SELECTION}.strategies": "FIRST_HORIZON DEFAULT_MOST_TREES DEFAULT_DROP",
            f"{SELECTION}.validation": "PAIRED_NOISE softness patience optimism",
            "hamboost.training.pipeline": "HELD_OUT_ROWS",
        },
    ),
    "pairs": Part(
        {},
        [*SMALL, "pendigits", "optdigits", "letter", "ring", "page_blocks", "kc1"],
        1,
        {
            "hamboost.trainer.pairing": "NEIGHBOURS PAIRS_PER_COLUMN SPARE_PAIRS",
            f"{SELECTION}.strategies": "SLOWER",
        },
    ),
    "many-classes": Part(
        {},
        ["segment", "pendigits", "optdigits", "letter", "usps"],
        1,
        {
            f"{SELECTION}.defaults": "PAIRED_FEATURES MOST_ADDED_FEATURES PAIRED_RATE",
            f"{SELECTION}.strategies": "LAP_TREES",
        },
    ),
    "two-classes-in-300-trees": Part(
        {"n_estimators": 300},
        ["wdbc", "pima", "adult", "ring", "banana", "kc1", "page_blocks", "australian"],
        2,
        {f"{SELECTION}.defaults": "UNRACED_NODES USUAL_TREES"},
    ),
    "products": Part(
        {"learner": "product", "n_estimators": 1_000},
        [*SMALL, "pendigits", "optdigits", "letter", "ring"],
        1,
        {f"{SELECTION}.defaults": "PRODUCT_TESTS"},
    ),
    "signals": Part(
        {"n_estimators": 2_400, "pairs": True},
        SIGNALS,
        1,
        {
            "hamboost.windows.bank": "N_FILTERS INTERVALS_PER_FILTER TONE_SHARE AVERAGE_SHARE "
            "DOUBLED_SHARE MOTION_SHARE PAIR_SHARE NORM_SHARE WHOLE_WINDOW_SHARE",
            f"{SELECTION}.defaults": "BANK_NODES BANK_RATE BANK_FEATURES",
            "hamboost.training.signals": "MOST_COPIES MOST_COPIED_WINDOWS",
            "hamboost.trainer.pairing": "MOST_PAIRED_COLUMNS",
        },
    ),
    "signals-in-4k": Part(
        # With these given, little is left to search.
        {"flash": "4k", "copies": "shifted", "pairs": True, "n_nodes": 4},
        SIGNALS[:3],
        1,
        {
            f"{BUDGET}.signals": "STRENGTH FEATURES_SHARE PAIRS_SHARE",
            f"{BUDGET}.shortlist": "FEATURES_PER_WORK SWAPPED_SHARE SURVEY_TREES SURVEY_FEATURES "
            "SURVEY_RATE",
        },
    ),
    "search": Part(
        {"search": True},
        [*SMALL, "ring"],
        1,
        {f"{SELECTION}.strategies": "SCREENING_TREES SEARCH_MOST_TREES SCREENING_DROP"},
    ),
    "budget": Part(
        {"flash": "2k"},
        ["segment", "vowel", "pendigits", "ring"],
        1,
        {
            f"{BUDGET}.design": "PILOT_TREES FEATURES_PER_ROOT_OF_COLUMNS",
            f"{BUDGET}.search": "WORK_PER_SEARCH SEARCH_PASSES FINAL_PASSES STRENGTH_STEP "
            "TREES_TO_GROW JITTER PRODUCT_STRENGTH",
        },
    ),
}


@contextmanager
def scaled(module: str, name: str, factor: float) -> Iterator[float]:
    """Change a constant wherever it was imported. Of a ratio, the part above 1 is scaled."""
    with ExitStack() as changes:
        if name in Search.rule._fields:
            old = getattr(Search.rule, name)
            rule = Search.rule._replace(**{name: old * factor})
            changes.enter_context(patch.object(Search, "rule", rule))
        else:
            old = getattr(import_module(module), name)
            is_ratio = name.endswith(("_DROP", "_STEP"))
            new = type(old)(1 + (old - 1) * factor if is_ratio else old * factor)
            for each in [m for key, m in sys.modules.items() if key.startswith("hamboost.")]:
                if vars(each).get(name) is old:
                    changes.enter_context(patch.object(each, name, new))
        yield old


def measure(part: Part, sets: list[Data | signals.Signals]) -> tuple[float, float]:
    """The error and the processor's time. Half a mistake is added, as some sets have none."""
    errors, times = [], []
    for data in sets:
        for seed in range(part.seeds):
            X, X_out, y, y_out = train_test_split(
                data.X, data.y, test_size=1 / 3, random_state=seed
            )
            start = time.process_time()
            fitted = HamBoostClassifier(**part.options, n_jobs=1, random_state=seed).fit(X, y)
            times.append(time.process_time() - start)
            errors.append(((fitted.predict(X_out) != y_out).sum() + 0.5) / len(y_out))
    return geometric_mean(errors), geometric_mean(times)


def main() -> None:
    arguments = parser(__doc__, parts=list(PARTS)).parse_args()
    for title in arguments.parts:
        part = PARTS[title]
        sets = [
            (signals.load if name in SIGNALS else load)(arguments.data, name)
            for name in arguments.sets or part.sets
        ]
        measure(part._replace(seeds=1), sets[:1])  # loads the kernels and every module
        error, seconds = measure(part, sets)
        columns = ("Value", "Error, halved", "Error, doubled", "Time, halved", "Time, doubled")
        heading(title.replace("-", " ").capitalize(), "Constant", *columns)
        for module, names in part.constants.items():
            for name in names.split():
                results = []
                for factor in (0.5, 2):
                    with scaled(module, name, factor) as value:
                        results.append(measure(part, sets))
                ratios = [each[0] / error for each in results] + [
                    each[1] / seconds for each in results
                ]
                row(f"`{name}`", f"{value:,.6g}", *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
