"""All that a user can ask of training. docs/training.md describes each option."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from hamboost import limits
from hamboost.errors import InputError
from hamboost.model.target import InputType
from hamboost.trainer.settings import (
    Learner,
    Loss,
    Settings,
    VoteRule,
    require_integer,
    require_positive,
)
from hamboost.windows.copies import CopyKind

DEFAULT_EXIT_SHARE, DEFAULT_UNKNOWN_SHARE = 0.001, 0.02
DEFAULT_SEARCH_SECONDS = 540.0


@dataclass(frozen=True, kw_only=True)
class Options:
    """Whatever is None is chosen for the user."""

    n_trees: int | None = None
    # As in `Settings`.
    learner: Learner | None = None
    n_nodes: int | None = None
    learning_rate: float | None = None
    votes: VoteRule | None = None
    loss: Loss | None = None
    max_features: float | str | None = None  # a share; or a count, "sqrt" or "log2"
    subsample: float | None = None
    max_bins: int | None = None
    alpha_bits: int | None = None
    jitter: float | None = None
    copies: CopyKind | None = None
    pairs: bool | None = None

    early_stopping: bool = False  # `n_trees` is only the most
    search: bool = False
    paper: bool = False
    time_limit: float | None = None
    validate: bool = False  # measure an error even where nothing is chosen
    early_exit: float | None = None  # the share of the labels that it may change
    unknown: float | None = None  # the share of known inputs that may be called unknown

    mcu: str | None = None
    input: InputType | None = None
    flash: int | str | None = None
    stack: int | None = None
    instructions: int | None = None

    def __post_init__(self) -> None:
        Settings(**self.given | self._share_of(1))  # refuses a bad value before any work
        for name, count, most in (
            ("the number of trees", self.n_trees, limits.MAX_TREES),
            ("the stack limit", self.stack, 2**31),
            ("the instructions limit", self.instructions, 2**31),
        ):
            if count is not None:
                require_integer(name, count, 1, most)
        if self.time_limit is not None:
            require_positive("time_limit", self.time_limit, math.inf)
        if self.early_exit is not None:
            require_positive("early_exit", self.early_exit, 0.5)
        if self.unknown is not None:
            require_positive("the share of unknown", self.unknown, 0.5)
        if self.learner == "product" and self.votes == "independent":
            raise InputError("a product has one vector of votes, so they cannot be independent")
        if self.has_budget and self.max_bins is not None:
            raise InputError("under a budget the search chooses the thresholds: leave max_bins out")
        if self.has_budget and self.paper:
            raise InputError("a budget has its own search, so it does not go with paper")

    def for_columns(self, count: int) -> Self:
        """With `max_features` as a share of them."""
        return replace(self, **self._share_of(count))

    def _share_of(self, n_columns: int) -> dict[str, Any]:
        wanted = self.max_features
        if wanted in ("sqrt", "log2"):
            wanted = max(int((math.sqrt if wanted == "sqrt" else math.log2)(n_columns)), 1)
        is_count = isinstance(wanted, Integral)
        return {"max_features": min(int(wanted or 0) / n_columns, 1.0)} if is_count else {}

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the user fixed."""
        values = {field.name: vars(self).get(field.name) for field in fields(Settings)}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def has_budget(self) -> bool:
        return any(limit is not None for limit in (self.flash, self.stack, self.instructions))

    @property
    def chooses(self) -> bool:
        return self.n_trees is None or self.early_stopping or self.search or self.has_budget

    @property
    def seconds(self) -> float:
        wide_search = self.search and not self.paper
        return self.time_limit or (DEFAULT_SEARCH_SECONDS if wide_search else math.inf)


def share_of(asked: bool | float, usual: float) -> float | None:
    """Users give True, False or the share itself."""
    return usual if isinstance(asked, bool | np.bool_) and asked else asked or None
