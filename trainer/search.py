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
FINALISTS = 3


def race_defaults(
    race: Race, rows: Rows, base: Settings, fixed: Collection[str], most: int
) -> None:
    """Noisy labels want smaller trees than the table's shape suggests, and some problems larger."""
    sizes = [base.n_nodes]
    if "n_nodes" not in fixed:
        sizes.append(base.n_nodes // 4 if base.n_nodes > 8 else base.n_nodes * 4)
        if base.n_nodes > 8 and rows.n_outputs == 1:
            sizes.append(base.n_nodes * 4)
    race.run([replace(base, n_nodes=size) for size in sizes], most, drop_beyond=1.15)


def race_paper(race: Race, rows: Rows, base: Settings, fixed: Collection[str], most: int) -> None:
    sizes = [base.n_nodes] if "n_nodes" in fixed else PAPER_TREE_SIZES
    race.run([replace(base, n_nodes=size) for size in sizes], most)


def race_widely(race: Race, rows: Rows, base: Settings, fixed: Collection[str], most: int) -> None:
    """Vary one setting at a time in short runs, keeping each gain. Then run the best few out."""
    horizon = min(SCREENING_TREES, most)
    race.run([base], horizon)
    for name in ("n_nodes", "jitter", "max_features", "learning_rate", "loss", "votes", "n_nodes"):
        if name not in fixed and race.candidates:
            leader = race.best().settings
            values = _alternatives(name, leader, rows)
            rivals = [replace(leader, **{name: value}) for value in values]
            race.run([leader, *rivals], horizon, drop_beyond=1.5)
    finalists = [candidate.settings for candidate in race.ranking()[:FINALISTS]]
    race.run(finalists, most, drop_beyond=1.1)


def _alternatives(name: str, leader: Settings, rows: Rows) -> Iterator[Any]:
    if name == "n_nodes":
        sizes = (leader.n_nodes // 8, leader.n_nodes // 2, leader.n_nodes * 2)
        yield from (max(size, 1) for size in sizes if size < len(rows))
    elif name == "jitter" and n_copies(rows):
        yield from (0.0, 0.15, 0.3)
    elif name == "max_features":
        yield from (leader.max_features / 2, min(leader.max_features * 2, 1.0))
    elif name == "learning_rate":
        yield leader.learning_rate / 2
    elif name == "loss":
        yield "exponential"
    elif name == "votes" and rows.n_outputs > 1:
        yield "mirrored"
