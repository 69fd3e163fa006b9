"""How training's time and memory grow with the table, and with a second thread."""

import multiprocessing
import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from common import generate, heading, peer, row, seconds

from hamboost import HamBoostClassifier

BASE = {"n_rows": 50_000, "n_columns": 20, "n_classes": 10, "n_trees": 100}
THREADED = [(100_000, 30, 2), (100_000, 50, 10), (100_000, 20, 26), (1_000_000, 30, 2)]
BUSY = [((5_000, 20, 10), None), ((20_000, 30, 2), None), ((100_000, 30, 2), 200)]


def resident_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def fit_cost(shape: tuple[int, ...], make: Callable[[Any], Any]) -> tuple[float, float]:
    """The seconds of a fit, and the peak megabytes that it adds to the table's own (Linux only)."""
    small, data = generate(500, *shape[1:]), generate(*shape)
    make(small).fit(small.X, small.y)  # loads the code
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_megabytes("VmRSS")
    time = seconds(partial(make(data).fit, data.X, data.y), patience=1e-9)
    return time, resident_megabytes("VmHWM") - before


def in_a_fresh_process(shape: tuple[int, ...], make: Callable[[Any], Any]) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(fit_cost, shape, make).result()


def ours(n_trees: int | None, threads: int, _: Any) -> HamBoostClassifier:
    return HamBoostClassifier(n_trees, n_jobs=threads)


def growth() -> None:
    heading(
        "Ten times the work, 1 thread", "From 50,000 x 20, 10 classes, 100 trees", "Time", "Memory"
    )
    costs = {}
    for grown in (None, *BASE):
        *shape, n_trees = (size * (10 if name == grown else 1) for name, size in BASE.items())
        costs[grown] = in_a_fresh_process(tuple(shape), partial(ours, n_trees, 1))
    for name in BASE:
        pairs = zip(costs[name], costs[None], ("s", "MB"), strict=True)
        row(name[2:], *(f"{big:.3g} {unit}, {big / base:.1f}x" for big, base, unit in pairs))


def beside_other_programs() -> None:
    heading(
        "With four busy processes for each core", "Data", "One thread (s)", "Default (s)", "Ratio"
    )
    spinning = [sys.executable, "-c", "while True: pass"]
    busy = [subprocess.Popen(spinning) for _ in range(4 * len(os.sched_getaffinity(0)))]
    try:
        for shape, n_trees in BUSY:
            data = generate(*shape)
            fits = (partial(ours(n_trees, jobs, data).fit, data.X, data.y) for jobs in (1, None))
            one, default = (seconds(each, patience=3) for each in fits)
            trees = f"{n_trees} trees" if n_trees else "defaults"
            row(f"{data.name}, {trees}", f"{one:.2f}", f"{default:.2f}", f"{default / one:.2f}")
    finally:
        for process in busy:
            process.kill()


def threads_and_memory() -> None:
    heading("A second thread, 200 trees", "Data", "One (s)", "Two (s)", "Gain")
    for data in (generate(*shape) for shape in THREADED):
        one, two = (seconds(partial(ours(200, n, data).fit, data.X, data.y)) for n in (1, 2))
        row(data.name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x")

    heading("Peak memory beyond the table: 1,000,000 x 50, 10 classes", "Fit", "MB")
    makers = {
        "hamboost, 100 trees": partial(ours, 100, 2),
        "hamboost, defaults": partial(ours, None, 2),
        "LightGBM, stopped after 10 rounds": partial(peer, "LightGBM", threads=2, n_estimators=10),
    }
    for name, make in makers.items():
        row(name, f"{in_a_fresh_process((1_000_000, 50, 10), make)[1]:.0f}")
