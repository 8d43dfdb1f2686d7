"""The stages of a run, as functions from values to values. Nothing here touches the run folder."""

from dataclasses import dataclass

import numpy as np

from hesn_cli import progress
from hesn_cli.analysis.windows import Windows
from hesn_cli.config.schema import Config
from hesn_cli.config.systems import System
from hesn_cli.data import systems
from hesn_cli.data.series import Samples, Series, take
from hesn_cli.errors import InputError
from hesn_cli.network import linear, training
from hesn_cli.network.model import Model


@dataclass(frozen=True, eq=False)
class Predictions:
    predicted: np.ndarray  # (start, step, variable)
    truth: np.ndarray
    start: np.ndarray  # predicted[k, 0] estimates u[start[k]]
    spread: np.ndarray | None = None  # as `predicted`: the standard deviation between the members of an ensemble


def generate(config: Config) -> Series:
    assert isinstance(config.data, System)
    return systems.generate(config.data, config.series_rows, config.seed)


def fit(config: Config, series: Series) -> Model:
    return training.fit(training_samples(config, series), config, lead(config))


def lead(config: Config) -> int | None:
    return None if config.runs_free else config.forecast.lead


def training_samples(config: Config, series: Series) -> Samples:
    """A free run must predict all of its inputs, whichever of them are scored."""
    if config.runs_free and (series.categories or not set(series.targets) <= set(series.inputs)):
        reason = "text inputs" if series.categories else "targets that are not among data.columns"
        raise InputError(f"a free run cannot have {reason}. Set forecast.mode to one_step.", "forecast.mode")
    targets = series.inputs if config.runs_free else series.targets
    return series.samples(targets, config.data.noise, config.seed)[: config.training_rows]


def observed(config: Config, series: Series) -> np.ndarray:
    return take(series.observed(config.data.noise, config.seed), series.inputs)


def forecast(config: Config, series: Series, model: Model) -> Predictions:
    u, first, washout = observed(config, series), config.training_rows, config.training.washout or 0
    if not config.runs_free:
        end = min(len(u), first + config.forecast_rows)
        return Predictions(
            model.estimate(u, first, end, washout)[None], series.truth[None, first:end], np.array([first])
        )
    windows = Windows.spread(first, len(u), config.starts, config.forecast_rows, washout)
    predicted, spread = run_free(config, series, model, windows.histories(u), windows.steps)
    return Predictions(
        scored(predicted, series),
        windows.truth(series.truth),
        windows.starts,
        None if spread is None else scored(spread, series),
    )


def run_free(
    config: Config, series: Series, model: Model, histories: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """As the config's `forecast` section says. `series` is the one that the model learnt from."""
    within = observed(config, series)[: config.training_rows] if config.forecast.bounded else None
    return model.run_free(histories, steps, config.forecast.gain, within)


def scored(forecasts: np.ndarray, series: Series) -> np.ndarray:
    """The targets, out of a free run's forecasts of every input."""
    return take(forecasts, [series.inputs.index(target) for target in series.targets])


def baselines(
    config: Config, series: Series, predictions: Predictions, learnt_from: Series | None = None
) -> dict[str, np.ndarray]:
    """The same forecasts by simple methods, from the same information."""
    samples, shape = training_samples(config, learnt_from or series), predictions.predicted.shape
    u, first, washout = observed(config, series), int(predictions.start[0]), config.training.washout or 0
    mean = scored(samples.inputs.mean(axis=0), series) if config.runs_free else np.nanmean(samples.targets, axis=0)
    found = {"mean": np.broadcast_to(mean, shape)}
    if set(series.targets) <= set(series.inputs):
        last = predictions.start[:, None] - config.forecast.lead + (0 if config.runs_free else np.arange(shape[1]))
        found["persistence"] = np.broadcast_to(scored(u[last], series), shape)
    if u.shape[1] > linear.MAX_INPUTS:
        return found
    with progress.muted():
        model = Model((linear.autoregression(samples, config.training, lead(config)),))
        if config.runs_free:
            return found | {"autoregression": forecast(config, series, model).predicted}
        return found | {"autoregression": model.estimate(u, first, first + shape[1], washout)[None]}
