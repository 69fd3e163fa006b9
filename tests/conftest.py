import json
import logging
import os
import shlex
import shutil

import pytest
from hypothesis import settings

from hamboost._support.jit import thread_count
from hamboost.cli.app import main

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    """`@pytest.mark.toolchain("avr-gcc", ...)` names the programs that a test needs."""
    needed = [tool for mark in item.iter_markers("toolchain") for tool in mark.args]
    if missing := [tool for tool in needed if not shutil.which(tool)]:
        report = pytest.fail if os.environ.get("CI") else pytest.skip
        report(f"not installed: {', '.join(missing)}")


@pytest.fixture(autouse=True)
def _little_effort(monkeypatch):
    """The tests already run side by side, so a fit takes one thread unless a test asks for more.
    Budgets search less thoroughly, which changes none of their promises."""
    monkeypatch.setattr("hamboost.trainer.fitting.thread_count", lambda n: thread_count(n or 1))
    monkeypatch.setattr("hamboost.training.budget.search.SEARCH_PASSES", 1)
    monkeypatch.setattr("hamboost.training.budget.search.FINAL_PASSES", 4)
    monkeypatch.setattr("hamboost.training.budget.shortlist.SURVEY_TREES", 200)
    monkeypatch.setattr("hamboost.training.budget.shortlist.PILOT_TREES", 150)
    monkeypatch.setattr("hamboost.training.budget.shortlist.SWAPPED_ROWS", 600)


@pytest.fixture
def fuzz_rounds():
    """FUZZ_SEEDS=400 makes a long run."""
    return 2 * int(os.environ.get("FUZZ_SEEDS", "4"))


@pytest.fixture
def few_rows(monkeypatch):
    """verify generates fewer rows, which is plenty for small models."""
    monkeypatch.setattr("hamboost.chips.probes.inputs._WALKS_ON_THIS_COMPUTER", 200_000)
    walks = {"thumb": 40_000, "riscv": 40_000, "avr": 5_000}
    monkeypatch.setattr("hamboost.chips.probes.inputs._WALKS", walks)


@pytest.fixture
def notes(caplog):
    """All that has been said to the user so far, as one text."""
    caplog.set_level(logging.INFO, "hamboost")
    return lambda: "\n".join(caplog.messages)


@pytest.fixture
def write(tmp_path):
    """Write files from a dictionary of texts or frames, and give the list of paths to read."""

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return [tmp_path]

    return write


@pytest.fixture
def hamboost(tmp_path, monkeypatch, capsys):
    """Run a command line in the test's folder, and give what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        ended = main(shlex.split(line))
        printed = capsys.readouterr()
        assert ended == status, printed.out + printed.err
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run
