"""What the shipped configs reach on fresh seeds, and whether their long free runs stay on the attractor.

python -m benchmarks.records [CONFIG ...]
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from hesn_cli.analysis.windows import Windows
from hesn_cli.network.model import Model

from hesn_cli import machine
from hesn_cli.cli.common import boundary
from hesn_cli.config import loader
from hesn_cli.config.schema import Config
from hesn_cli.data.series import Series
from hesn_cli.experiment import metrics, stages
from hesn_cli.experiment.claims import Destination
from hesn_cli.experiment.identity import identify, read_file
from hesn_cli.linalg import threads
from hesn_cli.report.sheets import Cell, Sheet
from hesn_cli.studies import space, tune
from hesn_cli.studies.engines import Cluster

OUT = Path("runs/records")
FRESH = 2000  # no setting was chosen on seeds from here on
LONG_RUN = 1000  # Lyapunov times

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


def fitted(draft: loader.Draft, seed: int) -> tuple[Config, Series, Model]:
    config = draft.changed({"seed": seed}, "").validated()
    config = identify(config, file := read_file(config)).config
    series = file or stages.generate(config)
    return config, series, stages.fit(config, series)


def trial(name: str, seed: int, long_runs: int) -> dict[str, Any]:
    config, series, model = fitted(loader.read(name), seed)
    predictions = stages.forecast(config, series, model)
    found = metrics.measure(config, series, model, predictions, baselines=False)
    found["nrmse_84"] = np.sqrt(
        np.mean((predictions.predicted - predictions.truth)[:, 83] ** 2) / series.u.var(axis=0).mean()
    )
    found["stayed"] = []
    if long_runs:
        windows = Windows.spread(config.training_rows, len(series.u), long_runs, 1, config.training.washout or 0)
        steps = math.ceil(LONG_RUN / (found["lyapunov_exponent"] * series.dt))
        runs, _ = stages.run_free(config, series, model, windows.histories(stages.observed(config, series)), steps)
        found["stayed"] = [on_attractor(run, series.u) for run in runs]
    return found


def on_attractor(run: np.ndarray, u: np.ndarray) -> bool:
    """Within the data's range plus 15%, and in its last tenth as variable as the data, within 20%."""
    margin = 0.15 * np.ptp(u, axis=0)
    inside = ((run >= u.min(axis=0) - margin) & (run <= u.max(axis=0) + margin)).all()
    return bool(inside and abs(run[-len(run) // 10 :].std(axis=0).mean() / u.std(axis=0).mean() - 1) < 0.2)


def row(name: str, trials: list[dict[str, Any]]) -> list[Cell]:
    low, median, high = np.percentile([one["valid_steps"] for one in trials], [25, 50, 75])
    lyapunov_times = np.median([one["valid_lyapunov_times"] for one in trials])
    stayed = [outcome for one in trials for outcome in one["stayed"]]
    nrmse = np.median([one["nrmse_84"] for one in trials])
    return [
        name,
        len(trials),
        median,
        f"{low:,.0f} to {high:,.0f}",
        lyapunov_times,
        nrmse,
        f"{sum(stayed)} of {len(stayed)}" if stayed else "-",
    ]


def records(names: list[str]) -> Sheet:
    with ProcessPoolExecutor(machine.cores(), get_context("spawn"), threads.limit_threads, (1,)) as pool:
        futures = {
            name: [pool.submit(trial, name, FRESH + k, RECORDS[name][1]) for k in range(RECORDS[name][0])]
            for name in names
        }
        rows = [row(name, [future.result() for future in own]) for name, own in reversed(futures.items())]
    header = [
        "config",
        "seeds",
        "valid steps",
        "quartiles",
        "Lyapunov times",
        "NRMSE at step 84",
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
        runs = (fitted(draft.changed({"model.ensemble": 5}, ""), seed) for seed in range(FRESH, FRESH + 5))
        found = [metrics.measure(*run, stages.forecast(*run), baselines=False) for run in runs]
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
    return Sheet("Ensembles of five", header, rows, "Over 5 seeds x 20 held-out starts.")


def santa_fe() -> Sheet:
    shipped = loader.read("santa_fe")
    plain = shipped.changed({"model": {}, "training": {"steps": 1000, "washout": 50}, "forecast.bounded": False}, "")
    draft = plain.changed({"forecast.bounded": True}, "")
    searched = space.space(draft, draft.validated(), [], [])
    tuned = tune.tune(draft, searched, tune.Budget(200, 3, 4), Cluster(), Destination(root=OUT))
    rows: list[list[Cell]] = []
    cases = {
        "defaults": plain,
        "defaults, bounded": draft,
        "bounded, after hesn tune": loader.read(tuned.best_file),
        "santa_fe.yaml, one network": shipped.changed({"model.ensemble": 1}, ""),
        "santa_fe.yaml": shipped,
    }
    for label, own in cases.items():
        errors = []
        for seed in range(FRESH, FRESH + 10):
            predictions = stages.forecast(*fitted(own, seed))
            nmse = np.mean((predictions.predicted - predictions.truth) ** 2) / predictions.truth.var()
            errors.append(np.fmin(nmse, 1e3))
        rows.append([label, *np.percentile(errors, [50, 25, 75]), min(errors)])
    note = (
        "NMSE of the 100 samples over 10 seeds; a diverged run counts as 1,000. The competition's winner reached 0.028."
    )
    return Sheet("Santa Fe laser", ["settings", "median", "lower quartile", "upper quartile", "best"], rows, note)


if __name__ == "__main__":
    others = {"ensembles": ensembles, "santa_fe": santa_fe}
    asked = sys.argv[1:] or [*RECORDS, *others]
    names = [name for name in asked if name not in others]
    parts = ({"records": partial(records, names)} if names else {}) | {
        key: others[key] for key in others if key in asked
    }
    with boundary(as_json=False) as reply:
        for stem, make in parts.items():
            (sheet := make()).write(OUT / stem)
            reply({}, sheet.terminal())
