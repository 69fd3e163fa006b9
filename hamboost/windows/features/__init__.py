"""The families of features. Each is a module here and an entry in `AnyFeature`."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from hamboost.windows.features.family import Feature
from hamboost.windows.features.filters import Filtered
from hamboost.windows.features.summaries import Summary

__all__ = ["AnyFeature", "Filtered", "Members", "Summary", "by_family"]

AnyFeature: TypeAlias = Summary | Filtered


class Members(NamedTuple):
    """Some features of one family, sorted, and their places in a recipe."""

    family: type[Feature]
    features: list[Any]
    places: list[int]


def by_family(features: Sequence[Feature], places: Iterable[int] | None = None) -> list[Members]:
    groups: dict[type[Feature], list[int]] = {}
    for place in range(len(features)) if places is None else places:
        groups.setdefault(type(features[place]), []).append(place)
    for own in groups.values():
        own.sort(key=lambda place: features[place].sort_key)
    return [Members(family, [features[at] for at in own], own) for family, own in groups.items()]
