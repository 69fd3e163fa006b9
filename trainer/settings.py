"""Everything that decides how trees are grown, and the values used where the user gives none."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

from hamboost import limits
from hamboost.errors import InputError
from hamboost.simd import padded_width
from hamboost.trainer.binning import MAX_BINS
from hamboost.trainer.rows import Rows

Votes: TypeAlias = Literal["independent", "mirrored"]
Loss: TypeAlias = Literal["exponential", "logistic", "softmax"]
Seed: TypeAlias = int | tuple[int, ...]

# Scanning a node's histograms outweighs building them once they have more cells than this.
HISTOGRAM_CELLS = 40_000
MIN_DEFAULT_BINS = 32
SMALL_TABLE_ROWS = 1_000


@dataclass(frozen=True)
class Settings:
    """With nothing changed, this is the paper's method."""

    n_nodes: int = 8
    learning_rate: float = 1.0
    votes: Votes = "mirrored"
    loss: Loss = "exponential"
    max_features: float = 1.0  # the share of the columns that each tree may cut
    subsample: float = 1.0  # the most rows that each tree sees, as a share
    max_bins: int = MAX_BINS
    alpha_bits: int = 12
    jitter: float | None = None  # the noise on extra copies of the rows; None for no copies

    def __post_init__(self) -> None:
        require_integer("n_nodes", self.n_nodes, 1, limits.MAX_TREE_NODES)
        require_integer("max_bins", self.max_bins, 2, MAX_BINS)
        require_integer("alpha_bits", self.alpha_bits, 1, 16)
        require_positive("learning_rate", self.learning_rate, 10)
        require_positive("max_features", self.max_features, 1)
        require_positive("subsample", self.subsample, 1)
        if self.jitter is not None:
            require_positive("jitter", self.jitter, 10, or_zero=True)
        for name, kind in (("votes", Votes), ("loss", Loss)):
            if getattr(self, name) not in get_args(kind):
                raise InputError(
                    f"{name} must be one of {get_args(kind)}, not {getattr(self, name)!r}"
                )

    @property
    def largest_alpha(self) -> int:
        return (1 << self.alpha_bits) - 1

    @property
    def unit(self) -> float:
        """What an alpha of 1 is worth. Extra bits go one part to range, three to resolution."""
        return float(self.learning_rate * 2 ** (self.alpha_bits / 4 - 1) / self.largest_alpha)

    def n_features(self, n_columns: int) -> int:
        return min(max(round(self.max_features * n_columns), 1), n_columns)


def default_settings(rows: Rows, **given: Any) -> Settings:
    """The given settings, with the others set from the table's shape."""
    n_rows, n_columns = rows.features.shape
    # Each class needs leaves of its own, and a hard boundary between two is quicker to overfit.
    one_of_many = rows.one_of_many
    nodes = math.sqrt(n_rows) / (2.5 if one_of_many else 12)
    sample_rows = math.sqrt(n_rows) * (40 if one_of_many else 80)
    # Few rows need varied trees more than strong ones, but a tree must see columns interact.
    small = n_rows <= SMALL_TABLE_ROWS
    features = min(2.5 * math.sqrt(n_columns), (0.4 if small else 0.7) * n_columns)
    settings = Settings(
        n_nodes=min(max(2 ** round(math.log2(nodes)), 4), 64),
        learning_rate=0.7 if one_of_many and not small else 0.4,
        votes="independent",
        loss="softmax" if one_of_many else "logistic",
        max_features=min(max(features, 2 if small else 3) / n_columns, 1.0),
        subsample=min(sample_rows / n_rows, 0.7),
        alpha_bits=8,
    )
    return _completed(settings, rows, given)


def paper_settings(rows: Rows, **given: Any) -> Settings:
    """The given settings, with the others as in the paper."""
    return _completed(Settings(), rows, given)


def _completed(settings: Settings, rows: Rows, given: dict[str, Any]) -> Settings:
    settings = replace(settings, **given)
    cells_per_bin = settings.n_features(rows.features.shape[1]) * padded_width(rows.n_outputs)
    max_bins = min(max(HISTOGRAM_CELLS // cells_per_bin, MIN_DEFAULT_BINS), MAX_BINS)
    return replace(settings, max_bins=given.get("max_bins", max_bins))


def require_integer(name: str, value: Any, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def require_positive(name: str, value: Any, high: float, or_zero: bool = False) -> None:
    if not isinstance(value, Real) or not (0 < float(value) <= high or (or_zero and value == 0)):
        low = "at least 0" if or_zero else "above 0"
        raise InputError(f"{name} must be a number {low} and at most {high:g}, not {value!r}")
