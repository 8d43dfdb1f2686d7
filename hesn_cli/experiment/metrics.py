"""The contents of metrics.json. They depend on the config alone: no paths, dates or timings."""

import math
from typing import Any

import numpy as np

from hesn_cli.analysis.scores import Scores, score
from hesn_cli.config.schema import Config
from hesn_cli.config.sources import System
from hesn_cli.data.series import Series, spread
from hesn_cli.errors import DivergedError
from hesn_cli.experiment import exponents
from hesn_cli.experiment.stages import Predictions
from hesn_cli.network.model import Model

Metrics = dict[str, Any]


def measure(config: Config, series: Series, model: Model, predictions: Predictions) -> Metrics:
    sigma = spread(series.u[: config.training_rows])
    forecast = config.forecast
    scores = score(predictions.predicted, predictions.truth, sigma, forecast.threshold, forecast.horizons)
    data = config.data
    exponent = (
        exponents.largest(data.model_copy(update={"noise": 0.0}))
        if isinstance(data, System)
        else data.lyapunov_exponent
    )
    diverged = scores.diverged_at[scores.diverged_at > 0]
    starts = len(predictions.start)
    mse = np.median(scores.mse, axis=0)
    return {
        "name": config.name,
        "status": "diverged" if 2 * len(diverged) >= starts else "ok",
        "reason": f"{len(diverged)} of {starts} forecasts diverged, the first at step {diverged.min()}"
        if len(diverged)
        else None,
        "mode": forecast.mode,
        "nodes": model.reservoir.nodes,
        "ridge": model.ridge,
        "solver": model.solver,
        "variables": list(series.names),
        "dt": series.dt,
        "lyapunov_exponent": exponent,
        "starts": starts,
        "steps": scores.steps,
        "threshold": forecast.threshold,
        **_valid_time(scores, series.dt, exponent),
        "effective_steps": np.median(scores.effective_steps, axis=0).tolist(),
        "horizons": scores.horizons,
        "mse": _finite(mse),
        "rmse": _finite(np.sqrt(mse)),
        "diverged_starts": len(diverged),
        "diverged_step": int(diverged.min()) if len(diverged) else None,
        **({"exponents": exponents.of_model(config, series, model, 1)} if forecast.exponent else {}),
    }


def without_a_model(config: Config, error: DivergedError) -> Metrics:
    return {
        "name": config.name,
        "status": "diverged",
        "reason": str(error),
        "diverged_step": error.step,
        "valid_steps": 0,
    }


def _valid_time(scores: Scores, dt: float, exponent: float | None) -> Metrics:
    lower, median, upper = np.percentile(scores.valid_steps, [25, 50, 75]).tolist()
    units = {
        "valid_steps": 1,
        "valid_time": dt,
        "valid_lyapunov_times": exponent and exponent * dt,
    }
    metrics: Metrics = {}
    for name, per_step in units.items():
        metrics[name] = per_step and median * per_step
        metrics[f"{name}_quartiles"] = per_step and [lower * per_step, upper * per_step]
    metrics["valid_steps_by_start"] = scores.valid_steps.tolist()
    metrics["still_valid_starts"] = int((scores.valid_steps == scores.steps).sum())
    return metrics


def _finite(table: np.ndarray) -> list[list[float | None]]:
    """JSON has no infinity."""
    return [[value if math.isfinite(value) else None for value in row] for row in table.tolist()]
