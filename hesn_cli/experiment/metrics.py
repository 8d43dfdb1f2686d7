"""The contents of metrics.json. They depend on the config and the version alone: no paths, dates or timings."""

import warnings
from typing import Any

import numpy as np

from hesn_cli.analysis.scores import Scores, accuracy, log_error, normalised_errors, score, trusted_steps
from hesn_cli.analysis.statistics import beats
from hesn_cli.config.schema import Config
from hesn_cli.config.systems import System
from hesn_cli.data.series import Series
from hesn_cli.errors import DivergedError
from hesn_cli.experiment import exponents, stages
from hesn_cli.experiment.stages import Predictions
from hesn_cli.network.model import Model
from hesn_cli.version import __version__

Metrics = dict[str, Any]
Rivals = dict[str, np.ndarray]  # forecasts by the baselines

BLOCKS = 20


def measure(
    config: Config, series: Series, model: Model, predictions: Predictions, *, baselines: bool = True
) -> Metrics:
    sigma = series.sigma(config.training_rows)
    rivals = stages.baselines(config, series, predictions) if baselines else {}
    return {
        "name": config.name,
        "version": __version__,
        "status": "ok",
        "reason": None,
        "mode": config.forecast.mode,
        "nodes": model.reservoir.nodes,
        "windows": model.reservoir.windows,
        "members": len(model.members),
        "ridge": model.ridge,
        "solver": model.members[0].solver,
        "variables": series.target_names,
        "differenced": [series.names[index] for index in np.array(series.inputs)[model.coding.differenced]],
        "dt": series.dt,
        **(
            _free_run(config, series, predictions, sigma, rivals)
            if config.runs_free
            else one_step(config, predictions, sigma, rivals)
        ),
        **({"exponents": exponents.of_model(config, series, model, 1)} if config.forecast.exponent else {}),
    }


def _free_run(config: Config, series: Series, predictions: Predictions, sigma: np.ndarray, rivals: Rivals) -> Metrics:
    def scored(predicted: np.ndarray) -> Scores:
        return score(predicted, predictions.truth, sigma, config.forecast.threshold, config.forecast.horizons)

    scores, others = scored(predictions.predicted), {name: scored(rival) for name, rival in rivals.items()}
    data, starts = config.data, len(predictions.start)
    exponent = exponents.largest(data.dynamics) if isinstance(data, System) else data.lyapunov_exponent
    diverged = scores.diverged_at[scores.diverged_at > 0]
    metrics: Metrics = {
        "lyapunov_exponent": exponent,
        "starts": starts,
        "steps": scores.steps,
        "threshold": config.forecast.threshold,
        **_valid_time(scores, series.dt, exponent),
        "log_error": log_error(normalised_errors(predictions.predicted, predictions.truth, sigma)[:, : scores.steps]),
        "horizons": scores.horizons,
        **_by_variable(scores),
        "diverged_starts": len(diverged),
        "diverged_step": None,
    }
    if lost := len(diverged):
        first = metrics["diverged_step"] = int(diverged.min())
        metrics["reason"] = f"{lost} of {starts} forecasts diverged, the first at step {first}"
        metrics["status"] = "diverged" if 2 * lost >= starts else "ok"
    if predictions.spread is not None:
        trusted = np.minimum(trusted_steps(predictions.spread, sigma, config.forecast.threshold), scores.steps)
        metrics["trusted_steps"], metrics["trusted_steps_by_start"] = float(np.median(trusted)), trusted.tolist()
        metrics["trust_held"] = float((trusted <= scores.valid_steps).mean())
    if others:
        metrics["baselines"] = {
            name: {"valid_steps": float(np.median(other.valid_steps)), **_by_variable(other)}
            for name, other in others.items()
        }
        metrics["not_beaten"] = [
            name for name, other in others.items() if not beats(scores.valid_steps, other.valid_steps)
        ]
    return metrics


def _by_variable(scores: Scores) -> Metrics:
    with warnings.catch_warnings(action="ignore"):  # a horizon may have no measured value in any start
        rmse = (np.nanmedian if np.isnan(scores.rmse).any() else np.median)(scores.rmse, axis=0)
    effective = np.median(scores.effective_steps, axis=0)
    return {"effective_steps": effective.tolist(), "mse": _finite(rmse**2), "rmse": _finite(rmse)}


def one_step(config: Config, predictions: Predictions, sigma: np.ndarray, rivals: Rivals) -> Metrics:
    estimates, truth = predictions.predicted[0], predictions.truth[0]

    def listed(scores: dict[str, np.ndarray]) -> Metrics:
        return {name: _finite(values) for name, values in scores.items()}

    def by_block(estimates: np.ndarray) -> np.ndarray:
        """Errors close in time are not independent, so whole blocks are compared."""
        return np.array([np.nansum(block, axis=0) for block in np.array_split(np.abs(estimates - truth), BLOCKS)]).T

    scores = accuracy(estimates, truth)
    relative = scores["mae"] / sigma
    metrics: Metrics = {"lead": config.forecast.lead, "steps": len(truth), **listed(scores)}
    metrics["normalised_mae"] = None if np.isnan(relative).all() else _finite(np.nanmean(relative))
    if rivals:
        ours, theirs = by_block(estimates), {name: by_block(rival[0]) for name, rival in rivals.items()}
        metrics["baselines"] = {name: listed(accuracy(rival[0], truth)) for name, rival in rivals.items()}
        metrics["not_beaten"] = [
            [name for name in rivals if not beats(-ours[target], -theirs[name][target])] for target in range(len(ours))
        ]
    return metrics


def without_a_model(config: Config, error: DivergedError) -> Metrics:
    return {
        "name": config.name,
        "version": __version__,
        "status": "diverged",
        "mode": config.forecast.mode,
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


def _finite(values: np.ndarray | np.floating) -> Any:
    """As plain lists, with None for what JSON cannot hold."""
    return np.where(np.isfinite(values), np.asarray(values, object), np.array(None)).tolist()
