"""The scikit-learn estimator."""

from collections.abc import Iterator
from dataclasses import fields, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from hamboost._support.arrays import Array, Doubles, Ints
from hamboost.columns import as_pandas
from hamboost.data.columns.subjects import best_grouping, names_an_id, subjects_among
from hamboost.errors import InputError
from hamboost.model import decisions
from hamboost.model.model import Model
from hamboost.model.schema import Schema
from hamboost.model.target import InputType
from hamboost.trainer.fitting import Run
from hamboost.trainer.settings import Learner, Loss, Settings, VoteRule
from hamboost.training.events.splicing import prepare_events
from hamboost.training.labels import ClassWeight
from hamboost.training.options import DEFAULT_EXIT_SHARE, DEFAULT_UNKNOWN_SHARE, Options, share_of
from hamboost.training.pipeline import Trained, train
from hamboost.training.prepare import Problem, prepare
from hamboost.windows.copies import CopyKind
from hamboost.windows.given import recipe_for

ONLY_CLASS = "known"


class HamBoostClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """AdaBoost.MH with Hamming trees and integer scores.

    A setting left at None is chosen from the data. docs/training.md describes each in full.

    Parameters
    ----------
    n_estimators : the number of trees. If None, validation chooses it and the tree size.
    learner : "tree", or "product" for products of stumps. If None, only a budget tries both.
    n_nodes : the most splits in a tree, or tests in a product; 1 gives stumps.
    learning_rate : the share of each AdaBoost step that is taken.
    votes : "independent", or the paper's "mirrored".
    loss : "softmax", "logistic", or the paper's "exponential".
    max_features : the columns that each tree may cut: a share, a count, "sqrt" or "log2".
    subsample : the most rows that each tree sees, as a share. Heavy rows are always among them.
    max_bins : the most bins in a column, up to 255.
    alpha_bits : the bits in each tree's integer coefficient, up to 16.
    jitter : also train on copies of the rows with this much noise, in standard deviations.
    pairs : let trees also cut the sum or the difference of two columns.
    copies : for windows, also train on "shifted" or "stretched" copies, or on "none".
    rate : for windows, the samples in a second, which the model remembers.
    hop : the samples from one window of a stream to the next; by default half a window.
    class_weight : "balanced", or a weight for each class.
    early_stopping : treat `n_estimators` as the most, and let validation choose fewer.
    search : cross-validate the settings that are None.
    paper : keep to the paper's method.
    time_limit : in seconds. A search has 540 unless told otherwise.
    early_exit : fit margins for `predict_early`: True, or the share of labels that may change.
    unknown : fit a novelty for `model_.is_known`: True, or the share of known inputs that may be
        called unknown. With one class, or no `y`, that makes an anomaly detector.
    events : X holds takes, and the model finds such events in a stream: see `model_.find_events`.
    background : for events, the class or classes that are none. By default those named so.
    flash, stack, instructions : limits, such as flash="8k", that the exported C must keep.
    mcu, input : the chip and the C input type, which the model remembers.
    warm_start : let `fit` add trees to the last fit, up to `n_estimators`.
    n_jobs : threads; None for every core. The model does not depend on it.
    random_state : the seed.

    Attributes
    ----------
    model_ : the fitted, immutable `Model`.
    settings_ : the settings that were used, the chosen ones included.
    n_estimators_ : the number of trees.
    validation_ : the error on held-out rows, or None if none were needed.
    unknown_, events_ : with those settings, their figures on held-out data.
    cost_ : under limits, the model's flash, stack and instructions.
    classes_, feature_importances_, n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    model_: Model
    settings_: Settings

    def __init__(
        self,
        n_estimators: int | None = None,
        *,
        learner: Learner | None = None,
        n_nodes: int | None = None,
        learning_rate: float | None = None,
        votes: VoteRule | None = None,
        loss: Loss | None = None,
        max_features: float | str | None = None,
        subsample: float | None = None,
        max_bins: int | None = None,
        alpha_bits: int | None = None,
        jitter: float | None = None,
        pairs: bool | None = None,
        copies: CopyKind | None = None,
        rate: float | None = None,
        hop: int | None = None,
        class_weight: ClassWeight = None,
        early_stopping: bool = False,
        search: bool = False,
        paper: bool = False,
        time_limit: float | None = None,
        early_exit: bool | float = False,
        unknown: bool | float = False,
        events: bool = False,
        background: Any = None,
        flash: int | str | None = None,
        stack: int | None = None,
        instructions: int | None = None,
        mcu: str | None = None,
        input: InputType | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learner = learner
        self.n_nodes = n_nodes
        self.learning_rate = learning_rate
        self.votes = votes
        self.loss = loss
        self.max_features = max_features
        self.subsample = subsample
        self.max_bins = max_bins
        self.alpha_bits = alpha_bits
        self.jitter = jitter
        self.pairs = pairs
        self.copies = copies
        self.rate = rate
        self.hop = hop
        self.class_weight = class_weight
        self.early_stopping = early_stopping
        self.search = search
        self.paper = paper
        self.time_limit = time_limit
        self.early_exit = early_exit
        self.unknown = unknown
        self.events = events
        self.background = background
        self.flash = flash
        self.stack = stack
        self.instructions = instructions
        self.mcu = mcu
        self.input = input
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train on a table, or on windows of raw samples: an array [rows, length, axes], or a list
        of [length, axes] of any lengths. A 0/1 `y` of two or more columns is multi-label.

        Rows with the same `groups` value never straddle a validation split. `X_val` and `y_val`
        take the place of those splits, and turn early stopping on.
        """
        X = self._check_rows(X)
        if not _are_windows(X):
            validate_data(
                BaseEstimator(), X, skip_check_array=True
            )  # bad names fail before training
        continuing = self.warm_start and hasattr(self, "model_")
        like = self.model_.schema if continuing else None
        y = np.full(len(X), ONLY_CLASS) if y is None and self.unknown else y
        if self.events:
            if continuing or not (sample_weight is None and X_val is None and _are_windows(X)):
                raise InputError(
                    "events are learned from takes, with no sample_weight, X_val or warm_start"
                )
            problem = self._prepare_events(X, y, groups)
        elif self.background is not None:
            raise InputError("background is for events=True")
        else:
            problem = self._prepare(X, y, like, sample_weight=sample_weight, groups=groups)
        if groups is None and not problem.schema.recipe:
            problem = _by_subject(problem)
        outside = None
        if X_val is not None or y_val is not None:
            if X_val is None or y_val is None:
                raise InputError("X_val and y_val must be given together")
            outside = self._prepare(self._check_rows(X_val), y_val, like=problem.schema)
        options = self._options(early_stopping=self.early_stopping or outside is not None)
        earlier = self._continued(options) if continuing else None
        trained = train(problem, options, self._run(), outside, earlier)
        self.model_, self.settings_, self.validation_, self.cost_ = trained[:4]
        self.unknown_, self.events_ = trained.unknown, trained.events
        if self.model_.recipe:
            self.n_features_in_ = len(self.model_.recipe.axes)
            self.__dict__.pop("feature_names_in_", None)
        elif not continuing:
            validate_data(self, X, skip_check_array=True)  # notes the columns' number and names
        self.n_estimators_, classes = len(self.model_.forest), self.model_.classes
        self.classes_ = np.arange(len(classes)) if self.model_.multilabel else np.array(classes)
        return self

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.model_.labels(scores)

    def predict_proba(self, X: Any) -> Doubles:
        return self._probabilities(self._scores(X))

    def decision_function(self, X: Any) -> Doubles:
        """The integer scores, as floats; for two classes, only the second's."""
        return self._decision(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """The labels after each tree."""
        stages = self._staged_scores(X)
        return map(self.model_.labels, stages)

    def staged_predict_proba(self, X: Any) -> Iterator[Doubles]:
        """The probabilities after each tree, all at the final temperature."""
        return map(self._probabilities, self._staged_scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[Doubles]:
        return map(self._decision, self._staged_scores(X))

    @property
    def feature_importances_(self) -> Doubles:
        check_is_fitted(self)
        return self.model_.feature_importances()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = True
        return tags

    def _probabilities(self, scores: Ints) -> Doubles:
        return decisions.probabilities(scores, self.model_.temperature, self.model_.multilabel)

    def _decision(self, scores: Ints) -> Doubles:
        return (scores[:, -1] if self.model_.forest.n_outputs == 1 else scores).astype(np.float64)

    def _scores(self, X: Any) -> Ints:
        rows = self._rows_to_predict(X)
        return self.model_.scores(rows, self.n_jobs)

    def _staged_scores(self, X: Any) -> Iterator[Ints]:
        rows = self._rows_to_predict(X)
        return self.model_.staged_scores(rows)

    def _rows_to_predict(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self.model_.recipe:
            return X
        rows = self._check_rows(X)
        if _are_windows(rows):
            raise InputError("the model was trained on a table, and X holds windows")
        if not hasattr(rows, "iloc") and rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input"
            )
        return rows

    def _check_rows(self, X: Any) -> Any:
        """A DataFrame as it is, for the model to match by name; anything else as a 2-D array.

        Windows stay windows.
        """
        if _are_windows(X):
            return X
        X = as_pandas(X)
        if hasattr(X, "iloc") and X.ndim == 2:
            return X
        # scikit-learn's check takes longer than predicting one row, so plain tables skip it.
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
            return X
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)  # or numbers beside text would turn into text
        return check_array(X, dtype=None, ensure_all_finite=False, estimator=self)

    def _prepare(self, X: Any, y: Any, like: Schema | None, **per_row: Any) -> Problem:
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        y = as_pandas(y)
        labels = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind in "fc":
            check_classification_targets(check_array(labels, ensure_2d=False, input_name="y"))
        names, weights = _label_names(y), self.class_weight
        recipe = like.recipe if like else None
        if not like and _are_windows(X):
            recipe = recipe_for(X, hop=self.hop, rate=self.rate)
        elif not recipe and (self.rate, self.hop) != (None, None):
            raise InputError("rate and hop are for windows, and X is a table")
        return prepare(
            X,
            labels,
            class_weight=weights,
            label_names=names,
            recipe=recipe,
            like=like,
            may_be_one_class=bool(self.unknown),
            **per_row,
        )

    def _prepare_events(self, X: Any, y: Any, groups: Any) -> Problem:
        background = None if self.background is None else np.ravel(self.background).tolist()
        return prepare_events(
            X,
            as_pandas(y),
            recipe_for(X, rate=self.rate),
            background=background,
            hop=self.hop,
            groups=groups,
            class_weight=self.class_weight,
            label_names=_label_names(y),
            seed=self._run().seed,
        )

    def _options(self, early_stopping: bool) -> Options:
        names = {each.name for each in fields(Options)}
        alike = {name: value for name, value in vars(self).items() if name in names}
        converted: dict[str, Any] = {
            "n_trees": self.n_estimators,
            "early_stopping": early_stopping,
            "early_exit": share_of(self.early_exit, DEFAULT_EXIT_SHARE),
            "unknown": share_of(self.unknown, DEFAULT_UNKNOWN_SHARE),
        }
        return Options(**(alike | converted))

    def _run(self) -> Run:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return Run.of(int(seed), self.n_jobs)

    def _continued(self, options: Options) -> Trained:
        if options.n_trees is None or options.n_trees < self.n_estimators_:
            raise InputError(f"warm_start needs n_estimators of at least {self.n_estimators_}")
        if options.chooses:
            raise InputError(
                "warm_start adds exactly the trees asked for: it cannot stop early, search or "
                "keep to a budget"
            )
        settings = replace(self.settings_, **options.given)
        if (settings.unit, settings.learner) != (self.settings_.unit, self.settings_.learner):
            raise InputError("warm_start cannot change learner, learning_rate or alpha_bits")
        return Trained(self.model_, settings, None)


def _by_subject(problem: Problem) -> Problem:
    """A column such as patient_id stays a feature here, but validation is on new values of it."""
    rows = problem.rows
    ids = {
        column.name: np.unique(rows.features[:, at], return_inverse=True)[1]
        for at, column in enumerate(problem.schema.columns)
        if names_an_id(column.name) and not column.has_fractions
    }
    if not ids:
        return problem
    groups = best_grouping(subjects_among(ids, rows.strata()), rows.strata())
    return replace(problem, rows=replace(rows, groups=ids[groups])) if groups else problem


def _label_names(y: Any) -> list[str]:
    if hasattr(y, "columns"):
        return [str(name) for name in y.columns]
    return [y.name] if isinstance(getattr(y, "name", None), str) else []


def _are_windows(X: Any) -> bool:
    """Whether X is [rows, length, axes], or a list of [length, axes]."""
    if isinstance(X, list | tuple):
        return (
            len(X) > 0 and getattr(X[0], "ndim", None) != 1 and np.asarray(X[0], object).ndim == 2
        )
    is_ragged = getattr(X, "ndim", 0) == 1 and X.dtype == object
    return getattr(X, "ndim", 0) == 3 or (is_ragged and _are_windows(list(X[:1])))
