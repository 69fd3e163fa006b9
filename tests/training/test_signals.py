"""Training on windows: the bank, the copies, and budgets that pay for features."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from hamboost import HamBoostClassifier, WindowFeatures, load
from hamboost.chips import measure
from hamboost.chips.probes.inputs import inputs_of
from hamboost.errors import InputError
from hamboost.training import signals
from hamboost.verify import parity
from hamboost.windows.bank import draw_bank
from hamboost.windows.copies import copy_of
from hamboost.windows.features import Summary
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import sample_features


def shapes(count, seed, length=64):
    """A short burst at any moment, whose class is its pitch. Summaries hardly see it."""
    rng, time = np.random.default_rng(seed), np.arange(length)
    y = np.arange(count) % 3
    X = rng.normal(0, 0.25, (count, length, 2))
    for window, label in zip(X, y, strict=True):
        since = time - rng.uniform(0.25, 0.75) * length
        window[:, 1] += np.exp(-((since / 8) ** 2)) * np.sin(since * (0.9, 1.25, 1.7)[label])
    return X * rng.uniform(1, 4, (count, 1, 1)), y


X, y = shapes(60, 0)
X_NEW, Y_NEW = shapes(300, 1)


@pytest.fixture(scope="module")
def fitted():
    return HamBoostClassifier(rate=50).fit(X, y)


def test_the_bank_sees_what_the_summaries_miss(fitted):
    summaries = WindowFeatures().fit(X)
    on_summaries = HamBoostClassifier().fit(summaries.transform(X), y)
    theirs = 1 - on_summaries.score(summaries.transform(X_NEW), Y_NEW)
    assert 1 - fitted.score(X_NEW, Y_NEW) < min(theirs / 2, 0.1)


def test_the_model_keeps_only_what_it_cuts_and_is_whole_when_saved(fitted, tmp_path):
    model = fitted.model_
    assert len(model.forest.used_features) == len(model.columns) == len(fitted.feature_importances_)
    assert (model.recipe.length, model.recipe.hop, model.recipe.rate) == (64, 32, 50)
    model.save(tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy == model and (copy.scores(X_NEW) == model.scores(X_NEW)).all()


def test_the_model_does_not_depend_on_the_threads():
    one, two = (HamBoostClassifier(60, early_stopping=True, n_jobs=n).fit(X, y) for n in (1, 2))
    assert one.model_.to_json() == two.model_.to_json()


@pytest.mark.parametrize("options", [{}, {"flash": "4k"}], ids=str)
def test_the_error_on_noise_is_chance(options):
    errors = []
    for seed in range(2):
        noise = np.random.default_rng(seed).normal(size=(100, 20, 1))
        fit = HamBoostClassifier(100, early_stopping=True, **options).fit(noise, np.arange(100) % 2)
        errors.append(fit.validation_.error)
    assert np.mean(errors) > 0.4


def test_a_large_bank_is_screened_on_rows_that_never_validate(monkeypatch):
    monkeypatch.setattr(signals, "MOST_CELLS", 200 * 130)
    noise = np.random.default_rng(0).normal(size=(200, 20, 1))
    fit = HamBoostClassifier(100, early_stopping=True, copies="none").fit(noise, np.arange(200) % 2)
    assert len(fit.model_.columns) <= 130 and fit.validation_.n_rows == 160
    assert fit.validation_.error > 0.38


def test_takes_of_any_length_with_named_axes():
    takes = [
        pd.DataFrame(window[: 50 + at % 14], columns=["a", "b"]) for at, window in enumerate(X)
    ]
    fit = HamBoostClassifier(200).fit(takes, y)
    assert (fit.model_.recipe.axes, fit.model_.recipe.length) == (("a", "b"), None)
    assert fit.model_.recipe.longest == 63 and fit.n_features_in_ == 2
    assert (fit.predict([take[["b", "a"]] for take in takes]) == y).all()
    assert fit.score(X_NEW, Y_NEW) > 0.75
    padded = np.pad(X[:9], ((0, 0), (0, 90), (0, 0)), constant_values=np.nan)
    assert (fit.decision_function(padded) == fit.decision_function(X[:9])).all()
    assert HamBoostClassifier(5).fit(padded, y[:9]).model_.recipe.longest == 64


def test_scikit_learns_tools_and_the_other_options_take_windows():
    assert cross_val_score(HamBoostClassifier(100), X, y, cv=2).mean() > 0.6
    fit = HamBoostClassifier(100, early_exit=True).fit(X, y, X_val=X_NEW, y_val=Y_NEW)
    assert fit.validation_.error == pytest.approx(1 - fit.score(X_NEW, Y_NEW))
    assert (fit.model_.predict_early(X) == y).all()
    labels = np.column_stack([y == 0, y < 2]).astype(int)
    assert (HamBoostClassifier(100).fit(X, labels).predict(X) == labels).all()
    grown = HamBoostClassifier(20, warm_start=True).fit(X, y)
    before = grown.model_.scores(X_NEW)
    stages = list(grown.set_params(n_estimators=30).fit(X, y).model_.staged_scores(X_NEW))
    assert len(stages) == 30 and (stages[19] == before).all()
    paper = HamBoostClassifier(10, paper=True).fit(X, y).model_
    assert all(isinstance(each, Summary) for each in paper.recipe.features)


def test_mistakes_are_named(fitted):
    table = X.reshape(len(X), -1)
    for call, words in (
        (lambda: fitted.predict(table), "expected windows"),
        (lambda: fitted.predict(X[:, :30]), "takes .64 samples"),
        (lambda: HamBoostClassifier(5).fit(table, y).predict(X), "trained on a table"),
        (lambda: HamBoostClassifier(5, rate=50).fit(table, y), "are for windows"),
        (lambda: HamBoostClassifier(5, copies="shifted").fit(table, y), "copies are of"),
        (lambda: HamBoostClassifier(5).fit([X[0], X[1, :, :1]], [0, 1]), "window 1"),
    ):
        with pytest.raises(InputError, match=words):
            call()


@pytest.mark.parametrize(
    "limits",
    [
        {"flash": 4096},
        {"flash": 4096, "instructions": 40_000},
        {"flash": 3000, "stack": 380},
        {"flash": 1500},
    ],
    ids=str,
)
def test_a_budget_holds_from_sample_to_label(limits):
    fit = HamBoostClassifier(**limits).fit(X, y)
    model, windows = fit.model_, inputs_of(fit.model_, X_NEW[:5])
    profile = measure.profile(model, "cortex-m4", None, windows)
    assert measure.footprint(model, "cortex-m4").flash == fit.cost_.flash <= limits["flash"]
    assert profile.max_instructions <= limits.get("instructions", 150_000)
    assert profile.stack <= limits.get("stack", 1024)
    assert all(verdict.ok for verdict in parity.verify(model, ["cortex-m4"], windows))
    assert fit.score(X_NEW, Y_NEW) > (0.85 if limits["flash"] == 4096 else 0.45)


@pytest.mark.toolchain("avr-gcc")
def test_naming_a_small_chip_is_enough_to_fit_it():
    model = HamBoostClassifier(mcu="avr").fit(X, y).model_
    assert measure.footprint(model, "avr").flash <= 16 << 10


@pytest.mark.parametrize("loudness", [1, 30, 8000])
def test_a_banks_responses_neither_vanish_nor_saturate(loudness):
    windows = np.random.default_rng(0).normal(0, loudness, (20, 200, 3)).astype(np.int16)
    bank = draw_bank(Recipe(("x", "y", "z"), 200, 200), windows, 0)
    sizes = [each for each in bank.features if getattr(each, "statistic", "") == "magnitude"]
    values = sample_features(bank.with_features(sizes), windows)
    assert values.max() < 32_767 and np.median(values, axis=0).min() > 16


def test_a_shifted_copy_keeps_the_highest_pitch_and_a_stretched_one_may_change_length():
    random, buzz = np.random.default_rng(0), np.resize(np.int16([[1000], [-1000]]), (200, 1))
    shifted = [copy_of(buzz, "shifted", True, random) for _ in range(20)]
    assert all(len(each) == 200 and np.abs(each).min() > 600 for each in shifted)
    for any_length in (False, True):
        lengths = {len(copy_of(buzz, "stretched", any_length, random)) for _ in range(9)}
        assert (len(lengths) > 1) == any_length
