"""The work on one window in even parts, one for each sample, for runtime_c/spread.c.j2."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from hamboost.exporters.tables.straight import Straight
from hamboost.exporters.tables.windows import Ranking
from hamboost.windows.features import by_family

MOST_CALLS = 64
# Instructions on a Cortex-M4, which only need to be in proportion.
_PER_FEATURE, _PER_PAIR, _PER_TREE, _PER_LEVEL, _PER_OUTPUT, _PER_READING = 40, 70, 40, 22, 11, 35
_PER_STRAIGHT_LEVEL = 4


class Step(NamedTuple):
    """Part of one kind of work: bytes of a family's table, or else pairs, or trees."""

    kind: int  # a group of the ranking; after those, the trees
    first: int
    end: int
    ends_call: bool


class Spread(NamedTuple):
    steps: list[Step]

    @property
    def n_calls(self) -> int:
        return sum(step.ends_call for step in self.steps)

    def pack(self) -> bytes:
        record = np.dtype([("head", "u1"), ("first", "<u4"), ("end", "<u4")])
        steps = [(each.kind << 1 | each.ends_call, each.first, each.end) for each in self.steps]
        return np.array(steps, record).tobytes()


class _Piece(NamedTuple):
    kind: int
    first: int
    end: int
    instructions: float


def spread_work(ranking: Ranking, straight: Straight | None) -> Spread:
    """Each call takes about as long, but a filter's pass is never divided."""
    pieces, n_calls = _pieces(ranking, straight), min(ranking.recipe.framing[1], MOST_CALLS)
    costs = np.array([piece.instructions for piece in pieces])
    if ranking.novelty:  # which comes after the last piece
        costs[-1] += _PER_READING * len(ranking.novelty.readings) * len(ranking.novelty.centres[0])
    calls = ((costs.cumsum() - costs / 2) / costs.sum() * n_calls).astype(int).tolist()
    steps: list[Step] = []
    for _, in_call in groupby(zip(calls, pieces, strict=True), lambda pair: pair[0]):
        for kind, alike in groupby((piece for _, piece in in_call), lambda piece: piece.kind):
            own = list(alike)
            steps.append(Step(kind, own[0].first, own[-1].end, ends_call=False))
        steps[-1] = steps[-1]._replace(ends_call=True)
    return Spread(steps)


def _pieces(ranking: Ranking, straight: Straight | None) -> list[_Piece]:
    recipe, forest, pieces = ranking.recipe, ranking.forest, []
    shape = len(recipe.axes), recipe.framing[0]
    for kind, (family, features, _) in enumerate(by_family(recipe.features, ranking.used)):
        bounds = [ranking.table_at(kind) + at for at in ranking.groups[kind].form.bounds]
        for at, (_, alike) in enumerate(groupby(features, lambda each: each.work)):
            own = list(alike)
            cost = family.instructions(own, *shape, True) + _PER_FEATURE * len(own)
            pieces.append(_Piece(kind, bounds[at], bounds[at + 1], cost))
    n_groups = len(ranking.groups)
    pieces += [_Piece(n_groups - 1, at, at + 1, _PER_PAIR) for at in range(len(ranking.pairs))]
    levels = forest.size if forest.of_products else np.log2(forest.size + 1)
    costs = _PER_TREE + _PER_LEVEL * levels + _PER_OUTPUT * forest.n_outputs
    if straight:  # whose pieces are blocks of trees
        costs = np.add.reduceat(_PER_STRAIGHT_LEVEL * (levels + 1), [0, *straight.ends[:-1]])
    return pieces + [_Piece(n_groups, at, at + 1, cost) for at, cost in enumerate(costs.tolist())]
