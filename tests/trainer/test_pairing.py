"""Choosing pairs of columns, and training on them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from random_models import walk_scores

from hamboost import HamBoostClassifier, load
from hamboost.model.pairs import with_pair_values
from hamboost.trainer.feature_choice import FeatureChoice
from hamboost.trainer.kernels.binning import FIRST_RIGHT_CODE, bin_rows
from hamboost.trainer.kernels.splitting import empty_split_space
from hamboost.trainer.pairing import candidate_pairs
from hamboost.trainer.rows import Rows
from hamboost.verify import parity


def slanted(count, seed):
    """The class lies in the small difference of two columns that swing widely together."""
    rng = np.random.default_rng(seed)
    shared, y = rng.normal(size=count), rng.integers(2, size=count)
    X = rng.normal(size=(count, 6))
    X[:, 1], X[:, 4] = shared, shared + (y - 0.5) * 0.3 + rng.normal(0, 0.05, count)
    return X, y


def rows_of(X, y, **more):
    return Rows(X.astype(np.float32), y, 2, np.ones(len(y)), **more)


FORMS = {
    "as it is": lambda X: X,
    "mixed units": lambda X: X * [1, 2**-20, 1e6, 1, 2**12, 1] + [0, 0, 0, 0, 1e6, 0],
    "whole numbers": lambda X: np.rint(X * [9, 40, 9, 9, 640, 9]),
    "missing values": lambda X: np.where(
        np.random.default_rng(0).random(X.shape) < 0.02, np.nan, X
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_validation_finds_a_slanted_boundary(form):
    (X, y), (X_new, y_new) = ((FORMS[form](X), y) for X, y in (slanted(300, 0), slanted(2000, 1)))
    chosen, plain = (HamBoostClassifier(pairs=pairs).fit(X, y) for pairs in (None, False))
    assert chosen.settings_.pairs and not plain.model_.forest.is_pair.any()
    assert 1 - chosen.score(X_new, y_new) < (1 - plain.score(X_new, y_new)) / 2
    assert set(np.argsort(chosen.feature_importances_)[-2:]) == {1, 4}
    model, input = chosen.model_, "int16" if form == "whole numbers" else "float"
    np.testing.assert_array_equal(model.scores(X_new[:20]), walk_scores(model, X_new[:20]))
    verdicts = parity.verify(model, ["host", "onnx"], model.encode(X_new), input=input)
    assert all(verdict.ok for verdict in verdicts)


def test_the_options_force_it_and_a_given_number_of_trees_leaves_it_off(hamboost, write):
    X, y = slanted(200, 0)
    write({"t.csv": pd.DataFrame(X, columns=list("abcdef")).assign(label=y)})
    for options, wanted in (
        ("--trees 20", False),
        ("--trees 20 --pairs", True),
        ("--no-pairs", False),
    ):
        said = hamboost(f"train t.csv --label label {options}")
        assert load("model.json").forest.is_pair.any() == ("pairs of columns" in said) == wanted


@pytest.mark.parametrize("input", ["float", "int16"])
def test_a_budget_spends_on_pairs_where_they_pay(input):
    (X, y), (X_new, y_new) = ((np.rint(X * 100), y) for X, y in (slanted(300, 0), slanted(999, 1)))
    fit = HamBoostClassifier(30, flash=900, input=input).fit(X, y)
    assert fit.cost_.flash <= 900 and fit.score(X_new, y_new) > 0.95


def test_text_constants_and_twins_are_not_paired():
    X, y = slanted(300, 0)
    X[:, 0], X[:, 2], X[:, 3] = 7, np.arange(300) % 5, np.inf
    pairs = candidate_pairs(rows_of(X, y, n_codes={2: 5}), 0)
    assert set(pairs[:, :2].ravel()) == {1, 4, 5} and [1, 4, -1] in pairs[:, :3].tolist()
    assert not len(candidate_pairs(rows_of(X[:, :2], y), 0))


def test_a_pairs_codes_follow_its_values_and_no_table_of_floats_is_made():
    X, y = slanted(40_000, 0)
    X = np.tile(X, 4) + np.random.default_rng(0).normal(size=(len(X), 24))
    X[::97, 1] = np.nan
    rows = rows_of(X, y, pairs=candidate_pairs(rows_of(X, y), 0))
    bin_rows(rows.take(np.arange(9)), 32, 1)  # loads the kernels
    tracemalloc.start()
    bins = bin_rows(rows, 32, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rows.pairs) > 200 and peak < 2 * len(rows.pairs) * len(X)
    some = slice(None, None, 97)
    values = with_pair_values(X[some], rows.pairs)
    expected = (values[:, :, None] >= bins.cuts).sum(axis=2) + ~np.isnan(values)
    np.testing.assert_array_equal(bins.codes[:, : len(X)][:, some].T, expected)


def test_there_is_room_for_the_histograms_of_any_draw_from_a_wide_table():
    X = np.random.default_rng(0).integers(2, size=(200, 400)).astype(float)
    X[:, 0] = np.arange(200)
    bins, choice = (
        bin_rows(rows_of(X, np.arange(200) % 2), 255, 1),
        FeatureChoice(np.arange(400), 400, 3, careful=False),
    )
    choice.record(np.zeros((1, 1), int), np.zeros((500, 1), np.int32), np.ones(500, np.int32))
    drawn = choice.draw(20, np.random.default_rng(0))
    needed = (bins.n_cuts[drawn] + FIRST_RIGHT_CODE).sum(axis=1).max()
    assert 3 * 200 < needed <= empty_split_space(bins, 3, 255, 1, 8, 1).kept.shape[1]
