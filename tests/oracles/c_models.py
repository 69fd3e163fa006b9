"""Seeded models that between them take every layout of the C tables."""

from dataclasses import replace

import numpy as np
from random_models import random_model, with_pairs
from window_oracle import random_filtered

from hamboost.chips.probes.edge_windows import typical_windows
from hamboost.columns import Column
from hamboost.model.forest import Forest, Tree
from hamboost.model.target import INPUT_TYPES, EarlyExit, Target
from hamboost.windows.features.summaries import KINDS
from hamboost.windows.recipe import Recipe
from hamboost.windows.samples import sample_features

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
RECIPES = [
    Recipe(("x", "y", "z"), 52, 26),
    Recipe(("a */", "a /*"), None, None, scale=2.0**-7),
    Recipe(("mic",), 5, 9, scale=4096.0),
    Recipe(tuple("abcdefghijklmnopq"), 1, 1, scale=0.1),
    Recipe(("x", "y", "z"), 20, 1),
    Recipe(("x", "y", "z"), 8, 8),
    Recipe(("x", "y", "z"), None, None),
]


def varied_model(seed):
    """A model that remembers its input type. Even seeds are packed for a chip."""
    rng = np.random.default_rng([seed, 1])

    def pick(*options):
        return options[rng.integers(len(options))]

    input = pick("float", "float", "float", *INPUT_TYPES[1:])
    n_trees, max_alpha = pick(1, 9, 40, 90), pick(1, 7, 15, 15, 255, 65_535)
    model = random_model(
        seed,
        n_classes=pick(2, 2, 2, 3, 5, 10, 26, 33),
        n_columns=pick(1, 6, 16, 300),
        n_trees=n_trees,
        n_nodes=pick(1, 5, 12, 30),
        max_alpha=max_alpha,
        integer=input != "float",
        multilabel=rng.random() < 0.12,
        target=Target("cortex-m4" if seed % 2 == 0 else None, input),
    )
    forest = model.forest
    if rng.random() < 0.5:
        forest = mirrored(Forest.from_trees([tree for tree in forest if len(tree.feature)]))
    threshold, feature = forest.threshold, forest.feature
    if input in ("uint16", "int32"):
        threshold = threshold * pick(1, 300, 1e5, 3e7)
    if rng.random() < 0.6:
        threshold = rng.choice(threshold[: pick(1, 8, 16)], len(threshold))
    if rng.random() < 0.4:
        feature = rng.choice(feature[: pick(4, 16)], len(feature))
    missing_right = forest.missing_right & pick(False, True)
    same = rng.integers(min(len(feature), pick(4, 20)), size=len(feature))
    tests = same if rng.random() < 0.3 else slice(None)
    forest = replace(
        forest,
        threshold=threshold[tests],
        feature=feature[tests],
        missing_right=missing_right[tests],
    )
    early_exit = None
    if not model.multilabel and rng.random() < 0.4:
        stride = pick(1, 4, 7, 16)
        margins = rng.integers(4 * max_alpha, size=(len(forest) - 1) // stride) << pick(0, 0, 2)
        early_exit = EarlyExit(stride, tuple(margins.tolist()))
    return replace(model, forest=forest, early_exit=early_exit)


def paired_model(seed):
    return with_pairs(varied_model(seed), seed)


def bank_model(seed, pairs=False):
    """Random filters, with or without summaries beside them."""
    model = window_model(seed, filters=8, kinds=[[], ["mean", "energy"]][seed % 3 == 0])
    features = sample_features(model.recipe, typical_windows(model, model.recipe, 50))
    return with_pairs(model, seed, features) if pairs else model


def mirrored(forest):
    """The same trees, in which the two leaves of a node vote as opposites."""
    trees = []
    for tree in forest:
        votes, pending = tree.votes.copy(), [(0, 0, len(tree.feature))]
        while pending:
            node, leaf, size = pending.pop()
            if size == 1:
                votes[leaf + 1] = -votes[leaf]
            elif size:
                left = int(tree.left_size[node])
                pending += [
                    (node + 1, leaf, left),
                    (node + 1 + left, leaf + 1 + left, size - 1 - left),
                ]
        trees.append(tree._replace(votes=votes))
    return Forest.from_trees(trees)


def stumps(thresholds, *, missing_right=False, integer=False):
    """Two classes and one column. Each stump has its own bit of the score."""
    sides = np.broadcast_to(missing_right, len(thresholds))
    trees = [
        Tree(1 << index, [0], np.float32([threshold]), [side], [0], [[-1], [1]])
        for index, (threshold, side) in enumerate(zip(thresholds, sides, strict=True))
    ]
    model = random_model(0, n_classes=2, n_columns=1, integer=integer)
    return replace(model, forest=Forest.from_trees(trees))


def at_its_slowest(model):
    """The model with no early exit ever taken."""
    if not model.early_exit:
        return model
    margins = (2 * int(model.forest.alpha.sum()),) * len(model.early_exit.margins)
    return replace(model, early_exit=EarlyExit(model.early_exit.stride, margins))


def window_model(seed, recipe=None, kinds=KINDS, filters=0, **shape):
    """A model with a recipe, whose thresholds are features of windows of every loudness. It has
    these kinds of summary, and so many random filters."""
    rng = np.random.default_rng([seed, 2])
    recipe = recipe or RECIPES[seed % len(RECIPES)]
    recipe = recipe.with_features(
        recipe.features + random_filtered(seed, len(recipe.axes), filters)
    )
    columns = tuple(map(Column, recipe.feature_names))
    shape = {"n_classes": (3, 2, 7)[seed % 3], "multilabel": seed % 5 == 4, "max_alpha": 15} | shape
    model = random_model(seed, n_columns=len(columns), columns=columns, recipe=recipe, **shape)
    allowed = [
        at for at, each in enumerate(recipe.features) if getattr(each, "kind", 0) in (0, *kinds)
    ]
    feature = rng.choice(allowed, len(model.forest.feature))
    features = sample_features(recipe, typical_windows(model, recipe, 50))
    threshold = features[rng.integers(50, size=len(feature)), feature] + rng.random() // 0.5 / 2
    early = seed % 4 == 1 and not model.multilabel
    return replace(
        model,
        forest=replace(model.forest, feature=feature, threshold=threshold),
        early_exit=EarlyExit(4, (12,) * ((len(model.forest) - 1) // 4)) if early else None,
        target=Target("avr", "int16") if seed % 2 == 0 else None,
    )
