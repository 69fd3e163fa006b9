"""The report's plots. Each draws on `ax` if given, and returns the matplotlib figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hamboost._support.arrays import Array
from hamboost.metrics import wilson_interval
from hamboost.model.model import Model
from hamboost.report import style
from hamboost.report.assessment import Assessment
from hamboost.report.signal_plot import features_over_takes as features_over_takes
from hamboost.report.signal_plot import leading
from hamboost.report.signal_plot import mistaken_signals as mistaken_signals
from hamboost.report.style import BLUE, FONT_SIZE, HALF_WIDTH, MUTED, drawable, inches, new_axes
from hamboost.report.tree_plot import tree as tree

MOST_CLASSES = 30
MOST_COLUMNS = 16
_CHART_HEIGHT = 3.4
_OUTCOMES = ("found", "missed", "false alarm", "rightly absent")


def confusion_matrix(assessment: Assessment, ax: Axes | None = None) -> Figure:
    """Rows by true and predicted class; for multi-label, the four outcomes of each label.

    Of more than 30 classes, those with the most errors are shown.
    """
    model, counts = assessment.model, assessment.confusion
    shown = np.sort(assessment.worst_first[:MOST_CLASSES])
    rows = [drawable(model.classes[index]) for index in shown]
    counts = counts[shown]
    if model.multilabel:
        columns, right = list(_OUTCOMES), np.tile([True, False, False, True], (len(rows), 1))
    elif len(shown) < len(model.classes):
        others = counts.sum(axis=1) - counts[:, shown].sum(axis=1)
        counts, columns = np.column_stack([counts[:, shown], others]), [*rows, "(others)"]
        right = np.eye(*counts.shape, dtype=bool)
    else:
        columns, right = rows, np.eye(len(rows), dtype=bool)

    cell_width = max(3.2 / len(columns), inches([str(counts.max())]) * 0.9 + 0.04, 0.24)
    cell_width = 1.0 if model.multilabel else cell_width
    cell_height = float(np.clip(2.4 / len(rows), 0.22, 0.9))
    slanted = not model.multilabel and inches(columns) > cell_width
    figure, ax = new_axes(
        ax,
        cell_width * len(columns) + inches(rows) + 0.6,
        cell_height * len(rows) + slanted * 0.7 * inches(columns) + 0.7,
    )
    _draw_counts(ax, counts, right)
    angle, anchor = (45, "right") if slanted else (0, "center")
    ax.set_xticks(range(len(columns)), columns, rotation=angle, ha=anchor, rotation_mode="anchor")
    ax.set_yticks(np.arange(len(rows)), rows)
    if not model.multilabel:
        ax.set(xlabel="Predicted class", ylabel="True class")
    return figure


def error_against_trees(assessment: Assessment, ax: Axes | None = None) -> Figure:
    """The error of the model's first trees."""
    errors = assessment.errors
    return _error_curve(assessment, list(errors), list(errors.values()), "Trees", "", ax)


def error_against_flash(assessment: Assessment, ax: Axes | None = None) -> Figure:
    """The error of the model's first trees, against the bytes of their C tables."""
    _, sizes, errors = map(list, zip(*assessment.sizes, strict=True))
    return _error_curve(assessment, sizes, errors, "Flash for the tables, in bytes", "o", ax)


def calibration(assessment: Assessment, ax: Axes | None = None) -> Figure:
    """How often predictions came true against their stated probability, with 95% intervals."""
    stated, observed, counts = assessment.calibration
    figure, ax = new_axes(ax, HALF_WIDTH, _CHART_HEIGHT)
    worth = assessment.evaluation.independent_rows / assessment.evaluation.rows
    low, high = np.transpose(list(map(wilson_interval, observed, counts * worth)))
    diagonal = [np.clip(stated[0] - 0.05, 0, 0.5), 1]
    ax.plot(diagonal, diagonal, "--", color=MUTED, linewidth=0.9)
    ax.vlines(stated, low, high, BLUE, alpha=0.4)
    ax.scatter(stated, observed, 14 + 90 * np.sqrt(counts / counts.max()), BLUE, zorder=3)
    subject = "a label" if assessment.model.multilabel else "the predicted class"
    ax.set(xlabel=f"Stated probability of {subject}", ylabel="Came true")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percents())
    ax.grid(color=style.WASH)
    return figure


def feature_importance(model: Model, ax: Axes | None = None, most: int = MOST_COLUMNS) -> Figure:
    """The columns with the largest share of the trees' weight."""
    shares = model.feature_importances()
    shown = leading(model, min(most, len(model.forest.used_features) or 1))
    figure, ax = new_axes(ax, HALF_WIDTH, max(_CHART_HEIGHT, 0.2 * len(shown)))
    bars = ax.barh(np.arange(len(shown)), shares[shown], 0.7, color=BLUE)
    percents = [f"{share:.1%}" for share in shares[shown]]
    ax.bar_label(bars, percents, padding=3, color=MUTED, size=FONT_SIZE - 1)
    ax.set_yticks(np.arange(len(shown)), [drawable(model.columns[at].name, 32) for at in shown])
    ax.set(xlim=(0, 1.15 * (shares.max() or 1)), ylim=(max(len(shown), 6) - 0.4, -0.6), xticks=[])
    ax.set_xlabel("Share of the trees' weight")
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(length=0)
    return figure


def _percents() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def _draw_counts(ax: Axes, counts: Array, right: Array) -> None:
    """Right cells in blue and wrong ones in orange. The root keeps a few errors visible."""
    strength = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    hue = np.where(right[..., np.newaxis], to_rgb(BLUE), to_rgb(style.ORANGE))
    colours = 1 - (1 - hue) * strength[..., np.newaxis]
    colours[counts == 0] = to_rgb(style.WASH)
    height, width = counts.shape
    edges = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
    ax.pcolormesh(*edges, colours, edgecolors="white", linewidth=0.6)
    few = counts.size <= 64
    for row, column in np.argwhere(few | (counts > 0)):
        ax.text(
            column,
            row,
            str(counts[row, column]),
            color="white" if strength[row, column] > 0.75 else style.INK,
            size=FONT_SIZE + 1 if few else FONT_SIZE - 1.5,
            ha="center",
            va="center_baseline",
            in_layout=False,
        )
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _error_curve(
    assessment: Assessment,
    costs: list[int],
    errors: list[float],
    cost_name: str,
    marker: str,
    ax: Axes | None,
) -> Figure:
    figure, ax = new_axes(ax, HALF_WIDTH, _CHART_HEIGHT)
    count = assessment.evaluation.independent_rows
    low, high = np.transpose([wilson_interval(error, count) for error in errors])
    ax.fill_between(costs, low, high, color=BLUE, alpha=0.14, linewidth=0)
    ax.plot(costs, errors, color=BLUE, marker=marker, markersize=3.5)
    ax.plot(costs[-1], errors[-1], "o", color=BLUE)
    name = "Hamming loss" if assessment.model.multilabel else "Error"
    ax.set(xscale="log", xlabel=cost_name, ylabel=name)
    ax.xaxis.set_major_locator(LogLocator(subs=[1] if costs[-1] > 300 * costs[0] else [1, 2, 5]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda cost, _: f"{cost:,.9g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_xlim(min(costs) / 1.6, max(costs) * 1.6)
    if max(errors) > 8 * min(errors) > 0:  # on a linear scale, the later trees would look idle
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=[1, 2, 5]))
        ax.yaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(_percents())
    ax.tick_params(which="minor", length=0)
    ax.grid(color=style.RULE, linewidth=0.5)
    return figure
