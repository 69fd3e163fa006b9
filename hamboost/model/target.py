"""What a model remembers about where and how it will run."""

from typing import Annotated, Literal, TypeAlias, get_args

import msgspec

from hamboost import limits

InputType: TypeAlias = Literal["float", "int8", "uint8", "int16", "uint16", "int32"]
INPUT_TYPES: tuple[InputType, ...] = get_args(InputType)
Optimize: TypeAlias = Literal["size", "balanced", "speed"]
CompilerKind: TypeAlias = Literal["gcc", "zig"]


class Target(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The chip and C input type that export, verify and inspect use unless told otherwise."""

    mcu: str | None = None
    input: InputType = "float"
    compiler: CompilerKind | None = None  # the one whose link met the budget
    optimize: Optimize | None = None  # the layout of its C; a file without it has the smallest


class EarlyExit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """After (j + 1) * stride trees, stop if the best class leads by more than margins[j].

    There is one margin for each multiple of the stride below the number of trees.
    """

    stride: Annotated[int, msgspec.Meta(ge=1, le=limits.MAX_TREES)]
    margins: tuple[Annotated[int, msgspec.Meta(ge=0, le=2 * limits.MAX_ALPHA_SUM)], ...]
