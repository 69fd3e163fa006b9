"""Lowering a model to the constant tables that the C runtime reads.

For size, bytes are all that counts. The balanced layout gives up some flash for speed: whole-byte
records, fewer indirections and unrolled votes. For speed, the trees are code and have no tables.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from hamboost.exporters.tables.bits import Field, PackedTable, above_least, shared_zeros
from hamboost.exporters.tables.inputs import resolve_input
from hamboost.exporters.tables.nodes import Nodes, Prices, Shape, encode_nodes, shape_of
from hamboost.exporters.tables.novelty import NoveltyTables, encode_novelty
from hamboost.exporters.tables.pairs import PairTables, encode_pairs
from hamboost.exporters.tables.straight import Straight, straighten
from hamboost.exporters.tables.votes import VoteTable, encode_votes
from hamboost.exporters.tables.windows import Ranking, rank_features
from hamboost.model.model import Model
from hamboost.model.target import InputType

# Where flash is not scarce, the bytes that one instruction fewer for each row is worth.
_BYTES_PER_INSTRUCTION = 1.0


@dataclass(frozen=True)
class Layout:
    """Every decision about a model's tables. Nothing is packed until it is printed."""

    input: InputType  # what the trees compare: a feature, or with a recipe its rank
    shape: Shape
    tables: dict[str, PackedTable]  # one array holds these, in order, and then the votes
    votes: VoteTable
    margins: PackedTable | None  # an array of their own, which only early exit links
    margin_shift: int
    nodes: Nodes
    least_size: int
    least_alpha: int
    lone_leaves: bool  # some tree has no node
    ranking: Ranking | None  # with a recipe; its tables are an array of their own too
    pairs: PairTables | None  # among `tables`. With a recipe, they are ranked before the walk
    novelty: NoveltyTables | None  # among `tables` too
    straight: Straight | None = None  # in place of `nodes`, `votes` and `margins`

    @cached_property
    def main_bytes(self) -> int:
        if self.straight and not any(table.bits for table in self.tables.values()):
            return 0
        return sum(table.n_bytes for table in self.tables.values()) + self.votes.n_bytes

    @property
    def n_bytes(self) -> int:
        return self.main_bytes + sum(part.n_bytes for part in (self.margins, self.ranking) if part)

    @property
    def growing_bytes(self) -> int:
        """All that grows with the trees. It is exact, unless they are code."""
        return self.n_bytes + (self.straight.code_bytes if self.straight else 0)

    def start_of(self, table: str) -> int:
        """The byte of the main array at which a table, or else "votes", starts."""
        before = takewhile(lambda name: name != table, self.tables)
        return sum(self.tables[name].n_bytes for name in before)

    def pack(self) -> dict[str, bytes]:
        tables = {name: table.pack() for name, table in self.tables.items()}
        return tables | {"votes": self.votes.pack()}


def table_bytes(model: Model, input: str | None = None) -> int:
    """The exact bytes of the tables that are linked with the model's entry point."""
    return lower(model, input).n_bytes


def lower(model: Model, input: str | None = None) -> Layout:
    input = resolve_input(model, input)
    ranking = rank_features(model.recipe, model.forest, model.unknown) if model.recipe else None
    if ranking:
        forest, pairs, n_columns = ranking.forest, ranking.pairs, ranking.n_ranks
        input, paired = ranking.input, ranking.paired_input
    else:
        n_columns, paired = len(model.columns), input
        forest, pairs = model.forest.unfolded(n_columns)
    shape = shape_of(forest)
    worth = 0.0 if model.layout == "size" else _BYTES_PER_INSTRUCTION
    # A row's path is a little longer than it would be in a balanced tree.
    visited = forest.size if forest.of_products else np.log2(1.5 * forest.size + 1)
    per_node = Prices(worth * float(visited.sum()))
    unknown = ranking.novelty if ranking else model.unknown
    novelty = encode_novelty(unknown, paired) if unknown else None
    is_straight = model.layout == "speed" and len(model.classes) > 1
    has_pair_table = len(pairs) and (ranking or not is_straight)
    pair_tables = encode_pairs(pairs, paired, per_node) if has_pair_table else None
    if is_straight:
        tables, no_nodes = _tables_of(pair_tables) | _tables_of(novelty), Nodes({}, 0, False, False)
        no_votes, code = (
            VoteTable(np.zeros((0, 1), bool), 8, 0),
            straighten(model, forest, n_columns, pairs, input),
        )
        return Layout(
            input,
            shape,
            tables,
            no_votes,
            None,
            0,
            no_nodes,
            0,
            0,
            False,
            ranking,
            pair_tables,
            novelty,
            code,
        )
    nodes = encode_nodes(forest, shape, input, n_columns, per_node)
    per_tree = Prices(worth * len(forest))
    (least_size, size), (least_alpha, alpha) = above_least(forest.size), above_least(forest.alpha)
    trees = {"trees": per_tree.cheapest(size, alpha)}
    if not trees["trees"].is_readable:
        trees = {"trees": per_tree.cheapest(size), "alphas": per_tree.cheapest(alpha)}
    return Layout(
        input,
        shape,
        nodes.tables | _tables_of(pair_tables) | trees | _tables_of(novelty),
        encode_votes(model, shape, per_tree),
        *_encode_margins(model),
        nodes,
        least_size,
        least_alpha,
        bool(forest.size.min() == 0),
        ranking,
        pair_tables,
        novelty,
    )


def _tables_of(part: PairTables | NoveltyTables | None) -> dict[str, PackedTable]:
    return part.tables if part else {}


def _encode_margins(model: Model) -> tuple[PackedTable | None, int]:
    if not model.early_exit or not model.early_exit.margins:
        return None, 0
    halves = np.array(model.early_exit.margins, np.int64) // 2
    shift = shared_zeros(halves) if halves.max() > 0xFF else 0
    codes = Field.of(halves >> shift)
    # Widths that are loaded exactly, since nothing follows this array.
    return PackedTable((codes,), next(bits for bits in (8, 16, 32) if bits >= codes.bits)), shift
