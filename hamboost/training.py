"""The one way from a prepared problem to a model, shared by the estimator and the CLI."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hamboost.deployment import INPUT_TYPES, InputType, Target
from hamboost.errors import InputError
from hamboost.model import Model
from hamboost.problem import Problem
from hamboost.trainer.fitting import Run
from hamboost.trainer.plan import Fit, Plan, carry_out
from hamboost.trainer.rows import Rows

if TYPE_CHECKING:
    from hamboost.budget.limits import Cost


class Deployment(NamedTuple):
    """Where the model is to run, and the limits that it must keep there."""

    mcu: str | None = None
    input: InputType | None = None
    flash: int | str | None = None
    stack: int | None = None
    instructions: int | None = None

    @property
    def is_limited(self) -> bool:
        return any(limit is not None for limit in (self.flash, self.stack, self.instructions))


class Trained(NamedTuple):
    model: Model
    fit: Fit
    cost: "Cost | None" = None  # under limits


def train(
    problem: Problem,
    plan: Plan,
    deployment: Deployment,
    run: Run,
    outside: Rows | None = None,
    earlier: Fit | None = None,
) -> Trained:
    """`outside` rows take the place of validation folds, and an `earlier` fit is continued."""
    if plan.early_exit and problem.rows.multilabel:
        raise InputError("early exit needs one label per row, and this data is multi-label")
    target = _target(problem, deployment)
    if not (target and deployment.is_limited):
        fit = carry_out(plan, problem.rows, run, outside, earlier)
        return Trained(problem.model(fit, target), fit)
    if "max_bins" in plan.given:
        raise InputError("under a budget the search chooses the thresholds: leave max_bins out")
    if earlier or plan.paper:
        raise InputError(
            "a budget has its own search, so it goes with neither paper nor warm_start"
        )

    from hamboost.budget.fitting import fit_to_budget
    from hamboost.budget.limits import Budget

    budget = Budget.of(target, deployment.flash, deployment.stack, deployment.instructions)
    fit, cost = fit_to_budget(problem, plan, budget, run, outside)
    return Trained(problem.model(fit, budget.target), fit, cost)


def _target(problem: Problem, deployment: Deployment) -> Target | None:
    """The chip and input type, checked now so that no training is spent on a wrong one."""
    if not (deployment.mcu or deployment.input or deployment.is_limited):
        return None
    from hamboost.chips.catalog import chip_named

    if deployment.mcu:
        chip_named(deployment.mcu)
    input = deployment.input or ("int16" if problem.recipe else "float")
    if input not in INPUT_TYPES:
        raise InputError(f"unknown input type {input!r}: choose from {', '.join(INPUT_TYPES)}")
    if problem.recipe and input != "int16":
        raise InputError(f"the C takes raw samples as int16, not {input}")
    if input != "float" and not problem.recipe:
        _require_whole_numbers(problem, input)
    return Target(deployment.mcu, input)


def _require_whole_numbers(problem: Problem, input: InputType) -> None:
    features, limits = problem.rows.features, np.iinfo(input)
    for column, low, high in zip(problem.columns, features.min(0), features.max(0), strict=True):
        if column.has_fractions or column.has_missing:
            held = "fractions" if column.has_fractions else "missing values"
        elif low < limits.min or high > np.float32(limits.max):
            held = f"values from {low:g} to {high:g}"
        else:
            continue
        raise InputError(
            f"column {column.name!r} holds {held}, which {input} input cannot carry: "
            "use another input type, or leave the column out"
        )
