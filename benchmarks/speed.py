"""hesn beside reservoirpy and rclib: time, peak memory and forecast quality, as Markdown.

python -m benchmarks.speed [PART ...]
"""

import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.peers import LIBRARIES, STEPS, WARM_UP, WORKLOADS, Workload, hesn_sections
from benchmarks.timing import HESN, command

POINTS, SEEDS = 21, 20
# As in the peers' scripts: one ridge and no intervals, either of which would need validation runs.
TRAIN_LORENZ = [*HESN, "train", "lorenz", "--set", "training.ridge=1e-17", "--set", "forecast.interval=0"]


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a fresh process, which leaves this one small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def make_series(work: Workload) -> np.ndarray:
    import hesn_cli

    u = hesn_cli.generate(work.system, work.samples + 10 * STEPS, seed=12345)
    return (u - u[: work.samples].mean(axis=0)) / u[: work.samples].std(axis=0)


def trial(library: str, work: Workload, u: np.ndarray, seed: int) -> tuple[float, float]:
    """Seconds, and the median valid time in steps."""
    starts = np.linspace(work.samples, len(u) - STEPS, work.starts).astype(int)
    histories = np.stack([u[start - WARM_UP : start] for start in starts])
    began = time.perf_counter()
    forecasts = LIBRARIES[library](work, u[: work.samples], histories, seed)
    elapsed = time.perf_counter() - began
    errors = np.sqrt(((forecasts - np.stack([u[start : start + STEPS] for start in starts])) ** 2).mean(axis=2))
    return elapsed, float(np.median(np.cumprod(errors <= 0.4, axis=1).sum(axis=1)))


def measure(library: str, work: Workload, u: np.ndarray) -> tuple[float, float, float]:
    """Median seconds and valid steps over seeds, so that no weights come from a cache; and peak megabytes."""
    trial(library, replace(work, units=200, samples=1000, starts=2), u, seed=0)
    times, valid = zip(*(trial(library, work, u, seed) for seed in range(1, 1 + work.repeats)), strict=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return median(times), median(valid), peak / 1e6


def workload(name: str) -> None:
    u = isolated(make_series, WORKLOADS[name])
    results = {library: isolated(measure, library, WORKLOADS[name], u) for library in LIBRARIES}
    for library, (elapsed, valid, megabytes) in results.items():
        row(name, library, elapsed, results["hesn"][0], f"{megabytes:,.0f}", f"{valid:.0f}")


def whole_command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours = median(command(*TRAIN_LORENZ, "--out", Path(folder, str(run))) for run in range(5))
    theirs = median(command(sys.executable, "-m", "benchmarks.reservoirpy_script") for _ in range(5))
    row("Lorenz, whole command", "hesn", ours, ours)
    row("Lorenz, whole command", "reservoirpy", theirs, ours)


def peer_seed(library: str, seed: int, u: np.ndarray) -> None:
    """One seed's share of the grid. The peers fit their plain network at each point, as rclib has no θ."""
    for _ in range(POINTS):
        trial(library, WORKLOADS["Lorenz"], u, seed)


def sweep() -> None:
    """hesn's time includes making the series, storing results and drawing the curve; the peers are given a series."""
    work = WORKLOADS["Lorenz"]
    config = hesn_sections(work) | {
        "data": {"system": work.system, "held_out": 10 * STEPS},
        "forecast": {"steps": STEPS, "interval": 0},
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "work.yaml")).write_text(json.dumps(config))
        words = [*HESN, "sweep", path, "--param", "theta", "--seeds", SEEDS]
        two, one = (command(*words, "--jobs", jobs, "--out", Path(folder, str(jobs))) for jobs in (2, 1))
    name, u = f"Sweep, {POINTS} x {SEEDS}", isolated(make_series, work)
    row(name, "hesn, 2 workers", two, two)
    row(name, "hesn, 1 worker", one, two)
    with patch.dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"):
        for library in "reservoirpy", "rclib":
            began = time.perf_counter()
            with ProcessPoolExecutor(2, get_context("spawn")) as pool:
                list(pool.map(partial(peer_seed, library, u=u), range(SEEDS)))
            row(name, f"{library}, 2 workers", time.perf_counter() - began, two)


def floors() -> None:
    from benchmarks.floors import CASES

    for name in CASES:
        ours, floor, what = isolated(CASES[name])
        row(name, "hesn", ours, ours)
        row(name, f"floor: {what}", floor, ours)


def row(work: str, library: str, elapsed: float, ours: float, memory: str = "", valid: str = "") -> None:
    print(f"| {work} | {library} | {elapsed:.3g} | {elapsed / ours:.2f} | {memory} | {valid} |", flush=True)


PARTS = {name: partial(workload, name) for name in WORKLOADS} | {
    "command": whole_command,
    "sweep": sweep,
    "floors": floors,
}

if __name__ == "__main__":
    print("| Work | Library | Seconds | Times hesn's | Peak MB | Valid steps |\n|---|---|--:|--:|--:|--:|")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
