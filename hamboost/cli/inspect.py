"""`hamboost inspect`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hamboost._support.messages import note
from hamboost.cli import output
from hamboost.cli.parameters import ReadingOptions
from hamboost.data.options import GUESS
from hamboost.errors import InputError, MissingToolError
from hamboost.model.target import InputType, Optimize

if TYPE_CHECKING:
    from hamboost.chips.probes.inputs import CInputs
    from hamboost.model.model import Model
    from hamboost.windows.recipe import Recipe

_MOST_LISTED = 12


def inspect(
    model: Path,
    /,
    *data: Path,
    mcu: str | None = None,
    input: InputType | None = None,
    optimize: Optimize | None = None,
    rows: int | None = None,
    tree: int | None = None,
    json: bool = False,
    reading: ReadingOptions = GUESS,
) -> None:
    """Describe a model, and measure its flash, RAM, stack and speed on a chip.

    Parameters
    ----------
    model
        The model file.
    data
        Rows or recordings on which to count instructions. Without any, they are generated.
        The mean is then only a guide, above all with early exit.
    mcu
        cortex-m0, cortex-m4, rv32 or avr. By default, the chip that the model was trained for.
    input
        The C input type. By default, the type that the model was trained for, or float.
    optimize
        The C's layout. By default, the one that export would take.
    rows
        Count on at most this many rows, evenly spaced. By default 200, or fewer for a large model.
    tree
        Print this tree as rules instead. The first is 0.
    json
        Print JSON.
    """
    from hamboost.chips.probes.inputs import affordable
    from hamboost.data.load.for_chips import read_inputs
    from hamboost.model.model import load

    loaded = load(model).optimized(optimize)
    if tree is not None:
        _print_rules(loaded, tree, json)
        return
    facts = _describe(loaded, input)
    chip = mcu or facts["trained_for"]
    if data and not chip:
        raise InputError("rows are only run on a chip: choose one with --mcu")
    if chip:
        rows = affordable(loaded, chip, fewest=10, most=200) if rows is None else rows
        try:
            facts |= _measure(loaded, chip, input, read_inputs(loaded, data, rows, reading), rows)
        except MissingToolError as error:
            if mcu or data:
                raise
            note(f"Not measured on {chip}: {error}")
    if json:
        output.print_json(facts)
    else:
        _print_facts(loaded, facts)


def _describe(model: "Model", input: str | None) -> dict[str, Any]:
    from hamboost.exporters.tables.inputs import resolve_input
    from hamboost.exporters.tables.layout import lower

    forest = model.forest
    layout = lower(model, input)
    importances = model.feature_importances()
    return {
        "fingerprint": model.fingerprint,
        "classes": model.classes,
        "multilabel": model.multilabel,
        "columns": [column.name for column in model.columns],
        "importances": {
            model.columns[at].name: float(importances[at])
            for at in sorted(model.used_features, key=lambda at: -importances[at])
        },
        "learner": "product" if forest.of_products else "tree",
        "trees": len(forest),
        "nodes": len(forest.feature),
        "depth": int(layout.shape.depth.max(initial=0)),
        "alpha_range": [int(forest.alpha.min()), int(forest.alpha.max())],
        "early_exit_stride": model.early_exit.stride if model.early_exit else None,
        "novelty_limit": model.unknown.limit if model.unknown else None,
        "events": model.events,
        "trained_for": model.target.mcu if model.target else None,
        "input": resolve_input(model, input),
        "optimize": model.layout,
        "tables": layout.n_bytes,
        **({"recipe": model.recipe.about_input()} if model.recipe else {}),
        **({"features": _in_words(model.recipe)} if model.recipe else {}),
    }


def _in_words(recipe: "Recipe") -> dict[str, str]:
    return {name: recipe.describe(at) for at, name in enumerate(recipe.feature_names)}


def _measure(
    model: "Model", mcu: str, input: str | None, inputs: "CInputs | None", n_rows: int
) -> dict[str, Any]:
    from hamboost.chips import bounds, catalog, measure, toolchain
    from hamboost.chips.probes.inputs import longest, typical_inputs
    from hamboost.exporters.c.source import entry_point
    from hamboost.exporters.tables.inputs import resolve_input

    chip, input = catalog.chip_named(mcu), resolve_input(model, input)
    footprint = measure.footprint(model, mcu, input)
    generated = inputs is None
    if inputs is None:
        inputs = typical_inputs(model, input, n_rows)
    profile, length = measure.profile(model, mcu, input, inputs), longest(model, inputs)
    preferred = model.target.compiler if model.target else None
    compiler = toolchain.cross_compiler(chip, preferred)
    budgeted = preferred if model.target and model.target.mcu == mcu else None
    if budgeted and budgeted != compiler.kind:
        install = toolchain.install_packages(chip) if budgeted == "gcc" else toolchain.INSTALL_EXTRA
        note(f"The budget was met with {budgeted}, whose sizes differ: {install}")
    facts = {
        "mcu": mcu,
        "compiler": compiler.name,
        "budget_compiler": budgeted,
        "entry": entry_point(model),
        **footprint._asdict(),
        **profile._asdict(),
        "instruction_bound": bounds.instruction_bound(model, mcu, input, length),
        "rows": len(inputs),
        "rows_generated": generated,
    }
    if model.recipe:
        state = measure.caller_ram(model, inputs)
        facts["entry"] = "model_push" if model.recipe.length else "model_push and model_finish"
        facts |= {"samples": length, "state": state}
        facts["total_ram"] = footprint.ram + state + profile.stack
    if model.events:
        for form, spread in (("push", False), ("push_spread", True)):
            facts[form] = measure.stream_cost(model, mcu, inputs[0], spread)._asdict()
    return facts


def _print_rules(model: "Model", index: int, json: bool) -> None:
    from hamboost.cli.rules import tree_rules

    if not 0 <= index < len(model.forest):
        raise InputError(f"there is no tree {index}: choose from 0 to {len(model.forest) - 1}")
    rules = list(tree_rules(model, model.forest[index]))
    if json:
        output.print_json({"tree": index, "rules": rules})
    else:
        output.say(*rules)


def _print_facts(model: "Model", facts: dict[str, Any]) -> None:
    leading = [f"{name} {share:.0%}" for name, share in facts["importances"].items()]
    low, high = facts["alpha_range"]
    heading, shape = "Trees", "{trees:,}, with {nodes:,} nodes, at most {depth} deep"
    if model.forest.of_products:
        heading, shape = "Products", "{trees:,}, with {nodes:,} tests, at most {depth} in each"
    lines = {
        "Fingerprint": facts["fingerprint"],
        "Labels" if facts["multilabel"] else "Classes": _listed(facts["classes"]),
        "Columns": f"{len(facts['columns']):,}",
        "Columns used": _listed(leading),
        heading: shape.format_map(facts),
        "Alphas": f"{low:,} to {high:,}",
    }
    if recipe := model.recipe:
        del lines["Columns"], lines["Columns used"]
        if isinstance(recipe.scale, tuple):
            scales = zip(recipe.axes, recipe.scale, strict=True)
            lines["Axes"] = _listed([f"{axis} ({scale})" for axis, scale in scales])
        else:
            lines["Axes"] = f"{_listed(list(recipe.axes))}, scaled by {recipe.scale:g}"
        lines["Window"] = "a whole recording"
        if recipe.length:
            lines["Window"] = f"{recipe.length:,} samples, one every {recipe.hop:,}"
        lines["Sample rate"] = f"{recipe.rate:g} Hz" if recipe.rate else "not known"
    if stride := facts["early_exit_stride"]:
        lines["Early exit"] = f"checked every {stride} trees"
    if novelty := model.unknown:
        read = f"{len(novelty.columns):,} columns and {len(novelty.guards):,} guards"
        lines["Unknown"] = f"above a novelty of {novelty.limit:,}, from {read}"
    if detector := model.events:
        lines["Events"] = (
            f"{detector.run} windows in a row that lead {model.classes[detector.background]} by "
            f"over {detector.margin:,}, then a pause of {detector.pause}"
        )
    lines["C tables"] = (
        f"{facts['tables']:,} B for {facts['input']} input; layout: {facts['optimize']}"
    )
    if "mcu" in facts:
        kind = "generated " * facts["rows_generated"] + ("windows" if recipe else "rows")
        lines |= {
            "Chip": f"{facts['mcu']}, calling {facts['entry']}, built with {facts['compiler']}",
            "Flash": "{flash:,} B: {tables:,} of tables, {code:,} of code".format_map(facts),
            "Static RAM": f"{facts['ram']:,} B",
            "Peak stack": f"{facts['stack']:,} B",
            facts["unit"].capitalize(): (
                f"mean {facts['mean_instructions']:,.0f}, greatest {facts['max_instructions']:,} "
                f"on {facts['rows']:,} {kind}; estimated worst case {facts['instruction_bound']:,}"
            ),
        }
    if "state" in facts:
        lines["State"] = "{state:,} B for {samples:,} samples".format_map(facts)
        lines["RAM in all"] = f"{facts['total_ram']:,} B"
    if "push" in facts:
        lines["Slowest call"] = f"{facts['push']['slowest_call']:,} {facts['unit']} of model_push"
        lines["Spread"] = (
            "{slowest_call:,} of model_push_spread, in {flash:,} B, with {state:,} B of state"
        ).format_map(facts["push_spread"])
    output.say(*(f"{title:<14}{text}" for title, text in lines.items()))
    if recipe:
        output.say(f"{'Features':<14}{len(leading):,}, of which these weigh most:")
        for name, share in islice(facts["importances"].items(), _MOST_LISTED):
            output.say(f"{share:>12.1%}  {facts['features'][name]}  {name}")


def _listed(items: list[Any]) -> str:
    more = ", ..." if len(items) > _MOST_LISTED else ""
    return f"{len(items):,} ({', '.join(map(str, items[:_MOST_LISTED]))}{more})"
