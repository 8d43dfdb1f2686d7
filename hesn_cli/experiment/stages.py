"""The stages of a run, as functions from values to values. Nothing here touches the run folder."""

from dataclasses import dataclass

import numpy as np

from hesn_cli.analysis.windows import Windows
from hesn_cli.config.schema import Config
from hesn_cli.config.sources import System
from hesn_cli.data import systems
from hesn_cli.data.series import Series
from hesn_cli.network import training
from hesn_cli.network.model import Model


@dataclass(frozen=True, eq=False)
class Predictions:
    predicted: np.ndarray  # (start, step, variable)
    truth: np.ndarray
    start: np.ndarray  # predicted[k, 0] estimates u[start[k]]


def generate(config: Config) -> Series:
    assert isinstance(config.data, System)
    return systems.generate(config.data, config.series_rows, config.seed)


def fit(config: Config, series: Series) -> Model:
    return training.fit(training_rows(config, series), config)


def training_rows(config: Config, series: Series) -> np.ndarray:
    return observed(config, series)[: config.training_rows]


def forecast(config: Config, series: Series, model: Model) -> Predictions:
    windows = Windows.spread(
        config.training_rows, len(series.u), config.forecast.starts, config.forecast_rows, config.training.washout or 0
    )
    predicted = model.run_free(windows.histories(observed(config, series)), windows.steps)
    return Predictions(predicted, windows.truth(series.u), windows.starts)


def observed(config: Config, series: Series) -> np.ndarray:
    return series.observed(config.data.noise, config.seed)
