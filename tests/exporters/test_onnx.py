import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import tract
from c_models import bank_model, window_model
from onnx.reference import ReferenceEvaluator
from random_models import random_model, walk_scores, with_pairs

from hamboost import export_onnx
from hamboost.chips.probes.edge_rows import edge_rows
from hamboost.chips.probes.edge_windows import typical_windows
from hamboost.columns import Column
from hamboost.errors import InputError
from hamboost.exporters.onnx import trees as onnx_trees
from hamboost.exporters.onnx.graph import onnx_bytes
from hamboost.model import decisions
from hamboost.model.forest import Forest, Tree
from hamboost.verify.onnx_runner import run_onnx
from hamboost.windows.scaling import from_int16

PROBABILITY_TOLERANCE = 1e-6


def probing_rows(model, count=60):
    """Rows made of the thresholds, their neighbours and the special floats."""
    cuts = model.forest.threshold
    around = [np.nextafter(cuts, np.float32(side)) for side in (-np.inf, np.inf)]
    pool = np.concatenate([cuts, *around, np.float32([np.nan, np.inf, -np.inf, -0.0] * 4)])
    return np.random.default_rng(0).choice(pool, (count, len(model.columns)))


def check(model, rows):
    content = onnx_bytes(model)
    onnx.checker.check_model(content, full_check=True)
    outputs, scores = run_onnx(model, content, rows), walk_scores(model, rows)
    np.testing.assert_array_equal(outputs.scores, scores)
    assert outputs.label.tolist() == model.labels(scores).tolist()
    expected = decisions.probabilities(scores, model.temperature, model.multilabel)
    np.testing.assert_allclose(outputs.probabilities, expected, 0, PROBABILITY_TOLERANCE)
    return outputs


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3, 10, 26, 300])
@pytest.mark.parametrize(("n_trees", "n_nodes"), [(1, 0), (1, 1), (40, 1), (12, 9), (2, 300)])
def test_random_models(n_classes, multilabel, n_trees, n_nodes):
    model = random_model(
        n_trees, n_classes=n_classes, multilabel=multilabel, n_trees=n_trees, n_nodes=n_nodes
    )
    check(model, probing_rows(model))


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_ties(n_classes, multilabel):
    model = random_model(1, n_classes=n_classes, multilabel=multilabel, n_trees=4, max_alpha=1)
    scores = check(model, probing_rows(model)).scores
    assert (decisions.lead(scores) == 0).any() and (scores == 0).any()


@pytest.mark.parametrize("n_classes", [2, 3, 26])
@pytest.mark.parametrize("temperature", [1e-6, 1.0, 1e12])
def test_scores_are_exact_at_the_largest_alpha_sum(n_classes, temperature):
    model = random_model(2, n_classes=n_classes, n_trees=30, temperature=temperature)
    alpha = model.forest.alpha.copy()
    alpha[3] += 2**24 - alpha.sum()
    check(replace(model, forest=replace(model.forest, alpha=alpha)), probing_rows(model))


@pytest.mark.parametrize(
    "classes",
    [
        (5, 7),
        (-(2**63), -1, 2**63 - 1),
        (0.1, 1e300),
        (False, True),
        ("no", "yes"),
        ("", '"*/\\\n', "猫"),
    ],
)
def test_labels_keep_their_value_and_type(classes):
    model = random_model(3, n_classes=len(classes), classes=classes)
    labels = check(model, probing_rows(model)).label.tolist()
    assert set(labels) == set(classes)
    assert set(map(type, labels)) == {type(classes[0])}


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3, 26])
def test_reference_evaluator_and_empty_batches(n_classes, multilabel):
    model = random_model(4, n_classes=n_classes, multilabel=multilabel)
    rows = probing_rows(model, 20)
    label, _, scores = ReferenceEvaluator(onnx_bytes(model)).run(None, {"features": rows})
    np.testing.assert_array_equal(scores, walk_scores(model, rows))
    np.testing.assert_array_equal(label, model.predict(rows))
    check(model, rows[:0])


COLOUR = Column("colour", categories=("red", None, "grün", "?red"))
SIZE = Column("size", categories=(None, "S", "L"))


def text_model(columns, cut):
    """One stump for each code of each column in `cut`, so that every code has its own score."""
    trees = [
        Tree(1 << at, [column], [code - 0.5], [code == 2], [0], [[-1], [1]])
        for at, (column, code) in enumerate((column, code) for column in cut for code in (1, 2, 3))
    ]
    forest = Forest.from_trees(trees or [Tree(1, [], [], [], [], [[1]])])
    return replace(random_model(0, n_classes=2), forest=forest, columns=columns)


@pytest.mark.parametrize(
    ("columns", "cut"),
    [
        ((COLOUR, Column("x"), SIZE), [0, 1, 2]),
        ((COLOUR, Column("x"), SIZE), [2]),
        ((COLOUR, Column("x"), SIZE), [1]),
        ((SIZE, COLOUR), [1]),
        ((SIZE, COLOUR), []),
    ],
)
def test_text_columns(columns, cut):
    model = text_model(columns, cut)
    frame = pd.DataFrame(
        {
            "x": [0, 1, 2, 3, np.nan, 1],
            "colour": ["red", "blue", "grün", "?red", "", "Red"],
            "size": ["S", "L", "", "XL", "L", "S"],
        }
    )
    content = onnx_bytes(model)
    session = onnxruntime.InferenceSession(content)
    metadata = session.get_modelmeta().custom_metadata_map
    types = {"features": np.float32, "categories": object}
    feed = {
        each.name: frame[json.loads(metadata[each.name])].to_numpy(types[each.name])
        for each in session.get_inputs()
    }
    np.testing.assert_array_equal(session.run(["scores"], feed)[0], model.scores(frame))
    check(model, model.encode(frame))


def test_the_runner_refuses_a_code_without_a_category():
    model = text_model((SIZE,), [0])
    with pytest.raises(InputError, match="'size'"):
        run_onnx(model, onnx_bytes(model), np.float32([[0.5]]))


def test_interface_and_metadata(tmp_path):
    model = random_model(5, classes=("a", "b", "é"))
    export_onnx(model, tmp_path / "m.onnx")
    file = onnx.load(tmp_path / "m.onnx")
    assert file.SerializeToString() == onnx_bytes(replace(model))
    assert [each.name for each in file.graph.input] == ["features"]
    assert [each.name for each in file.graph.output] == ["label", "probabilities", "scores"]
    assert [node.op_type for node in file.graph.node].count("TreeEnsembleClassifier") == 1
    metadata = {each.key: each.value for each in file.metadata_props}
    assert metadata["fingerprint"] == model.fingerprint
    assert json.loads(metadata["classes"]) == ["a", "b", "é"]
    assert json.loads(metadata["columns"]) == ["x0", "x1", "x2", "x3", "x4"]


@pytest.mark.parametrize("short_by", [1, 2000])
def test_a_file_past_the_size_limit_is_refused(tmp_path, monkeypatch, short_by):
    model = random_model(6, n_classes=26)
    monkeypatch.setattr(onnx_trees, "MAX_FILE_BYTES", len(onnx_bytes(model)) - short_by)
    with pytest.raises(InputError, match="too many bytes for an ONNX file"):
        export_onnx(model, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("leftwards", [False, True])
def test_a_tree_too_deep_for_onnxruntime_is_refused(leftwards):
    def chain(depth):
        zeros, below = np.zeros(depth, int), np.arange(depth)[::-1]
        votes = np.random.default_rng(0).choice([-1, 1], (depth + 1, 3))
        tree = Tree(1, zeros, below if leftwards else -below, zeros, below * leftwards, votes)
        return replace(random_model(0), forest=Forest.from_trees([tree, tree]))

    deepest = chain(onnx_trees.MAX_DEPTH)
    check(deepest, probing_rows(deepest))
    with pytest.raises(InputError, match="too many levels"):
        onnx_bytes(chain(onnx_trees.MAX_DEPTH + 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "cannot load"),
        (lambda: b"junk", "cannot load"),
        (lambda: onnx_bytes(random_model(7))[:500], "cannot load"),
        (lambda: onnx_bytes(random_model(7, n_columns=4)), "lacks the inputs or outputs"),
        (lambda: onnx_bytes(random_model(7, n_classes=4)), "not of this model"),
        (lambda: onnx_bytes(random_model(7, multilabel=True)), "not of this model"),
    ],
)
def test_a_damaged_or_foreign_file_is_named(tmp_path, capfd, content, message):
    model, path = random_model(7), tmp_path / "other.onnx"
    path.write_bytes(content())
    with pytest.raises(InputError, match=message) as caught:
        run_onnx(model, path, probing_rows(model))
    assert "other.onnx" in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_exporting_never_loads_numba():
    code = "import sys, hamboost.exporters.onnx.graph; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def tract_scores(model, inputs, folder):
    export_onnx(model, folder / "model.onnx")
    loaded = tract.onnx().load(folder / "model.onnx")
    loaded.set_input_fact(0, ",".join(map(str, [*inputs.shape, "f32"])))
    return loaded.into_model().into_runnable().run([inputs])[2].to_numpy()


@pytest.mark.parametrize(("n_classes", "multilabel"), [(2, False), (10, False), (4, True)])
def test_tract_gives_the_same_scores(n_classes, multilabel, tmp_path):
    classes = tuple(map(str, range(n_classes)))
    model = random_model(0, n_classes=n_classes, multilabel=multilabel, classes=classes)
    rows = probing_rows(model)
    np.testing.assert_array_equal(tract_scores(model, rows, tmp_path), walk_scores(model, rows))


@pytest.mark.parametrize("seed", range(3))
def test_tract_computes_the_same_pairs(seed, tmp_path):
    model = with_pairs(random_model(seed), seed)
    rows = edge_rows(model, "float", 200)
    np.testing.assert_array_equal(tract_scores(model, rows, tmp_path), walk_scores(model, rows))


@pytest.mark.parametrize("make", [window_model, bank_model])
@pytest.mark.parametrize("seed", [0, 1, 6])
def test_tract_computes_the_same_features(seed, make, tmp_path):
    model = make(seed)
    samples = np.array(typical_windows(model, model.recipe, 50))
    values = from_int16(model.recipe.scales, samples)
    np.testing.assert_array_equal(tract_scores(model, values, tmp_path), model.scores(values))
