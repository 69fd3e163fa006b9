"""`hamboost evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

from hamboost._support.messages import counted, listing, quote
from hamboost.cli import output
from hamboost.cli.parameters import Data, Group, ReadingOptions
from hamboost.data.options import GUESS

if TYPE_CHECKING:
    from hamboost.data.load.examples import Examples
    from hamboost.metrics import Evaluation
    from hamboost.model.model import Model

_MOST_CLASSES_IN_MATRIX = 30
_MISTAKES_LISTED = 20


def evaluate(
    model: Path,
    data: Data,
    /,
    *,
    json: bool = False,
    label: list[str] | None = None,
    group: Group = None,
    reading: ReadingOptions = GUESS,
) -> None:
    """Measure a model's error on labelled data, with a confusion matrix and per-class figures.

    For a model of events, the takes are spliced into a stream, and its events are counted.

    Parameters
    ----------
    model
        The model file.
    json
        Print the figures as JSON, where "error" is a fraction.
    label
        The column of true labels, if it is not the one used in training. Repeat for multi-label.
    """
    import msgspec

    from hamboost import metrics
    from hamboost.data.load.for_model import load_to_evaluate
    from hamboost.data.sources import Source
    from hamboost.model.model import load

    loaded = load(model)
    examples = load_to_evaluate(loaded, data, label or (), group, reading)
    sources = [Source(None if str(path) == "-" else path).name for path in data]
    if loaded.events:
        _evaluate_events(loaded, examples, sources, json)
        return
    figures = metrics.evaluate(loaded, examples.X, examples.y, examples.groups)
    unit = loaded.example
    if json:
        output.print_json({"data": sources, "unit": unit, **msgspec.structs.asdict(figures)})
    else:
        _print_summary(figures, unit, listing(sources, most=3))
        _print_classes(figures, unit)
        if not figures.multilabel and len(figures.classes) > 1:
            _print_confusion(figures)


def _evaluate_events(model: "Model", takes: "Examples", sources: list[str], json: bool) -> None:
    import msgspec

    from hamboost.cli.answers import event_lines
    from hamboost.event_metrics import evaluate_events

    figures, rate = evaluate_events(model, takes.X, takes.y), model.recipe and model.recipe.rate
    if json:
        about = {"data": sources, "unit": "event", "error": figures.error}
        about["false_alarms_an_hour"] = figures.false_alarms_an_hour(rate) if rate else None
        output.print_json(about | msgspec.structs.asdict(figures))
    else:
        lines = event_lines(figures, rate or None, f"the takes of {listing(sources, most=3)}")
        output.say(*(f"{heading}: {text}" for heading, text in lines.items()))


def _print_summary(figures: "Evaluation", unit: str, sources: str) -> None:
    from hamboost.cli.answers import unknown_rates

    low, high = figures.error_interval
    what = "Error (Hamming loss)" if figures.multilabel else "Error"
    wrong = "with any label wrong" if figures.multilabel else "wrong"
    lines = [
        f"{what}: {figures.error:.2%} (95% interval {low:.2%} to {high:.2%})",
        f"Measured on {counted(figures.rows, unit)} of {sources}: {figures.wrong_rows:,} {wrong}",
    ]
    if figures.log_loss is not None:
        lines.append(f"Log loss: {figures.log_loss:.4f}")
    if rates := unknown_rates(figures, unit):
        lines.append(f"Called unknown: {rates}. The tables below give the nearest class.")
    if unknown := figures.unknown_labels:
        each = listing(f"{quote(label)} ({count:,})" for label, count in unknown.items())
        counting = "right where called unknown" if rates else "counted as errors"
        lines.append(f"Labels unknown to the model, {counting}: {each}")
    output.say(*lines, "")


def _print_classes(figures: "Evaluation", unit: str) -> None:
    def percent(fraction: float | None) -> str:
        return "-" if fraction is None else f"{fraction:.1%}"

    first = "label" if figures.multilabel else "class"
    output.table(
        [first, f"{unit}s", "predicted", "precision", "recall", "F1"],
        [
            [c.label, f"{c.support:,}", f"{c.predicted:,}"]
            + [percent(fraction) for fraction in (c.precision, c.recall, c.f1)]
            for c in figures.per_class
        ],
    )


def _print_confusion(figures: "Evaluation") -> None:
    output.out().print()
    rows = list(zip(figures.classes, figures.confusion, strict=True))
    if len(rows) <= _MOST_CLASSES_IN_MATRIX:
        output.table(
            ["", *figures.classes],
            [[label, *counts] for label, counts in rows],
            title="Confusion matrix (rows: true class; columns: predicted)",
        )
        return
    mistakes = [
        (true, predicted, count)
        for true, counts in rows
        for predicted, count in zip(figures.classes, counts, strict=True)
        if count and predicted != true
    ]
    output.table(
        ["true", "predicted", "count"],
        sorted(mistakes, key=lambda mistake: -mistake[2])[:_MISTAKES_LISTED],
        title="Most common mistakes (--json has the whole confusion matrix)",
    )
