"""One way to spend a budget, and the forest that it gives on a set of rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hamboost._support.simd import padded_width
from hamboost.chips.catalog import chip_named
from hamboost.model.forest import Forest
from hamboost.model.model import Model
from hamboost.model.target import Optimize
from hamboost.trainer.booster import Booster
from hamboost.trainer.fitting import Run, fit_forest
from hamboost.trainer.jitter import augment, n_copies
from hamboost.trainer.kernels.binning import MAX_BINS
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.defaults import SMALL_TABLE_ROWS, default_settings
from hamboost.trainer.selection.validation import HeldOut
from hamboost.trainer.settings import Learner, Settings
from hamboost.training.budget.limits import Budget, Cost
from hamboost.training.budget.refitting import Load, fit_compact
from hamboost.training.budget.shortlist import Shortlist
from hamboost.training.budget.vocabulary import Vocabulary, choose_cuts
from hamboost.training.options import Options

MAX_TREES = 8_000
# docs/tuning.md has what the constants here are worth.
PILOT_TREES, PAIRED_PILOT_TREES, PILOT_NODES = 150, 400, 8
TYPICAL_CODE_BYTES, TYPICAL_STEP_INSTRUCTIONS = 400, 25
STRAIGHT_NODE_BYTES, STRAIGHT_STEP_INSTRUCTIONS = 20, 8
SURE_TO_FIT = 0.75  # of the expected trees
PAIR_CODE_BYTES, BYTES_PER_PAIR = 50, 2
WORK_PER_ROUND = 1e6  # what a round costs however few the rows
WORK_TO_WEIGH = 12  # for each row and class, where searching one column takes 1
WORK_PER_TEST = 0.4  # of a product, where a tree takes 1
# Given enough rows, a small model needs the best cut more than variety: it sees more columns.
FEATURES_PER_ROOT_OF_COLUMNS, MOST_FEATURES_SEEN = 7, 100


@dataclass(frozen=True)
class Design:
    n_nodes: int
    vocabulary: Vocabulary
    # The learning rate times the root of the number of trees, which changes little with the size.
    strength: float
    passes: int
    alpha_bits: int = 1  # equal alphas take no room, and refitting makes up for them
    jitter: float | None = None
    share: float = 1.0  # of the budget
    shortlist: Shortlist | None = None  # for recordings
    learner: Learner = "tree"
    sees_all: bool = False  # each tree sees every row, and not a sample
    layout: Optimize = "size"


class PilotedRows(NamedTuple):
    """Rows to fit designs on, with the pilot forests that their vocabularies come from."""

    rows: Rows
    pilot: Forest
    paired: Forest  # one that was also offered pairs, unless the user wants none


@dataclass(frozen=True)
class Fitter:
    """Fits designs within a budget and the user's options."""

    budget: Budget
    options: Options
    as_model: Callable[[Forest, Sequence[HeldOut]], Model]

    @property
    def max_trees(self) -> int:
        return self.options.n_trees or MAX_TREES

    def model(self, forest: Forest, layout: Optimize, parts: Sequence[HeldOut] = ()) -> Model:
        return self.as_model(forest, parts).optimized(None if layout == "size" else layout)

    def cost(self, forest: Forest, layout: Optimize, parts: Sequence[HeldOut] = ()) -> Cost:
        return self.budget.cost(self.model(forest, layout, parts))

    def piloted(self, rows: Rows, run: Run) -> PilotedRows:
        settings = default_settings(rows, n_nodes=PILOT_NODES, pairs=False)
        pilot = paired = fit_forest(rows, settings, PILOT_TREES, run.aside())
        if self.options.pairs is not False:
            paired = fit_forest(
                rows, replace(settings, pairs=True), PAIRED_PILOT_TREES, run.aside()
            )
        return PilotedRows(rows, pilot, paired)

    def n_columns(self, design: Design, rows: Rows) -> int:
        """Those that the design's trees may cut."""
        return int(rows.features.shape[1])

    def room_for_trees(self, design: Design) -> int:
        return self.budget.flash - TYPICAL_CODE_BYTES - self.bytes_of_pairs(design)

    def bytes_of_pairs(self, design: Design) -> int:
        n_pairs = design.vocabulary.n_pairs
        return n_pairs and PAIR_CODE_BYTES + BYTES_PER_PAIR * n_pairs

    def expected_trees(self, design: Design, rows: Rows) -> float:
        """A rough count, for the choices that come before the first tree."""
        node_bits: float = design.vocabulary.bits_per_node(self.n_columns(design, rows))
        path: float = design.n_nodes
        if design.learner == "tree":  # whose nodes each add a leaf, and name their split
            path = math.log2(design.n_nodes)
            node_bits += rows.n_outputs + path
        if design.layout == "speed":
            node_bits = 8 * STRAIGHT_NODE_BYTES
        n_trees = 8 * self.room_for_trees(design) / (design.n_nodes * node_bits + rows.n_outputs)
        if self.budget.instructions:
            step = (
                STRAIGHT_STEP_INSTRUCTIONS
                if design.layout == "speed"
                else TYPICAL_STEP_INSTRUCTIONS
            )
            per_tree = step * (path + 3) * chip_named(self.budget.mcu).time_factor
            n_trees = min(n_trees, self.budget.instructions / per_tree)
        return min(max(n_trees * design.share, 1), self.max_trees)

    def work(self, design: Design, rows: Rows) -> float:
        """Additions to build the design. Unlike a clock, it bounds a search the same everywhere."""
        settings = self.settings(design, rows)
        copies = 1 if settings.jitter is None else 1 + n_copies(rows)
        searched = (
            settings.n_features(self.n_columns(design, rows) + design.vocabulary.n_pairs)
            * settings.subsample
        )
        if design.learner == "product":
            searched *= (design.n_nodes + 1) * WORK_PER_TEST
        per_pair = WORK_TO_WEIGH * copies + searched * math.sqrt(copies)
        per_tree = len(rows) * max(padded_width(rows.n_outputs), 8) * per_pair + WORK_PER_ROUND
        return per_tree * self.expected_trees(design, rows) * (1 + design.passes)

    def settings(self, design: Design, rows: Rows) -> Settings:
        n_columns = rows.features.shape[1] + design.vocabulary.n_pairs
        n_trees = self.expected_trees(design, rows)
        chosen = {
            "learner": design.learner,
            "n_nodes": design.n_nodes,
            "learning_rate": min(design.strength / math.sqrt(n_trees), 4.0),
            "alpha_bits": design.alpha_bits,
            "bins_per_tree": MAX_BINS,
            "jitter": design.jitter,
            "pairs": design.vocabulary.n_pairs > 0,
        }
        if design.sees_all:
            chosen["subsample"] = 1.0
        if len(rows) > SMALL_TABLE_ROWS:
            seen = min(FEATURES_PER_ROOT_OF_COLUMNS * math.sqrt(n_columns), MOST_FEATURES_SEEN)
            chosen["max_features"] = min(seen / n_columns, 0.9)
        return default_settings(rows, **(chosen | self.options.given))

    def load(self, design: Design, code: int) -> Load:
        return lambda forest: self.budget.load(
            self.model(forest, design.layout), code, design.share
        )

    def whole_columns(self, piloted: PilotedRows) -> list[bool]:
        model = self.as_model(piloted.pilot, ())
        if model.recipe:  # which lists only the features that the pilot cuts
            return [True] * piloted.rows.features.shape[1]
        return [not column.has_fractions for column in model.columns]

    def fit(self, design: Design, piloted: PilotedRows, code: int, run: Run) -> Booster:
        """Fill what `code` bytes leave of the budget."""
        pilot = piloted.paired if design.vocabulary.n_pairs else piloted.pilot
        cuts, pairs = choose_cuts(design.vocabulary, pilot, self.whole_columns(piloted))
        settings = replace(self.settings(design, piloted.rows), pairs=False)  # they are chosen
        rows, settings = augment(replace(piloted.rows, pairs=pairs), settings, run.seed)
        booster = Booster(rows, settings, run.seed, run.threads, cuts)
        booster.boost_to(math.ceil(SURE_TO_FIT * self.expected_trees(design, piloted.rows)))
        fit_compact(booster, self.load(design, code), self.max_trees, design.passes, run)
        return booster
