"""What a firmware reviewer would run on the C: strict compilers, sanitizers and an analyser."""

import re
import subprocess
from pathlib import Path

import pytest
from c_models import WARNINGS, bank_model, paired_model, varied_model, window_model

from hamboost import export_c
from hamboost.exporters.c.source import c_files
from hamboost.verify import parity

SEEDS = range(12)


def needing(program, *flags):
    return pytest.param([program, *flags], marks=pytest.mark.toolchain(program), id=program)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    models = [make(seed) for seed in SEEDS for make in (varied_model, paired_model)]
    return [export_c(model, folder, name=f"m{at}")[1] for at, model in enumerate(models)]


@pytest.mark.parametrize("language", [["-std=c99"], ["-xc++", "-std=c++11"]], ids=["c", "c++"])
@pytest.mark.parametrize(
    "compiler",
    [
        pytest.param(["gcc", "-O2"], marks=pytest.mark.toolchain("gcc", "g++"), id="gcc"),
        needing("clang", "-O2"),
        needing("arm-none-eabi-gcc", "-Os", "-mcpu=cortex-m4", "-mthumb"),
        needing("avr-gcc", "-Os", "-mmcu=atmega328p"),
    ],
)
def test_no_warning(compiler, language, sources, tmp_path):
    subprocess.run([*compiler, *language, *WARNINGS, "-c", *sources], cwd=tmp_path, check=True)


@pytest.mark.toolchain("cppcheck")
def test_cppcheck_finds_nothing(sources):
    checks = ["--enable=warning,performance,portability", "--error-exitcode=1", "--quiet"]
    subprocess.run(
        ["cppcheck", *checks, "--std=c99", "-U__AVR__", "-UHAMBOOST_TABLE_PLACE", *sources[:6]],
        check=True,
    )


@pytest.mark.toolchain("cppcheck")
def test_misra_deviations_are_those_in_the_docs(sources, tmp_path):
    docs = (Path(__file__).parents[2] / "docs/c-review.md").read_text("utf-8")
    listed = set(re.findall(r"(?m)^\| (\d+\.\d+) ", docs))
    windows = [export_c(window_model(seed), tmp_path, name=f"w{seed}")[1] for seed in (0, 1, 4)]
    windows += [export_c(bank_model(n, pairs=True), tmp_path, name=f"b{n}")[1] for n in (0, 1)]
    command = ["cppcheck", "--addon=misra", "--std=c99", "-U__AVR__", "-U__AVR_HAVE_ELPM__", "-q"]
    command += ["-UESP8266", "-U__IMXRT1062__", "-UHAMBOOST_TABLE_PLACE"]
    found = set()
    for source in [*sources[:12], *windows]:  # one at a time: two models repeat each other's names
        said = subprocess.run([*command, source], capture_output=True, text=True, check=True).stderr
        found |= set(re.findall(r"misra-c2012-(\d+\.\d+)", said))
    assert found == listed


@pytest.mark.parametrize("model", [varied_model(1), varied_model(5), window_model(0)], ids=range(3))
def test_the_hints_can_be_left_out(model, tmp_path, monkeypatch):
    source = export_c(model, tmp_path)[1]
    text = subprocess.check_output(["cc", "-E", "-DHAMBOOST_NO_HINTS", source], text=True)
    assert not re.search(
        "volatile|__asm|__attribute__|pragma", text[text.index("model_address_t") :]
    )
    monkeypatch.setenv("CC", "cc -DHAMBOOST_NO_HINTS")
    (verdict,) = parity.verify(model, ["host"])
    assert verdict.ok, str(verdict)


@pytest.mark.parametrize("seed", SEEDS)
def test_only_the_compiler_is_left_to_the_preprocessor(seed):
    source = c_files(varied_model(seed))["model.c"]
    conditions = " ".join(re.findall(r"(?m)^#(?:if|elif).*", source))
    assert set(re.findall(r"MODEL_\w+", conditions)) == {"MODEL_EXPORT_ID"}


@pytest.mark.toolchain("gcc", "g++")  # a full GCC, with its sanitizers' libraries
@pytest.mark.parametrize("seed", SEEDS)
def test_sanitizers_find_nothing(seed, monkeypatch):
    monkeypatch.setenv("CC", "gcc -fsanitize=address,undefined -fno-sanitize-recover=all")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # it needs ptrace, and there is no heap
    (verdict,) = parity.verify((varied_model, paired_model)[seed % 2](seed), ["host"])
    assert verdict.ok, str(verdict)


@pytest.mark.toolchain("arm-none-eabi-gcc")
def test_no_library_routine_and_no_variable(sources, tmp_path):
    flags = ["-Os", "-mcpu=cortex-m0", "-mthumb", "-Wvla", "-Werror", "-c"]
    subprocess.run(["arm-none-eabi-gcc", *flags, *sources], cwd=tmp_path, check=True)
    for source in sources:
        listing = subprocess.check_output(["arm-none-eabi-nm", f"{source.stem}.o"], cwd=tmp_path)
        for *_, kind, symbol in map(str.split, listing.decode().splitlines()):
            assert kind in "TtRr" and symbol.startswith(f"{source.stem}_"), (kind, symbol)
