"""The versioned JSON form of a model, described in docs/model-format.md."""

import hashlib
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
import numpy as np

from hamboost import limits
from hamboost.columns import Column, to_float32
from hamboost.errors import InputError
from hamboost.model.events import Detector
from hamboost.model.forest import PARTNER_FIELDS, PARTNER_SIGN, Forest, Tree, product_votes
from hamboost.model.novelty import Novelty
from hamboost.model.pairs import MAX_SHIFT
from hamboost.model.schema import DecimalMark, Label
from hamboost.model.target import EarlyExit, Target
from hamboost.windows.features.summaries import all_summaries
from hamboost.windows.recipe import Recipe

FORMAT = "hamboost"
VERSION = 2

_Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)]
_Shift: TypeAlias = Annotated[int, msgspec.Meta(ge=-MAX_SHIFT, le=MAX_SHIFT)]
_PLUS, _MINUS = b"+-"
_LATER_KEYS = {
    "decimal",
    "compiler",
    "rate",
    "longest",
    "features",
    "learner",
    "unknown",
    "events",
    "optimize",
}


class _Header(msgspec.Struct):
    format: str
    version: int


class _Tree(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    alpha: _Count
    feature: list[_Count]
    threshold: list[float]
    missing_right: list[bool]
    left_size: list[_Count]
    votes: list[str]
    pairs: list[
        tuple[_Count, _Count, Literal[-1, 1], _Shift, _Shift]
    ] = []  # a node, and its partner


class _File(_Header, forbid_unknown_fields=True, kw_only=True):
    """Every key that version 1 lacks has a default, which is all that migrating from it takes."""

    classes: tuple[Label, ...]
    multilabel: bool
    label: str | None
    temperature: float
    columns: tuple[Column, ...]
    early_exit: EarlyExit | None
    target: Target | None
    recipe: Recipe | None
    decimal: DecimalMark | None = None
    unknown: Novelty | None = None
    events: Detector | None = None
    learner: Literal["product"] | None = None  # trees, if not
    trees: Annotated[list[_Tree], msgspec.Meta(min_length=1)]


def dumps(forest: Forest, **parts: Any) -> bytes:
    """The file of a model with these fields."""
    trees = [_store(tree) for tree in forest]
    file = _File(FORMAT, VERSION, learner=_learner(forest), trees=trees, **parts)
    return msgspec.json.encode(file) + b"\n"


def fingerprint(forest: Forest, **parts: Any) -> str:
    """A hash of the model that no new version of the format changes.

    It is taken over the file as version 1 would write it. A later key counts only where it is set.
    """
    file = msgspec.to_builtins(_File(FORMAT, 1, learner=_learner(forest), trees=[], **parts))
    recipe = parts["recipe"]
    if recipe and recipe.features == all_summaries(len(recipe.axes)):
        file["recipe"]["features"] = None
    for part in filter(None, (file, file["target"], file["recipe"])):
        for key in _LATER_KEYS & part.keys():
            if part[key] is None:
                del part[key]
    file["trees"] = [_store(tree) for tree in forest]
    return hashlib.sha256(msgspec.json.encode(file) + b"\n").hexdigest()[:16]


def loads(content: bytes) -> dict[str, Any]:
    """The fields of the model in this file."""
    content = content.removeprefix("\N{BYTE ORDER MARK}".encode())
    try:
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"its format is {header.format!r}, not {FORMAT!r}")
        if not 1 <= header.version <= VERSION:
            raise InputError(
                f"its format version is {header.version}, and this release reads up to {VERSION}"
            )
        parts = msgspec.structs.asdict(msgspec.json.decode(content, type=_File))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(str(error)) from None
    del parts["format"], parts["version"]
    return {"forest": _restore(parts.pop("trees"), bool(parts.pop("learner"))), **parts}


def _learner(forest: Forest) -> Literal["product"] | None:
    return "product" if forest.of_products else None


def _store(tree: Tree) -> _Tree:
    votes = tree.votes[:1] if tree.is_product else tree.votes
    letters = np.where(votes > 0, _PLUS, _MINUS).astype(np.uint8)
    pairs: list[Any] = [(at, *each) for at, each in enumerate(tree.partner.tolist())]
    return _Tree(
        tree.alpha,
        tree.feature.tolist(),
        tree.threshold.tolist(),
        tree.missing_right.tolist(),
        tree.left_size.tolist(),
        [leaf.tobytes().decode() for leaf in letters],
        [each for each in pairs if each[1 + PARTNER_SIGN]],
    )


def _restore(trees: list[_Tree], of_products: bool) -> Forest:
    partners = []
    for index, tree in enumerate(trees):
        nodes = (tree.threshold, tree.missing_right, tree.left_size)
        n_vectors = 1 if of_products else len(tree.feature) + 1
        if len(tree.votes) != n_vectors or any(len(each) != len(tree.feature) for each in nodes):
            raise InputError(f"in tree {index}, the counts of nodes and leaves do not agree")
        partners.append(np.zeros((len(tree.feature), PARTNER_FIELDS), np.int32))
        for node, *partner in tree.pairs:
            if node >= len(tree.feature) or partners[-1][node].any():
                raise InputError(f"in tree {index}, a pair is for no node, or one node has two")
            partners[-1][node] = partner
    leaves = [leaf.encode() for tree in trees for leaf in tree.votes]
    if len(set(map(len, leaves))) > 1:
        raise InputError("the leaves differ in their number of votes")
    letters = np.frombuffer(b"".join(leaves), np.uint8).reshape(len(leaves), len(leaves[0]))
    votes = (letters == _PLUS).astype(np.int8) - (letters == _MINUS)
    size = np.array([len(tree.feature) for tree in trees])
    if of_products:
        limits.require_at_most(int(size.max()), limits.MAX_PRODUCT_TESTS, "tests in a product")
    return Forest(
        alpha=np.array([tree.alpha for tree in trees]),
        size=size,
        feature=np.array([value for tree in trees for value in tree.feature]),
        threshold=to_float32(np.array([value for tree in trees for value in tree.threshold])),
        missing_right=np.array([value for tree in trees for value in tree.missing_right]),
        left_size=np.array([value for tree in trees for value in tree.left_size]),
        votes=product_votes(votes, size) if of_products else votes,
        partner=np.concatenate(partners),
        of_products=of_products,
    )
