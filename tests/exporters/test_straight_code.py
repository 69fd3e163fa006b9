"""The layout for speed gives the same answers as the tables, in far fewer instructions."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from c_models import WARNINGS, at_its_slowest, bank_model, paired_model, varied_model, window_model
from novelty_oracle import with_events, with_novelty
from random_models import as_products, random_model

from hamboost import export_c
from hamboost.chips import bounds, measure
from hamboost.chips.probes.edge_rows import typical_rows
from hamboost.errors import InputError
from hamboost.model.target import Target
from hamboost.verify import parity
from hamboost.windows.recipe import Recipe

CHIPS = pytest.mark.toolchain("arm-none-eabi-gcc", "avr-gcc", "simavr")
pytestmark = pytest.mark.usefixtures("few_rows")


def straight_model(seed):
    if seed % 8 == 7:
        plain = window_model(
            seed, Recipe(("x", "y"), 12, 3), ["mean"], 2, multilabel=False, n_trees=70
        )
        return with_events(with_novelty(plain, seed) if seed % 3 else plain, seed).optimized(
            "speed"
        )
    model = (
        (varied_model, paired_model)[seed % 2](seed)
        if seed % 8 < 6
        else bank_model(seed, pairs=True)
    )
    if len(model.forest.feature) > 400:
        model = replace(model, forest=model.forest.head(20), early_exit=None)
    return (as_products(model) if seed % 5 == 4 else model).optimized("speed")


@pytest.mark.parametrize("seed", range(24))
def test_the_same_answers(seed):
    (verdict,) = parity.verify(straight_model(seed), ["host"])
    assert verdict.ok, str(verdict)


def test_many_classes_in_many_blocks(monkeypatch):
    monkeypatch.setattr("hamboost.exporters.tables.straight.BLOCK_NODES", 10)
    (verdict,) = parity.verify(random_model(0, n_classes=70).optimized("speed"), ["host"])
    assert verdict.ok, str(verdict)


@CHIPS
@pytest.mark.parametrize(
    ("seed", "chip"),
    [
        (0, "cortex-m4"),
        (1, "cortex-m4"),
        (3, "cortex-m4"),
        (2, "cortex-m0"),
        (5, "avr"),
        (8, "rv32"),
    ],
)
def test_on_a_chip_within_the_bounds(seed, chip):
    model = at_its_slowest(straight_model(seed))
    (verdict,) = parity.verify(model, [chip])
    assert verdict.ok, str(verdict)
    profile = measure.profile(model, chip, None, typical_rows(model, model.target.input, 30))
    assert profile.max_instructions <= bounds.instruction_bound(model, chip)
    assert profile.stack <= bounds.stack_bound(model, chip)
    assert measure.footprint(model, chip).code <= bounds.code_bound(model, chip)


@pytest.mark.toolchain("clang", "avr-gcc")
@pytest.mark.parametrize(
    "compiler", ["cc -std=c99", "clang -xc++", "avr-gcc -mmcu=atmega328p -std=c99"]
)
def test_no_warning(compiler, tmp_path):
    sources = [export_c(straight_model(seed), tmp_path, f"m{seed}")[1] for seed in range(24)]
    subprocess.run([*compiler.split(), *WARNINGS, "-fsyntax-only", *sources], check=True)


@CHIPS
def test_each_layout_trades_flash_for_speed():
    model = random_model(0, n_classes=6, n_trees=60, n_nodes=20, max_alpha=3, integer=True)
    rows, layouts = (
        typical_rows(model, "int16", 20),
        map(model.optimized, ("size", "balanced", "speed")),
    )
    flash, speed = zip(
        *(
            (
                measure.footprint(each, "cortex-m4", "int16").flash,
                measure.profile(each, "cortex-m4", "int16", rows).mean_instructions,
            )
            for each in layouts
        ),
        strict=True,
    )
    assert flash[0] <= flash[1] < flash[2] and speed[0] > speed[1] > 3 * speed[2]


def test_verify_takes_the_layout_from_the_files_and_sees_a_changed_threshold(tmp_path):
    model = random_model(0, integer=True, target=Target(None, "int16"))
    source = export_c(model, tmp_path, optimize="speed")[1]
    assert next(parity.verify(model, ["host"], c=tmp_path)).ok
    with pytest.raises(InputError, match="optimized for speed"):
        next(parity.verify(model.optimized("size"), ["host"], c=tmp_path))
    source.write_text(source.read_text().replace("] >= ", "] > ", 1))
    assert "model_block_0" in next(parity.verify(model, ["host"], c=tmp_path)).problem


def test_naming_a_chip_leaves_the_layout_alone(hamboost, write):
    write(
        {
            "rows.csv": "x,label\n"
            + "".join(f"{at * 7 % 40},{at * 7 % 40 // 10}\n" for at in range(40))
        }
    )
    hamboost("train rows.csv --label label --trees 5 --mcu cortex-m0")
    for option, layout in (("", "balanced"), ("--optimize speed", "speed")):
        hamboost(f"export model.json -o out {option}")
        assert f'LAYOUT "{layout}"' in Path("out/model.h").read_text()
