"""Training with `unknown`: the stated share is lost, and faults and other classes are not known."""

import io

import numpy as np
import pandas as pd
import pytest

from hamboost import HamBoostClassifier, load
from hamboost.errors import InputError
from hamboost.metrics import evaluate
from hamboost.training.unknown.fitter import _limit_losing


def blobs(seed, count, classes=(0, 1, 2)):
    random, y = np.random.default_rng(seed), np.resize(classes, count)
    centres = np.random.default_rng(0).normal(0, 3, (9, 8)) + 20
    return (centres[y] + random.normal(size=(count, 8))) * [1, 10, 0.01, 1, 1, 1e3, 1, 1], y


def hums(seed, count, pitch=0.5):
    random = np.random.default_rng(seed)
    waves = np.sin(pitch * np.arange(64)[:, None] + random.uniform(0, 7, (count, 1, 2)))
    return 100 * waves + random.normal(0, 10, waves.shape)


@pytest.mark.parametrize("classes", [(0,), (0, 1), (0, 1, 2)])
@pytest.mark.parametrize("share", [0.02, 0.1])
def test_the_stated_share_is_lost_and_another_class_is_unknown(classes, share):
    fitted = HamBoostClassifier(40, unknown=share).fit(*blobs(1, 1500, classes))
    model, X = fitted.model_, blobs(2, 5000, classes)[0]
    assert 1 - model.is_known(X).mean() == pytest.approx(share, rel=0.5)
    assert fitted.unknown_.lost == pytest.approx(share, rel=0.2)
    assert model.is_known(blobs(3, 200, (5, 7))[0]).mean() < 0.02
    for faulty in (0 * X, 10 * X, X / 10, X * [1, 1, 1, 1000, 1, 1, 1, 1], X * np.nan):
        assert not model.is_known(faulty[:200]).any()
    assert set(fitted.predict(100 * X)) <= set(classes)


def test_few_rows_still_lose_about_the_share():
    random, none = np.random.default_rng(0), np.zeros(20, bool)
    limits = np.array([_limit_losing(0.02, random.exponential(size=20), none) for _ in range(400)])
    assert 0.01 < np.exp(-limits).mean() < 0.04


def test_text_and_missing_values_do_not_make_rows_unknown():
    def table(seed):
        X, y = blobs(seed, 600)
        X[np.random.default_rng(seed).random(X.shape) < [0.2, 0.2, 0, 0, 0, 0, 0, 0]] = np.nan
        return pd.DataFrame(X).add_prefix("x").assign(kind=np.resize(["a", "b"], 600), flat=1), y

    model = HamBoostClassifier(30, unknown=True).fit(*table(1)).model_
    assert model.is_known(table(2)[0]).mean() > 0.95


def test_evaluate_counts_an_unseen_class_as_right_where_it_is_unknown():
    model = HamBoostClassifier(30, unknown=0.1).fit(*blobs(1, 600)).model_
    X, y = blobs(2, 800, (0, 1, 2, 5))
    figures, known = evaluate(model, X, y), model.is_known(X)
    assert figures.known_called_unknown == (~known[y < 5]).mean() > 0
    assert figures.unseen_called_unknown == (~known[y == 5]).mean() > 0.95
    assert figures.error == pytest.approx(
        np.where(y == 5, known, ~known | (model.predict(X) != y)).mean()
    )


@pytest.mark.parametrize("options", [{"n_estimators": 60}, {"flash": "4k"}])
def test_a_broken_sensor_is_unknown(options):
    X = np.concatenate([hums(1, 30), hums(2, 30, pitch=1.2)])
    fitted = HamBoostClassifier(unknown=True, **options).fit(X, np.repeat(["low", "high"], 30))
    model, new = fitted.model_, hums(3, 100)
    assert model.is_known(new).mean() > 0.9
    noise = np.random.default_rng(0).normal(0, 70, new.shape)
    for faulty in (0 * new, new[:, :1] + 0 * new, 10 * new, new / 10, 300 * np.sign(new), noise):
        assert model.is_known(faulty).mean() < 0.03
    assert not fitted.cost_ or fitted.cost_.flash <= 4096


def test_an_anomaly_detector_from_a_folder_of_one_class(hamboost, write):
    def files(folder, takes):
        return {
            f"{folder}/{at:02}.csv": pd.DataFrame(take, columns=["x", "y"])
            for at, take in enumerate(takes)
        }

    write(files("fan/healthy", hums(1, 60)) | files("new/healthy", hums(2, 20)))
    write(files("new/rattling", hums(3, 20, pitch=0.8)))
    assert "With --unknown" in hamboost("train fan --window whole", status=2)
    assert "an anomaly detector" in hamboost("train fan --window whole --unknown --flash 3k")
    figures = hamboost("evaluate model.json new --json")
    assert figures["unseen_called_unknown"] == 1 and figures["known_called_unknown"] <= 0.15
    assert hamboost("evaluate model.json new/rattling --json")["error"] == 0
    hamboost("predict model.json new/rattling -o out.csv")
    assert not pd.read_csv("out.csv").known.any()
    assert (
        hamboost("inspect model.json --json")["novelty_limit"] == load("model.json").unknown.limit
    )
    hamboost("verify model.json new --on host,onnx --rows 10")


def test_a_table_from_the_command_line(hamboost, write):
    X, y = blobs(1, 300)
    write({"rows.csv": pd.DataFrame(X).add_prefix("x").assign(label=y)})
    printed = hamboost("train rows.csv --label label --trees 20 --unknown-share 0.1")
    assert "Called unknown: " in printed
    table = pd.read_csv(io.StringIO(hamboost("predict model.json rows.csv --scores")))
    assert np.array_equal(table.known, load("model.json").is_known(X))
    assert np.array_equal(table.novelty, load("model.json").novelty(X))
    hamboost("report model.json rows.csv --mcu none")


def test_what_cannot_be_is_refused():
    X, y = blobs(1, 60)
    with pytest.raises(InputError, match="anomaly detector"):
        HamBoostClassifier().fit(X, 0 * y)
    with pytest.raises(InputError, match="no early exit"):
        HamBoostClassifier(unknown=True, early_exit=True).fit(X, y)
    with pytest.raises(InputError, match="multi-label"):
        HamBoostClassifier(unknown=True).fit(X, np.eye(3, dtype=int)[y])
    with pytest.raises(InputError, match="train it with --unknown"):
        HamBoostClassifier(3).fit(X, y).model_.novelty(X)
    assert HamBoostClassifier(unknown=True).fit(X).classes_.tolist() == ["known"]
