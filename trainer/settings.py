"""Everything that decides how trees are grown."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from hamboost import limits
from hamboost.errors import InputError
from hamboost.trainer.kernels.binning import MAX_BINS
from hamboost.windows.copies import CopyKind

Learner: TypeAlias = Literal["tree", "product"]
VoteRule: TypeAlias = Literal["independent", "mirrored"]
Loss: TypeAlias = Literal["exponential", "logistic", "softmax"]
Seed: TypeAlias = int | tuple[int, ...]


@dataclass(frozen=True)
class Settings:
    """With nothing changed, this is the paper's method."""

    learner: Learner = "tree"
    n_nodes: int = 8  # for a product, its tests
    learning_rate: float = 1.0
    votes: VoteRule = "mirrored"
    loss: Loss = "exponential"
    max_features: float = 1.0  # the share of the columns that each tree may cut
    subsample: float = 1.0  # the most rows that each tree sees, as a share
    max_bins: int = MAX_BINS
    bins_per_tree: int = MAX_BINS  # of those, from a random start
    alpha_bits: int = 12
    jitter: float | None = None  # the noise on extra copies of the rows; None for no copies
    copies: CopyKind = "none"  # of windows
    pairs: bool = False  # trees may also cut the sum or difference of two columns
    careful_draws: bool = False  # of columns: slower, but they follow the latest cuts more closely

    def __post_init__(self) -> None:
        most = limits.MAX_PRODUCT_TESTS if self.learner == "product" else limits.MAX_TREE_NODES
        require_integer("n_nodes", self.n_nodes, 1, most)
        require_integer("max_bins", self.max_bins, 2, MAX_BINS)
        require_integer("alpha_bits", self.alpha_bits, 1, 16)
        require_positive("learning_rate", self.learning_rate, 10)
        require_positive("max_features", self.max_features, 1)
        require_positive("subsample", self.subsample, 1)
        if self.jitter is not None:
            require_positive("jitter", self.jitter, 10, or_zero=True)
        if not isinstance(self.pairs, bool | np.bool_):
            raise InputError(f"pairs must be True or False, not {self.pairs!r}")
        kinds = {"learner": Learner, "votes": VoteRule, "loss": Loss, "copies": CopyKind}
        for name, kind in kinds.items():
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


def require_integer(name: str, value: Any, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def require_positive(name: str, value: Any, high: float, or_zero: bool = False) -> None:
    if not isinstance(value, Real) or not (0 < float(value) <= high or (or_zero and value == 0)):
        low = "at least 0" if or_zero else "above 0"
        raise InputError(f"{name} must be a number {low} and at most {high:g}, not {value!r}")
