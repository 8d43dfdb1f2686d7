"""hesn, untuned and tuned, against reservoirpy's own search, on 20 flows that chose none of hesn's defaults."""

import json
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from hesn_cli.analysis.windows import Windows

from benchmarks import flows
from benchmarks.peers import Workload, reservoirpy
from benchmarks.speed import HESN, command
from hesn_cli import machine
from hesn_cli.analysis import scores
from hesn_cli.config import loader
from hesn_cli.experiment import stages
from hesn_cli.linalg import threads
from hesn_cli.report.sheets import Cell, Sheet

OUT = Path("runs/records")
TRAINING, STEPS, STARTS, TRIALS = 5000, 5000, 20, 50
SEEDS = range(2000, 2003)
SPACE = {
    "spectral_radius": ["loguniform", 0.001, 1.4],
    "input_scale": ["loguniform", 0.003, 2],
    "bias_scale": ["loguniform", 0.05, 3],
    "leak": ["uniform", 0.1, 1.5],  # capped at 1, as in hesn tune
}
RIDGES = {"normal": ["loguniform", 1e-13, 1e-1], "qr": ["loguniform", 1e-28, 1e-4]}


def errors_of(u: np.ndarray, training: int, starts: int, steps: int, seed: int, **settings: Any) -> np.ndarray:
    u = (u - u[:training].mean(axis=0)) / u[:training].std(axis=0)
    windows = Windows.spread(training, len(u), starts, steps, 200)
    settings["leak"] = min(1.0, settings["leak"])
    work = Workload("", 300, 6, training, starts, **settings)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        forecasts = reservoirpy(work, u[:training], windows.histories(u), seed, steps)
        return scores.normalised_errors(forecasts, windows.truth(u), np.ones(u.shape[1]))


def searched(name: str, solver: str) -> float:
    """Its search gets the loss, the ranges and the validation rows of hesn tune."""
    from reservoirpy.hyper import research

    def objective(u: np.ndarray, config: dict[str, Any], **settings: Any) -> dict[str, float]:
        loss = scores.log_error(errors_of(u, TRAINING * 3 // 4, 8, TRAINING // 8, 0, solver=solver, **settings))
        tried.append((loss, settings))
        return {"loss": loss}

    u, tried = np.load(flows.series(name)), list[tuple[float, dict[str, Any]]]()
    plan = {"exp": name, "hp_max_evals": TRIALS, "hp_method": "tpe", "seed": 0, "instances_per_trial": 1}
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        (path := Path(folder, "plan.json")).write_text(
            json.dumps(plan | {"hp_space": SPACE | {"ridge": RIDGES[solver]}})
        )
        research(objective, u[:TRAINING], str(path), folder)
    best = min(tried, key=lambda pair: pair[0])[1]
    errors = (errors_of(u, TRAINING, STARTS, STEPS, seed, solver=solver, **best) for seed in SEEDS)
    return float(np.median([np.median(scores.leading(own <= 0.4)) for own in errors]))


def valid_steps(config: Path) -> float:
    from benchmarks.records import fitted

    found = []
    for seed in SEEDS:
        run = fitted(loader.read(config), seed)
        predictions = stages.forecast(*run)
        found.append(
            np.median(
                scores.score(predictions.predicted, predictions.truth, run[1].u[:TRAINING].std(axis=0), 0.4).valid_steps
            )
        )
    return float(np.median(found))


def ours(name: str) -> list[float]:
    """Valid steps untuned and tuned, and the seconds that tuning took."""
    with tempfile.TemporaryDirectory() as folder:
        sections = {
            "data": {"file": str(flows.series(name).resolve())},
            "training": {"steps": TRAINING},
            "forecast": {"steps": STEPS},
        }
        (config := Path(folder, "flow.yaml")).write_text(json.dumps(sections))
        seconds = command(*HESN, "tune", config, "--out", Path(folder, "tune"))
        return [valid_steps(config), valid_steps(Path(folder, "tune/best.yaml")), seconds]


def main() -> None:
    names = flows.split()[1]
    with ProcessPoolExecutor(machine.cores(), get_context("spawn"), threads.limit_threads, (1,)) as pool:
        peers = [list(pool.map(searched, names, [solver] * len(names))) for solver in RIDGES]
    table = np.column_stack([*peers, [ours(name) for name in names]])
    rows: list[list[Cell]] = [[name, *values] for name, values in zip(names, table.tolist(), strict=True)]
    for column, solver in enumerate(RIDGES):
        ratios = table[:, 2:4] / np.maximum(table[:, [column]], 1)
        rows.append([f"median ratio to {solver}", None, None, *np.median(ratios, axis=0), None])
        rows.append([f"flows behind {solver}", None, None, *(ratios < 1).sum(axis=0).tolist(), None])
    header = ["flow", "reservoirpy, normal", "reservoirpy, qr", "hesn", "hesn tuned", "seconds to tune"]
    note = f"Valid steps of 300 nodes, up to {STEPS:,}: the median over {len(SEEDS)} seeds x {STARTS} held-out starts."
    sheet = Sheet("Unseen flows", header, rows, note)
    sheet.write(OUT / "flows")
    sys.stdout.write(sheet.markdown())


if __name__ == "__main__":
    main()
