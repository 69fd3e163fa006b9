"""Products of stumps: the trainer against its oracle, and every back end against a plain count."""

import json
import pickle
from dataclasses import replace

import numpy as np
import paper
import pytest
from c_models import at_its_slowest
from random_models import as_products, random_model, walk_scores, with_pairs

from hamboost import HamBoostClassifier, load
from hamboost.chips import bounds, measure
from hamboost.chips.probes.edge_rows import edge_rows
from hamboost.cli.rules import tree_rules
from hamboost.errors import InputError
from hamboost.exporters.tables.layout import table_bytes
from hamboost.model.predictor import Predictor
from hamboost.model.target import EarlyExit, Target
from hamboost.trainer.booster import Booster
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Settings
from hamboost.verify import parity

AVR = pytest.param("avr", marks=pytest.mark.toolchain("avr-gcc", "simavr"))


@pytest.fixture(autouse=True)
def few_generated_rows(monkeypatch):
    monkeypatch.setattr("hamboost.chips.probes.inputs.affordable", lambda *_, **limits: 200)


def random_products(seed):
    n_classes, n_tests = [2, 3, 10, 26, 40][seed % 5], [3, 1, 12, 2][seed % 4]
    model = random_model(
        seed, n_classes=n_classes, n_nodes=n_tests, integer=seed % 2 == 1, multilabel=seed % 7 == 6
    )
    if seed % 3 == 1:
        model = replace(model, target=Target("cortex-m4", "float"))
    if seed % 6 == 2 and not model.multilabel:
        model = replace(model, early_exit=EarlyExit(5, (100, 200)))
    return as_products(with_pairs(model, seed) if seed % 3 == 0 else model)


def parity_table(n_rows, seed=0):
    X = np.random.default_rng(seed).normal(0.3, 1, (n_rows, 6))
    return X, (X[:, :3] > 0).sum(axis=1) % 2


@pytest.mark.parametrize("seed", range(12))
def test_each_round_is_the_oracles(seed):
    rng, n_classes, n_tests = np.random.default_rng(seed), [2, 3, 7, 20][seed % 4], 1 + seed % 5
    X, y = rng.normal(size=(90, 4)).astype(np.float32), rng.integers(n_classes, size=90)
    X[rng.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    rows = Rows(X, y, n_classes, rng.uniform(0.5, 2, 90))
    settings = Settings(learner="product", n_nodes=n_tests, alpha_bits=16)
    booster, Y = Booster(rows, settings, seed), paper.label_matrix(y, n_classes)
    first, before, n_compared = paper.first_weights(Y, False, rows.weights), 0 * Y, 0
    for _ in range(6):
        weights = first * np.exp(-Y * before * settings.unit)
        signed = weights / weights.sum() * Y
        answers, unique = paper.product_of_stumps(X, signed, n_tests)
        (edge,), forest = booster.boost(), booster.forest()
        after = Predictor(forest).outputs(X)
        own = (after - before) / forest.alpha[-1]
        assert edge == pytest.approx((signed * own).sum(), abs=1e-5)
        if unique:
            np.testing.assert_array_equal(own, answers)
        before, n_compared = after, n_compared + unique
    assert n_compared >= 3


def test_products_learn_a_parity_the_same_on_any_threads():
    (X, y), (X_new, y_new) = parity_table(60_000), parity_table(500, seed=1)
    one, two = (
        HamBoostClassifier(20, learner="product", subsample=1.0, max_features=1.0, n_jobs=n).fit(
            X, y
        )
        for n in (1, 2)
    )
    assert one.model_ == two.model_ and one.score(X_new, y_new) > 0.97


@pytest.mark.parametrize("options", [{}, {"paper": True, "search": True}, {"flash": "1k"}])
def test_validation_finds_the_number_of_tests(options):
    X, y = parity_table(700)
    most = {"n_estimators": 100, "early_stopping": True, "max_features": 1.0}
    fitted = HamBoostClassifier(learner="product", **most, **options).fit(X, y)
    assert fitted.model_.forest.of_products and fitted.settings_.n_nodes >= 3
    assert fitted.score(*parity_table(500, seed=1)) > 0.9


@pytest.mark.parametrize("seed", range(20))
def test_python_c_and_onnx_give_the_scores_of_a_plain_count(seed):
    model = random_products(seed)
    rows = edge_rows(model, "float", 100)
    np.testing.assert_array_equal(model.scores(rows), walk_scores(model, rows))
    for verdict in parity.verify(model, ["host", "onnx"]):
        assert verdict.ok and verdict.rows, str(verdict)


@pytest.mark.parametrize("mcu", ["cortex-m0", "cortex-m4", "rv32", AVR])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_chips_give_the_same_scores_within_the_bounds(mcu, seed):
    model = random_products(seed)
    (verdict,) = parity.verify(model, [mcu])
    assert verdict.ok, str(verdict)
    rows = edge_rows(model, "float", 20)[:20]
    profile = measure.profile(at_its_slowest(model), mcu, None, rows)
    assert profile.max_instructions <= bounds.instruction_bound(model, mcu)
    assert profile.stack <= bounds.stack_bound(model, mcu)
    assert measure.footprint(model, mcu).flash <= table_bytes(model) + bounds.code_bound(model, mcu)


def test_a_product_takes_its_tests_and_one_vector_of_votes():
    trees = random_model(0, n_classes=32, n_columns=16, n_trees=400, n_nodes=8, integer=True)
    model = as_products(replace(trees, target=Target("cortex-m4", "int16")))
    test_bits, header_bits = 4 + 9, 4 + 8
    bits = len(model.forest.feature) * test_bits + 400 * (32 + header_bits)
    assert table_bytes(model) <= bits / 8 + 8


def test_the_file_keeps_products_and_refuses_bad_ones(tmp_path):
    model, path = random_products(2), tmp_path / "model.json"
    model.save(path)
    assert load(path) == model == pickle.loads(pickle.dumps(model))
    first = json.loads(model.to_json())["trees"][0]
    for change in ({"votes": first["votes"] * 2}, {"left_size": [1] + [0] * 11}):
        path.write_text(json.dumps(json.loads(model.to_json()) | {"trees": [first | change]}))
        with pytest.raises(InputError, match="not a usable model"):
            load(path)


def test_rules_list_the_tests():
    model = random_products(7)
    rules = list(tree_rules(model, model.forest[0]))
    assert rules[0] == "if an odd number of these hold:" and len(rules) == 2 + 5


@pytest.mark.parametrize("bad", [{"learner": "forest"}, {"votes": "independent"}, {"n_nodes": 33}])
def test_settings_that_products_lack_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        HamBoostClassifier(5, **{"learner": "product"} | bad).fit(*parity_table(20))
