"""Forecast rows that a model has not learnt from. Nothing here touches a folder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hesn_cli.analysis.baselines import baselines
from hesn_cli.analysis.origins import spread_origins
from hesn_cli.config.schema import Forecast
from hesn_cli.config.tasks import FreeRun, Task
from hesn_cli.data.recordings import Histories, Recordings
from hesn_cli.data.series import take
from hesn_cli.errors import InputError
from hesn_cli.fitting.folds import longest_history
from hesn_cli.network.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class Predictions:
    predicted: np.ndarray  # (start, step, variable)
    truth: np.ndarray
    start: np.ndarray  # predicted[k, 0] estimates u[start[k]]
    spread: np.ndarray | None = None  # as `predicted`: the standard deviation between the members of an ensemble
    lower: np.ndarray | None = None  # and the ends of the prediction interval
    upper: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Test:
    """Rows to forecast, and all else that their scores need."""

    task: Task
    settings: Forecast
    training: Recordings  # as the model saw them
    observed: Recordings  # the whole series, as the model sees it
    clean: Recordings  # the same without added noise, which is what forecasts are compared with
    first: np.ndarray  # (recording): how many of the first rows of each are not to be scored
    scored: list[int]  # the outputs that are scored. A free run predicts all of its inputs, whichever those are
    sigma: np.ndarray  # their standard deviations over the training rows: the unit of every normalised error
    names: list[str]
    steps: int
    dt: float = 1.0
    exponent: float | None = None

    @cached_property
    def limits(self) -> np.ndarray | None:
        u = self.training.inputs
        return np.array([u.min(axis=0), u.max(axis=0)]) if self.settings.bounded else None

    def stretches(self, model: Ensemble) -> list[tuple[int, int]]:
        """The rows that can be forecast: the held-out ones that have enough rows of their recording before them."""
        warm_up = max(longest_history(self.training), model.washout) + max(0, self.task.lead - 1)
        warm_up = max(warm_up, *(network.reservoir.memory or 0 for network in model.networks))
        spans = [
            (begin + max(first, warm_up), end)
            for (begin, end), first in zip(self.observed.spans(), self.first.tolist(), strict=True)
        ]
        if not (spans := [(begin, end) for begin, end in spans if begin < end]):
            raise InputError(
                f"no held-out recording is longer than the {warm_up} rows that a forecast starts from.",
                "training.steps",
            )
        return spans

    def predictions(self, model: Ensemble, *, intervals: bool = True) -> Predictions:
        stretches = self.stretches(model)
        if isinstance(self.task, FreeRun):
            origins = spread_origins(stretches, self.settings.starts, self.steps)
            rows = min(model.warm_up, int(self.observed.age[origins].max()))
            truth = take(self.clean.futures(origins, self.steps), self.scored)
            return self.free_run(model, self.observed.histories(origins, rows, self.steps), origins, truth, intervals)
        stretches = [(first, min(end, first + self.steps)) for first, end in stretches]
        origins, steps = np.array([first for first, _ in stretches]), max(end - first for first, end in stretches)
        estimates = np.full((len(origins), steps, len(self.scored)), np.nan)
        for estimate, (first, end) in zip(estimates, stretches, strict=True):
            estimate[: end - first] = estimates_of(model, self.observed, first, end)
        return self.with_intervals(model, estimates, self.clean.futures(origins, steps), origins, intervals)

    def free_run(
        self, model: Ensemble, histories: Histories, origins: np.ndarray, truth: np.ndarray, intervals: bool = True
    ) -> Predictions:
        forecast = model.forecast(histories, truth.shape[1], self.limits)
        spread = take(forecast.deviation, self.scored) if len(model.networks) > 1 and not model.by_median else None
        return self.with_intervals(model, forecast.values, truth, origins, intervals, spread)

    def with_intervals(
        self,
        model: Ensemble,
        values: np.ndarray,
        truth: np.ndarray,
        origins: np.ndarray,
        wanted: bool = True,
        spread: np.ndarray | None = None,
    ) -> Predictions:
        predicted = take(values, self.scored)
        if not (wanted and self.settings.interval and model.error_table):
            return Predictions(predicted, truth, origins, spread)
        levels = (1 + self.settings.interval * np.array([-1, 1])) / 2
        lower, upper = take(model.quantiles(values, levels, isinstance(self.task, FreeRun)), self.scored)
        return Predictions(predicted, truth, origins, spread, lower, upper)

    def baselines(self, predictions: Predictions) -> dict[str, np.ndarray]:
        """The same forecasts by simple methods, from the same information."""
        shape = predictions.predicted.shape
        if isinstance(self.task, FreeRun):
            found = baselines(self.training, self.observed, predictions.start, shape[1])
            return {name: take(forecasts, self.scored) for name, forecasts in found.items()}
        rows = np.minimum(predictions.start[:, None] + np.arange(shape[1]), len(self.observed) - 1)
        found = baselines(self.training, self.observed, rows.ravel(), 1, self.task.lead)
        return {name: estimates.reshape(shape) for name, estimates in found.items()}


def estimates_of(model: Ensemble, data: Recordings, first: int, end: int) -> np.ndarray:
    """The targets at the rows `first` to `end` of one recording, each from the rows up to `lead` before it."""
    lead = model.first.preprocessor.lead
    read = first - lead
    begin = read - min(model.warm_up - 1, data.age[read])
    rows = data.select([(begin, min(end, read + data.remaining[read] + 1))])
    return model.estimate(rows)[read - begin :][: end - first]
