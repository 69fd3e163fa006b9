"""Seeded random models, and a plain walk through their trees as the oracle for every back end."""

import math
from dataclasses import replace

import numpy as np

from hamboost.columns import Column, default_names
from hamboost.model.forest import Forest, Tree
from hamboost.model.model import Model

AWKWARD_THRESHOLDS = [0.0, -0.0, 10.0, 1e-7, -1e-40, 1e20, 101326.25, 2.0**24 + 2, -3e38]


def random_left_sizes(rng, size):
    if size == 0:
        return []
    left = int(rng.integers(size))
    return [left, *random_left_sizes(rng, left), *random_left_sizes(rng, size - 1 - left)]


def random_model(
    seed,
    *,
    n_classes=3,
    n_columns=5,
    n_trees=12,
    n_nodes=6,
    max_alpha=255,
    integer=False,
    multilabel=False,
    **fields,
):
    """Trees have from 0 to `n_nodes` nodes, the first exactly `n_nodes`. With `integer`, the model
    can be exported for integer input; without, it has NaN sides and awkward thresholds."""
    rng = np.random.default_rng(seed)
    n_outputs = 1 if n_classes == 2 and not multilabel else n_classes
    trees = []
    for size in [n_nodes, *rng.integers(n_nodes + 1, size=n_trees - 1)]:
        if integer:
            threshold = rng.integers(-200, 400, size) / 2
        else:
            awkward = rng.choice(AWKWARD_THRESHOLDS, size)
            threshold = np.where(rng.random(size) < 0.2, awkward, rng.normal(size=size))
        trees.append(
            Tree(
                alpha=int(rng.integers(1, max_alpha + 1)),
                feature=rng.integers(n_columns, size=size),
                threshold=threshold.astype(np.float32),
                missing_right=rng.random(size) < (0 if integer else 0.4),
                left_size=np.array(random_left_sizes(rng, size), int),
                votes=rng.choice([-1, 1], (size + 1, n_outputs)),
            )
        )
    flags = (False, False, (), (0.0, 100.0)) if integer else (True, True)
    columns = tuple(Column(name, *flags) for name in default_names(n_columns))
    defaults = {"columns": columns, "classes": tuple(range(n_classes))}
    defaults["temperature"] = float(max_alpha)
    return Model(Forest.from_trees(trees), multilabel=multilabel, **(defaults | fields))


def with_pairs(model, seed=0, rows=None):
    """Over half the nodes get a partner, and a threshold that the pair has on one of the rows."""
    rng, forest = np.random.default_rng([seed, 3]), model.forest
    integer = model.recipe or not model.columns[0].has_fractions
    used = np.unique(forest.feature)
    shifts = (
        [[0], [3], [0, 1, 5], [0, 9, 21, 22, 40]]
        if integer
        else [[6], [-3, 0, 7], [-126, -20, 0, 6, 22, 126]]
    )
    shifts, signs = shifts[seed % len(shifts)], [[1, -1], [-1], [1, -1], [1], [1, -1]][seed % 5]
    count = len(forest.feature)
    partner = np.column_stack(
        [rng.choice(used, count), rng.choice(signs, count), rng.choice(shifts, (count, 2))]
    )
    partner *= rng.random((count, 1)) < (1 if seed % 7 == 6 else 0.6)
    if rows is None:
        rows = (
            rng.integers(100, size=(9, used.max() + 1))
            if integer
            else rng.normal(size=(9, used.max() + 1))
        )
    threshold = forest.threshold.copy()
    for node in np.flatnonzero(partner[:, 1]):
        row, (other, sign, shift, other_shift) = (
            rows[rng.integers(len(rows))],
            partner[node].tolist(),
        )
        value = whole(row[forest.feature[node]], shift) + sign * whole(row[other], other_shift)
        threshold[node] = value + rng.choice([0, 0, 0.5])
    return replace(model, forest=replace(forest, partner=partner, threshold=threshold))


def as_products(model):
    """Each tree's nodes become the tests of a product, with the votes of its first leaf."""
    products = [
        tree._replace(
            left_size=0 * tree.left_size,
            votes=np.array([tree.votes[0] * (-1) ** at for at in range(len(tree.votes))]),
            is_product=True,
        )
        for tree in model.forest
    ]
    return replace(model, forest=Forest.from_trees(products))


def whole(value, shift):
    """One term of a pair, as docs/model-format.md defines it."""
    scaled = float(value) * 2.0**shift
    return scaled if scaled != scaled else int(max(-(2**22), min(scaled, 2**22)))


def holds(tree, node, row):
    x, (other, sign, shift, other_shift) = row[tree.feature[node]], tree.partner[node].tolist()
    if sign:
        x = whole(x, shift) + sign * whole(row[other], other_shift)
    return tree.missing_right[node] if np.isnan(x) else x >= tree.threshold[node]


def walk_scores(model, features):
    """The scores of encoded rows, one row and one node at a time."""
    outputs = np.zeros((len(features), model.forest.n_outputs), np.int64)
    for tree in model.forest:
        for output, row in zip(outputs, np.asarray(features, np.float32), strict=True):
            if tree.is_product:
                signs = [-1 if holds(tree, at, row) else 1 for at in range(len(tree.feature))]
                output += tree.alpha * math.prod(signs) * tree.votes[0].astype(np.int64)
                continue
            node, leaf, size = 0, 0, len(tree.feature)
            while size:
                left = int(tree.left_size[node])
                if holds(tree, node, row):
                    node, leaf, size = node + left + 1, leaf + left + 1, size - left - 1
                else:
                    node, size = node + 1, left
            output += tree.alpha * tree.votes[leaf].astype(np.int64)
    return np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs
