"""The one trial function, which every engine runs. It uses the very stages of `hesn train`."""

from collections.abc import Iterator
from functools import lru_cache

from hesn_cli import progress
from hesn_cli.config.schema import Config, Ridge
from hesn_cli.config.systems import System
from hesn_cli.data import systems
from hesn_cli.data.series import Series
from hesn_cli.errors import DivergedError, HesnError
from hesn_cli.experiment import metrics, stages
from hesn_cli.experiment.identity import read_file
from hesn_cli.network import training
from hesn_cli.network.model import Model
from hesn_cli.studies.store import Store
from hesn_cli.studies.trials import Batch, Group, Result, Trial

_generate = lru_cache(maxsize=1)(systems.generate)


def series_of(trial: Trial) -> Series:
    config, checksum = trial.config, trial.point.identity.checksum
    if isinstance(config.data, System):
        return _generate(config.data, config.series_rows, config.seed)
    if (series := read_file(config)) is None or series.checksum != checksum:
        raise StaleDataError("the data file has changed since the sweep began.")
    return series


class StaleDataError(HesnError):
    """No fault of the trial's, so it is not recorded as its result."""


def run_batch(batch: Batch, store: Store) -> None:
    for group in batch:
        if missing := [trial for trial in group if not store.has(trial)]:
            for trial, result in zip(missing, run_group(missing), strict=True):
                store.put(trial, result)


def run_group(group: Group, file: Series | None = None) -> list[Result]:
    """`file` is the series, for a worker that cannot see the data file itself."""
    results: list[Result] = []
    try:
        with progress.muted():
            for trial, scores in zip(group, _scores(group, file), strict=True):
                results.append(trial.result(scores))
    except StaleDataError:
        raise
    except Exception as error:  # a row with its reason, rather than the end of the sweep
        if len(group) > 1:
            return results + [run_group([trial], file)[0] for trial in group[len(results) :]]
        return [group[0].result(_failure(group[0].config, error))]
    return results


def _scores(group: Group, file: Series | None) -> Iterator[metrics.Metrics]:
    models: dict[Ridge, Model] = {}
    for trial in group:
        config, series = trial.config, file or series_of(trial)
        if not models:
            ridges = [other.point.config.training.ridge for other in group]
            models = training.fit_each(stages.training_samples(config, series), config, stages.lead(config), ridges)
        model = models[config.training.ridge]
        yield metrics.measure(config, series, model, stages.forecast(config, series, model), baselines=False)


def _failure(config: Config, error: Exception) -> metrics.Metrics:
    if isinstance(error, DivergedError):
        return metrics.without_a_model(config, error)
    return {
        "status": "failed",
        "reason": str(error) if isinstance(error, HesnError) else repr(error),
        "mode": config.forecast.mode,
        "valid_steps": 0,
    }
