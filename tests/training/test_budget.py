import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_classification

from hamboost import HamBoostClassifier
from hamboost.chips import catalog, measure, toolchain
from hamboost.errors import InputError, MissingToolError
from hamboost.exporters.tables.layout import lower
from hamboost.training.budget.limits import Budget, parse_bytes
from hamboost.training.budget.vocabulary import Vocabulary, choose_cuts

DIGITS = load_digits(return_X_y=True)
CHIPS = [
    "cortex-m0",
    "cortex-m4",
    "rv32",
    pytest.param("avr", marks=pytest.mark.toolchain("avr-gcc")),
]


def random_table(rng, whole):
    n_classes = int(rng.choice([2, 2, 3, 11]))
    X, y = make_classification(
        300,
        int(rng.integers(8, 40)),
        n_informative=6,
        n_classes=n_classes,
        random_state=rng.integers(99),
    )
    if whole:
        return np.rint(X * 10 ** rng.integers(3, size=X.shape[1])), y
    X = X * 10.0 ** rng.integers(-5, 5, X.shape[1])
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y if rng.random() < 0.7 else np.c_[y % 2, y > 0, X[:, 0] > 0].astype(int)


def check_promise(mcu, seed):
    rng = np.random.default_rng([seed, *mcu.encode()])
    X, y = random_table(rng, whole := seed % 2)
    flash = int(rng.integers(560, 1200)) + 500 * (mcu == "avr")
    clf = HamBoostClassifier(
        flash=flash,
        mcu=mcu,
        input="int16" if whole else "float",
        early_exit=bool(y.ndim == 1 and rng.random() < 0.5),
    ).fit(X, y)
    assert measure.footprint(clf.model_, mcu).flash == clf.cost_.flash <= flash
    assert clf.model_.target.mcu == mcu


@pytest.mark.parametrize("mcu", CHIPS)
@pytest.mark.parametrize("seed", range(2))
def test_no_export_exceeds_its_budget(mcu, seed):
    check_promise(mcu, seed)


def test_a_budget_is_well_spent_and_the_same_on_any_threads():
    X, y = DIGITS
    one, two = (
        HamBoostClassifier(flash="1k", input="uint8", n_nodes=4, jitter=0.0, n_jobs=jobs).fit(
            X[:400], y[:400]
        )
        for jobs in (1, 2)
    )
    assert one.model_ == two.model_
    assert 950 < one.cost_.flash <= 1024
    assert one.score(X[400:], y[400:]) > 0.78


def test_an_easy_problem_leaves_the_budget_unspent():
    X = np.random.default_rng(0).integers(100, size=(400, 3))
    clf = HamBoostClassifier(flash="32k", input="int8").fit(X, X[:, 1] // 10 > 4)
    assert clf.cost_.flash < 600 and clf.score(X, X[:, 1] >= 50) == 1


def test_a_budget_that_nothing_fits_names_the_smallest_that_does():
    X, y = (part[:200] for part in DIGITS)
    with pytest.raises(InputError, match="the smallest needs") as refusal:
        HamBoostClassifier(flash=64).fit(X, y)
    smallest = int(re.search(r"needs (\d+) bytes of flash", str(refusal.value))[1])
    assert HamBoostClassifier(flash=smallest).fit(X, y).cost_.flash <= smallest
    with pytest.raises(InputError, match="bytes of stack"):
        HamBoostClassifier(stack=8).fit(X, y)


def test_limits_on_instructions_and_stack_hold_in_the_emulator():
    X, y = (part[:300] for part in DIGITS)
    model = HamBoostClassifier(instructions=3000, stack=256, mcu="cortex-m4").fit(X, y).model_
    run = measure.profile(model, "cortex-m4", None, model.encode(X[:50]))
    assert 500 < run.max_instructions <= 3000 and run.stack <= 256


def test_without_a_compiler_the_budget_still_holds(monkeypatch):
    def missing(*arguments):
        raise MissingToolError("no compiler")

    with monkeypatch.context() as patch:
        patch.setattr(toolchain, "cross_compiler", missing)
        clf = HamBoostClassifier(flash=1200).fit(DIGITS[0][:300], DIGITS[1][:300])
    assert not clf.cost_.linked
    assert measure.footprint(clf.model_, "cortex-m4").flash <= clf.cost_.flash <= 1200


@pytest.mark.parametrize(
    ("size", "n_bytes"), [(900, 900), ("8k", 8192), ("1.5 KiB", 1536), ("1M", 2**20)]
)
def test_sizes(size, n_bytes):
    assert parse_bytes(size) == n_bytes


@pytest.mark.parametrize("size", ["", "k", "-1", "8 kilos", "1e9"])
def test_bad_sizes(size):
    with pytest.raises(InputError, match="not a size"):
        parse_bytes(size)


def test_a_vocabulary_keeps_to_its_size_with_short_thresholds():
    X, y = make_classification(2000, 10, random_state=0)
    pilot = HamBoostClassifier(100).fit(X, y).model_.forest
    shared, _ = choose_cuts(Vocabulary("shared", 3), pilot, [False] * 10)
    values = np.unique(shared[~np.isnan(shared)])
    assert len(values) == 8 and np.array_equal(values * 256, np.rint(values * 256))
    tests, _ = choose_cuts(Vocabulary("tests", 5), pilot, [False] * 10)
    assert 28 <= (~np.isnan(tests)).sum() <= 32


def test_a_larger_budget_finds_the_one_small_tree_that_suits_drifting_rows():
    """One column decides. The others wander, and within a stretch of time seem to tell more."""
    rng = np.random.default_rng(0)
    y = np.repeat(rng.integers(2, size=60), 25)
    X = np.c_[y + rng.normal(0, 0.22, len(y)), rng.normal(size=(len(y), 3)).cumsum(axis=0)]
    errors = [
        1 - HamBoostClassifier(flash=flash).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for flash in (400, "2k")
    ]
    assert max(errors) < 0.04


def test_products_win_where_votes_take_most_of_the_room():
    X, y = make_classification(
        2000, 12, n_informative=12, n_redundant=0, n_classes=30, n_clusters_per_class=2,
        class_sep=3, random_state=0,
    )  # fmt: skip
    X = np.rint(X).astype(int)
    fitted = HamBoostClassifier(flash=640, input="int8", pairs=False).fit(X, y)
    assert fitted.model_.forest.of_products and fitted.cost_.flash <= 640


def test_a_budget_may_be_the_whole_chip(monkeypatch):
    chip = replace(catalog.CHIPS["cortex-m0"], flash=1_300)
    monkeypatch.setitem(catalog.CHIPS, chip.name, chip)
    # So that the first link is too large, as it can be by a few bytes.
    monkeypatch.setattr(Budget, "load", lambda _, model, *__: lower(model).n_bytes / 1_020)
    X, y = make_classification(300, 12, n_informative=8, n_classes=4, flip_y=0, random_state=0)
    clf = HamBoostClassifier(flash="2k", mcu=chip.name, n_nodes=2, time_limit=1).fit(X, y)
    assert 1_200 < measure.footprint(clf.model_, chip.name).flash <= chip.flash
