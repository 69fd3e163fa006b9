"""The columns that each tree may cut."""

import numpy as np

from hamboost.arrays import Indices, Ints


class FeatureChoice:
    """A random sample that favours the columns that earlier trees cut first.

    An even sample of a wide table would hand most trees none of its few informative columns.
    """

    def __init__(
        self, usable: Indices, n_columns: int, n_nodes: int, random: np.random.Generator
    ) -> None:
        self._usable, self._random = usable, random
        self._node_credit = 1 / np.arange(1, n_nodes + 1)
        # Each column starts as if it had been offered once and chosen for the root.
        self._offers, self._credit = np.ones(n_columns), np.ones(n_columns)

    def draw(self, features: Indices) -> None:
        """Fill `features` with a weighted sample without replacement, by racing exponentials."""
        rarity = (self._offers / self._credit)[self._usable]
        arrival = self._random.standard_exponential(len(rarity)) * rarity * rarity
        features[:] = self._usable[arrival.argsort()[: len(features)]]

    def record(self, offered: Indices, cut: Ints) -> None:
        """Note the columns that a tree cut, in the order of its growth."""
        self._offers[offered] += 1
        self._credit += np.bincount(cut, self._node_credit[: len(cut)], len(self._credit))
