"""The commands and code in the README and the docs run, with budgets cut short."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from hamboost import HamBoostClassifier, export_onnx

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Installing, `make demo` and `make test` are what CI itself does before it gets here.
SET_UP = re.compile(r"^(pip install|make) .*\n", re.MULTILINE)
BUDGET = re.compile(r"--flash \w+")  # whose search would take a minute
TOOLS = {"recordings.md": ["arduino-builder", "avr-gcc", "simavr"]}


@pytest.fixture
def workplace(tmp_path):
    """The examples, and the files that the reference pages take for granted."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    table = pd.read_csv(ROOT / "examples" / "digits.csv.gz")
    table[:300].to_csv(tmp_path / "train.csv", index=False)
    table[300:400].to_csv(tmp_path / "test.csv", index=False)
    model = HamBoostClassifier(10).fit(table.drop(columns="digit"), table.digit).model_
    model.save(tmp_path / "model.json")
    export_onnx(model, tmp_path / "model.onnx")
    return tmp_path


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "NUMBA_NUM_THREADS": "1"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{command[-1]}\n{result.stdout}{result.stderr}"
    return result.stdout


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=pytest.mark.toolchain(*TOOLS.get(page.name, [])))
        for page in PAGES
        if BLOCK.search(page.read_text("utf-8"))
    ],
)
def test_a_page_runs(page, workplace):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            run([sys.executable, "-c", code], workplace)
        else:
            run(
                ["bash", "-euc", BUDGET.sub(r"\g<0> --time-limit 8", SET_UP.sub("", code))],
                workplace,
            )


def test_the_stumps_example(workplace):
    assert "agree" in run([sys.executable, "examples/stumps.py"], workplace)


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "examples" / "README.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
