"""How raw sensor samples become the features that the trees cut."""

import msgspec


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Windows of `length` samples on each axis, one every `hop` samples.

    With no length, each recording is one example of its own length. A sample is multiplied by
    `scale` and rounded to int16.
    """

    axes: tuple[str, ...]
    length: int | None
    hop: int | None
    scale: float = 1.0

    @property
    def feature_names(self) -> tuple[str, ...]:
        raise NotImplementedError
