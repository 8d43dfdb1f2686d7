"""A measured double pendulum: learn from the recordings that its authors set aside for that, and forecast the rest."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import hesn_cli as hesn
from benchmarks import harness, judging, summaries
from hesn_cli.data.datasets import fetch
from hesn_cli.report.sheets import Cell, Sheet

TRAINING_RECORDINGS, HELD_OUT_RECORDINGS = 26, 4
STEPS = 1000  # a second


def trial(seed: int) -> dict[str, Any]:
    """The run's metrics."""
    config = {
        "seed": seed,
        "data": {"file": str(fetch("double_pendulum")), "part": ["Y_id", "Y_vad"]},
        "training": {"recordings": TRAINING_RECORDINGS},
        "forecast": {"steps": STEPS, "threshold": judging.THRESHOLD, "interval": 0},
        "output": {"states": "off"},
    }
    with tempfile.TemporaryDirectory() as folder:
        return hesn.train(config, out=Path(folder, "run"))


def row(method: str, scores: Sequence[dict[str, Any]], linear: dict[str, Any]) -> list[Cell]:
    """`scores` has an entry for each seed, and `linear` is the autoregression's."""
    mae = np.array([one["mae"] for one in scores], float)  # (seed, variable)
    mae[np.isnan(mae)] = np.inf  # the metrics hold None after a divergence
    ratios = summaries.geometric_mean((mae / linear["mae"]).T)
    valid = summaries.median([one["valid_steps"] for one in scores])
    return [method, summaries.median(ratios), summaries.extent(ratios), *np.median(mae, axis=0), valid]


def sheet(seeds: Sequence[int]) -> Sheet:
    runs = list(harness.run_cases("Double pendulum", trial, [(seed,) for seed in seeds]).values())
    first = runs[0]
    methods = {"hesn": runs} | {name: [scores] for name, scores in first["baselines"].items()}
    rows = [row(method, scores, first["baselines"]["autoregression"]) for method, scores in methods.items()]
    header = ["method", "ratio", "over seeds", *(f"MAE of {name}" for name in first["variables"]), "valid steps"]
    note = (
        f"Defaults, from {TRAINING_RECORDINGS} recordings at 1 kHz. {first['starts']} forecasts of {STEPS:,} steps in "
        f"the other {HELD_OUT_RECORDINGS}. Medians over {len(seeds)} seeds. The ratio is that of the MAE to the "
        "autoregression's, as a geometric mean over the variables. Valid steps say little here: the held-out swings "
        f"are small beside the threshold, {judging.THRESHOLD} standard deviations of the training rows."
    )
    return Sheet("Double pendulum", header, rows, note)
