"""The figures of `evaluate`, against scikit-learn and SciPy."""

import numpy as np
import pytest
from random_models import random_model
from scipy.stats import binomtest
from sklearn import metrics as oracle

from hamboost.errors import InputError
from hamboost.metrics import evaluate, wilson_interval

X = np.random.default_rng(0).normal(size=(300, 5))


def assert_per_class(figures, y, predicted):
    expected = oracle.precision_recall_fscore_support(y, predicted, zero_division=np.nan)
    ours = np.array([[c.precision, c.recall, c.f1, c.support] for c in figures.per_class], float)
    np.testing.assert_allclose(ours.T, expected)


@pytest.mark.parametrize("classes", [(-1, 1), ("a", "b", "c", "d")])
def test_one_label(classes):
    model = random_model(1, n_classes=len(classes), classes=classes)
    y, predicted = np.random.default_rng(1).choice(classes, len(X)), model.predict(X)
    figures = evaluate(model, X, y)
    assert figures.error == pytest.approx(oracle.zero_one_loss(y, predicted))
    assert figures.log_loss == pytest.approx(oracle.log_loss(y, model.predict_proba(X)))
    np.testing.assert_array_equal(figures.confusion, oracle.confusion_matrix(y, predicted))
    assert_per_class(figures, y, predicted)


def test_several_labels():
    model = random_model(2, multilabel=True)
    y, predicted = np.random.default_rng(2).integers(2, size=(len(X), 3)), model.predict(X)
    figures = evaluate(model, X, y)
    assert figures.error == pytest.approx(oracle.hamming_loss(y, predicted))
    assert figures.wrong_rows == oracle.zero_one_loss(y, predicted, normalize=False)
    loss = oracle.log_loss(y.ravel(), model.predict_proba(X).ravel())
    assert figures.log_loss == pytest.approx(loss)
    assert_per_class(figures, y, predicted)


def test_unknown_labels_are_errors():
    model = random_model(3)
    y = [*model.predict(X[:8]).tolist(), "other", "other"]
    figures = evaluate(model, X[:10], y)
    assert (figures.error, figures.unknown_labels) == (0.2, {"other": 2})
    assert evaluate(model, X[:2], y[8:]).log_loss is None


def test_log_loss_stays_finite_where_probabilities_underflow():
    model = random_model(3, temperature=1e-6)
    assert 1e3 < evaluate(model, X, (model.predict(X) + 1) % 3).log_loss < np.inf


@pytest.mark.parametrize(("wrong", "rows"), [(0, 1), (0, 50), (7, 50), (50, 50), (3, 10_000)])
def test_wilson_interval(wrong, rows):
    expected = binomtest(wrong, rows).proportion_ci(method="wilson")
    assert wilson_interval(wrong / rows, rows) == pytest.approx(tuple(expected))


def test_labels_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match="shape"):
        evaluate(random_model(0), X, [0, 1])
