from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from random_models import random_model, walk_scores
from window_oracle import features_of, hard_windows, random_filtered

from hamboost.columns import Column
from hamboost.exporters.onnx.builder import Builder
from hamboost.exporters.onnx.graph import onnx_bytes
from hamboost.exporters.onnx.windows import add_features
from hamboost.verify.onnx_runner import run_onnx
from hamboost.windows.recipe import MAX_LENGTH, Recipe
from hamboost.windows.samples import window_features

XYZ = ("x", "y", "z")


def onnx_features(recipe, windows, wanted):
    add = Builder("features")
    samples = add.input("samples", onnx.TensorProto.FLOAT, ["rows", "length", "axes"], "")
    matrix, order = add_features(add, recipe, samples, wanted)
    add.output("features", matrix, onnx.TensorProto.FLOAT, ["rows", len(wanted)], "")
    session = onnxruntime.InferenceSession(add.model.SerializeToString())
    return session.run(None, {"samples": windows.astype(np.float32)})[0][:, order.argsort()]


@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize("length", [1, 2, 3, 33, 52, MAX_LENGTH])
def test_every_feature_at_the_extremes(length, fixed):
    recipe = Recipe(XYZ, length, 1) if fixed else Recipe(XYZ, None, None)
    windows = hard_windows(length, 3)
    expected = window_features(recipe, windows)
    np.testing.assert_array_equal(onnx_features(recipe, windows, range(64)), expected)


@pytest.mark.parametrize("scale", [2.0, 1000.0, 0.3])
def test_users_units_are_scaled_as_in_python(scale):
    recipe = Recipe(XYZ, 1, 1, scale)
    windows = (np.arange(-150, 150).reshape(-1, 1, 3) + 0.5) / scale
    windows[:2] = [[[np.inf, -np.inf, 3e38]], [[1e9, -1e9, -0.0]]]
    expected = window_features(recipe, windows)
    np.testing.assert_array_equal(onnx_features(recipe, windows, range(64)), expected)


@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize("length", [1, 2, 7, 52, 1_000])
def test_random_filters_at_the_extremes(length, fixed):
    recipe = Recipe(
        XYZ, *((length, 1) if fixed else (None, None)), features=random_filtered(length, 3, 40)
    )
    windows, wanted = hard_windows(length, 3), range(len(recipe.features))
    np.testing.assert_array_equal(
        onnx_features(recipe, windows, wanted), window_features(recipe, windows)
    )


def test_nan_counts_as_zero():
    features = onnx_features(Recipe(XYZ, 2, 1), np.array([[[1, np.nan, 3], [4, 5, 6]]]), range(64))
    assert features.tolist() == [features_of([[1, 0, 3], [4, 5, 6]])]


def window_model(recipe, windows, **shape):
    """A random model whose thresholds are values that the windows' features take."""
    columns = tuple(map(Column, recipe.feature_names))
    model = random_model(0, n_columns=len(columns), columns=columns, recipe=recipe, **shape)
    features, cut = np.array([features_of(window) for window in windows]), model.forest.feature
    threshold = features[np.random.default_rng(0).integers(len(windows), size=len(cut)), cut]
    return replace(model, forest=replace(model.forest, threshold=threshold)), features


@pytest.mark.parametrize(("n_trees", "n_nodes"), [(1, 0), (1, 1), (3, 4), (40, 9)])
@pytest.mark.parametrize(
    "recipe", [Recipe(XYZ, 20, 5), Recipe(XYZ, 20, 5, 0.1), Recipe(XYZ, None, None, 2.0**100)]
)
def test_scores_from_raw_samples(recipe, n_trees, n_nodes):
    lengths = [20] if recipe.length else [20, 1, 7]
    windows = [window for length in lengths for window in hard_windows(length, 3)]
    model, features = window_model(recipe, windows, n_trees=n_trees, n_nodes=n_nodes)
    content = onnx_bytes(model)
    onnx.checker.check_model(content, full_check=True)
    scores = run_onnx(model, content, [window / recipe.scale for window in windows]).scores
    np.testing.assert_array_equal(scores, walk_scores(model, features))
    assert run_onnx(model, content, []).scores.shape == (0, 3)


def test_only_used_features_are_computed():
    model, _ = window_model(Recipe(XYZ, 8, 8), hard_windows(8, 3), n_trees=1, n_nodes=1)
    x_min = model.recipe.feature_names.index("x_min")
    model = replace(model, forest=replace(model.forest, feature=[x_min]))
    graph = onnx.load_from_string(onnx_bytes(model)).graph
    assert [each.name for each in graph.input] == ["samples"]
    operators = {node.op_type for node in graph.node}
    assert "ReduceMin" in operators and not operators & {"ReduceSum", "CumSum", "Abs"}
