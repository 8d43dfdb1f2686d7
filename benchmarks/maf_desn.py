"""The MAF-DESN paper's comparison, on our three tasks: five networks, the baselines and, with PyTorch, an LSTM."""

import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from hesn_cli.network.coding import Coding

from hesn_cli.analysis.scores import accuracy
from hesn_cli.analysis.statistics import median_interval
from hesn_cli.cli.common import boundary
from hesn_cli.experiment import stages
from hesn_cli.experiment.stored import Run
from hesn_cli.report.sheets import Cell, Sheet
from hesn_cli.studies.comparison import REPORTED_SEED, Study
from hesn_cli.studies.engines import Cluster

TASKS = {"laser": "Laser", "exchange_rates": "Exchange rates", "beijing_pm25": "Beijing PM2.5"}
OUT = Path("runs/paper")


def row(
    label: str, scores: Sequence[dict[str, Any]], persistence: dict[str, Any], seconds: Sequence[float] = ()
) -> list[Cell]:
    """With several targets, MAE and R² are their means, and the ratio is that of the worst."""
    mae = median_interval([np.mean(one["mae"]) for one in scores])
    ratio = np.median([np.divide(one["mae"], persistence["mae"]) for one in scores], axis=0).max()
    r2 = np.median([np.mean(one["r2"]) for one in scores])
    interval = [f"{value:.4g}" if len(scores) > 1 else "-" for value in mae[1:]]
    return [
        label,
        f"{mae[0]:.4g}",
        *interval,
        f"{r2:.4f}",
        f"{ratio:.3f}",
        float(np.median(seconds)) if seconds else None,
    ]


def fit_seconds(run: Run) -> list[float]:
    def once(seed: int) -> float:
        began = time.perf_counter()
        stages.fit(run.config.model_copy(update={"seed": seed}), run.series)
        return time.perf_counter() - began

    return [once(seed) for seed in range(5)]


def lstm_scores(run: Run, seeds: int) -> tuple[list[dict[str, Any]], list[float]]:
    from benchmarks import lstm

    samples, u = stages.training_samples(run.config, run.series), stages.observed(run.config, run.series)
    coding, first = Coding.of(samples, run.config.training, 1), run.config.training_rows
    task = coding.read(samples.inputs), coding.wanted(samples)
    settings = min(lstm.CANDIDATES, key=lambda candidate: lstm.train(*task, candidate, seed=9000)[1])
    scores, seconds = [], []
    for seed in range(REPORTED_SEED, REPORTED_SEED + seeds):
        began = time.perf_counter()
        network, _ = lstm.train(*task, settings, seed)
        seconds.append(time.perf_counter() - began)
        estimates = coding.estimates(network.outputs(coding.read(u)), u)[first - 1 : -1]
        scores.append(accuracy(estimates, run.predictions.truth[0]))
    return scores, seconds


def sheet(task: str) -> Sheet:
    study = Study.shipped("maf_desn", OUT, Cluster(), [], name=task, config=task)
    runs = {label: study.rerun(label, REPORTED_SEED) for label in study.variants}
    baselines = runs["ESN"].metrics["baselines"]
    persistence, rows = baselines["persistence"], []
    for label, run in runs.items():
        scores = [result["metrics"] for result in study.results(label)]
        scores = [
            one if one["status"] == "ok" else {"mae": [np.inf] * len(persistence["mae"]), "r2": [-np.inf]}
            for one in scores
        ]
        rows.append(row(label, scores, persistence, fit_seconds(run)))
    if find_spec("torch"):
        scores, seconds = lstm_scores(runs["ESN"], study.plan.seeds)
        rows.append(row("LSTM", scores, persistence, seconds))
    rows += [row(name, [scores], persistence) for name, scores in baselines.items()]
    published = ", ".join(f"{name.upper()} {value}" for name, value in study.plan.published.get(task, {}).items())
    note = f"Medians over {study.plan.seeds} seeds." + f" The paper's MAF-DESN: {published}." * bool(published)
    header = ["model", "MAE", "95% from", "to", "R²", "MAE / persistence's", "seconds to fit"]
    return Sheet(
        TASKS[task], header, rows, note + " PyTorch is not installed, so there is no LSTM." * (not find_spec("torch"))
    )


if __name__ == "__main__":
    with boundary(as_json=False) as reply:
        for name in TASKS:
            (table := sheet(name)).write(OUT / f"maf_desn_{name}")
            reply({}, table.terminal())
