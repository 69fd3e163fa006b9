"""Each family's C, with ranks that are the features themselves."""

import ctypes
import subprocess

import numpy as np
import pytest
from c_models import WARNINGS, window_model
from window_oracle import hard_windows, random_filtered

from hamboost.chips import measure
from hamboost.exporters.c.printing import template
from hamboost.windows.features import by_family
from hamboost.windows.features.filters.definition import SOURCES, STATISTICS
from hamboost.windows.features.summaries import KINDS, Summary, all_summaries
from hamboost.windows.recipe import MAX_AXES, MAX_LENGTH, Recipe
from hamboost.windows.samples import sample_features


def check(folder, features, n_axes, lengths):
    (members,) = by_family(features)
    features = members.features
    form = members.family.c_form(features, n_axes)
    code = template("windows.features", f"{form.name}.c.j2").render(form.values)
    port = template("runtime_c", "port.c.j2").render(code=code, votes={"unrolled": False})
    (folder / "family.c").write_text(
        f"""#include <stdbool.h>
        #include <stddef.h>
        #include <stdint.h>
        #define HB_N_AXES {n_axes}
        typedef int32_t *hb_ranker_t;
        #define hb_rank_{form.name}(ranker, feature) (*(*(ranker))++ = (feature))
        {port}{code}
        void run(const int16_t *samples, uint16_t length, const uint8_t *table, int32_t *out)
        {{ hb_{form.name}(samples, length, table, table + {form.bounds[-1]}, &out); }}\n"""
    )
    trap = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    command = ["cc", "-std=c99", "-O1", *WARNINGS, *trap, "-shared", "-fPIC", "family.c"]
    subprocess.run([*command, "-Wno-unused-function", "-o", "family.so"], cwd=folder, check=True)
    run, array = ctypes.CDLL(str(folder / "family.so")).run, np.ctypeslib.ndpointer(flags="C")
    run.argtypes = [array, ctypes.c_uint16, ctypes.c_char_p, array]
    recipe = Recipe(tuple(map(str, range(n_axes))), None, None, features=tuple(features))
    for length in lengths:
        windows = hard_windows(length, n_axes)
        for window, expected in zip(windows, sample_features(recipe, windows), strict=True):
            found = np.zeros(len(features), np.int32)
            run(window, length, form.table, found)
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("n_axes", "lengths"), [(1, [1, 7]), (3, [1, 2, 3, 5, 33, 52, MAX_LENGTH]), (MAX_AXES, [6])]
)
def test_every_summary_at_the_extremes(tmp_path, n_axes, lengths):
    check(tmp_path, all_summaries(n_axes)[-4 * len(KINDS) :], n_axes, lengths)


@pytest.mark.parametrize("seed", range(32))
def test_kinds_work_with_the_others_left_out(tmp_path, seed):
    kinds = [KINDS[seed]] if seed < len(KINDS) else np.random.default_rng(seed).choice(KINDS, 3)
    features = [Summary(at, str(kind)) for at in range(3 + seed % 2) for kind in sorted(set(kinds))]
    check(tmp_path, features, 3, [37])


@pytest.mark.parametrize(
    ("n_axes", "lengths"),
    [(1, [1, 7, 300]), (3, [1, 2, 3, 5, 33, MAX_LENGTH]), (MAX_AXES, [6, 40])],
)
def test_random_filters_at_the_extremes(tmp_path, n_axes, lengths):
    check(tmp_path, random_filtered(n_axes, n_axes, 100), n_axes, lengths)


@pytest.mark.parametrize("seed", range(24))
def test_sources_and_statistics_work_with_the_others_left_out(tmp_path, seed):
    rng, n_axes = np.random.default_rng(seed), (1, 3, 20)[seed % 3]
    statistics = STATISTICS[seed : seed + 1] or rng.choice(STATISTICS, 3)
    sources = rng.choice(SOURCES, 2) if seed > 14 else [SOURCES[seed % 5]]
    check(tmp_path, random_filtered(seed, n_axes, 3, sources, statistics), n_axes, [37])


@pytest.mark.toolchain("avr-gcc")
def test_code_size_follows_the_kinds_in_use():
    one, every = (
        measure.footprint(window_model(0, kinds=kinds), "avr") for kinds in (["mean"], KINDS)
    )
    assert one.code < every.code - 700
