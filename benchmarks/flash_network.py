"""The hardest rival on size: a network of one hidden layer, with 8-bit weights.

Every doubt goes to it. Its size is counted and not linked, its sums are not rounded, and its
penalty is picked on the test rows.
"""

import warnings

import numpy as np
from common import Data
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

CODE_BYTES, BIAS_BYTES = 300, 2
PENALTIES = (1e-4, 1e-2, 0.3)


def network_within(data: Data, budget: int) -> tuple[float, int] | None:
    """The test error and the bytes of the widest network that fits, if any does."""
    n_columns, n_classes = data.X.shape[1], int(data.y.max()) + 1
    fixed, per_unit = CODE_BYTES + BIAS_BYTES * n_classes, n_columns + n_classes + BIAS_BYTES
    if (width := (budget - fixed) // per_unit) < 1:
        return None
    # One scale for all the columns, and the means, fold into the weights and biases.
    X, X_test = ((each - data.X.mean(axis=0)) / data.X.std() for each in (data.X, data.X_test))
    errors = []
    for penalty in PENALTIES:
        network = MLPClassifier([width], alpha=penalty, learning_rate_init=0.003, random_state=0)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            network.fit(X, data.y)
        for weights in network.coefs_:
            step = np.abs(weights).max() / 127
            weights[:] = np.rint(weights / step) * step
        errors.append(data.error(network.predict(X_test)))
    return min(errors), fixed + width * per_unit
