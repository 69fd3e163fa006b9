import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    """`@pytest.mark.toolchain("avr-gcc", ...)` names the programs that a test needs."""
    needed = [tool for mark in item.iter_markers("toolchain") for tool in mark.args]
    if missing := [tool for tool in needed if not shutil.which(tool)]:
        report = pytest.fail if os.environ.get("CI") else pytest.skip
        report(f"not installed: {', '.join(missing)}")
