"""The one trial function, which every engine runs. It uses the very stages of `hesn train`."""

from collections.abc import Iterator

import numpy as np

from hesn_cli import progress
from hesn_cli.analysis.scores import score
from hesn_cli.config.schema import Config
from hesn_cli.config.tasks import FreeRun
from hesn_cli.data.series import Series
from hesn_cli.errors import DivergedError, HesnError, InputError, TooLargeError
from hesn_cli.experiment import metrics, objectives, stages
from hesn_cli.experiment.stages import Experiment
from hesn_cli.fitting import fit
from hesn_cli.studies.store import Store
from hesn_cli.studies.trials import Batch, Fault, Group, Result, Trial
from hesn_cli.systems.system import System


def series_of(trial: Trial) -> Series:
    if isinstance(trial.config.data, System):
        return stages.series_of(trial.config)
    try:
        series = stages.series_of(trial.config)
    except InputError as error:  # the command has read it, so the settings are not to blame
        raise OutOfReachError(f"a worker could not read the data: {error}") from None
    if series.checksum != trial.point.identity.checksum:
        raise StaleDataError("the data file has changed since the sweep began.")
    return series


class StaleDataError(HesnError):
    """No fault of the trial's, so it is not recorded as its result. No other trial could run either."""


class OutOfReachError(HesnError):
    """This machine cannot read the data file, though another may."""


def run_batch(batch: Batch, store: Store) -> list[str]:
    """Store the result of each trial that has none. Return the cause of each fault that left one missing."""
    causes = []
    for group in batch:
        if missing := [trial for trial in group if not store.has(trial)]:
            for trial, result in zip(missing, run_group(missing), strict=True):
                if isinstance(result, Fault):
                    causes.append(result.cause)
                else:
                    store.put(trial, result)
    return causes


def run_group(group: Group, file: Series | None = None) -> list[Result | Fault]:
    """`file` is the series, for a worker that cannot see the data file itself."""
    results: list[Result | Fault] = []
    try:
        with progress.muted():
            for trial, scores in zip(group, _scores(group, file), strict=True):
                results.append(trial.result(scores))
    except StaleDataError:
        raise
    except Exception as error:  # a row with its reason, rather than the end of the sweep
        if len(group) == 1:
            return [_fault_behind(error) or group[0].result(_failure(group[0].config, error))]
    # One at a time, and outside the handler, which would keep the failed attempt's memory.
    return results + [run_group([trial], file)[0] for trial in group[len(results) :]]


def _scores(group: Group, file: Series | None) -> Iterator[metrics.Metrics]:
    experiments = [Experiment(trial.config, file or series_of(trial)) for trial in group]
    if group[0].point.inside:
        yield from map(_validated, experiments)
        return
    by_ridge = {experiment.config.training.ridge: experiment.config for experiment in experiments}
    first = experiments[0]
    fitted = dict(zip(by_ridge, fit.fit_each(first.training, first.config.task, list(by_ridge.values())), strict=True))
    for experiment in experiments:
        (config, model), test = experiment.named(fitted[experiment.config.training.ridge]), experiment.test
        yield metrics.measure(config.name, test, model, test.predictions(model, intervals=False), baselines=False)


def _validated(experiment: Experiment) -> metrics.Metrics:
    """Scores from the folds of the training rows, as they were measured. No other row is looked at."""
    config = experiment.config
    folds, forecasts, networks = fit.validate(experiment.training, config.task, config)
    found = {
        "status": "ok",
        "reason": None,
        "mode": config.task.mode,
        "ridge": networks[0]["ridge"],
        "steps": folds.steps,
    }
    found["log_error"] = float(np.mean([folds.loss(*pair) for pair in forecasts]))
    if config.forecast.score:
        found |= objectives.measure(config.forecast.score, experiment.fit()[1], experiment.training)
    if not isinstance(config.task, FreeRun):
        return found | {"normalised_mae": float(np.mean([folds.errors(*pair) for pair in forecasts]))}
    valid = [
        score(values, fold.truth, folds.sigma, config.forecast.threshold).valid_steps for fold, values in forecasts
    ]
    return found | {"valid_steps": float(np.median(np.concatenate(valid)))}


def _fault_behind(error: BaseException | None) -> Fault | None:
    """The fault of the machine that led to an error, if one did. Libraries often wrap it in an error of their own."""
    while error is not None:
        message = " ".join(str(error).split())
        if isinstance(error, OutOfReachError | TooLargeError):
            return Fault(message)
        if isinstance(error, MemoryError):
            return Fault(f"a worker ran out of memory. {message}".strip())
        if isinstance(error, OSError | ImportError | SystemError) or "can't start new thread" in message:
            return Fault(f"a worker met {type(error).__name__}: {message}")
        error = error.__cause__ or error.__context__
    return None


def _failure(config: Config, error: Exception) -> metrics.Metrics:
    if isinstance(error, DivergedError):
        return metrics.without_a_model(config, error)
    return {
        "status": "failed",
        "reason": str(error) if isinstance(error, HesnError) else repr(error),
        "mode": config.task.mode,
        "valid_steps": 0,
    }
