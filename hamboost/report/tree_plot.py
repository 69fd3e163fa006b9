"""One tree, from its root on the left to the votes of its leaves on the right."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from hamboost.model.decisions import class_scores
from hamboost.model.forest import Tree
from hamboost.model.model import Model
from hamboost.report import style
from hamboost.report.style import FONT_SIZE, FULL_WIDTH, MUTED, drawable, inches, new_axes

MOST_VOTES = 26
_MOST_LEVELS = 5  # of a tree too large to draw whole, which leaves 32 rows at most
_MOST_WHOLE_NODES = 48
_LONGEST_LINE = 24
# The axes' x is in inches, and y in rows.
_ROW_HEIGHT, _VOTES_WIDTH, _ROWS_PER_LINE = 0.25, 3.4, 0.5
_BOX = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": MUTED, "linewidth": 0.7}


class _Subtree(NamedTuple):
    node: int
    leaf: int
    size: int


def tree(model: Model, index: int = 0, ax: Axes | None = None) -> Figure:
    """As many levels of a tree as fit, and each leaf's votes for the first 26 classes."""
    drawn = model.forest[index]
    names = [drawable(label) for label in model.classes[:MOST_VOTES]]
    upright = inches(names) > _VOTES_WIDTH / len(names)
    vote_width = min(_VOTES_WIDTH / len(names), 0.3 if upright else max(inches(names), 0.3))
    edges = FULL_WIDTH + vote_width * np.arange(-len(names), 1)

    figure, axes = new_axes(ax, FULL_WIDTH, 1)
    tests = [_test(model, drawn, node) for node in range(len(drawn.feature))]
    if drawn.is_product and tests:  # drawn as one test, of them all
        lines = [each.replace("\n", " ") for each in tests]
        tests = ["\n".join(["An odd number of", *lines])]
    spare_rows = (
        max(tests[0].count("\n") * _ROWS_PER_LINE - 1, 0) if drawn.is_product and tests else 0
    )
    box_width = 0.8 * inches("\n".join(tests).split("\n")) + 0.2
    branches = _Branches(axes, drawn, tests, box_width, edges[0])
    branches.draw(_Subtree(0, 0, len(tests)), level=0)
    ends = branches.ends
    if ax is None:
        figure.set_figheight(
            0.3 + upright * 0.8 * inches(names) + _ROW_HEIGHT * (len(ends) + 0.6 + spare_rows)
        )

    votes = class_scores(
        drawn.votes[[end.leaf for end in ends]].astype(np.int32), len(model.classes)
    )
    shown = np.where([[end.size == 0] for end in ends], votes[:, : len(names)], np.nan)
    rows, colours = np.arange(len(ends) + 1) - 0.5, ListedColormap([style.RULE, style.BLUE])
    axes.pcolormesh(edges, rows, shown, cmap=colours, vmin=-1, vmax=1, edgecolors="white", lw=0.8)
    axes.set_xticks(edges[1:] - vote_width / 2, names, rotation=90 * upright)
    axes.set(xlim=(0, FULL_WIDTH), ylim=(len(ends) - 0.2 + spare_rows, -0.7), yticks=[])
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=FONT_SIZE - 1, pad=0)
    axes.spines[:].set_visible(False)
    return figure


@dataclass
class _Branches:
    ax: Axes
    tree: Tree
    tests: list[str]
    level_width: float
    votes_at: float
    ends: list[_Subtree] = field(default_factory=list)  # a leaf, or what was cut off, in each row

    def draw(self, subtree: _Subtree, level: int) -> tuple[float, float]:
        """Draw a subtree in the next free rows, and give its root's place."""
        node, leaf, size = subtree
        if size == 0 or not self._has_room(level):
            row = len(self.ends)
            if size:
                more = f" {size:,} more {'node' if size == 1 else 'nodes'}"
                self.ax.text(self.votes_at, row, more, color=MUTED, size=FONT_SIZE - 1, va="center")
            self.ends.append(subtree)
            return self.votes_at, row
        left = int(self.tree.left_size[node])
        no = self.draw(_Subtree(node + 1, leaf, left), level + 1)
        yes = self.draw(_Subtree(node + 1 + left, leaf + 1 + left, size - 1 - left), level + 1)
        x, y = self.level_width * (level + 0.5), (no[1] + yes[1]) / 2
        for (child_x, child_y), dashes in ((no, ":"), (yes, "-")):
            self.ax.plot([x, x, child_x], [y, child_y, child_y], dashes, color=MUTED, linewidth=1)
        test = self.tests[node]
        at, side = (-0.3, "top") if self.tree.is_product else (y, "center")
        self.ax.text(
            x, at, test, c=style.INK, size=FONT_SIZE - 1.5, ha="center", va=side, bbox=_BOX
        )
        return x, y

    def _has_room(self, level: int) -> bool:
        too_large = len(self.tests) > _MOST_WHOLE_NODES and level >= _MOST_LEVELS
        return not too_large and self.level_width * (level + 1) <= self.votes_at


def _test(model: Model, drawn: Tree, node: int) -> str:
    """What sends a row to the right at this node."""
    column, threshold = model.columns[drawn.feature[node]], drawn.threshold[node]
    what, where = model.cut_of(drawn, node, drawable)
    what = what if len(what) <= _LONGEST_LINE else re.sub(" (?=[+-] )", "\n", what, count=1)
    if column.is_text:
        texts = ["(unseen)" if text is None else text for text in column.categories]
        cut = min(max(math.ceil(threshold), 0), len(texts))
        verb, few = ("is", texts[cut:]) if 2 * cut >= len(texts) else ("not", texts[:cut])
        others = f" +{len(few) - 1}" if len(few) > 1 else ""
        test = f"{verb} {drawable(few[0], 14) if few else '(none)'}{others}"
    else:
        # Through its shortest float32 digits, so that 0.1 does not become 0.10000000149.
        test = f"≥ {float(where)}".removesuffix(".0")
    return f"{what}\n{test}{' or NA' if drawn.missing_right[node] else ''}"
