"""The few of a column's cuts that one tree sees: every so many, from a random start.

A node then scans short histograms, and the trees together still cut everywhere, which smooths
their boundary. A grid maps a column's codes to coarser ones, with 0 still a missing value.
"""

from typing import NamedTuple

import numpy as np

from hamboost._support.arrays import Bytes
from hamboost._support.jit import inlined
from hamboost.trainer.kernels.binning import Bins
from hamboost.trainer.kernels.sampling import GOLDEN_STEP

FRACTION_BITS = 8
WHOLE = 1 << FRACTION_BITS


class Grid(NamedTuple):
    """Bin b, counted from 0, falls in coarse bin (b * step + start) / WHOLE."""

    step: int
    start: int


@inlined
def grid_of(bins: Bins, column: int, most_bins: int, draw: int) -> Grid:
    step = most_bins * WHOLE // (bins.n_cuts[column] + 1)
    if step >= WHOLE:
        return Grid(WHOLE, 0)
    return Grid(step, (draw + column * GOLDEN_STEP) >> (32 - FRACTION_BITS) & (WHOLE - 1))


@inlined
def n_coarse_cuts(grid: Grid, n_cuts: int) -> int:
    return (n_cuts * grid.step + grid.start) >> FRACTION_BITS


@inlined
def coarsen(grid: Grid, codes: Bytes) -> None:
    step, start = np.uint16(grid.step), np.uint16(grid.start + WHOLE - grid.step)
    for at in range(len(codes) if grid.step < WHOLE else 0):
        codes[at] = np.uint16(codes[at] * step + start) >> FRACTION_BITS if codes[at] else 0


@inlined
def fine_cut(grid: Grid, coarse_cut: int) -> int:
    """The column's own cut that parts the rows in the same way."""
    return ((coarse_cut + 1) * WHOLE - grid.start - 1) // grid.step
