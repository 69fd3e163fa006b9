import dataclasses
import math

import numpy as np
import paper
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hamboost import limits
from hamboost.model.forest import Forest
from hamboost.model.predictor import Predictor
from hamboost.trainer.booster import Booster
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.kernels import splitting, team
from hamboost.trainer.kernels.binning import bin_rows
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Settings


def table(seed, n_classes, *, n_rows=120, n_columns=5, multilabel=False, missing=False):
    rng = np.random.default_rng(seed)
    X = rng.integers(8, size=(n_rows, n_columns)).astype(np.float32)
    noisy = (X - 3.5) @ rng.normal(size=(n_columns, n_classes)) + rng.normal(
        0, 3, (n_rows, n_classes)
    )
    if missing:
        X[rng.random(X.shape) < 0.15] = np.nan
    y = noisy > 0 if multilabel else noisy.argmax(axis=1)
    return Rows(X, y, n_classes, rng.uniform(0.2, 1, n_rows))


def outputs(forest, rows):
    return Predictor(forest).outputs(rows.features)


def leaves_of(tree, rows):
    """Give each leaf a vote of its own, and see which one a row gets."""
    telltale = tree._replace(votes=2 * np.eye(len(tree.votes), dtype=int) - 1)
    return outputs(Forest.from_trees([telltale]), rows).argmax(axis=1)


@pytest.mark.parametrize("votes", ["mirrored", "independent"])
@pytest.mark.parametrize("n_nodes", [1, 5])
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {}),
        (3, {"missing": True}),
        (7, {}),
        (20, {"missing": True}),
        (2, {"multilabel": True}),
        (5, {"multilabel": True, "missing": True}),
    ],
)
def test_each_round_agrees_with_the_paper(votes, n_nodes, n_classes, options):
    rows = table(n_classes, n_classes, **options)
    settings = Settings(n_nodes=n_nodes, votes=votes)
    booster = Booster(rows, settings, seed=0)
    edges = [booster.boost()[0] for _ in range(12)]

    Y = paper.label_matrix(rows.labels, n_classes)
    weights = first = paper.first_weights(Y, rows.multilabel, rows.weights)
    normalisers, n_compared = 1.0, 0
    for edge, tree in zip(edges, booster.forest(), strict=True):
        ours = outputs(Forest.from_trees([tree]), rows) // tree.alpha
        assert edge == pytest.approx((weights * Y * ours).sum(), abs=2e-5)
        answers, leaf, unique = paper.hamming_tree(
            rows.features, weights * Y, n_nodes, votes == "mirrored"
        )
        if unique or n_nodes == 1:
            assert edge == pytest.approx((weights * Y * answers).sum(), abs=2e-5)
        if unique:
            our_leaf = leaves_of(tree, rows)
            assert np.array_equal(our_leaf[:, None] == our_leaf, leaf[:, None] == leaf)
            n_compared += 1
        alpha = tree.alpha * settings.unit
        assert alpha == pytest.approx(math.atanh(edge), abs=settings.unit / 2)
        normalisers *= math.cosh(alpha) - edge * math.sinh(alpha)
        weights = weights * np.exp(-alpha * ours * Y)
        weights /= weights.sum()

    assert n_compared >= 4
    loss = (first * np.exp(-Y * outputs(booster.forest(), rows) * settings.unit)).sum()
    assert normalisers == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize(("loss", "n_classes"), [("logistic", 2), ("logistic", 4), ("softmax", 18)])
def test_other_losses_weigh_pairs_by_their_gradient(loss, n_classes):
    rows, settings = table(1, n_classes), Settings(n_nodes=3, votes="independent", loss=loss)
    booster = Booster(rows, settings, seed=0)
    edges = [booster.boost()[0] for _ in range(10)]
    Y, f = paper.label_matrix(rows.labels, n_classes), 0.0
    for edge, tree in zip(edges, booster.forest(), strict=True):
        if loss == "softmax":
            odds = np.exp(f / 2) * np.ones_like(Y)
            G = ((Y > 0) - odds / odds.sum(axis=1, keepdims=True)) * rows.weights[:, None]
        else:
            G = paper.first_weights(Y, False, rows.weights) * Y / (1 + np.exp(Y * f))
        ours = outputs(Forest.from_trees([tree]), rows)
        assert edge == pytest.approx((G * ours).sum() / tree.alpha / np.abs(G).sum(), abs=2e-5)
        f = f + ours * settings.unit


def test_a_sample_estimates_the_edge_without_bias():
    rows = table(2, 6, n_rows=20_000)
    exact = Booster(rows, Settings(n_nodes=1), seed=0).boost()[0]
    sampled = [
        Booster(rows, Settings(n_nodes=1, subsample=0.3), seed).boost()[0] for seed in range(8)
    ]
    assert len(set(sampled)) > 1
    assert np.mean(sampled) == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("n_classes", [2, 3, 26])
@pytest.mark.parametrize("threads", [2, 3])
def test_threads_do_not_change_the_forest(n_classes, threads, monkeypatch):
    rows = table(3, n_classes, n_rows=3000, missing=True)
    rows = dataclasses.replace(rows, features=np.tile(rows.features, 2))  # every cut ties
    settings = Settings(n_nodes=12, subsample=0.5, max_features=0.8, loss="softmax")
    alone = fit_forest(rows, settings, 10, Run())
    monkeypatch.setattr(team._Cores, "are_free", True)
    monkeypatch.setattr("hamboost.trainer.booster.MIN_WORK_FOR_THREADS", 0)
    assert fit_forest(rows, settings, 10, Run(threads=threads)) == alone


def test_running_out_of_histogram_slots_does_not_change_the_forest(monkeypatch):
    rows, settings = table(4, 5, n_rows=4000), Settings(n_nodes=40)
    roomy = fit_forest(rows, settings, 5, Run())
    monkeypatch.setattr(splitting, "KEPT_HISTOGRAM_BYTES", 0)
    assert fit_forest(rows, settings, 5, Run()) == roomy


@pytest.mark.parametrize("loss", ["exponential", "logistic", "softmax"])
@pytest.mark.parametrize("flipped", [False, True])
def test_a_long_run_on_separable_rows_stays_sound(loss, flipped):
    X = np.arange(60, dtype=np.float32)[:, None]
    y = np.arange(60) // 20
    y[5] += flipped
    settings = Settings(n_nodes=4, votes="independent", loss=loss, alpha_bits=16)
    forest = fit_forest(rows := Rows(X, y, 3, np.ones(60)), settings, 5000, Run())
    assert len(forest) == 5000
    assert forest.alpha.sum() <= limits.MAX_ALPHA_SUM
    assert np.array_equal(outputs(forest, rows).argmax(axis=1), y)


def test_refitting_never_raises_the_loss():
    rows = table(5, 6, n_rows=600)
    settings = Settings(n_nodes=3, votes="independent", loss="softmax", alpha_bits=1, subsample=0.6)
    booster, losses = Booster(rows, settings, seed=0), []
    for _ in range(10):
        booster.boost()
    for _ in range(8):
        logits = outputs(booster.forest(), rows) * settings.unit / 2
        each = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(600), rows.labels]
        losses.append(each @ rows.weights)
        booster.refit()
    assert (np.diff(losses) < 1e-3).all()
    assert losses[-1] < 0.99 * losses[0]


def test_a_few_informative_columns_among_many_are_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 300)).astype(np.float32)
    rows = Rows(X, (X[:, 7] + X[:, 200] > 0) * 1, 2, np.ones(1500))
    forest = fit_forest(rows, Settings(n_nodes=2, max_features=0.1, learning_rate=0.3), 100, Run())
    assert np.isin(forest.feature, (7, 200)).mean() > 0.4  # an even sample gives about 0.1


def binned(x, y=None, max_bins=255):
    y = np.arange(len(x)) % 2 if y is None else y
    bins = bin_rows(Rows(np.float32(x)[:, None], y, 2, np.ones(len(x))), max_bins, 1)
    return bins.codes[0, : len(x)], bins.cuts[0, : bins.n_cuts[0]]


@given(arrays(np.float32, st.integers(1, 300), elements=st.floats(width=32)), st.integers(2, 255))
def test_codes_follow_the_cuts(x, max_bins):
    codes, cuts = binned(x, max_bins=max_bins)
    assert len(cuts) < max_bins and np.isfinite(cuts).all() and (cuts[1:] >= cuts[:-1]).all()
    assert np.array_equal(codes, np.where(np.isnan(x), 0, 1 + (x[:, None] >= cuts).sum(axis=1)))
    distinct = np.unique(x[~np.isnan(x)])
    if len(distinct) < max_bins:
        assert len(np.unique(codes[codes > 0])) == len(distinct)


def test_cuts_are_short_and_near_the_middle():
    assert binned([0.1, 0.9, 7, 8, 101326.24, 101326.25])[1][[0, 1, 2, 4]].tolist() == [
        0.5,
        4,
        7.5,
        101326.25,
    ]


def test_a_rare_class_in_a_tail_gets_bins_of_its_own():
    x = np.sort(np.random.default_rng(0).normal(size=100_000))
    y = np.zeros(len(x), int)
    y[-130:-117] = 1
    codes, _ = binned(x, y, max_bins=32)
    assert not set(codes[y == 1]) & set(codes[y == 0])


@pytest.mark.parametrize("learner", ["tree", "product"])
@pytest.mark.parametrize("bins_per_tree", [2, 5, 16])
def test_cuts_on_a_grid_have_the_edge_that_was_found(learner, bins_per_tree):
    rows = table(7, 3, n_rows=400, missing=True)
    rows.features[:, :3] += np.random.default_rng(0).random((400, 3))
    settings = Settings(learner, n_nodes=3, bins_per_tree=bins_per_tree)
    booster, Y = Booster(rows, settings, seed=0), paper.label_matrix(rows.labels, 3)
    edges = [booster.boost()[0] for _ in range(40)]
    weights, forest = paper.first_weights(Y, False, rows.weights), booster.forest()
    for edge, tree in zip(edges, forest, strict=True):
        ours = outputs(Forest.from_trees([tree]), rows)
        assert edge == pytest.approx((weights * Y * ours).sum() / tree.alpha, abs=2e-5)
        weights = weights * np.exp(-settings.unit * ours * Y)
        weights /= weights.sum()
    # Each tree has a grid of its own.
    most_cut = np.bincount(forest.feature)[:3].argmax()
    assert len(set(forest.threshold[forest.feature == most_cut])) > min(bins_per_tree, 8)
