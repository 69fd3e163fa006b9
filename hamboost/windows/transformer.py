"""The window features as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hamboost._support.arrays import Array, Ints
from hamboost.windows.features import AnyFeature
from hamboost.windows.given import recipe_for
from hamboost.windows.recipe import Scale
from hamboost.windows.samples import window_features, without_padding


class WindowFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Integer features of windows of raw samples.

    X is an array [rows, length, axes], or a list of [length, axes] arrays or DataFrames whose
    lengths may differ.

    Parameters
    ----------
    axes : sequence of str, optional
        The axes' names. By default a DataFrame's columns, or x0, x1 and so on.
    scale : float, or a model's `recipe.scale`, optional
        Samples are multiplied by it and rounded to int16. By default `fit` chooses it from X.
    features : a model's `recipe.features`, optional
        By default the sixteen summaries of each channel.

    Attributes
    ----------
    recipe_ : Recipe
        The axes and scale in use, and the length if X was one array.
    """

    def __init__(
        self,
        axes: Sequence[str] | None = None,
        scale: float | tuple[Scale, ...] | None = None,
        features: Sequence[AnyFeature] | None = None,
    ) -> None:
        self.axes = axes
        self.scale = scale
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        hop = X.shape[1] if getattr(without_padding(X), "ndim", 1) == 3 else None
        self.recipe_ = recipe_for(X, self.axes, self.scale, hop).with_features(self.features or ())
        return self

    def transform(self, X: Any) -> Ints:
        check_is_fitted(self)
        return window_features(self.recipe_, X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self.recipe_.feature_names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags
