"""The window features as docs/window-features.md defines them, in Python's unbounded integers."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from hamboost.windows.features.filters import Filtered
from hamboost.windows.features.filters.definition import SOURCES, STATISTICS, Filter

LOW, HIGH = -32768, 32767


def features_of(window):
    axes = np.asarray(window).T.tolist()
    norm = [min(sum(map(abs, sample)), 65535) for sample in zip(*axes, strict=True)]
    return [value for channel in (*axes, norm) for value in describe(channel).values()]


def describe(x):
    n = len(x)

    def mean(values):
        return 16 * sum(values) // len(values)

    def mean_square(centre):
        square = sum((value - centre) ** 2 for value in x) // n
        return min(square, 2**23 + square // 512)

    def band(run):
        padded = [x[0]] * 2 * run + x
        ends = range(2 * run + 1, len(padded) + 1)
        steps = [sum(padded[e - run : e]) - sum(padded[e - 2 * run : e - run]) for e in ends]
        return 16 * sum(map(abs, steps)) // (run * n)

    def quarter(number):
        return mean(x[(number - 1) * n // 4 : -(-number * n // 4)]) - mean(x)

    total = sum(x)
    return {
        "mean": mean(x),
        "variance": mean_square((2 * total + n) // (2 * n)),
        "min": min(x),
        "max": max(x),
        "range": max(x) - min(x),
        "energy": mean_square(0),
        "crossings": sum((a * n > total) != (b * n > total) for a, b in pairwise(x)),
        "change": 16 * sum(abs(b - a) for a, b in pairwise(x)) // n,
        **{f"band{run}": band(run) for run in (2, 4, 8, 16)},
        **{f"quarter{number}": quarter(number) for number in (1, 2, 3, 4)},
    }


def hard_windows(length, n_axes):
    """Quiet, loud and extreme windows, int16 [rows, length, axes]."""
    rng = np.random.default_rng(length)
    shape, time = (length, n_axes), np.arange(length)[:, None] + np.zeros(n_axes, int)
    windows = [np.full(shape, level) for level in (LOW, 0, HIGH)]
    windows += [np.where(time // run % 2, LOW, HIGH) for run in (1, 2, 16, max(length // 4, 1))]
    windows += [np.where(time < length / 4, HIGH, LOW), np.where(time == 0, LOW, HIGH)]
    windows += [rng.choice([LOW, LOW + 1, -1, 0, 1, HIGH], shape)]
    windows += [rng.integers(-size, size, shape) for size in (2, 40, 5000, 32768)]
    windows += [rng.integers(-2, 3, shape) + rng.integers(-9000, 9000, n_axes)]
    return np.array(windows, np.int16)


def filtered(window, feature):
    its, x = feature.filter, np.asarray(window).tolist()
    a, b = its.axis, its.other
    source = {
        "axis": lambda i: x[i][a],
        "sum": lambda i: x[i][a] + x[i][b],
        "difference": lambda i: x[i][a] - x[i][b],
        "norm": lambda i: sum(map(abs, x[i][a : b + 1])),
        "motion": lambda i: abs(x[i][a] - x[i - 1][a]) if i else 0,
    }[its.source]
    step = min(its.step, len(x))
    n = len(x) // step
    blocks = [sum(map(source, range(j * step, (j + 1) * step))) for j in range(n)]
    y = []
    for j in range(feature.start * n // 16, -(-feature.end * n // 16)):
        under = (min(max(j + t - len(its.weights) // 2, 0), n - 1) for t in range(16))
        total = sum(weight * blocks[at] for weight, at in zip(its.weights, under, strict=False))
        y.append(max(-HIGH, min(int(total / Fraction(2) ** its.shift), HIGH)))
    m, high, low = len(y), max(y), min(y)
    above, below = sum(v for v in y if v > 0) // m, sum(-v for v in y if v < 0) // m
    change = sum(abs(q - p) for p, q in pairwise(y)) // (2 * m)
    return {
        "mean": above - below,
        "magnitude": above + below,
        "highest": high,
        "lowest": low,
        "change": change,
        "crossings": 1024 * sum((p > 0) != (q > 0) for p, q in pairwise(y)) // m,
        "peak_time": 1024 * (2 * y.index(high) + 1) // (2 * m),
        "trough_time": 1024 * (2 * y.index(low) + 1) // (2 * m),
        "pitch": 1024 * change // (above + below + 1),
        "skew": 1024 * (above - below - low) // (high - low + 1),
        "balance": 1024 * above // (above + below + 1),
        "flatness": 1024 * (above + below) // (above + below + high - low + 1),
    }[feature.statistic]


def random_filtered(seed, n_axes, n_filters, sources=SOURCES, statistics=STATISTICS):
    """Any that a model file may hold, and not only those that training draws."""
    rng, features = np.random.default_rng(seed), {}
    while len({each.filter for each in features.values()}) < n_filters:
        weights = rng.integers(-2, 2, rng.integers(1, rng.choice([3, 5, 17])))
        axis = int(rng.integers(n_axes))
        its = Filter(
            str(rng.choice(sources)),
            axis,
            int(rng.choice([axis, axis + 2, rng.integers(n_axes)])),
            int(rng.integers(1, rng.choice([3, 16])) << rng.choice([0, 0, 0, 1, 5, 9])),
            tuple(weights.tolist()),
            int(rng.choice([rng.integers(-8, 24), rng.integers(-2, 6)])),
        )
        for _ in range(2 * its.fits(n_axes)):
            interval = sorted(rng.choice(17, 2, replace=False).tolist())
            interval = interval if rng.random() < 0.6 else (0, 16)
            for name in rng.choice(statistics, 4):
                feature = Filtered(its, *interval, str(name))
                features[feature.name(list(map(str, range(n_axes))))] = feature
    return tuple(sorted(features.values(), key=lambda _: rng.random()))
