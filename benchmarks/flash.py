"""Test error against linked flash on a Cortex-M4, beside the peers' C, and the README's picture.

python benchmarks/flash.py DATA_FOLDER --picture docs/error-against-flash.png
"""

import time
from pathlib import Path

import joblib
import numpy as np
from common import PAPER_SETS, Data, geometric_mean, heading, load, parser, row, set_names
from flash_network import network_within
from flash_peers import MCU, Build, peer_builds
from matplotlib.figure import Figure

from hamboost import HamBoostClassifier
from hamboost.chips.measure import profile

K = 1024
OUR_BUDGETS, PEER_BUDGETS = [K, 2 * K, 4 * K, 8 * K], [2 * K, 8 * K, 32 * K, 128 * K]
PROFILED_ROWS = 400  # early exit makes the count vary from row to row
OURS, NETWORK = "hamboost", "Network, 8-bit"
Results = dict[str, dict[str, dict[int, Build]]]  # by data set, tool and budget


def input_type(data: Data) -> str:
    fits = not hasattr(data.X, "iloc") and np.array_equal(data.X, data.X.astype(np.int16))
    return "int16" if fits else "float"


def peer_budgets(name: str) -> list[int]:
    return PEER_BUDGETS if name in PAPER_SETS else PEER_BUDGETS[:-1]


def our_build(data: Data, budget: int, seed: int) -> tuple[Build, float]:
    """The paper's sets take early exit at 8k, and its error is then the early function's."""
    early_exit = budget == 8 * K and data.name in PAPER_SETS
    start = time.perf_counter()
    fitted = HamBoostClassifier(
        flash=budget, mcu=MCU, input=input_type(data), early_exit=early_exit, random_state=seed
    )
    model = fitted.fit(data.X, data.y).model_
    seconds = time.perf_counter() - start
    error = data.error((model.predict_early if early_exit else model.predict)(data.X_test))
    sample = model.encode(data.X_test)[:: max(len(data.y_test) // PROFILED_ROWS, 1)]
    count = profile(model, MCU, None, sample).mean_instructions
    return Build(error, fitted.cost_.flash, count), seconds


def network_builds(data: Data) -> dict[int, Build]:
    found = {budget: network_within(data, budget) for budget in OUR_BUDGETS}
    return {budget: Build(*each, instructions=np.nan) for budget, each in found.items() if each}


def print_network(results: Results) -> None:
    titles = (f"{size // K}k" for size in OUR_BUDGETS)
    heading("The network's test error (%)", "Data", *titles)
    for name, tools in results.items():
        own = tools[NETWORK]
        row(name, *(f"{100 * own[size].error:.2f}" if size in own else "" for size in OUR_BUDGETS))
    narrow = [tools for name, tools in results.items() if name in PAPER_SETS[:3]]
    for size in (2 * K, 8 * K) if narrow else ():
        ours, its = (
            geometric_mean(100 * tools[tool][size].error for tools in narrow)
            for tool in (OURS, NETWORK)
        )
        print(f"\nThe narrow sets at {size // K}k: {ours:.2f}%; the network: {its:.2f}%")


def best_peer(tools: dict[str, dict[int, Build]], budget: int) -> float:
    peers = (builds for tool, builds in tools.items() if tool not in (OURS, NETWORK))
    return min(build.error for builds in peers for size, build in builds.items() if size <= budget)


def print_tables(results: Results, longest: dict[str, float]) -> None:
    columns = [f"{OURS} {size // K}k" for size in OUR_BUDGETS]
    columns += [f"best peer {size // K}k" for size in PEER_BUDGETS]
    heading("Test error (%) within a budget", "Data", *columns, "Longest search (s)")
    for name, tools in results.items():
        ours = [
            f"{100 * tools[OURS][s].error:.2f}" if s in tools[OURS] else "" for s in OUR_BUDGETS
        ]
        theirs = [
            f"{100 * best_peer(tools, size):.2f}" if size in peer_budgets(name) else ""
            for size in PEER_BUDGETS
        ]
        row(name, *ours, *theirs, f"{longest[name]:.0f}")
    if others := [tools for name, tools in results.items() if name not in PAPER_SETS]:
        for size in (2 * K, 8 * K):
            ours = geometric_mean(100 * tools[OURS][size].error for tools in others)
            theirs = geometric_mean(100 * best_peer(tools, 4 * size) for tools in others)
            print(f"\nOther sets at {size // K}k: {ours:.3f}%; best peer at 4 times: {theirs:.3f}%")

    if five := {name: tools for name, tools in results.items() if name in PAPER_SETS}:
        print_network(five)
        names = [tool for tool in next(iter(five.values())) if tool != NETWORK]
        titles = [f"{tool}, {'8k, early exit' if tool == OURS else '128k'}" for tool in names]
        heading("Mean instructions a row", "Data", *titles)
        counts = [
            [tools[name][max(tools[name])].instructions for name in names]
            for tools in five.values()
        ]
        for name, figures in zip(five, counts, strict=True):
            row(name, *(f"{count:,.0f}" for count in figures))
        row(
            "Geometric mean",
            *(f"{geometric_mean(each):,.0f}" for each in zip(*counts, strict=True)),
        )


def draw(results: Results, path: Path) -> None:
    names = [name for name in PAPER_SETS if name in results]
    figure = Figure(figsize=(2.3 * len(names), 3.1), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        colours = ("#c2410c", "#2563eb", "#93b4f5", "#57534e", "#15803d")
        for (tool, builds), colour in zip(results[name].items(), colours, strict=True):
            points = [(build.flash / K, 100 * build.error) for build in builds.values()]
            width = 2.4 if tool == OURS else 1.2
            axes.loglog(
                *zip(*points, strict=True), "o-", label=tool, color=colour, lw=width, ms=3.5
            )
        axes.set(title=name, xlabel="linked flash (KiB)")
        axes.set_xticks([1, 2, 8, 32, 128], ["1", "2", "8", "32", "128"])
        axes.set_yticks([2, 5, 10, 20, 50], ["2", "5", "10", "20", "50"])
        axes.minorticks_off()
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("test error (%)")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    figure.savefig(path, dpi=130)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--picture", type=Path)
    options.add_argument("--seeds", type=int, default=3, help="fits to average")
    options.add_argument(
        "--cache", help="a folder that keeps finished builds, so that a run can resume"
    )
    arguments = options.parse_args()
    memory = joblib.Memory(arguments.cache, verbose=0)
    build_ours, build_peers = memory.cache(our_build), memory.cache(peer_builds)
    results: Results = {}
    longest = {}
    for name in arguments.sets or set_names(arguments.data):
        data = load(arguments.data, name)
        if data.y.ndim == 1 and len(data.y) + len(data.y_test) > 1000:
            budgets = OUR_BUDGETS if name in PAPER_SETS else [2 * K, 8 * K]
            results[name], longest[name] = {OURS: {}}, 0.0
            for budget in budgets:
                fits = [build_ours(data, budget, seed) for seed in range(arguments.seeds)]
                builds, times = zip(*fits, strict=True)
                results[name][OURS][budget] = Build(*np.mean(builds, axis=0))
                longest[name] = max(longest[name], *times)
            results[name] |= build_peers(data, input_type(data), peer_budgets(name))
            if name in PAPER_SETS:
                results[name][NETWORK] = memory.cache(network_builds)(data)
    print_tables(results, longest)
    if arguments.picture:
        draw(results, arguments.picture)


if __name__ == "__main__":
    main()
