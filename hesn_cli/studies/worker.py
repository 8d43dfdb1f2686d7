"""The one trial function, which every engine runs. It uses the very stages of `hesn train`."""

from collections.abc import Iterator
from functools import lru_cache

from hesn_cli import progress
from hesn_cli.config.schema import Config, Ridge
from hesn_cli.config.systems import System
from hesn_cli.data import systems
from hesn_cli.data.series import Series
from hesn_cli.errors import DivergedError, HesnError, InputError, TooLargeError
from hesn_cli.experiment import metrics, stages
from hesn_cli.experiment.identity import read_file
from hesn_cli.network import training
from hesn_cli.network.model import Model
from hesn_cli.studies.store import Store
from hesn_cli.studies.trials import Batch, Fault, Group, Result, Trial

_generate = lru_cache(maxsize=1)(systems.generate)


def series_of(trial: Trial) -> Series:
    config, checksum = trial.config, trial.point.identity.checksum
    if isinstance(config.data, System):
        return _generate(config.data, config.series_rows, config.seed)
    try:
        series = read_file(config)
    except InputError as error:  # the command has read it, so the settings are not to blame
        raise OutOfReachError(f"a worker could not read the data: {error}") from None
    if series is None or series.checksum != checksum:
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
    models: dict[Ridge, Model] = {}
    for trial in group:
        config, series = trial.config, file or series_of(trial)
        if not models:
            ridges = [other.point.config.training.ridge for other in group]
            models = training.fit_each(stages.training_samples(config, series), config, stages.lead(config), ridges)
        model = models[config.training.ridge]
        yield metrics.measure(config, series, model, stages.forecast(config, series, model), baselines=False)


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
        "mode": config.forecast.mode,
        "valid_steps": 0,
    }
