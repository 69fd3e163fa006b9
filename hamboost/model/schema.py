"""What a model takes and what it answers: all that is known of it before any tree."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from hamboost import limits
from hamboost.columns import Column
from hamboost.errors import InputError
from hamboost.model.events import Detector
from hamboost.windows.recipe import Recipe

Label: TypeAlias = str | bool | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | float
DecimalMark: TypeAlias = Literal[".", ","]


@dataclass(frozen=True, kw_only=True)
class Schema:
    columns: tuple[Column, ...]  # with a recipe, its features
    classes: tuple[Label, ...]  # sorted; for multi-label, the labels' names in the given order
    multilabel: bool = False
    label: str | None = None  # the column that held the classes in training
    recipe: Recipe | None = None
    decimal: DecimalMark | None = None  # in the training files, where a comma made it matter
    events: Detector | None = None  # the model finds events in a stream

    def __post_init__(self) -> None:
        limits.require_at_most(len(self.columns), limits.MAX_COLUMNS, "columns")
        names = tuple(column.name for column in self.columns)
        if not names or len(set(names)) < len(names):
            raise InputError("a model needs at least one column, and a distinct name for each")
        if self.recipe and (
            names != self.recipe.feature_names or any(column.is_text for column in self.columns)
        ):
            raise InputError("the columns are not the features of the window recipe")
        count = len(self.classes)
        limits.require_at_most(count, limits.MAX_CLASSES, "classes")
        if len(set(self.classes)) < count or len(set(map(type, self.classes))) != 1:
            raise InputError("a model needs distinct classes of one type")
        if self.events:
            length, hop = (self.recipe.length, self.recipe.hop) if self.recipe else (None, None)
            if not (length and hop and hop <= length) or self.multilabel:
                raise InputError(
                    "events need windows that leave out no sample, with one class each"
                )
            if not self.events.background < count > 1:
                raise InputError("events need a background class, and another")

    @property
    def used_columns(self) -> list[Column]:
        """Those whose values matter."""
        return list(self.columns)

    @property
    def example(self) -> str:
        """What one example is called."""
        return "row" if not self.recipe else "window" if self.recipe.length else "recording"

    def with_recipe(self, recipe: Recipe) -> "Schema":
        return replace(self, recipe=recipe, columns=tuple(map(Column, recipe.feature_names)))

    def parts(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
