"""The report as one HTML page that needs no other file, no script and no network."""

import io
import re
import warnings
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from hamboost._support.files import PathLike, write_file
from hamboost._support.messages import counted, listing, plain
from hamboost.errors import InputError
from hamboost.model.schema import Label
from hamboost.report import plots, signal_plot, tree_plot
from hamboost.report.assessment import Assessment
from hamboost.report.chip_rows import chip_rows

_TREES_DRAWN = 3
_MIX_UPS = 12
# Up to these, the confusion matrix and the table of classes fit side by side.
_FEW_CLASSES, _SHORT_NAME = 6, 12
_LISTED_LETTERS = 150
# Text stays text, so the browser draws any script with its own fonts. The salt fixes the ids.
_SVG_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hamboost",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
}


class MixUp(NamedTuple):
    true: Label
    predicted: Label
    rows: int


def write_report(assessment: Assessment, path: PathLike, **options: Any) -> None:
    """Write the page that `report_html` gives with these options."""
    write_file(path, report_html(assessment, **options).encode())


def report_html(
    assessment: Assessment,
    *,
    title: str = "Model",
    sources: Sequence[str] = (),
    chips: Sequence[str] | None = None,
) -> str:
    """The page. `sources` names the data, and `chips` are those to measure, by default all."""
    model = assessment.model
    rows = chip_rows(assessment, chips)
    try:
        sizes, no_c = assessment.sizes, None
    except InputError as error:
        sizes, no_c = [], str(error)
    with matplotlib.style.context(["default", _SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        figures = {
            "confusion": plots.confusion_matrix(assessment),
            "trees": plots.error_against_trees(assessment),
            "importance": plots.feature_importance(model),
            "calibration": plots.calibration(assessment),
        }
        if sizes:
            figures["flash"] = plots.error_against_flash(assessment)
        if model.recipe:
            figures["features"] = plots.features_over_takes(assessment)
        if model.recipe and assessment.worst_mistakes:
            figures["mistakes"] = plots.mistaken_signals(assessment)
        n_drawn = min(_TREES_DRAWN, len(model.forest))
        figures |= {f"tree{index}": plots.tree(model, index) for index in range(n_drawn)}
        drawings = {name: _svg(figure, name) for name, figure in figures.items()}
    per_class = list(assessment.evaluation.per_class)
    if len(per_class) > plots.MOST_CLASSES:
        per_class = [per_class[index] for index in assessment.worst_first]
    longest_name = max(len(plain(label)) for label in model.classes)
    return _template().render(
        title=title,
        sources=sources,
        model=model,
        evaluation=assessment.evaluation,
        calibration_gap=assessment.calibration.gap,
        mix_ups=_mix_ups(assessment),
        mistakes=assessment.worst_mistakes,
        sizes=sizes,
        no_c=no_c,
        chips=rows,
        drawings=drawings,
        n_drawn=n_drawn,
        per_class=per_class,
        compact=len(model.classes) <= _FEW_CLASSES and longest_name <= _SHORT_NAME,
        leading=signal_plot.leading(model, plots.MOST_COLUMNS).tolist(),
        most_drawn=signal_plot.MOST_FEATURES,
        most_classes=plots.MOST_CLASSES,
        most_columns=plots.MOST_COLUMNS,
        most_votes=tree_plot.MOST_VOTES,
    )


def _mix_ups(assessment: Assessment) -> list[MixUp]:
    """The commonest mistakes, where there are too many classes to see them at a glance."""
    classes = assessment.model.classes
    if assessment.model.multilabel or len(classes) <= _FEW_CLASSES:
        return []
    wrong = np.where(np.eye(len(classes), dtype=bool), 0, assessment.confusion)
    pairs = np.argwhere(wrong)
    worst = pairs[np.argsort(-wrong[wrong > 0], kind="stable")[:_MIX_UPS]]
    return [MixUp(classes[true], classes[given], wrong[true, given]) for true, given in worst]


def _listed(names: Sequence[object]) -> str:
    """As many names as fill a line or two, and the number left."""
    texts = [plain(name) for name in names]
    fitting = np.cumsum([len(text) + 2 for text in texts]) <= _LISTED_LETTERS
    return listing(texts, most=max(int(fitting.sum()), 1))


def _svg(figure: Figure, name: str) -> Markup:
    """The figure as an element, with ids that no other figure on the page has."""
    stream = io.StringIO()
    figure.savefig(
        stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    svg = stream.getvalue()

    def rename(tag: re.Match[str]) -> str:
        local = re.sub(r' xmlns(:\w+)?="[^"]*"', "", tag[0])
        return re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", local)

    # matplotlib escapes the angle brackets in text, so whatever lies between them is its own.
    return Markup(re.sub("<[^>]*>", rename, svg[svg.index("<svg") :]))


def _template() -> jinja2.Template:
    folder = files("hamboost.templates")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        text=plain,
        number="{:,.0f}".format,
        percent=lambda share: "\N{EN DASH}" if share is None else f"{share:.2%}",
    )
    style = Markup(folder.joinpath("report/report.css").read_text("utf-8"))
    source = folder.joinpath("report/report.html.j2").read_text("utf-8")
    return environment.from_string(source, {"style": style, "counted": counted, "listed": _listed})
