"""Cuts on pairs of columns, on every back end."""

import json
from dataclasses import replace

import numpy as np
import pytest
from c_models import at_its_slowest, paired_model
from random_models import random_model, walk_scores, whole, with_pairs

from hamboost import export_c, load
from hamboost.chips import bounds, measure
from hamboost.chips.probes.edge_rows import edge_rows
from hamboost.cli.rules import tree_rules
from hamboost.columns import Column
from hamboost.errors import InputError
from hamboost.exporters.c.source import c_files
from hamboost.exporters.tables.layout import table_bytes
from hamboost.model.forest import Forest, Tree
from hamboost.verify import parity

AVR = pytest.param("avr", marks=pytest.mark.toolchain("avr-gcc", "simavr"))


@pytest.fixture(autouse=True)
def few_generated_rows(monkeypatch):
    monkeypatch.setattr("hamboost.chips.probes.inputs.affordable", lambda *_, **limits: 200)


def one_pair(threshold, partner, **shape):
    tree = Tree(1, [0], np.float32([threshold]), [False], [0], [[-1], [1]], np.array([partner]))
    return replace(random_model(0, n_classes=2, **shape), forest=Forest.from_trees([tree]))


@pytest.mark.parametrize("seed", range(14))
def test_python_gives_the_scores_of_a_plain_walk(seed):
    model = with_pairs(random_model(seed, integer=seed % 2 == 0), seed)
    rows = edge_rows(model, "float", 300)
    np.testing.assert_array_equal(model.scores(rows), walk_scores(model, rows))
    np.testing.assert_array_equal(model.scores(rows[:1]), walk_scores(model, rows[:1]))


@pytest.mark.parametrize("seed", range(28))
def test_c_and_onnx_give_the_same_scores(seed):
    for verdict in parity.verify(paired_model(seed), ["host", "onnx"]):
        assert verdict.ok and verdict.rows, str(verdict)


@pytest.mark.parametrize("mcu", ["cortex-m0", "cortex-m4", "rv32", AVR])
@pytest.mark.parametrize("seed", [1, 2, 3, 6])
def test_chips_give_the_same_scores_within_the_bounds(mcu, seed):
    model = with_pairs(random_model(seed, integer=seed % 2 == 1, n_trees=8, n_columns=9), seed)
    input = ["float", "int16", "float", "int32"][seed % 4]
    (verdict,) = parity.verify(model, [mcu], input=input)
    assert verdict.ok, str(verdict)
    profile = measure.profile(
        at_its_slowest(model), mcu, input, edge_rows(model, input, 20).astype(np.float32)[:20]
    )
    assert profile.max_instructions <= bounds.instruction_bound(model, mcu, input)
    assert profile.stack <= bounds.stack_bound(model, mcu, input)
    flash = measure.footprint(model, mcu, input).flash
    assert flash <= table_bytes(model, input) + bounds.code_bound(model, mcu, input)


@pytest.mark.parametrize("input", ["float", "uint8", "int16"])
@pytest.mark.parametrize("partner", [(1, -1, 0, 0), (2, 1, 3, 0), (1, -1, 0, 2)])
def test_generated_rows_lie_on_both_sides_of_a_pairs_threshold(input, partner):
    threshold = 50 * partner[1]
    rows = edge_rows(one_pair(threshold, partner, integer=True), input, 50)
    other, sign, shift, other_shift = partner
    sums = {whole(row[0], shift) + sign * whole(row[other], other_shift) for row in rows}
    assert {threshold - 1, threshold} <= sums


def test_a_model_without_pairs_has_no_trace_of_them():
    model = random_model(0)
    assert "pair" not in c_files(model)["model.c"] and b"pairs" not in model.to_json()


def test_the_file_keeps_pairs_and_refuses_bad_ones(tmp_path):
    model, path = paired_model(2), tmp_path / "model.json"
    model.save(path)
    assert load(path) == model and model.fingerprint != paired_model(3).fingerprint
    for pair in ([99, 0, 1, 0, 0], [0, 999, 1, 0, 0], [0, 0, 0, 0, 0], [0, 0, 1, 127, 0]):
        content = json.loads(model.to_json())
        content["trees"][0]["pairs"] = [pair]
        path.write_text(json.dumps(content))
        with pytest.raises(InputError, match="not a usable model"):
            load(path)


def test_a_pair_of_text_and_a_dividing_pair_of_integers_are_refused(tmp_path):
    model = one_pair(3, (1, 1, -2, 0), integer=True)
    with pytest.raises(InputError, match="needs float input"):
        export_c(model, tmp_path, input="int16")
    text = Column("x1", categories=(None, "a"))
    with pytest.raises(InputError, match="column of text"):
        replace(model, columns=(model.columns[0], text))


def test_rules_and_importances_name_the_users_columns():
    model = one_pair(12, (2, -1, 3, 1))
    assert next(tree_rules(model, model.forest[0])) == "if x0 - 0.25 * x2 >= 1.5:"
    assert model.feature_importances().tolist() == [0.5, 0, 0.5, 0, 0]
    assert [column.name for column in model.used_columns] == ["x0", "x2"]
