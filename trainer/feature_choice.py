"""The columns that each tree may cut."""

import numpy as np

from hamboost._support.arrays import Indices, Ints

# With this many columns for each that is drawn, a repeat is too rare to be worth avoiding.
# Careful draws are for banks of features: docs/tuning.md has what they are worth.
SPARSE_DRAW, CAREFUL_SPARSE_DRAW = 20, 100


class FeatureChoice:
    """A random sample that favours the columns that earlier trees cut first.

    An even sample of a wide table would hand most trees none of its few informative columns.
    """

    def __init__(self, usable: Indices, n_columns: int, n_features: int, careful: bool) -> None:
        self._is_sparse = len(usable) > n_features * (
            CAREFUL_SPARSE_DRAW if careful else SPARSE_DRAW
        )
        self._usable, self._n_features = usable, n_features
        # Each column starts as if it had been offered once and chosen for the root.
        self._offers, self._credit = np.ones(n_columns), np.ones(n_columns)

    def draw(self, n_trees: int, random: np.random.Generator) -> Indices:
        """[trees, features]: weighted samples without replacement, by racing exponentials."""
        rarity = (self._offers / self._credit)[self._usable]
        if self._is_sparse:
            ends = np.cumsum(1 / np.square(rarity))
            points = random.random((n_trees, self._n_features)) * ends[-1]
            return np.asarray(self._usable[ends.searchsorted(points)])
        arrival = random.standard_exponential((n_trees, len(rarity))) * np.square(rarity)
        first = arrival.argpartition(self._n_features - 1)[:, : self._n_features]
        in_order = np.take_along_axis(first, np.take_along_axis(arrival, first, 1).argsort(), 1)
        return np.ascontiguousarray(self._usable[in_order])

    def record(self, offered: Indices, cut: Ints, sizes: Ints) -> None:
        """Note the columns that some trees cut: [trees, nodes] in the order of growth."""
        place = np.arange(cut.shape[1])
        credit = (place < sizes[:, None]) / (place + 1)
        self._offers += np.bincount(offered.ravel(), minlength=len(self._offers))
        self._credit += np.bincount(cut.ravel(), credit.ravel(), len(self._credit))
