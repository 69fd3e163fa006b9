"""Temporary NumPy predictor."""

from collections.abc import Iterator

import numpy as np

from hamboost.arrays import Floats, Ints
from hamboost.forest import Forest


class Predictor:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest

    def outputs(self, features: Floats) -> Ints:
        return next(self.stages(features, len(self.forest)))

    def stages(self, features: Floats, stride: int) -> Iterator[Ints]:
        total = np.zeros((len(features), self.forest.n_outputs), np.int32)
        for index, tree in enumerate(self.forest, start=1):
            leaf = np.zeros(len(features), int)
            pending = [(0, 0, len(tree.feature))]
            while pending:
                node, first, size = pending.pop()
                if size:
                    x, left = features[:, tree.feature[node]], int(tree.left_size[node])
                    right = (x >= tree.threshold[node]) | (np.isnan(x) & tree.missing_right[node])
                    leaf[(leaf == first) & right] += left + 1
                    pending.append((node + 1 + left, first + left + 1, size - 1 - left))
                    pending.append((node + 1, first, left))
            total += tree.alpha * tree.votes[leaf].astype(np.int32)
            if index % stride == 0 or index == len(self.forest):
                yield total.copy()
