"""The settings that a table's shape suggests. docs/tuning.md has what each constant is worth."""

import math
from dataclasses import replace
from typing import Any

from hamboost._support.simd import padded_width
from hamboost.trainer.kernels.binning import MAX_BINS
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Settings

# Times the root of the rows, for one class of many and otherwise. Each class needs leaves of its
# own, and a hard boundary between two is quicker to overfit.
NODES_FOR_MANY, NODES_FOR_TWO = 1 / 2.5, 1 / 12
SAMPLE_FOR_MANY, SAMPLE_FOR_TWO = 40, 80
FEATURES_PER_ROOT_OF_COLUMNS = 2.5
FAST_RATE, SLOW_RATE = 0.7, 0.4
PAIRED_FEATURES, MOST_ADDED_FEATURES, PAIRED_RATE = 3, 20, 0.45
# Those that one tree sees. A fit on single columns sees all, and finds sharp limits.
BINS_FOR_MANY, BINS_FOR_TWO, MOST_BINS_TO_DRAW_FROM = 8, 16, 64
SMALL_TABLE_ROWS = 1_000  # these need varied trees more than strong ones
HISTOGRAM_CELLS = 40_000  # with more, scanning a node's histograms outweighs building them
MIN_DEFAULT_BINS = 32
UNRACED_NODES, USUAL_TREES = 16, 100
PRODUCT_TESTS = 3
# A bank has many features that are about as good, so its trees are many, small and varied.
BANK_TREES, BANK_NODES, BANK_RATE, BANK_FEATURES = 2_400, 8, 0.3, 15


def default_settings(rows: Rows, **given: Any) -> Settings:
    """The given settings, with the others set from the table's shape."""
    n_rows, n_columns = rows.features.shape
    many, small = rows.one_of_many, n_rows <= SMALL_TABLE_ROWS
    nodes = math.sqrt(n_rows) * (NODES_FOR_MANY if many else NODES_FOR_TWO)
    sample_rows = math.sqrt(n_rows) * (SAMPLE_FOR_MANY if many else SAMPLE_FOR_TWO)
    features = FEATURES_PER_ROOT_OF_COLUMNS * math.sqrt(n_columns)
    features = min(features, (0.4 if small else 0.7) * n_columns)
    rate, bins = FAST_RATE if many and not small else SLOW_RATE, MAX_BINS
    # A class that is far rarer than the others would be lost in a coarse bin.
    is_even = rows.class_counts().min() * rows.n_classes * BINS_FOR_MANY >= n_rows
    if given.get("pairs") and is_even and "max_bins" not in given:
        bins = BINS_FOR_MANY if many and not small else BINS_FOR_TWO
    if many and not small and given.get("pairs"):  # which are many, and each a stronger cut
        features = min(PAIRED_FEATURES * features, features + MOST_ADDED_FEATURES)
        rate = PAIRED_RATE
    settings = Settings(
        n_nodes=min(max(2 ** round(math.log2(nodes)), 4), 64),
        learning_rate=rate,
        votes="independent",
        loss="softmax" if many else "logistic",
        # A tree must see columns interact.
        max_features=min(max(features, 2 if small else 3) / n_columns, 1.0),
        subsample=min(sample_rows / n_rows, 0.7),
        bins_per_tree=bins,
        alpha_bits=8,
    )
    return _completed(settings, rows, given)


def settings_for(rows: Rows, n_trees: int, **given: Any) -> Settings:
    """For a fit of so many trees, with no validation to choose among settings. Two classes then
    take larger trees, which lose little on noisy labels if many trees take shorter steps."""
    if rows.n_outputs > 1 or given.get("learner") == "product":
        return default_settings(rows, **given)
    nodes = default_settings(rows).n_nodes
    if len(rows) > SMALL_TABLE_ROWS:
        nodes = max(nodes, UNRACED_NODES)
    rate = min(max(SLOW_RATE * math.sqrt(USUAL_TREES / n_trees), SLOW_RATE / 4), 2 * SLOW_RATE)
    return default_settings(rows, **{"n_nodes": nodes, "learning_rate": rate} | given)


def bank_settings(rows: Rows, n_trees: int | None, **given: Any) -> Settings:
    """The same for a bank of features of windows. Fewer trees must each be stronger."""
    fewer = max(BANK_TREES / (n_trees or BANK_TREES), 1)
    usual = {
        "n_nodes": BANK_NODES,
        "learning_rate": min(BANK_RATE * fewer**0.25, FAST_RATE),
        "max_features": min(BANK_FEATURES * fewer**0.5 / rows.features.shape[1], 1.0),
        "max_bins": MIN_DEFAULT_BINS,
        "careful_draws": True,
        "copies": "shifted" if rows.copies and rows.copies.features else "none",
    }
    if given.get("learner") == "product":
        del usual["n_nodes"]
    return default_settings(rows, **usual | given)


def paper_settings(rows: Rows, **given: Any) -> Settings:
    """The given settings, with the others as in the paper."""
    return _completed(Settings(), rows, given)


def _completed(settings: Settings, rows: Rows, given: dict[str, Any]) -> Settings:
    if given.get("learner") == "product":
        given = {"votes": "mirrored", "n_nodes": PRODUCT_TESTS} | given
    settings = replace(settings, **given)
    cells_per_bin = settings.n_features(rows.features.shape[1]) * padded_width(rows.n_outputs)
    max_bins = min(max(HISTOGRAM_CELLS // cells_per_bin, MIN_DEFAULT_BINS), MAX_BINS)
    if settings.bins_per_tree < MAX_BINS:
        max_bins = min(max_bins, MOST_BINS_TO_DRAW_FROM)
    return replace(settings, max_bins=given.get("max_bins", max_bins))
