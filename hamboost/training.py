"""The one way from a prepared problem to a model, shared by the estimator and the CLI."""

from typing import NamedTuple

from hamboost.deployment import InputType, Target
from hamboost.model import Model
from hamboost.problem import Problem
from hamboost.trainer.fitting import Run
from hamboost.trainer.plan import Fit, Plan, carry_out
from hamboost.trainer.rows import Rows


class Deployment(NamedTuple):
    mcu: str | None = None
    input: InputType | None = None
    flash: int | str | None = None
    stack: int | None = None
    instructions: int | None = None


def train(
    problem: Problem,
    plan: Plan,
    deployment: Deployment,
    run: Run,
    outside: Rows | None = None,
    earlier: Fit | None = None,
) -> tuple[Model, Fit]:
    fit = carry_out(plan, problem.rows, run, outside, earlier)
    named = deployment.mcu or deployment.input
    return problem.model(
        fit, Target(deployment.mcu, deployment.input or "float") if named else None
    ), fit
