"""Model files of every released format open, whole. Never regenerate one: add a migration."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hamboost import load
from hamboost.errors import InputError
from hamboost.exporters.c.source import c_files
from hamboost.model import file
from hamboost.verify import parity

FOLDER = Path(__file__).parent / "released"
NAMES = ["v1-table", "v1-multilabel", "v1-windows"]
NAMES += ["v2-pairs", "v2-products", "v2-unknown", "v2-one-class", "v2-filters", "v2-events"]


@pytest.mark.parametrize("name", NAMES)
def test_a_released_file_gives_the_results_that_it_gave(name):
    model = load(FOLDER / f"{name}.json")
    expected = json.loads((FOLDER / f"{name}.expected.json").read_text())
    X = np.array(expected["rows"]) if model.recipe else pd.DataFrame(expected["rows"])
    assert model.scores(X).tolist() == expected["scores"]
    assert model.predict(X).tolist() == expected["labels"]
    assert model.fingerprint == expected["fingerprint"]
    np.testing.assert_allclose(model.predict_proba(X), expected["probabilities"], atol=1e-8)
    if "novelty" in expected:
        assert model.novelty(X).tolist() == expected["novelty"]
    if "events" in expected:
        assert list(map(list, model.find_events(expected["stream"]))) == expected["events"]
    if "trees_taken" in expected:
        assert model.encoded_early_exit(model.encode(X))[1].tolist() == expected["trees_taken"]


@pytest.mark.parametrize("name", NAMES)
def test_a_released_file_exports_and_keeps_its_fingerprint_when_saved_again(name, tmp_path):
    model = load(FOLDER / f"{name}.json")
    assert all(verdict.ok for verdict in parity.verify(model, ["host", "onnx"]))
    model.save(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text())["version"] == file.VERSION
    assert load(tmp_path / "new.json") == model
    assert load(tmp_path / "new.json").fingerprint == model.fingerprint
    assert replace(model, decimal=",").fingerprint != model.fingerprint


JUNK = [None, True, -1, 0, 1, 2, 7, 300, 40_000, 2**31, -(2**70), 0.5, 1e308, "", [], [0], {}]


def damage(part, chance):
    """Replace or drop one value. Each key is as likely as the others, however much it holds."""
    key = chance.choice(list(part) if isinstance(part, dict) else range(len(part)))
    if isinstance(part[key], dict | list) and part[key] and chance.random() < 0.9:
        damage(part[key], chance)
    elif chance.random() < 0.1:
        del part[key]
    else:
        part[key] = chance.choice(JUNK)


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("v2")])
def test_a_damaged_file_is_refused_or_works(name, tmp_path):
    chance, opened = random.Random(name), 0
    for _ in range(250):
        content = json.loads((FOLDER / f"{name}.json").read_text())
        parts = ["trees", "recipe", "unknown", "events", "target"]
        damage(chance.choice([content, *filter(None, map(content.get, parts))]), chance)
        (tmp_path / "damaged.json").write_text(json.dumps(content))
        try:
            model = load(tmp_path / "damaged.json")
        except InputError:
            continue
        if recipe := model.recipe:
            X = np.ones((1, recipe.length or 9, len(recipe.axes)))
        else:
            X = pd.DataFrame({column.name: [None] for column in model.columns})
        assert model.scores(X).shape == (1, len(model.classes))
        assert not model.unknown or model.novelty(X)[0] >= 0
        assert (opened := opened + 1) > 15 or c_files(model)
    assert 0 < opened < 250
