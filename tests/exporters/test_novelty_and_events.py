"""Novelty and events are the same in plain Python, the model, ONNX and the C on every chip."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from c_models import WARNINGS, bank_model, paired_model, varied_model, window_model
from msgspec.structs import replace as changed
from novelty_oracle import plain_novelty, typical_features, with_events, with_novelty
from random_models import as_products, with_pairs

from hamboost import export_c, load
from hamboost.chips import bounds, measure
from hamboost.chips.probes.edge_rows import edge_rows
from hamboost.chips.probes.edge_windows import typical_windows
from hamboost.errors import InputError
from hamboost.model.events import Detector
from hamboost.verify import parity
from hamboost.windows.recipe import Recipe

CHIPS = pytest.mark.toolchain("arm-none-eabi-gcc", "avr-gcc", "simavr")

pytestmark = pytest.mark.usefixtures("few_rows")


def novel_model(seed):
    make = (varied_model, paired_model, varied_model, window_model, bank_model)[seed % 7 % 5]
    model = next(
        each for at in range(seed, 999, 50) if not (each := make(at + at // 50)).multilabel
    )
    return with_novelty(model, seed, one_class=seed % 4 == 3)


def event_model(seed):
    recipe = Recipe(("x", "y"), *[(12, 3), (8, 8), (10, 4), (6, 1)][seed % 4])
    model = window_model(seed, recipe, ["mean", "max"], 4 * (seed % 2), multilabel=False)
    model = with_pairs(model, seed, typical_features(model)) if seed % 3 == 1 else model
    model = as_products(model) if seed == 5 else model
    return with_events(with_novelty(model, seed) if seed % 5 == 2 else model, seed)


def check(model, back_ends, **files):
    for verdict in parity.verify(model, back_ends, **files):
        assert verdict.ok, str(verdict)


@pytest.mark.parametrize("seed", range(20))
def test_novelty_is_as_defined_everywhere(seed, tmp_path):
    model = novel_model(seed)
    rows = typical_features(model) if model.recipe else np.float32(edge_rows(model, "float", 40))
    assert model.encoded_novelty(rows).tolist() == plain_novelty(model, rows)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model
    check(model, ["host", "onnx"])


@pytest.mark.parametrize("seed", range(8))
def test_the_c_reports_the_events_of_python(seed):
    model = event_model(seed)
    assert model.sample_events(np.concatenate(typical_windows(model, model.recipe, 200)))
    check(model, ["host"])


@CHIPS
@pytest.mark.parametrize(
    ("model", "chip"),
    [
        (novel_model(3), "avr"),
        (novel_model(8), "cortex-m0"),
        (event_model(7), "avr"),
        (event_model(2), "cortex-m4"),
    ],
    ids=range(4),
)
def test_on_a_chip_within_the_bounds(model, chip):
    check(model, [chip])
    assert measure.footprint(model, chip).code <= bounds.code_bound(model, chip)


@pytest.mark.toolchain("clang", "avr-gcc")
@pytest.mark.parametrize(
    "compiler", ["cc -std=c99", "clang -xc++", "avr-gcc -mmcu=atmega328p -std=c99"]
)
def test_no_warning(compiler, tmp_path):
    models = [*map(novel_model, range(12)), *map(event_model, range(6))]
    sources = [export_c(each, tmp_path, f"m{at}")[1] for at, each in enumerate(models)]
    subprocess.run([*compiler.split(), *WARNINGS, "-fsyntax-only", *sources], check=True)


def test_an_event_fires_once_and_the_next_waits_for_the_pause():
    def fired(heard, **settings):
        return Detector(0, **settings).firing(np.array(list(map(int, heard)))).tolist()

    assert fired("0111101100011", run=2, pause=2) == [2, 12]
    assert fired("0111101100011", run=1, pause=1) == [1, 6, 11]
    assert fired("1212122220", run=2, pause=1) == [6]
    assert fired("112222", run=2, pause=2) == [1, 4]


def test_verify_sees_a_changed_limit_and_a_changed_detector(tmp_path):
    model = event_model(2)
    header, source = export_c(model, tmp_path)
    text = source.read_text()
    source.write_text(text.replace("detector->waiting = (uint8_t)MODEL_EVENT_PAUSE;", ""))
    assert "model_push reports" in str(next(parity.verify(model, ["host"], c=tmp_path)))
    source.write_text(text)
    header.write_text(header.read_text().replace("LIMIT INT32_C(", "LIMIT INT32_C(1"))
    assert "NOVELTY_LIMIT" in str(next(parity.verify(model, ["host"], c=tmp_path)))


@CHIPS
def test_spreading_shortens_the_slowest_call():
    model = with_events(window_model(0, Recipe(("x", "y"), 64, 8), [], 24, n_trees=60), 0)
    window = typical_windows(model, model.recipe, 1)[0]
    whole, spread = (
        measure.stream_cost(model, "cortex-m4", window, each) for each in (False, True)
    )
    assert spread.slowest_call < whole.slowest_call / 3
    assert whole.state == measure.caller_ram(model, None)


@pytest.mark.parametrize(
    "change", [{"shifts": ()}, {"centres": ((),)}, {"limit": 2**31 - 1}, {"columns": (49_999,) * 7}]
)
def test_a_novelty_that_does_not_fit_its_model_is_refused(change):
    model = novel_model(0)
    with pytest.raises(InputError):
        replace(model, unknown=changed(model.unknown, **change))
