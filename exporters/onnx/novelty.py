"""A model's novelty as ONNX operators after the trees."""

import numpy as np
from onnx import TensorProto

from hamboost.exporters.onnx.builder import Builder
from hamboost.exporters.onnx.pairs import add_terms
from hamboost.model.novelty import Novelty
from hamboost.model.pairs import TERM_LIMIT


def add_novelty(
    add: Builder, novelty: Novelty, features: str, winner: str, scores: str, score_limit: int
) -> str:
    """int64 [rows], as `Novelty.of`. Float32 is exact until the weights, which come in int64."""

    def weighed(values: str, weight: int) -> str:
        return add("Mul", add("Cast", values, to=TensorProto.INT64), weight)

    def levels(readings: slice) -> str:
        columns, shifts = novelty.readings[readings].T
        return add_terms(add, features, columns, np.ldexp(np.float32(1), shifts), TERM_LIMIT)

    count = len(novelty.columns)
    centres = add("Gather", novelty.centre_array.astype(np.float32), winner)
    gaps = add("Abs", add("Sub", add("Unsqueeze", levels(slice(count)), [1]), centres))
    distances = add("ReduceSum", add("Min", gaps, np.float32(novelty.cap)), [2], keepdims=0)
    against = add("Sub", np.float32(score_limit), add("ReduceMax", scores, axes=[1], keepdims=0))
    total = add(
        "Add",
        weighed(add("ReduceMin", distances, axes=[1], keepdims=0), novelty.distance_weight),
        weighed(add("Mul", against, np.float32(0.5)), novelty.doubt_weight),
    )
    if not novelty.guards:
        return total
    limits = np.array([guard.level for guard in novelty.guards], np.float32)
    above = np.array([guard.above for guard in novelty.guards])
    beyond = add("Xor", add("Less", levels(slice(count, None)), limits), above)
    tripped = add(
        "Cast",
        add("And", beyond, add("Gather", novelty.guard_applies, winner)),
        to=TensorProto.FLOAT,
    )
    return add(
        "Add", total, weighed(add("ReduceMax", tripped, axes=[1], keepdims=0), novelty.limit + 1)
    )
