"""The trees of a model, as flat read-only arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Doubles, Floats, Ints, Signs
from hamboost.errors import InputError


class Tree(NamedTuple):
    """One tree: N nodes in preorder, and N + 1 leaves from left to right.

    A row goes right if `x >= threshold`, or if x is NaN and `missing_right` is set. Going right
    skips `left_size + 1` nodes and as many leaves, so a tree needs no pointers and has no cycles.
    With no nodes, a tree is a lone leaf.
    """

    alpha: int
    feature: Ints
    threshold: Floats
    missing_right: Bools
    left_size: Ints  # the number of nodes in the left subtree
    votes: Signs  # [leaves, outputs], each -1 or +1


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees laid end to end. A row's output is the sum of alpha times the votes of its leaves."""

    alpha: Ints  # [trees]
    size: Ints  # [trees], the number of nodes in each
    feature: Ints  # [nodes], as are the next three
    threshold: Floats
    missing_right: Bools
    left_size: Ints
    votes: Signs  # [nodes + trees, outputs]

    def __post_init__(self) -> None:
        # One dtype and layout for each array, so that the predictor compiles once.
        dtypes = {"threshold": np.float32, "missing_right": np.bool_, "votes": np.int8}
        for field in fields(self):
            array: Array = np.array(
                getattr(self, field.name), dtypes.get(field.name, np.int32), order="C"
            )
            object.__setattr__(self, field.name, _frozen(array))
        self._check()

    def __reduce__(self) -> tuple[type[Self], tuple[Array, ...]]:
        """Copy through the constructor, which makes the arrays read-only again."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @classmethod
    def from_trees(cls, trees: Sequence[Tree]) -> Self:
        alpha, feature, *others = zip(*trees, strict=True)
        size = np.array([len(nodes) for nodes in feature])
        return cls(np.array(alpha), size, *(np.concatenate(part) for part in (feature, *others)))

    def __len__(self) -> int:
        return len(self.alpha)

    def __getitem__(self, index: int) -> Tree:
        index = range(len(self))[index]
        first, end = self.first_node[index : index + 2]
        return Tree(
            int(self.alpha[index]),
            self.feature[first:end],
            self.threshold[first:end],
            self.missing_right[first:end],
            self.left_size[first:end],
            self.votes[first + index : end + index + 1],
        )

    def __iter__(self) -> Iterator[Tree]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Forest) and all(
            np.array_equal(getattr(self, field.name), getattr(other, field.name))
            for field in fields(self)
        )

    def head(self, n_trees: int) -> Self:
        """The first `n_trees` trees."""
        end = self.first_node[n_trees]
        return type(self)(
            self.alpha[:n_trees],
            self.size[:n_trees],
            self.feature[:end],
            self.threshold[:end],
            self.missing_right[:end],
            self.left_size[:end],
            self.votes[: end + n_trees],
        )

    def cutting(self, feature: Array) -> Self:
        """The same trees, with another number for each node's column."""
        return replace(self, feature=feature)

    def importances(self, n_columns: int) -> Doubles:
        """Each column's share of the fall in the loss, which for a tree goes as alpha squared.

        A tree's part is shared among its nodes by the leaves below them, so a root counts most.
        """
        leaves = self.left_size + self.right_size + 2.0
        tree = np.repeat(np.arange(len(self)), self.size)
        share = self.alpha[tree] ** 2.0 * leaves / np.bincount(tree, leaves, len(self))[tree]
        totals = np.bincount(self.feature, share, n_columns)
        return np.asarray(totals / max(totals.sum(), 1.0))

    def followed_by(self, other: "Forest") -> Self:
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return type(self)(*map(np.concatenate, pairs))

    @property
    def n_outputs(self) -> int:
        return int(self.votes.shape[1])

    @cached_property
    def first_node(self) -> Ints:
        """Where each tree's nodes start, and the total. Tree t's leaves start t further on."""
        return _frozen(np.concatenate([[0], np.cumsum(self.size)]).astype(np.int32))

    @cached_property
    def used_features(self) -> Ints:
        return _frozen(np.unique(self.feature))

    @property
    def right_size(self) -> Ints:
        """The number of nodes in each node's right subtree."""
        return self._shape[0]

    @property
    def first_leaf(self) -> Ints:
        """The leftmost leaf below each node, counted within its tree."""
        return self._shape[1]

    @cached_property
    def _shape(self) -> tuple[Ints, Ints]:
        right_size, first_leaf = np.zeros_like(self.left_size), np.zeros_like(self.left_size)
        subtrees = np.stack([self.first_node[:-1], np.zeros_like(self.size), self.size])
        while (subtrees := subtrees[:, subtrees[2] > 0]).size:  # a level of every tree at a time
            node, leaf, size = subtrees
            left = self.left_size[node]
            if ((left < 0) | (left >= size)).any():
                raise InputError("a node's left subtree does not fit inside its tree")
            right = size - 1 - left
            right_size[node], first_leaf[node] = right, leaf
            subtrees = np.hstack(
                [(node + 1, leaf, left), (node + 1 + left, leaf + 1 + left, right)]
            )
        return _frozen(right_size), _frozen(first_leaf)

    def _check(self) -> None:
        if len(self) == 0:
            raise InputError("a model needs at least one tree")
        limits.require_at_most(len(self), limits.MAX_TREES, "trees")
        limits.require_at_most(int(self.size.max()), limits.MAX_TREE_NODES, "nodes in a tree")
        n_nodes = int(self.size.sum())
        nodes = (self.feature, self.threshold, self.missing_right, self.left_size)
        if (
            self.size.shape != self.alpha.shape
            or self.size.min() < 0
            or any(array.shape != (n_nodes,) for array in nodes)
            or self.votes.shape[:-1] != (n_nodes + len(self),)
        ):
            raise InputError("the counts of trees, nodes and leaves do not agree")
        if self.alpha.min() < 1 or self.alpha.sum(dtype=np.int64) > limits.MAX_ALPHA_SUM:
            raise InputError("each alpha must be at least 1, and their sum at most 2^24")
        if not np.isfinite(self.threshold).all():
            raise InputError("a threshold is not a finite float32")
        if (np.abs(self.votes) != 1).any():
            raise InputError("a vote is neither +1 nor -1")
        _ = self._shape  # deriving it proves that every walk ends at a leaf of its own tree


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array
