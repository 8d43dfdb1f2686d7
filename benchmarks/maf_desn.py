"""The MAF-DESN paper's comparison, on our three tasks: five networks, the baselines and, with PyTorch, an LSTM."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.timing import timed
from hesn_cli.analysis.scores import accuracy
from hesn_cli.analysis.statistics import median_interval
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
        experiment = stages.Experiment(run.config.model_copy(update={"seed": seed}), run.series)
        return timed(experiment.fit)[1]

    return [once(seed) for seed in range(5)]


def lstm_scores(run: Run, seeds: int) -> tuple[list[dict[str, Any]], list[float]]:
    from benchmarks import lstm

    training, observed = run.experiment.training, run.experiment.observed
    preprocessor = run.model.first.preprocessor
    task = preprocessor.transform(training), preprocessor.targets(training)[:-1, 0]  # the last row has no target
    settings = min(lstm.CANDIDATES, key=lambda candidate: lstm.train(*task, candidate, seed=9000)[1])
    scores, seconds = [], []
    for seed in range(REPORTED_SEED, REPORTED_SEED + seeds):
        (network, _), elapsed = timed(partial(lstm.train, *task, settings, seed))
        seconds.append(elapsed)
        outputs = network.outputs(preprocessor.transform(observed))
        estimates = preprocessor.estimates(outputs, observed.inputs)[len(training) - 1 : -1]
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
    with harness.publishing(OUT) as publish:
        for name in TASKS:
            publish(f"maf_desn_{name}", sheet(name))
