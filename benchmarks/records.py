"""What the shipped configs reach on fresh seeds, and whether their long free runs stay on the attractor.

python -m benchmarks.records [CONFIG ...]
"""

import math
import sys
from functools import partial
from typing import Any

import numpy as np

import hesn_cli as hesn
from benchmarks import harness, judging, summaries
from benchmarks.trials import Trial
from hesn_cli.config import loader
from hesn_cli.data.datasets import fetch
from hesn_cli.report.sheets import Cell, Sheet

NRMSE_STEP = 84  # the customary lead for Mackey-Glass
ENSEMBLE_SEEDS, SANTA_FE_SEEDS = 5, 10
SANTA_FE_TRAINING, SANTA_FE_STEPS = 1000, 100
DIVERGED_NMSE = 1000

# Seeds, and long runs for each. The slowest come first, so that the workers finish together.
RECORDS = {
    "ks_best": (5, 4),
    "ks_large": (5, 4),
    "ks_noise_best": (5, 4),
    "ks_noise": (5, 0),
    "ks": (5, 0),
    "mackey_glass_best": (5, 20),
    "mackey_glass": (10, 0),
    "lorenz_best": (20, 20),
    "lorenz": (10, 0),
}


def trial(name: str, seed: int, long_runs: int) -> dict[str, Any]:
    run = Trial.of(loader.read(name), seed)
    found, errors = run.metrics, run.predictions.predicted - run.predictions.truth
    variance = run.experiment.series.u.var(axis=0).mean()
    nrmse = np.sqrt(np.mean(errors[:, NRMSE_STEP - 1] ** 2) / variance)
    return found | {"nrmse": nrmse, "stayed": stayed(run, long_runs) if long_runs else []}


def stayed(run: Trial, long_runs: int) -> list[bool]:
    """Whether each of some long free runs stays on the attractor."""
    series, observed = run.experiment.series, run.experiment.observed.inputs
    starts = judging.held_out_starts(observed, len(run.experiment.training), long_runs, 1)
    steps = math.ceil(judging.LONG_RUN / (run.metrics["lyapunov_exponent"] * series.dt))
    runs = hesn.Model(run.model).forecast(judging.before(observed, starts, run.model.warm_up), steps)
    return [judging.on_attractor(one, series.u) for one in runs]


def row(name: str, trials: list[dict[str, Any]]) -> list[Cell]:
    valid = [one["valid_steps"] for one in trials]
    lyapunov_times = np.median([one["valid_lyapunov_times"] for one in trials])
    long_runs = [outcome for one in trials for outcome in one["stayed"]]
    nrmse = np.median([one["nrmse"] for one in trials])
    return [
        name,
        len(trials),
        np.median(valid),
        summaries.quartiles(valid),
        lyapunov_times,
        nrmse,
        f"{sum(long_runs)} of {len(long_runs)}" if long_runs else "-",
    ]


def records(names: list[str]) -> Sheet:
    cases = [(name, seed, RECORDS[name][1]) for name in names for seed in harness.fresh_seeds(RECORDS[name][0])]
    found = harness.run_cases("Records", trial, cases)
    rows = [row(name, [one for case, one in found.items() if case[0] == name]) for name in reversed(names)]
    header = [
        "config",
        "seeds",
        "valid steps",
        "quartiles",
        "Lyapunov times",
        f"NRMSE at step {NRMSE_STEP}",
        "long runs that stayed",
    ]
    return Sheet(
        "Records", header, rows, "Medians over seeds, each the median of 20 held-out starts, at threshold 0.4."
    )


def ensembles() -> Sheet:
    noisy = loader.read("lorenz").changed({"model": {}, "training": {}, "data.noise": 0.05}, "")
    cases = {name: loader.read(name) for name in ("lorenz", "mackey_glass")} | {
        "Lorenz with noise 0.05, defaults": noisy
    }
    rows: list[list[Cell]] = []
    for label, draft in cases.items():
        five = draft.changed({"model.ensemble": 5}, "")
        found = [Trial.of(five, seed).metrics for seed in harness.fresh_seeds(ENSEMBLE_SEEDS)]
        valid, trusted = (np.ravel([one[f"{key}_steps_by_start"] for one in found]) for key in ("valid", "trusted"))
        rows.append(
            [
                label,
                np.median(valid),
                np.median(trusted),
                100 * np.mean(trusted <= valid),
                np.corrcoef(valid, trusted)[0, 1],
            ]
        )
    header = ["config", "valid steps", "trusted steps", "trust held, %", "correlation"]
    return Sheet("Ensembles of five", header, rows, f"Over {ENSEMBLE_SEEDS} seeds x 20 held-out starts.")


def santa_fe_nmse(settings: str, seed: int) -> float:
    u = np.load(fetch("laser")).astype(float)
    training, truth = u[:SANTA_FE_TRAINING], u[SANTA_FE_TRAINING:][:SANTA_FE_STEPS]
    if settings == "defaults":
        forecast = hesn.fit(training, horizon=SANTA_FE_STEPS, seed=seed).forecast(training, SANTA_FE_STEPS)
    else:
        forecast = Trial.of(loader.read("santa_fe"), seed).predictions.predicted[0]
    return float(np.fmin(np.mean((forecast - truth) ** 2) / truth.var(), DIVERGED_NMSE))


def santa_fe() -> Sheet:
    rows: list[list[Cell]] = []
    for settings in "defaults", "santa_fe.yaml":
        cases = [(settings, seed) for seed in harness.fresh_seeds(SANTA_FE_SEEDS)]
        errors = list(harness.run_cases(f"Santa Fe, {settings}", santa_fe_nmse, cases).values())
        rows.append([settings, *np.percentile(errors, [50, 25, 75]), min(errors)])
    note = (
        f"NMSE of the {SANTA_FE_STEPS} samples over {SANTA_FE_SEEDS} seeds; "
        f"a diverged run counts as {DIVERGED_NMSE:,}. The competition's winner reached 0.028."
    )
    return Sheet("Santa Fe laser", ["settings", "median", "lower quartile", "upper quartile", "best"], rows, note)


if __name__ == "__main__":
    others = {"ensembles": ensembles, "santa_fe": santa_fe}
    asked = sys.argv[1:] or [*RECORDS, *others]
    names = [name for name in asked if name not in others]
    parts = ({"records": partial(records, names)} if names else {}) | {
        key: others[key] for key in others if key in asked
    }
    with harness.publishing() as publish:
        for stem, make in parts.items():
            publish(stem, make())
