"""The tables of a model's pairs, for runtime_c/pairs.c.j2."""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Ints
from hamboost.errors import InputError
from hamboost.exporters.tables.bits import PackedTable, above_least
from hamboost.exporters.tables.nodes import Prices
from hamboost.model.pairs import FIRST, FIRST_SHIFT, LIMIT_BITS, SECOND, SIGN
from hamboost.model.target import InputType


class PairTables(NamedTuple):
    """A pair is two columns, a sign and two shifts. If one record cannot hold them all, the
    last three are in a table of their own."""

    tables: dict[str, PackedTable]
    n_pairs: int
    input: InputType  # of the two values
    least: list[int]  # what each field counts from
    saturates: bool  # some value of the type would pass the limit


def encode_pairs(pairs: Ints, input: InputType, prices: Prices) -> PairTables:
    shifts, saturates = pairs[:, FIRST_SHIFT:], True
    if input != "float":
        if shifts.min() < 0:
            raise InputError(f"a pair divides a column, which needs float input and not {input}")
        shifts = shifts.clip(None, LIMIT_BITS)  # any value but 0 saturates from here on
        size = max(-int(np.iinfo(input).min), int(np.iinfo(input).max))
        saturates = size << int(shifts.max()) > 2**LIMIT_BITS
    lowest = min(int(shifts.min()), 0)
    columns = (pairs[:, FIRST], pairs[:, SECOND], pairs[:, SIGN] < 0, *(shifts.T - lowest))
    least, fields = zip(*(above_least(each.astype(np.int64)) for each in columns), strict=True)
    tables = {"pairs": prices.cheapest(*fields)}
    if not tables["pairs"].is_readable:
        tables = {"pairs": prices.cheapest(*fields[:2]), "scales": prices.cheapest(*fields[2:])}
    starts = [*least[:FIRST_SHIFT], *(each + lowest for each in least[FIRST_SHIFT:])]
    return PairTables(tables, len(pairs), input, starts, saturates)
