"""The figures of unknown inputs and of events in words, for `train` and `evaluate`."""

from statistics import median

from hamboost.event_metrics import EventFigures
from hamboost.metrics import Evaluation
from hamboost.windows.features.family import duration


def unknown_rates(figures: Evaluation, unit: str) -> str:
    rates = {
        f"{unit}s of its own classes": figures.known_called_unknown,
        "other classes": figures.unseen_called_unknown,
    }
    return ", and ".join(
        f"{rate:.2%} of {what}" for what, rate in rates.items() if rate is not None
    )


def event_lines(figures: EventFigures, rate: float | None, source: str) -> dict[str, str]:
    """`source` says which takes the streams were spliced from."""
    lines, quiet = {}, figures.background_samples
    if figures.events:
        lines["Events"] = (
            f"{1 - figures.error:.1%} of {figures.events:,} caught once, {figures.missed:,} "
            f"missed, {figures.doubled:,} doubled and {figures.wrong_class:,} of a wrong class, "
            f"in streams of {source}"
        )
    lines["False alarms"] = f"{figures.false_alarms:,} in {quiet:,} samples of background"
    if rate:
        lines["False alarms"] = (
            f"{figures.false_alarms_an_hour(rate):.1f} an hour ({figures.false_alarms:,} in "
            f"{quiet / rate / 60:,.0f} minutes of background)"
        )
    if delays := figures.delays:
        usual, longest = _from_the_end(median(delays), rate), _from_the_end(max(delays), rate)
        lines["Delay"] = f"usually {usual} a take's end, and at the latest {longest}"
    return lines


def _from_the_end(samples: float, rate: float | None) -> str:
    return f"{duration(abs(round(samples)), rate)} {'before' if samples < 0 else 'after'}"
