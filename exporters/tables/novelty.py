"""The tables of a model's novelty, for runtime_c/novelty.c.j2."""

from typing import NamedTuple

import numpy as np

from hamboost.exporters.tables.bits import Field, PackedTable, above_least
from hamboost.exporters.tables.nodes import Prices
from hamboost.model.novelty import Novelty
from hamboost.model.pairs import LIMIT_BITS
from hamboost.model.target import InputType

NOVELTY_TABLES = ("readings", "bases", "centres", "guards")
_MOST_DOWN = 31


class NoveltyTables(NamedTuple):
    """A reading is a column and a shift, for each column of the centres and then for each guard.
    Its base is the lowest centre, from which the others count, or else the guard's level."""

    tables: dict[str, PackedTable]
    input: InputType  # of the values
    least_column: int
    least_shift: int
    least_base: int
    scales_up: bool
    scales_down: bool
    saturates: bool  # some value of the type would pass the limit


def encode_novelty(novelty: Novelty, input: InputType) -> NoveltyTables:
    prices, (columns, shifts) = Prices(0.0), novelty.readings.T.astype(np.int64)
    saturates = True
    if input != "float":
        shifts = shifts.clip(-_MOST_DOWN - 1, LIMIT_BITS)  # beyond these, nothing changes
        size = max(-int(np.iinfo(input).min), int(np.iinfo(input).max))
        saturates = size * 2.0 ** int(shifts.max()) > 2**LIMIT_BITS
    lowest = novelty.centre_array.min(axis=(0, 1))
    bases = np.array([*lowest, *(guard.level for guard in novelty.guards)])
    least_column, column = above_least(columns)
    winners = np.array([0 if each.winner is None else each.winner + 1 for each in novelty.guards])
    above = np.array([guard.above for guard in novelty.guards])
    fields = (
        (column, Field.of(shifts - shifts.min())),
        (Field.of(bases - bases.min()),),
        (Field.of((novelty.centre_array - lowest).ravel()),),
        (Field.of(above), Field.of(winners)),
    )
    return NoveltyTables(
        {name: prices.cheapest(*own) for name, own in zip(NOVELTY_TABLES, fields, strict=True)},
        input,
        least_column,
        int(shifts.min()),
        int(bases.min()),
        bool(shifts.max() > 0),
        bool(shifts.min() < 0),
        saturates,
    )
