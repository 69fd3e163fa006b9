"""The product as users get it: from a wheel or a git URL, used outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = ["hamboost", "trainer", "exporters", "templates", "runtime_c"]
# The checkout is installed too, and must not stand in for a file that the wheel lacks.
WITHOUT_THE_CHECKOUT = """
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
from hamboost.cli.app import main
for command in sys.argv[2:]:
    assert main(command.split()) == 0, command
for name, module in list(sys.modules.items()):
    assert not name.startswith("hamboost") or module.__file__.startswith(sys.argv[1]), module
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    for folder in SOURCES:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=ignored)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, copy)
    return copy


def install_and_use(requirement, tmp_path, *commands):
    site, work = tmp_path / "site", tmp_path / "work"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement)
    assert (site / "bin" / "hamboost").exists()
    work.mkdir()
    shutil.copy(ROOT / "examples" / "digits.csv.gz", work)
    shutil.copy(ROOT / "tests/model/released/v2-pairs.json", work / "pairs.json")
    environment = {**os.environ, "PYTHONPATH": str(site)}
    run(sys.executable, "-c", WITHOUT_THE_CHECKOUT, site, *commands, cwd=work, env=environment)
    return site


def test_the_wheel_holds_every_source_file_and_works(source, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    site = install_and_use(
        *(tmp_path / "dist").glob("*.whl"),
        tmp_path,
        "train digits.csv.gz --label digit --trees 5 --export c,onnx",
        "verify model.json --on host,onnx,cortex-m4 --c . --onnx model.onnx",
        "report model.json digits.csv.gz --mcu cortex-m0 -o report.html",
    )
    assert "cortex-m0" in (tmp_path / "work/report.html").read_text("utf-8")
    for folder in SOURCES:
        for file in (source / folder).rglob("*.*"):
            assert (
                site
                / "hamboost"
                / folder.removeprefix("hamboost")
                / file.relative_to(source / folder)
            ).exists()


@pytest.mark.toolchain("git")
def test_a_git_url_works(source, tmp_path):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run("git", *identity, *arguments, cwd=source)
    install_and_use(
        f"git+{source.as_uri()}", tmp_path, "export pairs.json --format arduino -o pets"
    )
    assert (tmp_path / "work/pets/library.json").exists()


def test_kernels_run_where_no_cache_can_be_written(source):
    """Files stand where Numba would make its folders, which stops even root."""
    (source / "hamboost/model/__pycache__").touch()
    blocked = str(source / "LICENSE" / "home")
    script = (
        "import numpy, random_models, hamboost.model.predictor as p; assert 'source' in p.__file__;"
        "print(random_models.random_model(0).scores(numpy.zeros((2, 5))).shape)"
    )
    environment = {
        "HOME": blocked,
        "XDG_CACHE_HOME": blocked,
        "PYTHONPATH": str(ROOT / "tests/oracles"),
    }
    assert run(sys.executable, "-c", script, cwd=source, env=environment) == "(2, 3)\n"


def test_a_checkout_without_links_imports(source):
    for link in filter(Path.is_symlink, list((source / "hamboost").iterdir())):
        link.unlink()
        link.write_text(f"../{link.name}")
    script = (
        "import sys;"
        "sys.meta_path[:] = [f for f in sys.meta_path if 'editable' not in repr(f).lower()];"
        "from hamboost.exporters.c.printing import render; import hamboost.trainer as t;"
        "print(t.__file__, render('packages/module.yml.j2', 'pets'))"
    )
    assert str(source / "trainer") in run(sys.executable, "-c", script, cwd=source)
