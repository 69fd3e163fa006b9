"""Samples keep their resolution, and are the same on every back end."""

import ctypes
import subprocess

import numpy as np
import pandas as pd
import pytest
from c_models import window_model

from hamboost import HamBoostClassifier, WindowFeatures, export_c, load
from hamboost.errors import InputError
from hamboost.verify import parity
from hamboost.windows.recipe import Recipe, Scale
from hamboost.windows.samples import window_features
from hamboost.windows.scaling import choose_scale, from_int16, to_int16

SCALES = (Scale(8.0, 101_312.0), Scale(2.0**20, 0.5, logarithmic=True), Scale(0.1))


def waves(count=40, length=60, axes=1):
    random = np.random.default_rng([count, axes])
    phase = np.arange(length)[:, None] * 0.4 + random.uniform(0, 6, (count, 1, axes))
    return np.sin(phase) + random.normal(0, 0.05, phase.shape)


def with_wild_samples(takes):
    takes[::3, 7], takes[5, 20] = 3e7, -1e12
    return takes


HARD = {
    "beside a large offset": waves(axes=2) + np.array([0, 98_000]),
    "beside a loud axis": waves(axes=3) * [0.02, 1, 2000],
    "beside whole numbers": np.dstack([waves() * 0.01, np.rint(waves() * 30_000)]),
    "a 24-bit converter": np.rint(waves() * 150) + 8_000_000,
    "wild samples": with_wild_samples(waves(axes=2)),
    "quiet takes": waves() * np.geomspace(1e-5, 500, 40)[:, None, None],
    "quiet takes on an offset": 9.81 + waves() * np.geomspace(1e-3, 3000, 40)[:, None, None],
    "tiny units": waves(axes=2) * [1e-12, 1e-3],
}


@pytest.mark.parametrize("form", [np.array, list])
@pytest.mark.parametrize("case", HARD)
def test_every_take_keeps_its_shape_on_every_axis(case, form):
    takes = HARD[case]
    axes = tuple("abc"[: takes.shape[2]])
    scales = Recipe(axes, None, None, choose_scale(form(takes), axes)).scales
    again = from_int16(scales, to_int16(scales, takes.astype(np.float32)))
    spread = np.subtract(*np.quantile(takes, [0.9, 0.1], axis=1))
    assert (np.quantile(np.abs(again - takes), 0.9, axis=1) < 0.02 * spread).all()


def test_ordinary_axes_share_one_factor():
    assert choose_scale(waves(axes=3) * [1, 0.5, 2] + [0, 0, 1], "xyz") == 2048


def test_an_offset_leaves_room_to_drift():
    (scale,) = choose_scale((101_325 + 3 * waves()).round(1), "p")
    assert abs(to_int16([scale], np.float32([[100_000], [102_500]]))).max() < 32_767


def test_an_axis_that_float32_cannot_hold_is_refused():
    with pytest.raises(InputError, match=r"axis 'latitude'.*Subtract 52.5"):
        choose_scale(52.5 + 2e-6 * waves(), ["latitude"])


def test_a_quiet_axis_decides_the_class(hamboost, write):
    takes = waves(12, 120, 2) * [0.01, 5] + [0, 60_000]
    takes[::2, :, 0] = takes[::2, :, 0].mean()
    write(
        {
            f"data/{'ab'[at % 2]}/{at}.csv": pd.DataFrame(take, columns=["x", "gas"])
            for at, take in enumerate(takes)
        }
    )
    assert "Validation error: 0.00%" in hamboost("train data --window 30 --export c,onnx")
    hamboost("verify model.json data --c . --onnx model.onnx")
    recipe = load("model.json").recipe
    windows = takes[:, :30]
    transformer = WindowFeatures(recipe.axes, recipe.scale, recipe.features).fit(windows)
    assert np.array_equal(transformer.transform(windows), window_features(recipe, windows))


def test_a_column_that_float32_would_merge_is_refused_only_if_that_matters():
    random = np.random.default_rng(0)
    small = random.integers(300, size=(600, 2))
    X = pd.DataFrame({"count": 5_000_000_000 + small[:, 0], "b": small[:, 1]})
    with pytest.raises(InputError, match=r"column 'count'.*Subtract 5000000"):
        HamBoostClassifier(5).fit(X, small[:, 0] > 100)
    assert HamBoostClassifier(5).fit(X, small[:, 1] > 100).score(X, small[:, 1] > 100) > 0.99


def test_the_logarithm_keeps_the_order_and_three_digits():
    values = np.float32(np.r_[-np.geomspace(2e12, 1, 900), 0, np.geomspace(1, 2e12, 900)])[:, None]
    scale = [Scale(logarithmic=True)]
    samples = to_int16(scale, values)
    assert (np.diff(samples[:, 0]) >= 0).all()
    np.testing.assert_allclose(from_int16(scale, samples), values, rtol=2**-11, atol=0.5)


def test_c_gives_pythons_samples(tmp_path):
    model = window_model(0, Recipe(("p", "i", "x"), 4, 4, SCALES))
    source = export_c(model, tmp_path)[1]
    extra = tmp_path / "extra.c"
    extra.write_text('#include "model.h"\nvoid f(float *v, int16_t *s) { model_to_samples(v, s); }')
    subprocess.run(["cc", "-shared", "-fPIC", source, extra, "-o", tmp_path / "c.so"], check=True)
    convert, random = ctypes.CDLL(str(tmp_path / "c.so")).f, np.random.default_rng(0)
    ties = from_int16(SCALES, random.integers(-65_540, 65_540, (3000, 3)) / 2)
    values = np.vstack([ties, random.integers(2**32, size=(3000, 3), dtype=np.uint32).view("f")])
    found = np.ones(values.shape, np.int16)
    for row, sample in zip(values, found, strict=True):
        convert(row.ctypes, sample.ctypes)
    assert np.isnan(values).any() and np.array_equal(found, to_int16(SCALES, values))


@pytest.mark.parametrize(
    "target",
    ["onnx", "cortex-m0", "rv32", pytest.param("avr", marks=pytest.mark.toolchain("simavr"))],
)
def test_every_back_end_scales_alike(target):
    (verdict,) = parity.verify(window_model(0, Recipe(("p", "i", "x"), 4, 4, SCALES)), [target])
    assert verdict.ok, str(verdict)


def test_verify_notices_another_rule_for_nan(hamboost, tmp_path):
    window_model(0).save("model.json")
    hamboost("export model.json -o .")
    header = tmp_path / "model.h"
    header.write_text(header.read_text().replace("int32_t whole = 0;", "int32_t whole = 9;"))
    assert "to_samples" in hamboost("verify model.json --c . --on host", 1)


def test_takes_that_16_bits_flatten_are_pointed_out(notes):
    wave = np.rint(20 * np.sin(np.arange(100)))[:, None]
    choose_scale([wave + 1_500_000 * tare for tare in range(6)], ["load"])
    assert "axis 'load' lie so far apart" in notes()
