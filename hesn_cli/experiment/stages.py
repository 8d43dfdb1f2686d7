"""The stages of a run, as functions from values to values. Nothing here touches the run folder."""

from dataclasses import dataclass

import numpy as np

from hesn_cli.analysis.windows import Windows
from hesn_cli.config.schema import Config
from hesn_cli.config.sources import DataFile, System
from hesn_cli.data import files, systems
from hesn_cli.data.series import Series
from hesn_cli.machine import require_memory
from hesn_cli.network import training
from hesn_cli.network.model import Model


@dataclass(frozen=True, eq=False)
class Predictions:
    predicted: np.ndarray  # (start, step, variable)
    truth: np.ndarray
    start: np.ndarray  # predicted[k, 0] estimates u[start[k]]


def check_memory(config: Config, variables: int) -> None:
    training.check_memory(config.model, variables)
    check_forecast_memory(config, variables)


def check_forecast_memory(config: Config, variables: int) -> None:
    require_memory(
        8.0 * 5 * config.forecast.starts * config.forecast_rows * variables, "the forecasts", "forecast.steps"
    )


def read_file(config: Config) -> Series | None:
    return files.read(config.data) if isinstance(config.data, DataFile) else None


def generate(config: Config) -> Series:
    assert isinstance(config.data, System)
    needed = config.forecast_rows + config.forecast.starts * 100  # keeps the starts apart
    return systems.generate(config.data, config.training_rows + max(config.data.held_out, needed), config.seed)


def fit(config: Config, series: Series) -> Model:
    return training.fit(observed(config, series)[: config.training_rows], config)


def forecast(config: Config, series: Series, model: Model) -> Predictions:
    windows = Windows.spread(
        config.training_rows, len(series.u), config.forecast.starts, config.forecast_rows, config.training.washout or 0
    )
    predicted = model.run_free(windows.histories(observed(config, series)), windows.steps)
    return Predictions(predicted, windows.truth(series.u), windows.starts)


def observed(config: Config, series: Series) -> np.ndarray:
    return series.observed(config.data.noise, config.seed)
