"""The C on emulated chips: its scores, what it costs, and the bounds on that."""

from dataclasses import replace

import numpy as np
import pytest
from c_models import at_its_slowest, stumps, varied_model
from random_models import AWKWARD_THRESHOLDS, random_model

from hamboost.chips import bounds, measure
from hamboost.chips.catalog import CHIPS
from hamboost.chips.emulators import processes
from hamboost.chips.emulators.running import run, run_for_integers
from hamboost.chips.firmware import Firmware, FirmwareError
from hamboost.chips.probes.edge_rows import edge_rows, typical_rows
from hamboost.errors import MissingToolError
from hamboost.exporters.tables.layout import lower, table_bytes
from hamboost.model.forest import Forest
from hamboost.model.target import INPUT_TYPES, EarlyExit, Target
from hamboost.verify import parity

AVR = pytest.param("avr", marks=pytest.mark.toolchain("avr-gcc", "simavr"))
CORES = ["cortex-m0", "cortex-m4", "rv32"]
ROW = np.zeros((1, 1), np.int16)


def program(body):
    source = f"#include <stdint.h>\nint entry(const int16_t *x) {{ {body} }}"
    return Firmware({"entry.c": source}, "entry", "int16", 1)


def assert_verified(model, mcu, input=None):
    (verdict,) = parity.verify(model, [mcu], input=input)
    assert verdict.ok and verdict.rows, str(verdict)


@pytest.fixture(params=[*CORES, AVR, "cortex-m0 by zig", "cortex-m4 by zig"])
def mcu(request, monkeypatch):
    """Each chip with each of its compilers."""
    name, _, by_zig = request.param.partition(" ")
    if by_zig:
        monkeypatch.setitem(CHIPS, name, replace(CHIPS[name], gcc=()))
    return name


@pytest.mark.parametrize("seed", range(6))
def test_scores_are_exact_and_costs_are_within_their_bounds(mcu, seed):
    model = varied_model(seed)
    assert_verified(model, mcu)
    footprint = measure.footprint(model, mcu)
    assert footprint.ram == 0
    assert footprint.tables <= table_bytes(model)  # a compiler may fold a tiny table away
    assert footprint.flash <= table_bytes(model) + bounds.code_bound(model, mcu)
    slowest = at_its_slowest(model)
    rows = typical_rows(model, model.target.input, 4).astype(np.float32)
    profile = measure.profile(slowest, mcu, None, rows)
    assert 0 < profile.stack <= bounds.stack_bound(slowest, mcu)
    assert 0 < profile.max_instructions <= bounds.instruction_bound(slowest, mcu)


@pytest.mark.parametrize("n_classes", [2, 26])
def test_the_instruction_bound_holds_when_every_tree_takes_its_deepest_path(mcu, n_classes):
    model = random_model(0, n_classes=n_classes, n_columns=300, n_trees=20, n_nodes=30)
    chains = replace(model.forest, left_size=np.zeros_like(model.forest.left_size))
    model = replace(model, forest=chains, target=Target(mcu))
    profile = measure.profile(model, mcu, None, np.full((1, 300), np.inf, np.float32))
    assert len(chains.feature) * 10 < profile.max_instructions
    assert profile.max_instructions <= bounds.instruction_bound(model, mcu)


@pytest.mark.parametrize("chip", ["cortex-m0", AVR])
@pytest.mark.parametrize("input", INPUT_TYPES)
def test_every_input_type(chip, input):
    limits = [-32768.5, -128, 0.5, 127.5, 255, 32767.5, 65535, 2**31]
    assert_verified(stumps(AWKWARD_THRESHOLDS + limits, integer=True), chip, input)


@pytest.mark.toolchain("avr-gcc", "simavr")
@pytest.mark.parametrize(
    "shape",
    [
        {"n_trees": 350, "n_nodes": 20, "max_alpha": 40_000},  # bit offsets and scores
        {"n_classes": 300, "n_trees": 5, "max_alpha": 15},
        {"n_nodes": 0, "n_classes": 2},
        {"n_nodes": 256, "n_trees": 2, "multilabel": True},
    ],
)
def test_what_outgrows_a_16_bit_int(shape):
    model = random_model(0, **shape)
    assert_verified(model, "avr")
    assert measure.footprint(model, "avr").ram == 0


def test_a_model_that_is_too_large_is_refused_with_both_sizes():
    large = random_model(0, n_classes=200, n_trees=400)
    with pytest.raises(measure.TooLargeError, match=r"[\d,]{6} bytes of flash.* 32,256"):
        measure.footprint(large, "avr")
    with pytest.raises(measure.TooLargeError, match=r"2,4\d\d bytes of RAM.* 2,048"):
        measure.footprint(random_model(0, n_columns=617), "avr")


@pytest.mark.parametrize("early_exit", [None, EarlyExit(8, (40, 30, 20, 10))])
def test_two_classes_take_at_most_400_bytes_of_code(early_exit):
    model = random_model(0, n_classes=2, n_trees=40, integer=True, early_exit=early_exit)
    footprint = measure.footprint(model, "cortex-m4", "int16")
    assert footprint.code <= 400
    assert footprint.tables == table_bytes(model, "int16")


def test_early_exit_saves_instructions():
    model = random_model(0, n_trees=40, early_exit=EarlyExit(8, (0,) * 4))
    rows = typical_rows(model, "float", 5)
    early, full = (
        measure.profile(m, "cortex-m4", None, rows) for m in (model, at_its_slowest(model))
    )
    assert early.mean_instructions < full.mean_instructions / 2


@pytest.mark.parametrize("chip", [*CORES, AVR])
def test_counts_are_exact(chip):
    def cost(nops):
        body = f'__asm__ volatile(".rept {nops}\\nnop\\n.endr"); return 0;'
        return measure.firmware_profile(program(body), chip, ROW).max_instructions

    assert cost(3000) - cost(10) == 2990


@pytest.mark.toolchain("avr-gcc", "simavr")
def test_cycles_are_counted_past_16_bits():
    firmware = program("__builtin_avr_delay_cycles(1000000); return 0;")
    assert 0 < measure.firmware_profile(firmware, "avr", ROW).max_instructions - 1_000_000 < 50


@pytest.mark.parametrize("chip", [*CORES, AVR])
def test_stack_and_ram_of_other_c(chip):
    body = """static volatile uint8_t kept[100]; volatile uint8_t local[300];
    for (int i = 0; i < 300; i++) local[i] = kept[*x];
    return local[*x] - 5 + (int)(*x * 0.5f);"""
    assert 300 <= measure.firmware_profile(program(body), chip, ROW).stack <= 380
    assert measure.firmware_footprint(program(body), chip).ram == 100
    assert run_for_integers(program(body), chip, ROW + 4).tolist() == [[-3]]


@pytest.mark.parametrize("target", ["host", "cortex-m4", "rv32", AVR])
def test_a_hang_is_a_failure(target, monkeypatch):
    monkeypatch.setattr(processes, "STALL_SECONDS", 0.3)
    with pytest.raises(FirmwareError, match="hung"):
        run(program("for (;;) (void)*(const volatile int16_t *)x;"), target, ROW)


@pytest.mark.parametrize("target", ["host", *CORES])
def test_a_crash_is_a_failure(target):
    with pytest.raises(FirmwareError, match="crashed"):
        run(program("return *(volatile int *)(uintptr_t)(*x + 16);"), target, ROW)


def test_a_missing_tool_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(MissingToolError, match="apt install gcc-avr"):
        run(program("return 0;"), "avr", ROW)
    monkeypatch.setattr("hamboost.chips.toolchain.find_spec", lambda name: None)
    with pytest.raises(MissingToolError, match=r"pip install .*ziglang"):
        run(program("return 0;"), "host", ROW)
    with pytest.raises(MissingToolError, match=r"pip install .*ziglang"):
        measure.footprint(random_model(0), "cortex-m4")


def test_generated_rows_reach_every_leaf():
    model = random_model(0, n_classes=32, n_columns=31, n_trees=1, n_nodes=31)
    tree = model.forest[0]._replace(feature=np.arange(31), votes=2 * np.eye(32) - 1)
    model = replace(model, forest=Forest.from_trees([tree]))
    assert len(set(model.encoded_scores(edge_rows(model, "float", 1000)).argmax(axis=1))) == 32


@pytest.mark.toolchain("avr-gcc", "simavr")
def test_cycles_are_counted_past_26_bits():
    source = "int wait(const unsigned char *x) { __builtin_avr_delay_cycles(70000000); return *x; }"
    firmware = Firmware({"wait.c": source}, "wait", "uint8", 1)
    assert 0 < run(firmware, "avr", np.zeros((1, 1)), measure=True).costs[0] - 70_000_000 < 40


@pytest.mark.toolchain("avr-gcc", "simavr")
def test_a_table_of_more_than_65536_bits_is_indexed_in_32_on_avr():
    model = random_model(0, n_classes=2, n_columns=4, n_trees=450, n_nodes=30, integer=True)
    values = np.random.default_rng(0).permutation(np.arange(-32_000, 32_000, 10))
    forest = replace(model.forest, threshold=np.resize(values, len(model.forest.feature)))
    model = replace(model, forest=forest, target=Target("avr", "int16"))
    assert max(8 * table.n_bytes for table in lower(model).tables.values()) > 2**16
    assert_verified(model, "avr", "int16")
