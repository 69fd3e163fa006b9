"""Drawings of signals: the leading features over a take of each class, and the worst mistakes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hamboost._support.arrays import Array, Indices
from hamboost.errors import InputError
from hamboost.model.model import Model
from hamboost.report.assessment import Assessment
from hamboost.report.style import BLUE, FONT_SIZE, FULL_WIDTH, INK, MUTED, drawable, new_axes
from hamboost.windows.features.family import Trace
from hamboost.windows.samples import sample_features, to_samples

MOST_FEATURES, MOST_TAKES = 4, 12
_MOST_AXES = 6
_MOST_POINTS = 300  # in a line, or a page of sounds would take megabytes


def leading(model: Model, most: int) -> Indices:
    return np.argsort(-model.feature_importances(), kind="stable")[:most]


def features_over_takes(assessment: Assessment, most: int = MOST_FEATURES) -> Figure:
    """A column for each feature and a row for each class, with the feature's value in the corner.

    What the feature reads is grey, and what it measures is blue. Each has one scale in a column.
    """
    model, recipe = assessment.model, assessment.model.recipe
    if not recipe:
        raise InputError("only a model of recordings has features to draw")
    places = leading(model, most).tolist()
    shown = recipe.with_features(recipe.features[at] for at in places)
    takes = assessment.typical_takes(places, MOST_TAKES)
    figure = Figure((FULL_WIDTH, 0.7 + 0.75 * len(takes)), layout="constrained")
    if not takes:
        return figure
    grid = figure.subplots(len(takes), len(places), sharex=True, squeeze=False)
    values = sample_features(shown, list(takes.values()))
    for at, (feature, column) in enumerate(zip(shown.features, grid.T, strict=True)):
        traces = [feature.trace(take.astype(np.int64)) for take in takes.values()]
        signals = _on_one_scale([each.signal for each in traces])
        responses = _on_one_scale([each.response for each in traces])
        for ax, trace, signal, response, value in zip(
            column, traces, signals, responses, values[:, at], strict=True
        ):
            _draw(ax, trace._replace(signal=signal, response=response), recipe.rate or 1, value)
        column[0].set_title(f"Feature {at + 1}", size=FONT_SIZE + 1, color=INK)
        column[-1].set_xlabel("Seconds" if recipe.rate else "Samples")
    for index, ax in zip(takes, grid[:, 0], strict=True):
        ax.set_ylabel(
            drawable(model.classes[index], 16), rotation=0, ha="right", va="center", color=INK
        )
    return figure


def mistaken_signals(assessment: Assessment) -> Figure:
    """The samples of the worst mistakes, numbered as `assessment.worst_mistakes` lists them."""
    recipe, mistakes = assessment.model.recipe, assessment.worst_mistakes
    if not recipe:
        raise InputError("only a model of recordings has signals to draw")
    n_rows = max(-(-len(mistakes) // 2), 1)
    figure = Figure((FULL_WIDTH, 0.6 + 1.25 * n_rows), layout="constrained")
    windows, rate = to_samples(recipe, assessment.X), recipe.rate or 1
    for at, mistake in enumerate(mistakes):
        ax, window = figure.add_subplot(n_rows, 2, at + 1), windows[mistake.row]
        new_axes(ax, 0, 0)
        for values in window.T[:_MOST_AXES]:
            ax.plot(*_thinned(np.arange(len(window)) / rate, values), linewidth=0.8)
        true, given = (drawable(each, 20) for each in (mistake.true, mistake.predicted))
        ax.set_title(
            f"({at + 1})  {true}, taken for {given}", size=FONT_SIZE, color=INK, loc="left"
        )
        ax.set(
            yticks=[], xlabel=("Seconds" if recipe.rate else "Samples") * (at >= len(mistakes) - 2)
        )
    if mistakes:
        names = [drawable(axis, 14) for axis in recipe.axes[:_MOST_AXES]]
        style = {"ncols": len(names), "frameon": False, "fontsize": FONT_SIZE}
        figure.legend(ax.lines, names, loc="outside upper right", **style)
    return figure


def _on_one_scale(lines: list[Array]) -> list[Array]:
    joined = np.concatenate(lines)
    return [(line - joined.min()) / max(np.ptp(joined), 1) for line in lines]


def _draw(ax: Axes, trace: Trace, rate: float, value: int) -> None:
    new_axes(ax, 0, 0)
    inside = (trace.start <= trace.times) & (trace.times <= trace.end)
    times = np.arange(len(trace.signal)) + 0.5
    ax.axvspan(trace.start / rate, trace.end / rate, color=BLUE, alpha=0.06, linewidth=0)
    ax.plot(*_thinned(times / rate, trace.signal), color=MUTED, alpha=0.45, linewidth=0.7)
    measured = _thinned(trace.times[inside] / rate, trace.response[inside])
    ax.plot(*measured, color=BLUE, linewidth=1, marker="." if inside.sum() < 12 else "")
    ax.text(
        1,
        1,
        f"{value:,}",
        transform=ax.transAxes,
        ha="right",
        va="top",
        size=FONT_SIZE - 1,
        color=INK,
    )
    ax.set(ylim=(-0.05, 1.2), yticks=[])
    ax.spines["left"].set_visible(False)


def _thinned(times: Array, values: Array) -> tuple[Array, Array]:
    """The lowest and the highest of each run of points, which keeps the line's outline."""
    if len(values) <= _MOST_POINTS:
        return times, values
    starts = np.linspace(0, len(values), _MOST_POINTS // 2, endpoint=False).astype(np.intp)
    ends = [each.reduceat(values, starts) for each in (np.minimum, np.maximum)]
    return times[starts].repeat(2), np.column_stack(ends).ravel()
