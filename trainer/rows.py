"""Training rows, as the trainer takes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from hamboost._support.arrays import Array, Bools, Doubles, Floats, Indices, Ints
from hamboost.model.pairs import no_pairs
from hamboost.windows.copies import CopyKind


class Copies(NamedTuple):
    """The features of changed copies of the windows. Every fold shares them."""

    features: Mapping[CopyKind, Floats]  # [copies, windows, columns]
    window: Indices  # each row's


@dataclass(frozen=True)
class Rows:
    features: Floats  # [rows, columns]
    labels: Array  # class indices; for multi-label, booleans in [rows, labels]
    n_classes: int
    weights: Doubles  # all above zero
    groups: Indices | None = None  # rows of one group never straddle a split
    n_codes: Mapping[int, int] = field(default_factory=dict)  # for each text column, by index
    order: Indices | None = None  # each row's place in time, where that is not its place here
    copies: Copies | None = None  # set where the columns are a bank of features of windows
    places: Indices | None = None  # the columns' places among all, where these are only some
    pairs: Ints = field(default_factory=no_pairs)  # of the columns: trees may cut these too

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def multilabel(self) -> bool:
        return self.labels.ndim == 2

    @property
    def one_of_many(self) -> bool:
        """Whether each row has exactly one of three or more classes."""
        return self.n_classes > 2 and not self.multilabel

    @property
    def n_outputs(self) -> int:
        return 1 if self.n_classes == 2 and not self.multilabel else self.n_classes

    def is_class(self, index: int) -> Bools:
        return np.asarray(self.labels[:, index] if self.multilabel else self.labels == index)

    def class_counts(self) -> Array:
        if self.multilabel:
            return np.asarray(self.labels.sum(axis=0))
        return np.bincount(self.labels, minlength=self.n_classes)

    def strata(self) -> Indices:
        """A row's class; for multi-label its rarest label, or one more class if it has none."""
        if not self.multilabel:
            return self.labels
        by_rarity = self.labels[:, np.argsort(self.class_counts(), kind="stable")]
        return np.where(by_rarity.any(axis=1), by_rarity.argmax(axis=1), self.n_classes)

    def take(self, index: Indices) -> Self:
        return replace(
            self,
            features=self.features[index],
            labels=self.labels[index],
            weights=self.weights[index],
            groups=None if self.groups is None else self.groups[index],
            order=None if self.order is None else self.order[index],
            copies=self.copies and self.copies._replace(window=self.copies.window[index]),
        )

    def with_columns(self, places: Indices) -> Self:
        """Only these columns. Trees that are grown on them still number them among all."""
        among_all = places if self.places is None else self.places[places]
        features = self.features.take(places, axis=1)
        return replace(self, features=features, places=among_all, copies=None, pairs=no_pairs())

    def with_copies(self, kind: CopyKind) -> Self:
        """These rows, and after them the copies of their windows."""
        if not self.copies or kind not in self.copies.features:
            return self
        copies, count = self.copies.features[kind], len(self)
        features = np.empty((1 + len(copies), *self.features.shape), np.float32)
        features[0] = self.features
        copies.take(self.copies.window, axis=1, out=features[1:], mode="clip")
        rest = replace(self, features=self.features[:, :0]).take(
            np.arange(len(features) * count) % count
        )
        return replace(rest, features=features.reshape(len(rest), -1), copies=None)
