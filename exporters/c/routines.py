"""The C's functions, printed from runtime_c/ with all that is known at export settled."""

import re
from itertools import pairwise
from typing import Any

from hamboost.exporters.c import expressions
from hamboost.exporters.c.confidence import odds_at
from hamboost.exporters.c.printing import template
from hamboost.exporters.c.self_test import Known
from hamboost.exporters.c.statements import block_lines
from hamboost.exporters.tables.inputs import c_type
from hamboost.exporters.tables.layout import Layout
from hamboost.exporters.tables.spread import Spread
from hamboost.exporters.tables.straight import Straight
from hamboost.exporters.tables.windows import FamilyInC
from hamboost.model.model import Model

# The least range of `int` and `unsigned`, which are the fastest types wherever they suffice.
INT_MAX, _UNSIGNED_MAX = 2**15 - 1, 2**16 - 1


class Routines:
    """No text of the user's is in them, so they can take the model's name as a whole."""

    def __init__(self, model: Model, layout: Layout, known: Known, spread: Spread | None) -> None:
        self._model, self._layout, self.types = model, layout, _types(model, layout)
        n_trees = len(model.forest)
        # The ending of each `predict` function's name, and its argument for early exit.
        forms = [("", ", false"), ("_early", ", true")][: 1 + bool(model.early_exit)]
        self._values = {
            "model": model,
            "recipe": model.recipe,
            "layout": layout,
            "votes": layout.votes,
            "ranking": layout.ranking,
            "known": known,
            "spread": spread,
            "blocks": _blocks(layout.straight) if layout.straight else [],
            "odds": odds_at(model.temperature),
            "n_trees": n_trees,
            "products": model.forest.of_products,
            "stride": min(model.early_exit.stride, n_trees) if model.early_exit else n_trees,
            "forms": [] if model.multilabel else forms,
            # With a recipe the trees take ranks, which only this file can make. Out of line, their
            # stack does not add to that of the features.
            "linkage": "HB_OUTLINE " if model.recipe else "",
            **{
                name: getattr(expressions, name)
                for name in ("plus", "signed_plus", "times", "record", "fields", "decoded")
            },
            **{
                name: getattr(self, name)
                for name in ("address", "read", "as_index", "part", "family")
            },
        }

    def printed(self, name: str) -> dict[str, str]:
        """The routines, and the `port` that goes before the tables."""
        model, n_classes = self._model, len(self._model.classes)
        parts = ["walk", "many_classes" if model.forest.n_outputs > 1 else "two_classes"]
        parts = ["straight"] if self._layout.straight else parts
        parts = parts if n_classes > 1 else ["one_class"]
        parts += ["confidence", *["novelty"] * bool(model.unknown)]
        if model.recipe:
            parts += (
                ["windows", "events", "stream", "spread"] if model.events else ["windows", "stream"]
            )
        parts.append("self_test")
        code = "\n\n".join(filter(None, (self.part(f"{each}.c.j2") for each in ["floats", *parts])))
        prefixes = {"hb": name, "HB": name.upper()}
        return {
            role: re.sub(r"\b(hb|HB)(?=_)", lambda match: prefixes[match[1]], text)
            for role, text in (("routines", code), ("port", self.part("port.c.j2", code=code)))
        }

    def part(self, file: str, package: str = "runtime_c", **values: Any) -> str:
        return template(package, file).render(self._values | values).strip()

    def family(self, group: FamilyInC) -> str:
        file, values = f"{group.form.name}.c.j2", group.form.values
        return self.part(file, "windows.features", **values)

    def address(self, table: str) -> str:
        start = self._layout.start_of(table)
        return f"HB_ADDRESS(hb_tables) + {start}u" if start else "HB_ADDRESS(hb_tables)"

    def read(self, table: str, index: str) -> str:
        return expressions.record(
            self._layout.tables[table], self.address(table), self.as_index(index)
        )

    def as_index(self, value: str) -> str:
        """Where `unsigned` has 16 bits, a field must widen before any sum or product."""
        alike = self.types["index"] == self.types.get("record") == "unsigned"
        return value if alike or value in (expressions.ZERO, "tree") else f"(hb_index_t){value}"


def _blocks(code: Straight) -> list[list[str]]:
    return [list(block_lines(code, *trees)) for trees in pairwise([0, *code.ends])]


def _types(model: Model, layout: Layout) -> dict[str, str]:
    forest = model.forest
    greatest_index = max(
        8 * max((table.n_bytes for table in layout.tables.values()), default=0),
        layout.main_bytes,
        len(forest.votes) + len(forest),
        int(forest.alpha.max()),
        len(model.columns) + len(forest.feature) if layout.pairs else 0,
        model.unknown.centre_array.size + len(model.unknown.guards) if model.unknown else 0,
    )
    short_records = all(table.bits <= 16 for table in layout.tables.values())
    short_records &= not layout.pairs or len(model.columns) + layout.pairs.n_pairs <= _UNSIGNED_MAX
    short_sums = forest.alpha.sum() <= INT_MAX
    types = {
        "index": "unsigned" if greatest_index <= _UNSIGNED_MAX else "uint32_t",
        "record": "unsigned" if short_records else "uint32_t",
        "sum": "int" if short_sums else "int32_t",
    }
    if forest.n_outputs > 1 or layout.margins or model.unknown or model.events:
        types["total"] = "unsigned" if short_sums else "uint32_t"
    if layout.straight:  # which needs the others only for what it keeps in tables
        wanted = {"sum", *["total"] * bool(model.unknown or model.events)}
        wanted |= {"index"} if layout.tables or model.events else set()
        wanted |= {"record"} if layout.main_bytes else set()
        types = {role: kind for role, kind in types.items() if role in wanted}
    if layout.ranking:
        types["input"] = c_type(layout.input)
        types |= {"value": c_type(layout.ranking.paired_input)} if layout.ranking.n_kept else {}
    return types
