"""The trees of a model, as flat read-only arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hamboost import limits
from hamboost._support.arrays import Array, Bools, Doubles, Floats, Ints, Signs
from hamboost.errors import InputError
from hamboost.model.pairs import MAX_SHIFT, PAIR_FIELDS, no_pairs

# A node's partner is the rest of a pair, after the node's own column. A sign of 0 means none.
PARTNER, PARTNER_SIGN, PARTNER_FIELDS = 0, 1, PAIR_FIELDS - 1
_NO_PARTNERS = np.zeros((0, PARTNER_FIELDS), np.int32)


class Tree(NamedTuple):
    """One tree: N nodes in preorder, and N + 1 leaves from left to right.

    A row goes right if `x >= threshold`, or if x is NaN and `missing_right` is set. Going right
    skips `left_size + 1` nodes and as many leaves, so a tree needs no pointers and has no cycles.
    With no nodes, a tree is a lone leaf. x is a column, or a pair of them: see pairs.py.

    In a product of stumps a row takes all N tests, and its leaf is the number that send it right.
    The leaves' votes alternate between one vector and its opposite, and `left_size` is all zeros.
    """

    alpha: int
    feature: Ints
    threshold: Floats
    missing_right: Bools
    left_size: Ints  # the number of nodes in the left subtree
    votes: Signs  # [leaves, outputs], each -1 or +1
    partner: Ints = _NO_PARTNERS  # [nodes, PARTNER_FIELDS], or empty if no node has one
    is_product: bool = False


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
    partner: Ints = field(default_factory=lambda: _NO_PARTNERS)
    of_products: bool = False

    def __post_init__(self) -> None:
        self._keep(**{name: getattr(self, name) for name in _ARRAYS})
        self._check()

    def _keep(self, partner: Ints, **arrays: Array) -> None:
        """One dtype and layout for each array, so that the predictor compiles once."""
        dtypes = {"threshold": np.float32, "missing_right": np.bool_, "votes": np.int8}
        arrays["partner"] = _or_none(partner, len(self.feature))
        for name, array in arrays.items():
            vars(self)[name] = _frozen(np.array(array, dtypes.get(name, np.int32), order="C"))

    def _cutting(self, feature: Array, partner: Ints) -> Self:
        """The same trees on other columns. They need no new check, which searches would feel."""
        other = object.__new__(type(self))
        vars(other).update({name: getattr(self, name) for name in (*_FIELDS, "_shape")})
        other._keep(feature=feature, partner=partner)
        return other

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Copy through the constructor, which makes the arrays read-only again."""
        return type(self), tuple(getattr(self, name) for name in _FIELDS)

    @classmethod
    def from_trees(cls, trees: Sequence[Tree]) -> Self:
        whole = (tree._replace(partner=_or_none(tree.partner, len(tree.feature))) for tree in trees)
        alpha, feature, *others, is_product = zip(*whole, strict=True)
        size = np.array([len(nodes) for nodes in feature])
        joined = dict(zip(_ARRAYS[2:], map(np.concatenate, (feature, *others)), strict=True))
        return cls(np.array(alpha), size, **joined, of_products=any(is_product))

    @classmethod
    def for_one_class(cls) -> Self:
        """A lone leaf that votes for it."""
        none: Array = np.zeros(0, np.int32)
        return cls.from_trees([Tree(1, none, none, none, none, np.ones((1, 1), np.int8))])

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
            self.partner[first:end],
            self.of_products,
        )

    def __iter__(self) -> Iterator[Tree]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Forest) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in _FIELDS
        )

    def head(self, n_trees: int) -> Self:
        """The first `n_trees` trees."""
        if n_trees == len(self):
            return self
        end = self.first_node[n_trees]
        return type(self)(
            self.alpha[:n_trees],
            self.size[:n_trees],
            self.feature[:end],
            self.threshold[:end],
            self.missing_right[:end],
            self.left_size[:end],
            self.votes[: end + n_trees],
            self.partner[:end],
            self.of_products,
        )

    def renumbered(self, new: Array) -> Self:
        """The same trees, where column c has become `new[c]`."""
        partner = self.partner.copy()
        partner[self.is_pair, PARTNER] = new[partner[self.is_pair, PARTNER]]
        return self._cutting(new[self.feature], partner)

    def unfolded(self, n_columns: int) -> tuple[Self, Ints]:
        """The same trees, where pair p has become column `n_columns + p`; and the pairs."""
        if not self.is_pair.any():
            return self, no_pairs()
        own = np.column_stack([self.feature, self.partner])[self.is_pair]
        order = np.lexsort(own.T[::-1])
        is_new = np.append(True, np.diff(own[order], axis=0).any(axis=1))
        feature = self.feature.copy()
        feature[np.flatnonzero(self.is_pair)[order]] = n_columns + is_new.cumsum() - 1
        return self._cutting(feature, _NO_PARTNERS), own[order[is_new]]

    def folded(self, n_columns: int, pairs: Ints) -> Self:
        """The opposite of `unfolded`."""
        if not (on_pair := self.feature >= n_columns).any():
            return self
        nodes = np.column_stack([self.feature, self.partner])
        nodes[on_pair] = pairs[self.feature[on_pair] - n_columns]
        return self._cutting(nodes[:, 0], nodes[:, 1:])

    def importances(self, n_columns: int) -> Doubles:
        """Each column's share of the fall in the loss, which for a tree goes as alpha squared.

        A tree's part is shared among its nodes by the leaves below them, so a root counts most.
        A product's tests count alike, and the two columns of a pair get half each.
        """
        leaves = self.left_size + self.right_size * (not self.of_products) + 2.0
        tree = np.repeat(np.arange(len(self)), self.size)
        share = self.alpha[tree] ** 2.0 * leaves / np.bincount(tree, leaves, len(self))[tree]
        totals = np.bincount(self.columns_read.ravel(), share.repeat(2) / 2, n_columns)
        return np.asarray(totals / max(totals.sum(), 1.0))

    def followed_by(self, other: "Forest") -> Self:
        assert self.of_products == other.of_products
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _ARRAYS
        }
        return replace(self, **joined)

    def as_stumps(self) -> Self:
        """Products as stumps on their parities: column t is 1 if an odd number of the tests of
        product t hold, and else 0."""
        votes = self.first_votes.repeat(2, axis=0) * np.resize([1, -1], (2 * len(self), 1))
        ones: Array = np.ones(len(self), np.int32)
        return type(self)(self.alpha, ones, ones.cumsum() - 1, ones, ones < 0, ones - 1, votes)

    @property
    def n_outputs(self) -> int:
        return int(self.votes.shape[1])

    @cached_property
    def first_node(self) -> Ints:
        """Where each tree's nodes start, and the total. Tree t's leaves start t further on."""
        return _frozen(np.concatenate([[0], np.cumsum(self.size)]).astype(np.int32))

    @property
    def first_votes(self) -> Signs:
        """[trees, outputs]: the votes of each tree's first leaf."""
        return np.asarray(self.votes[self.first_node[:-1] + np.arange(len(self))])

    @cached_property
    def used_features(self) -> Ints:
        return _frozen(np.unique(self.columns_read))

    @cached_property
    def is_pair(self) -> Bools:
        return _frozen(self.partner[:, PARTNER_SIGN] != 0)

    @property
    def columns_read(self) -> Ints:
        """[nodes, 2]. A node without a partner has its own column twice."""
        second = np.where(self.is_pair, self.partner[:, PARTNER], self.feature)
        return np.column_stack([self.feature, second])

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
            or self.partner.shape != (n_nodes, PARTNER_FIELDS)
            or self.votes.shape[:-1] != (n_nodes + len(self),)
        ):
            raise InputError("the counts of trees, nodes and leaves do not agree")
        if self.alpha.min() < 1 or self.alpha.sum(dtype=np.int64) > limits.MAX_ALPHA_SUM:
            raise InputError("each alpha must be at least 1, and their sum at most 2^24")
        if not np.isfinite(self.threshold).all():
            raise InputError("a threshold is not a finite float32")
        if (np.abs(self.votes) != 1).any():
            raise InputError("a vote is neither +1 nor -1")
        if self.of_products and (
            self.left_size.any() or (self.votes != product_votes(self.first_votes, self.size)).any()
        ):
            raise InputError("a product has subtrees, or more than one vector of votes")
        sign, shifts = self.partner[:, PARTNER_SIGN], self.partner[:, PARTNER_SIGN + 1 :]
        if ((sign < -1) | (sign > 1)).any() or ((shifts < -MAX_SHIFT) | (shifts > MAX_SHIFT)).any():
            raise InputError(f"a pair's sign is not +1 or -1, or a shift is beyond {MAX_SHIFT}")
        _ = self._shape  # deriving it proves that every walk ends at a leaf of its own tree


_FIELDS = tuple(each.name for each in fields(Forest))
_ARRAYS = _FIELDS[:-1]


def product_votes(vectors: Signs, size: Ints) -> Signs:
    """The leaves of products with so many tests, from their votes where no test holds."""
    starts = (np.cumsum(size + 1) - size - 1).repeat(size + 1)
    signs = 1 - (np.arange(len(starts)) - starts) % 2 * 2
    return np.asarray(vectors.repeat(size + 1, axis=0) * signs.astype(np.int8)[:, None])


def _or_none(partner: Ints, n_nodes: int) -> Ints:
    return partner if len(partner) else np.zeros((n_nodes, PARTNER_FIELDS), np.int32)


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array
