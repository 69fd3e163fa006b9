"""`hamboost audit`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from hamboost._support.messages import counted, quote, quoted
from hamboost.cli import output
from hamboost.cli.parameters import AS_FOUND, Data, ExampleOptions, ReadingOptions
from hamboost.data.options import GUESS
from hamboost.errors import InputError

if TYPE_CHECKING:
    from hamboost.audit.findings import Finding, Findings

_WHY = {
    "slow": "changes far more slowly than the others. It may tell when or where the data "
    "was recorded, as a temperature or a battery's voltage does",
    "giveaway": "gives the class away nearly alone. Check that it is known before the class is",
}


def audit(
    data: Data,
    /,
    *,
    most: int = 20,
    json: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    examples: ExampleOptions = AS_FOUND,
    reading: ReadingOptions = GUESS,
) -> None:
    """List what a person should look at in training data: labels, takes and columns.

    Parameters
    ----------
    most
        The most findings of each kind to print.
    json
        Print every finding as JSON.
    seed
        The same data and seed give the same findings.
    jobs
        Threads; by default one for each core.
    """
    from hamboost.audit import findings
    from hamboost.cli.progress import progress_bar
    from hamboost.data.finding import find_sources
    from hamboost.trainer.fitting import Run

    if most < 1:
        raise InputError(f"--most must be at least 1, not {most}")
    read = examples.load(find_sources(data), reading)
    with progress_bar() as progress:
        found = findings.audit(read, Run.of(seed, jobs, progress))
    if json:
        output.print_json(found._asdict())
    else:
        _print(found, most)


def _print(found: "Findings", most: int) -> None:
    def section(title: str, items: Sequence["Finding"], line: Callable[["Finding"], str]) -> None:
        rest = [f"  and {len(items) - most:,} more (see --most and --json)"] * (len(items) > most)
        lines = [f"  {line(each)}" for each in items[:most]]
        output.say("", f"{title}: {f'{len(items):,}' if items else 'none'}", *lines, *rest)

    output.say(
        f"Checked {counted(found.examples, found.unit)}. A quick model gets {found.error:.2%} "
        "of their labels wrong when they are held out."
    )
    section("Labels that it disagrees with, the surest first", found.labels, _label)
    flaws = "Repeated rows" if found.unit == "row" else "Flat, clipped or repeated takes"
    section(flaws, found.takes, _flaw)
    section("Suspicious columns that it leans on", found.columns, _column)


def _where(place: "Finding") -> str:
    if "row" in place:
        return f"{place['file']}, row {place['row']}"
    start = f", from sample {place['start']}" if place["start"] else ""
    count = f" ({place['n_examples']:,} windows)" if place.get("n_examples", 1) > 1 else ""
    return f"{place['file']}, recording {place['recording']}{start}{count}"


def _label(each: "Finding") -> str:
    label, predicted = (
        quoted(name) or "nothing" if isinstance(name, list) else quote(name)
        for name in (each["label"], each["predicted"])
    )
    return f"{_where(each)}: labelled {label}, but {1 - each['belief']:.0%} for {predicted}"


def _flaw(each: "Finding") -> str:
    if each["kind"] != "repeated":
        return f"{_where(each)}: {each['kind']} on {quoted(each['axes'])}"
    clash = "" if each["same_label"] else ", which has another label"
    return f"{_where(each)}: the same as {_where(each['original'])}{clash}"


def _column(each: "Finding") -> str:
    error, without = each["error"], each["error_without"]
    effect = f"the error rises from {error:.2%} to {without:.2%}"
    return (
        f"{quote(each['column'])} {_WHY[each['reason']]}. It has {each['share']:.0%} of the "
        f"importance. With it given to --drop, {effect if without > error else 'nothing is lost'}."
    )
