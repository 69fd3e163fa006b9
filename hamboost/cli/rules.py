"""One tree or product as rules that a person can read."""

import math
from collections.abc import Iterator

from hamboost._support.arrays import Signs
from hamboost.model.forest import Tree
from hamboost.model.model import Model

# Deeper rules are not indented further, so that the output grows only with the tree.
_MAX_INDENT = 40


def tree_rules(model: Model, tree: Tree) -> Iterator[str]:
    return (_product_rules if tree.is_product and len(tree.feature) else _nested_rules)(model, tree)


def _product_rules(model: Model, product: Tree) -> Iterator[str]:
    yield "if an odd number of these hold:"
    yield from (f"  {_goes_right(model, product, at)}" for at in range(len(product.feature)))
    yield "then:"
    yield "  " + _votes(model, product.alpha, product.votes[1])
    yield "else:"
    yield "  " + _votes(model, product.alpha, product.votes[0])


def _nested_rules(model: Model, tree: Tree) -> Iterator[str]:
    # A line to print, or a subtree as its first node, its first leaf and its size.
    pending: list[tuple[int, str | tuple[int, int, int]]] = [(0, (0, 0, len(tree.feature)))]
    while pending:
        depth, item = pending.pop()
        indent = "  " * min(depth, _MAX_INDENT)
        if isinstance(item, str):
            yield indent + item
            continue
        node, leaf, size = item
        if size == 0:
            yield indent + _votes(model, tree.alpha, tree.votes[leaf])
            continue
        left = int(tree.left_size[node])
        yield f"{indent}if {_goes_right(model, tree, node)}:"
        pending += [
            (depth + 1, (node + 1, leaf, left)),
            (depth, "else:"),
            (depth + 1, (node + 1 + left, leaf + 1 + left, size - 1 - left)),
        ]


def _goes_right(model: Model, tree: Tree, node: int) -> str:
    column, threshold = model.columns[tree.feature[node]], tree.threshold[node]
    if column.is_text:
        texts = column.categories[max(math.ceil(threshold), 0) :]
        listed = ", ".join("any other text" if text is None else repr(text) for text in texts)
        test = f"{column.name} is one of {{{listed}}}"
    else:
        test = " >= ".join(model.cut_of(tree, node))
    return f"{test} or is missing" if tree.missing_right[node] else test


def _votes(model: Model, alpha: int, votes: Signs) -> str:
    if len(votes) < len(model.classes):
        return f"+{alpha} for {model.classes[int(votes[0] > 0)]}, -{alpha} for the other"
    favoured = [str(label) for label, vote in zip(model.classes, votes, strict=True) if vote > 0]
    if len(favoured) in (0, len(votes)):
        return f"{alpha * int(votes[0]):+} for all"
    return f"+{alpha} for {', '.join(favoured)}; -{alpha} for the rest"
