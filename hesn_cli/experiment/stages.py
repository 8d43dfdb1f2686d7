"""The stages of a run, as functions from values to values. Nothing here touches the run folder."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from hesn_cli.analysis import exponents
from hesn_cli.config.data_file import DataFile
from hesn_cli.config.schema import Config
from hesn_cli.config.tasks import FreeRun
from hesn_cli.data import files, simulation
from hesn_cli.data.recordings import Recordings
from hesn_cli.data.series import Series, standard_deviation, take
from hesn_cli.errors import InputError
from hesn_cli.experiment import split
from hesn_cli.experiment.evaluation import Test
from hesn_cli.fitting import fit
from hesn_cli.fitting.fit import Fitted
from hesn_cli.network.ensemble import Ensemble, Names
from hesn_cli.systems.system import System


def series_of(config: Config) -> Series:
    """Read the config's files, or solve its equations. The points of a sweep share the last two."""
    if isinstance(config.data, System):
        return _solved(config.data, split.rows_to_solve(config), config.seed)
    states = tuple(
        (status.st_ino, status.st_size, status.st_ctime_ns)
        for status in (path.stat() for path in files.locate(config.data))
    )
    steps = None if config.training.split == "each" else config.training.steps
    return _read(config.data, steps, config.forecast.lead == 0, states)


@lru_cache(maxsize=2)
def _solved(system: System, rows: int, seed: int) -> Series:
    return replace(simulation.generate(system, rows, seed), exponent=exponents.largest(system.dynamics))


@lru_cache(maxsize=2)
def _read(source: DataFile, training_steps: int | None, same_row: bool, states: object) -> Series:
    return files.read(source, training_steps, same_row=same_row)


@dataclass(frozen=True, eq=False)
class Experiment:
    """A config and its series."""

    config: Config
    series: Series

    @cached_property
    def training_rows(self) -> np.ndarray:
        return split.training_rows(self.config, self.series)

    @cached_property
    def outputs(self) -> list[int]:
        """A free run must predict all of its inputs, whichever of them are scored."""
        series = self.series
        if not series.inputs:
            raise InputError(
                "every input is a covariate. To estimate the targets from them alone, "
                "list them in data.columns instead, and set forecast.lead: 0.",
                "data.covariates",
            )
        if not isinstance(self.config.task, FreeRun):
            return series.targets
        text = [
            name
            for name in series.categories
            if any(series.names[index].startswith(f"{name}=") for index in series.inputs)
        ]
        unscored = [series.names[index] for index in series.inputs if index not in series.targets]
        if text or not set(series.targets) <= set(series.inputs):
            reason = "text inputs" if text else "targets that are not among data.columns"
            raise InputError(f"a free run cannot have {reason}. Set forecast.mode to one_step.", "forecast.mode")
        if unscored:
            raise InputError(
                f"a free run would have to predict {', '.join(unscored[:10])} too, unseen. "
                f"If that is known in advance, as a force "
                "is, list it in data.covariates. To predict it, leave out data.targets.",
                "data.targets",
            )
        return series.inputs

    @cached_property
    def observed(self) -> Recordings:
        return self.series.recordings(self.outputs, self.config.data.noise, self.config.seed)

    @cached_property
    def training(self) -> Recordings:
        return self._training_part(self.observed)

    def _training_part(self, data: Recordings) -> Recordings:
        return data.select(
            [(first, first + rows) for first, rows in zip(data.bounds, self.training_rows, strict=False)]
        )

    @cached_property
    def test(self) -> Test:
        config, series = self.config, self.series
        clean = series.recordings(self.outputs) if config.data.noise else self.observed
        targets = take(series.u, series.targets)
        if series.breaks:
            targets = targets[clean.age < self.training_rows.repeat(clean.lengths)]
        held_out = (clean.lengths - self.training_rows).tolist()
        return Test(
            task=config.task,
            settings=config.forecast,
            training=self.training,
            observed=self.observed,
            clean=clean,
            first=self.training_rows,
            scored=[self.outputs.index(target) for target in series.targets],
            sigma=standard_deviation(targets[: self.training_rows.sum()]),
            names=series.target_names,
            steps=config.forecast.steps or split.default_steps(config, held_out),
            dt=series.dt,
            exponent=config.data.lyapunov_exponent if isinstance(config.data, DataFile) else series.exponent,
        )

    def fit(self) -> tuple[Config, Ensemble]:
        """The config with nothing left open, and its model."""
        return self.named(fit.fit(self.training, self.config.task, self.config))

    def named(self, fitted: Fitted) -> tuple[Config, Ensemble]:
        config, series = fit.resolved(self.config, fitted.networks), self.series
        training = config.training
        if not (training.recordings or training.split == "each"):
            steps = self.training_rows[0] if isinstance(config.data, System) else self.training_rows.sum()
            training = training.model_copy(update={"steps": int(steps)})
        forecast = config.forecast.model_copy(update={"mode": config.task.mode, "steps": self.test.steps})
        names = Names(
            *(tuple(series.names[index] for index in some) for some in (series.inputs, series.covariates, self.outputs))
        )
        return config.model_copy(update={"training": training, "forecast": forecast}), replace(
            fitted.model, names=names
        )
