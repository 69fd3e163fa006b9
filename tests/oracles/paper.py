"""AdaBoost.MH with Hamming trees in plain NumPy, after Kégl (arXiv:1312.6086).

This is the trainer's oracle. It sweeps sorted columns, and shares no code with the trainer.
"""

import itertools
from typing import NamedTuple

import numpy as np

TIE = 1e-5  # edges closer than this may be told apart either way by the trainer's rounding


def label_matrix(y, n_classes):
    if y.ndim == 2:
        return 2.0 * y - 1
    signs = np.where(y[:, None] == np.arange(n_classes), 1.0, -1.0)
    return signs[:, 1:] if n_classes == 2 else signs


def first_weights(Y, multilabel, row_weights):
    n_outputs = Y.shape[1]
    uniform = multilabel or n_outputs == 1
    weights = np.ones_like(Y) if uniform else np.where(Y > 0, 1, 1 / (n_outputs - 1))
    weights = weights * row_weights[:, None]
    return weights / weights.sum()


def sign(sums):
    return np.where(sums > 0, 1, -1)


def cuts(X):
    """Every way that one threshold, and a side for NaN, parts the rows."""
    for x in X.T:
        values, missing = np.unique(x[~np.isnan(x)]), np.isnan(x)
        for threshold in values:
            yield x >= threshold
            if missing.any():
                yield (x >= threshold) | missing


class Stump(NamedTuple):
    edge: float
    right: np.ndarray
    left_votes: np.ndarray
    right_votes: np.ndarray
    unique: bool


def best_stump(X, G, mirrored):
    """G holds weight times label. The constant classifier sends every row right."""
    sums = G.sum(axis=0)
    stumps = [Stump(np.abs(sums).sum(), np.ones(len(X), bool), sign(sums), sign(sums), True)]
    for right in cuts(X):
        if 0 < right.sum() < len(X):
            R, L = G[right].sum(axis=0), G[~right].sum(axis=0)
            votes = (-sign(R - L), sign(R - L)) if mirrored else (sign(L), sign(R))
            stumps.append(Stump(votes[0] @ L + votes[1] @ R, right, *votes, True))
    top = max(stump.edge for stump in stumps)
    if top < stumps[0].edge + 1e-12:
        return stumps[0]
    best, *ties = [stump for stump in stumps if stump.edge > top - TIE]
    return best._replace(unique=all(len(set(tie.right ^ best.right)) == 1 for tie in ties))


def hamming_tree(X, G, n_nodes, mirrored):
    """Each row's answer, its leaf, and whether every choice on the way was unique."""
    answers = np.tile(sign(G.sum(axis=0)), (len(X), 1))
    leaf, unique = np.zeros(len(X), int), True
    for step in range(1, n_nodes + 1):
        queue = []
        for rows in (np.flatnonzero(leaf == each) for each in np.unique(leaf)):
            stump = best_stump(X[rows], G[rows], mirrored)
            queue.append((stump.edge - (G[rows] * answers[rows]).sum(), rows, stump))
        queue.sort(key=lambda entry: -entry[0])
        key, rows, stump = queue[0]
        if key < TIE:
            unique &= key < 1e-12
            break
        unique &= stump.unique and (len(queue) == 1 or queue[1][0] < key - TIE)
        answers[rows] = np.where(stump.right[:, None], stump.right_votes, stump.left_votes)
        leaf[rows[stump.right]] = step
    return answers, leaf, unique


def product_of_stumps(X, G, n_tests):
    """Each row's answer, and whether every choice was unique (Kégl and Busa-Fekete, 2009)."""
    factors = [np.ones(G.shape) for _ in range(n_tests)]
    factors[0] = factors[0] * sign(G.sum(axis=0))
    edge, unique = np.abs(G.sum(axis=0)).sum(), True
    for term in itertools.cycle(range(n_tests)):
        others = np.prod([np.ones(G.shape), *factors[:term], *factors[term + 1 :]], axis=0)
        stump = best_stump(X, G * others, mirrored=True)
        if stump.edge < edge + TIE:
            break
        edge, unique = stump.edge, unique and stump.unique
        factors[term] = np.where(stump.right[:, None], stump.right_votes, stump.left_votes)
    return np.prod(factors, axis=0), unique and stump.edge < edge + 1e-12
