"""Random novelties and detectors, and their definitions in plain Python."""

from dataclasses import replace

import numpy as np
from random_models import walk_scores, whole

from hamboost.chips.probes.edge_rows import typical_rows
from hamboost.chips.probes.edge_windows import typical_windows
from hamboost.model.events import Detector
from hamboost.model.forest import Forest
from hamboost.model.novelty import Guard, Novelty
from hamboost.windows.samples import sample_features


def typical_features(model, count=40):
    if model.recipe:
        return np.float32(
            sample_features(model.recipe, typical_windows(model, model.recipe, count))
        )
    return np.float32(typical_rows(model, model.target.input if model.target else "float", count))


def with_novelty(model, seed, one_class=False):
    """Its centres and guards lie among typical rows, of which about half are known."""
    rng, rows = np.random.default_rng([seed, 4]), typical_features(model)
    model = replace(model, early_exit=None)
    if one_class:
        model_parts = {"forest": Forest.for_one_class(), "classes": model.classes[:1]}
    else:
        model_parts = {}
    n_classes = 1 if one_class else len(model.classes)
    powers = [[0], [-3, 0], [0, 2], [-40, -9, -1, 0, 5, 30], [-2]][seed % 5]

    def reading():
        return int(rng.integers(len(model.columns))), int(rng.choice(powers))

    def level(column, shift):
        return whole(rows[rng.integers(len(rows)), column], shift)

    readings = [reading() for _ in range(rng.choice([1, 7, 30]))]
    per_class = rng.choice([1, 1, 3])
    centres = tuple(
        tuple(tuple(level(*each) for each in readings) for _ in range(per_class))
        for _ in range(n_classes)
    )
    guards = tuple(
        Guard(*own, level(*own), bool(rng.integers(2)), [None, at % n_classes][seed % 3 and at % 2])
        for at, own in enumerate(reading() for _ in range(rng.choice([0, 1, 3])))
    )
    weights = int(rng.choice([1, 9])), int(rng.choice([0, 1, 5]))
    novelty = Novelty(
        *zip(*readings, strict=True), centres, int(rng.choice([1, 40])), guards, *weights
    )
    model = replace(model, unknown=novelty, multilabel=False, **model_parts)
    limit = int(np.median(model.encoded_novelty(rows)))
    return replace(
        model,
        unknown=Novelty(*[getattr(novelty, n) for n in novelty.__struct_fields__[:-1]], limit),
    )


def plain_novelty(model, features):
    novelty, found = model.unknown, []
    for row, scores in zip(features, walk_scores(model, features), strict=True):
        scores = scores[-len(model.classes) :]
        winner = int(np.argmax(scores))

        def level(column, shift, row=row):
            return 2**22 if np.isnan(row[column]) else whole(row[column], shift)

        levels = list(map(level, novelty.columns, novelty.shifts))
        distance = min(
            sum(min(abs(a - b), novelty.cap) for a, b in zip(levels, centre, strict=True))
            for centre in novelty.centres[winner]
        )
        against = (sum(model.forest.alpha.tolist()) - int(scores[winner])) // 2
        tripped = any(
            (level(guard.column, guard.shift) >= guard.level) == guard.above
            for guard in novelty.guards
            if guard.winner in (None, winner)
        )
        plain = novelty.distance_weight * distance + novelty.doubt_weight * against
        found.append(plain + tripped * (novelty.limit + 1))
    return found


def with_events(model, seed):
    """The commonest winner is not the background, so that events come and go."""
    model = replace(model, early_exit=None)
    winners = model.encoded_scores(typical_features(model)).argmax(axis=1)
    background = int(np.bincount(winners, minlength=2).argsort()[-2])
    return replace(model, events=Detector(background, seed % 3 * 5, 1 + seed % 2, 1 + seed % 4))
