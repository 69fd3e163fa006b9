"""The C of a model with a recipe, from raw samples to label."""

import ctypes
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from c_models import RECIPES, WARNINGS, at_its_slowest, bank_model, window_model
from random_models import walk_scores
from window_oracle import features_of, hard_windows

from hamboost import export_c
from hamboost.chips import bounds, measure
from hamboost.chips.catalog import CHIPS
from hamboost.chips.probes.edge_windows import edge_windows, typical_windows
from hamboost.chips.probes.inputs import longest
from hamboost.cli.app import main
from hamboost.errors import InputError
from hamboost.exporters.tables.layout import lower, table_bytes
from hamboost.model.forest import Forest, Tree
from hamboost.report.assessment import Assessment
from hamboost.report.chip_rows import chip_rows
from hamboost.testing import assert_exports_match
from hamboost.verify import parity
from hamboost.windows.features.summaries import KINDS
from hamboost.windows.recipe import MAX_LENGTH, Recipe
from hamboost.windows.samples import cut, to_samples

AVR = pytest.param("avr", marks=pytest.mark.toolchain("avr-gcc", "simavr"))
SEEDS = [0, 1, 2, 3, 4, 5, 6, 29]  # each recipe; early exit and multi-label in both forms


@pytest.fixture(autouse=True)
def few_generated_windows(monkeypatch):
    monkeypatch.setattr("hamboost.chips.probes.inputs.affordable", lambda *_, **limits: 40)


def library(model, folder, extra=""):
    source = export_c(model, folder)[1]
    (folder / "extra.c").write_text(f'#include "model.h"\n{extra}\n')
    command = ["cc", "-shared", "-fPIC", source, folder / "extra.c", "-o", folder / "model.so"]
    subprocess.run(command, check=True)
    return ctypes.CDLL(str(folder / "model.so"))


def assert_verified(model, targets, windows=None):
    for verdict in parity.verify(model, targets, windows):
        assert verdict.ok and verdict.rows, str(verdict)


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_are_exact(seed):
    assert_verified(window_model(seed), ["host", "onnx"])


@pytest.mark.parametrize("seed", range(14))
def test_random_banks_are_exact(seed):
    assert_verified(bank_model(seed, pairs=seed % 2), ["host", "onnx"])


@pytest.mark.parametrize("mcu", ["cortex-m0", "cortex-m4", "rv32", AVR])
@pytest.mark.parametrize("seed", [0, 1, 4])
def test_random_banks_are_exact_on_chips_and_within_their_bounds(mcu, seed):
    model = at_its_slowest(bank_model(seed, pairs=seed != 4))
    assert_verified(model, [mcu])
    assert measure.footprint(model, mcu).flash <= table_bytes(model) + bounds.code_bound(model, mcu)
    windows = edge_windows(model, model.recipe, 11)[1::3]
    profile = measure.profile(model, mcu, None, windows)
    assert profile.stack <= bounds.stack_bound(model, mcu)
    most = bounds.instruction_bound(model, mcu, None, longest(model, windows))
    assert most / 5 < profile.max_instructions <= most


def test_no_threshold_and_more_than_a_byte_can_rank():
    assert_verified(window_model(0, n_nodes=0), ["host", "cortex-m0"])
    model = window_model(0, n_trees=100, n_nodes=12)
    count = len(model.forest.feature)
    on_one = replace(
        model.forest, feature=np.arange(count) % 9 // 8, threshold=np.arange(count) * 9
    )
    model = replace(model, forest=on_one)
    assert lower(model).input == "uint16"
    assert_verified(model, ["host", "cortex-m0"])


def test_a_feature_on_and_beside_its_threshold(tmp_path):
    model, window = window_model(7), hard_windows(52, 3)[-2]
    features = features_of(window)
    tests = [(at, features[at] + step) for at in (0, 17, 57) for step in (-0.5, 0, 0.5, 1)]
    trees = [
        Tree(1 << bit, [at], np.float32([threshold]), [False], [0], [[-1], [1]])
        for bit, (at, threshold) in enumerate([*tests, (1, 3e38), (2, -3e38)])
    ]
    model, scores = replace(model, forest=Forest.from_trees(trees)), np.zeros(2, np.int16)
    library(model, tmp_path).model_scores_window(window.ctypes, scores.ctypes)
    assert scores.tolist() == walk_scores(model, [features])[0].tolist()


@pytest.mark.parametrize(("length", "hop"), [(52, 26), (5, 9), (7, 7), (9, 1), (1, 1)])
def test_a_stream_gives_the_label_of_each_window(length, hop, tmp_path):
    model = window_model(6, Recipe(("x", "y"), length, hop), ["mean", "min", "max", "change"])
    recording = np.concatenate(typical_windows(model, model.recipe, 40))
    c = library(model, tmp_path, "int size(void) { return sizeof(model_state_t); }")
    assert c.size() == measure.caller_ram(model, None)
    state = ctypes.create_string_buffer(c.size())
    expected = np.full(len(recording), -1)
    expected[length - 1 :: hop] = model.predict(cut(recording, length, hop))
    assert len(set(expected) - {-1}) > 1
    for _ in range(2):
        assert [c.model_push(state, sample.ctypes) for sample in recording] == expected.tolist()
        c.model_init(state)


@pytest.mark.parametrize("length", [0, MAX_LENGTH + 1])
def test_a_recording_of_an_impossible_length_has_no_class(length, tmp_path):
    c, written = library(window_model(1), tmp_path), np.ones(3, np.int16)
    assert c.model_predict_window(None, length) == c.model_predict_early_window(None, length) == -1
    assert c.model_predict_confidence_window(None, length, written[2:].ctypes) == -1
    c.model_scores_window(None, length, written.ctypes)
    assert not written.any()


def test_the_longest_recording():
    assert_verified(window_model(6), ["host"], list(hard_windows(MAX_LENGTH, 3)[2:4]))


@pytest.mark.parametrize("scale", [1.0, 4096.0, 0.1, 2.0**-100, 2.0**100])
def test_values_become_the_same_samples_as_in_python(scale, tmp_path):
    model = window_model(0, Recipe(("x",), None, None, scale))
    c = library(model, tmp_path, "int sample(float x) { return model_to_sample(x); }")
    halves = np.r_[-9:9, 65_530:65_540, -65_540:-65_530] / 2
    values = np.float32([*halves / scale, *np.linspace(-9, 9, 99) / scale, np.inf, -np.inf])
    found = [c.sample(ctypes.c_float(value)) for value in values]
    assert found == to_samples(model.recipe, [values[:, None]])[0][:, 0].tolist()


@pytest.mark.parametrize("mcu", ["cortex-m0", "cortex-m4", "rv32", AVR])
def test_scores_are_exact_on_chips(mcu):
    for seed in (0, 1):
        assert_verified(window_model(seed), [mcu])


@pytest.mark.parametrize("mcu", ["cortex-m0", "cortex-m4", "rv32", AVR, "zig"])
@pytest.mark.parametrize(
    ("seed", "channel"), [(0, None), (1, None), (3, None), (29, None), (7, 0), (7, 3)]
)
def test_costs_are_within_their_bounds(mcu, seed, channel, monkeypatch):
    if mcu == "zig":
        mcu = "cortex-m0"
        monkeypatch.setitem(CHIPS, mcu, replace(CHIPS[mcu], gcc=()))
    model = at_its_slowest(window_model(seed))
    if channel is not None:  # every kind, on an axis alone or on the norm alone
        feature = np.arange(len(model.forest.feature)) % len(KINDS) + channel * len(KINDS)
        model = replace(model, forest=replace(model.forest, feature=feature))
    footprint = measure.footprint(model, mcu)
    assert footprint.ram == 0 and footprint.tables <= table_bytes(model)
    assert footprint.flash <= table_bytes(model) + bounds.code_bound(model, mcu)
    windows = edge_windows(model, model.recipe, 11)[1::3]
    profile = measure.profile(model, mcu, None, windows)
    assert 0 < profile.stack <= bounds.stack_bound(model, mcu)
    most = bounds.instruction_bound(model, mcu, None, longest(model, windows))
    assert most / 10 < profile.max_instructions <= most


@pytest.mark.toolchain("avr-gcc", "simavr")
def test_all_64_features_fit_512_bytes_of_ram_on_avr():
    model = window_model(0, n_trees=60)
    feature = np.arange(len(model.forest.feature)) % 64
    model = replace(model, forest=replace(model.forest, feature=feature))
    profile = measure.profile(model, "avr", None, typical_windows(model, model.recipe, 1))
    assert measure.caller_ram(model, None) + profile.stack <= 512
    assert measure.footprint(model, "avr").tables == table_bytes(model)
    with pytest.raises(measure.TooLargeError, match="RAM with 400 samples"):
        measure.footprint(window_model(0, Recipe(("x", "y", "z"), 400, 1)), "avr")


@pytest.mark.parametrize(
    "compiler",
    [
        pytest.param(command, marks=pytest.mark.toolchain(command.split()[0]))
        for command in (
            "gcc -std=c99 -O2",
            "g++ -xc++ -std=c++11",
            "clang -std=c99",
            "clang++ -xc++ -std=c++11",
            "avr-gcc -std=c99 -Os -mmcu=atmega328p",
            "arm-none-eabi-gcc -std=c99 -Os -mcpu=cortex-m0 -mthumb",
        )
    ],
)
def test_no_warning_no_variable_and_no_library_routine(compiler, tmp_path):
    sources = [export_c(window_model(seed), tmp_path, f"m{seed}")[1] for seed in SEEDS]
    sources += [export_c(bank_model(n, pairs=n % 2), tmp_path, f"b{n}")[1] for n in range(6)]
    subprocess.run([*compiler.split(), *WARNINGS, "-c", *sources], cwd=tmp_path, check=True)
    for source in sources if compiler.startswith("arm") else []:
        listing = subprocess.check_output(["arm-none-eabi-nm", source.with_suffix(".o")], text=True)
        for *_, kind, symbol in map(str.split, listing.splitlines()):
            assert kind in "TtRr" and symbol.startswith(f"{source.stem}_"), (kind, symbol)


@pytest.mark.toolchain("gcc", "g++")  # a full GCC, with its sanitizers' libraries
@pytest.mark.parametrize("seed", range(3))
def test_sanitizers_find_nothing(seed, monkeypatch):
    monkeypatch.setenv("CC", "gcc -fsanitize=address,undefined -fno-sanitize-recover=all")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    assert_verified(window_model(seed), ["host"])
    assert_verified(bank_model(seed, pairs=True), ["host"])


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        (
            "model.c",
            r"(_window_tables\[.*\s+0x.)(.)",
            lambda m: f"{m[1]}{int(m[2], 16) ^ 1:x}",
            "tables",
        ),
        ("model.c", "level << 4", "level << 3", "self_test returned"),
        ("model.c", r"\*kept = \*from", "*kept = *from ^ 1", "push"),
        ("model.h", "MODEL_HOP 26", "MODEL_HOP 25", "MODEL_HOP"),
        ("model.h", "SCALE 1.0f", "SCALE 2.0f", "MODEL_SAMPLE_SCALE"),
        ("model.h", "AXIS_X = 0", "AXIS_X = 1", "MODEL_AXIS_X"),
    ],
)
def test_an_edited_export_fails(file, old, new, complaint, tmp_path):
    model = window_model(0)
    export_c(model, tmp_path)
    text = (tmp_path / file).read_text()
    (tmp_path / file).write_text(re.sub(old, new, text))
    with pytest.raises(AssertionError, match=complaint):
        assert_exports_match(model, c=tmp_path)


def test_only_int16_is_taken_and_exporting_loads_no_numba(tmp_path):
    with pytest.raises(InputError, match="raw samples as int16, not float"):
        export_c(window_model(0), tmp_path, input="float")
    window_model(0).save(tmp_path / "model.json")
    script = "import sys, hamboost as h; h.export_c(h.load('model.json'), '.')"
    script += "; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("recipe", "state"), [(RECIPES[0], 314), (RECIPES[6], 6 * 80 + 8)])
def test_the_commands_and_the_report_run_users_recordings(recipe, state, tmp_path, capsys):
    model, recording = window_model(0, recipe), hard_windows(80, 3)[-2]
    files = [str(tmp_path / "model.json"), str(tmp_path / "take.csv")]
    model.save(files[0])
    np.savetxt(files[1], recording, "%d", ",", header="x,y,z", comments="")
    assert main(["verify", *files, "--on", "host,onnx"]) == 0
    assert main(["inspect", *files, "--mcu", "cortex-m4"]) == 0
    assert f"{state} B for" in capsys.readouterr().out
    assert main(["inspect", *files, "--mcu", "cortex-m4", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["input"], facts["total_ram"]) == ("int16", state + facts["stack"])
    windows = [recording[: recipe.length]]
    (row,) = chip_rows(Assessment(model, windows, np.zeros(1, int)), ["cortex-m4"])
    assert (row.footprint.flash, row.footprint.ram + row.profile.stack) == (
        facts["flash"],
        facts["total_ram"],
    )
