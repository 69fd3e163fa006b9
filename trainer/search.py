"""Which settings enter the race: by default, in the paper's search, and in the wider one."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from hamboost.trainer.jitter import n_copies
from hamboost.trainer.race import Race
from hamboost.trainer.rows import Rows
from hamboost.trainer.settings import Settings

PAPER_TREE_SIZES = (1, 2, 4, 8, 16, 32, 64)
DEFAULT_MAX_TREES = 800
SCREENING_TREES = 400
JITTERS = (0.2, 0.0, 0.4)


def race_defaults(
    race: Race, rows: Rows, base: Settings, fixed: Collection[str], most: int
) -> None:
    """The table's shape does not say how intricate the classes are, or how noisy the labels."""
    size = base.n_nodes
    changes: list[dict[str, Any]] = [{}]
    if size <= 8 or not rows.one_of_many:
        changes.append({"n_nodes": size * 4})
    if rows.one_of_many and size > 8:
        changes += [{"n_nodes": size // 4}, {"n_nodes": 4}]
    if not rows.one_of_many:
        changes.append(_for_noisy_labels(base))
    open_changes = ({k: v for k, v in change.items() if k not in fixed} for change in changes)
    race.run([replace(base, **change) for change in open_changes], most, drop_beyond=1.15)


def _for_noisy_labels(base: Settings) -> dict[str, Any]:
    """Smaller, more varied trees, each fitted on more rows."""
    return {
        "n_nodes": max(base.n_nodes // 2, 2),
        "max_features": base.max_features / 2,
        "subsample": min(base.subsample * 2, 1.0),
    }


def race_paper(race: Race, rows: Rows, base: Settings, fixed: Collection[str], most: int) -> None:
    sizes = [base.n_nodes] if "n_nodes" in fixed else PAPER_TREE_SIZES
    race.run([replace(base, n_nodes=size) for size in sizes], most, drop_beyond=1.5)


def race_widely(race: Race, rows: Rows, base: Settings, fixed: Collection[str], most: int) -> None:
    """Vary one setting at a time in short runs, keeping each clear gain. Then run the best out."""
    horizon = min(SCREENING_TREES, most)
    # Jitter seldom loses, but its gain is often too small for validation to see: start with it.
    leader = replace(base, jitter=JITTERS[0]) if "jitter" not in fixed and n_copies(rows) else base
    race.run([base, leader], horizon, drop_beyond=1.3)
    for name in ("jitter", "n_nodes", "max_features", "learning_rate", "loss"):
        if name not in fixed and leader in race.candidates:
            rivals = [replace(leader, **{name: each}) for each in _alternatives(name, leader, rows)]
            race.run([leader, *rivals], horizon, drop_beyond=1.3)
            best = race.best([leader, *rivals])
            if not best.ties_with(race.candidates[leader]):
                leader = best.settings
    if leader in race.candidates:
        # Mirrored votes start slowly, so the short runs cannot judge them.
        slow_starter = (
            leader if "votes" in fixed or rows.n_outputs == 1 else replace(leader, votes="mirrored")
        )
        race.run([leader, race.best().settings, slow_starter], most, drop_beyond=1.08)


def _alternatives(name: str, leader: Settings, rows: Rows) -> Iterator[Any]:
    if name == "n_nodes":
        sizes = (leader.n_nodes // 8, leader.n_nodes // 2, leader.n_nodes * 3)
        yield from (max(size, 1) for size in sizes if size < len(rows))
    elif name == "jitter" and n_copies(rows):
        yield from (None, *JITTERS)
    elif name == "max_features":
        yield from (leader.max_features / 2, min(leader.max_features * 2, 1.0))
    elif name == "learning_rate":
        yield leader.learning_rate / 2
    elif name == "loss":
        yield "exponential"
