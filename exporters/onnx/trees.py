"""A forest as one TreeEnsembleClassifier whose scores are the model's integers."""

import numpy as np
from onnx import AttributeProto, NodeProto

from hamboost import limits
from hamboost._support.arrays import Array
from hamboost.exporters.onnx.builder import ML_DOMAIN, Builder
from hamboost.model import decisions
from hamboost.model.forest import Forest
from hamboost.model.model import Model

MAX_FILE_BYTES = 2**31 - 1  # protobuf's own limit
MAX_DEPTH = 1_000  # onnxruntime loads a tree by recursion, and crashes when its stack runs out
_FEWEST_BYTES_PER_WEIGHT = 11  # a float and three indices, each with its tag
# With two columns, onnxruntime takes a special path whose results differ between its versions.
_FEWEST_COLUMNS = 3
_BELOW_EVERY_SCORE = -2 * limits.MAX_ALPHA_SUM


def add_trees(add: Builder, model: Model, features: str, forest: Forest) -> tuple[str, str]:
    """The winning class's index and the scores. The forest is the model's, on single features."""
    n_classes = len(model.classes)
    limits.require_at_most(_depth(forest), MAX_DEPTH, "levels in a tree for ONNX")
    node = add.node("TreeEnsembleClassifier", features, outputs=2, domain=ML_DOMAIN)
    width = max(n_classes, _FEWEST_COLUMNS)
    _set(node, classlabels_int64s=np.arange(width))
    leaf_tree, leaf_id = _add_nodes(node, forest)

    # A tree's usual vote for a class goes into the base values, so that a leaf lists only the
    # classes where it dissents: less than half of them.
    votes = decisions.class_scores(forest.votes, n_classes)  # type: ignore[arg-type]
    first_leaf = forest.first_node[:-1] + np.arange(len(forest))
    usual = np.where(np.add.reduceat(votes, first_leaf, dtype=np.int32) > 0, 1, -1).astype(np.int8)
    dissent = (votes - usual[leaf_tree]) // 2
    # ONNX's reference evaluator needs a weight in every leaf, and weights for two classes at least.
    listed = dissent != 0
    listed[~listed.any(axis=1), 0] = True
    listed[0, :2] = True
    require_size(int(np.count_nonzero(listed)) * _FEWEST_BYTES_PER_WEIGHT)
    leaf, column = np.nonzero(listed)
    base = np.full(width, _BELOW_EVERY_SCORE, np.float32)
    base[:n_classes] = forest.alpha @ usual
    _set(
        node,
        base_values=base,
        class_treeids=leaf_tree[leaf],
        class_nodeids=leaf_id[leaf],
        class_ids=column,
        class_weights=2.0 * forest.alpha[leaf_tree[leaf]] * dissent[leaf, column],
    )
    winner, scores = node.output
    if width > n_classes:
        scores = add("Slice", scores, [0], [n_classes], [1])
    return winner, scores


def require_size(n_bytes: int) -> None:
    limits.require_at_most(n_bytes, MAX_FILE_BYTES, "bytes for an ONNX file")


def _depth(forest: Forest) -> int:
    """The most nodes on a path, which is the most subtrees that are open at once in preorder."""
    nodes = np.arange(len(forest.feature))
    closed = np.bincount(nodes + forest.left_size + forest.right_size + 1).cumsum()
    return int((nodes + 1 - closed[: len(nodes)]).max(initial=0))


def _add_nodes(node: NodeProto, forest: Forest) -> tuple[Array, Array]:
    """List nodes and leaves together, in preorder. Returns each leaf's tree and id."""
    trees, nodes = np.arange(len(forest)), np.arange(len(forest.feature))
    tree = np.repeat(trees, 2 * forest.size + 1)
    first_leaf = forest.first_node[:-1] + trees
    own_id = np.arange(len(tree)) - (forest.first_node[:-1] + first_leaf)[tree]
    # Before a node come all the leaves of earlier trees, and those on its left in its own.
    inner = nodes + np.repeat(first_leaf, forest.size) + forest.first_leaf

    def spread(values: Array) -> Array:
        everywhere = np.zeros(len(tree), values.dtype)
        everywhere[inner] = values
        return everywhere

    is_inner = spread(np.ones(len(nodes), bool))
    _set(
        node,
        nodes_treeids=tree,
        nodes_nodeids=own_id,
        # The true side is the left one. tract takes BRANCH_GTE for a leaf.
        nodes_modes=np.where(is_inner, b"BRANCH_LT", b"LEAF"),
        nodes_featureids=spread(forest.feature),
        nodes_values=spread(forest.threshold),
        nodes_truenodeids=spread(own_id[inner] + 1),
        nodes_falsenodeids=spread(own_id[inner] + 2 * forest.left_size + 2),
        nodes_missing_value_tracks_true=spread((~forest.missing_right).astype(np.int8)),
    )
    return tree[~is_inner], own_id[~is_inner]


def _set(node: NodeProto, **arrays: Array) -> None:
    """Set list attributes. `helper.make_attribute` would inspect millions of items one by one."""
    for name, array in arrays.items():
        kind = {"i": "ints", "f": "floats", "S": "strings"}[array.dtype.kind]
        attribute = node.attribute.add(name=name, type=getattr(AttributeProto, kind.upper()))
        getattr(attribute, kind).extend(array.tolist())
