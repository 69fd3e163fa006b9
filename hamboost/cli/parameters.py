"""The arguments that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import cyclopts
from cyclopts import Parameter

from hamboost.data.options import ReadOptions

if TYPE_CHECKING:
    from hamboost.data.load.examples import Examples
    from hamboost.data.sources import Source

DATA_GROUP = cyclopts.Group.create_ordered("Data")

Data: TypeAlias = Annotated[
    list[Path],
    Parameter(help="Tables or recordings: files, folders, or - for standard input."),
]
Group: TypeAlias = Annotated[
    str | None,
    Parameter(help="In a table of raw samples, the column that tells the recordings apart."),
]
ReadingOptions: TypeAlias = Annotated[
    ReadOptions, Parameter(name="*", group="Reading (guessed unless given)")
]


@Parameter(name="*", group=DATA_GROUP)
@dataclass(frozen=True, kw_only=True)
class ExampleOptions:
    """What makes an example of training data.

    Parameters
    ----------
    label
        The column of classes. Several make it multi-label. Without it, the path names the class.
    keep
        A column to train on although it looks like no feature.
    drop
        A column to leave out.
    group
        A column, such as a subject, whose rows never straddle a validation split.
    weight
        A column of row weights.
    window
        Cut recordings into windows of this many samples. `whole` makes each recording one
        example, and `rows` each row.
    hop
        Samples from one window to the next; by default half a window.
    """

    label: list[str] | None = None
    keep: list[str] | None = None
    drop: list[str] | None = None
    group: str | None = None
    weight: str | None = None
    window: int | Literal["whole", "rows"] | None = None
    hop: int | None = None

    def load(self, sources: Sequence["Source"], options: ReadOptions, **changes: Any) -> "Examples":
        from hamboost.data.load.for_training import load_for_training

        lists: dict[str, Any] = {each: vars(self)[each] or [] for each in ("label", "keep", "drop")}
        return load_for_training(sources, **vars(self) | lists | changes, options=options)


AS_FOUND = ExampleOptions()
