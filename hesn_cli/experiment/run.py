"""Carry a run through its stages, storing each one and reusing those that are already stored."""

from dataclasses import dataclass, replace
from pathlib import Path

from hesn_cli import progress
from hesn_cli.config import sizes
from hesn_cli.config.schema import Config
from hesn_cli.data.series import Series
from hesn_cli.errors import DivergedError
from hesn_cli.experiment import folder, hdf5, metrics, stages
from hesn_cli.experiment.claims import Destination
from hesn_cli.experiment.identity import Identity, count_variables, identify, read_file
from hesn_cli.experiment.layout import DATA, METRICS, MODEL, PREDICTIONS, STATES
from hesn_cli.network.model import Model
from hesn_cli.version import UNRECORDED


@dataclass(frozen=True)
class Outcome:
    folder: Path
    metrics: metrics.Metrics
    reused: bool = False

    @property
    def has_model(self) -> bool:
        """False if the reservoir diverged in training."""
        return "nodes" in self.metrics


def generate(config: Config, destination: Destination) -> tuple[Path, Series]:
    series = read_file(config)
    identity = identify(config, series)
    if destination.force and not (destination.out and folder.conflict(destination.out, identity)):
        destination = replace(destination, force=False)  # the series would be the same, and the model is worth keeping
    series = series or _stored_series(identity, destination) or stages.generate(identity.config)
    with folder.claimed(identity, destination) as claim:
        _store_series(claim.workplace, identity, series)
    return claim.home, series


def train(config: Config, destination: Destination) -> Outcome:
    series = read_file(config)
    identity = identify(config, series)
    config = identity.config
    variables = count_variables(config, series)
    sizes.check_run(config, variables)
    series = series or _stored_series(identity, destination) or stages.generate(config)
    stages.training_samples(config, series)  # refuses an impossible task before a folder is taken
    with folder.claimed(identity, destination) as claim:
        home, work = claim.home, claim.workplace
        _store_series(work, identity, series)
        if (stored := folder.read_json(work / METRICS)) and all(
            (work / name).exists() for name in (MODEL, PREDICTIONS)
        ):
            return Outcome(home, {"version": UNRECORDED} | stored, reused=True)
        try:
            scores = _finish(work, identity, series)
        except DivergedError as error:
            if claim.replaces:
                raise  # a failure does not replace a run
            scores = metrics.without_a_model(config, error)
        folder.write_json(work / METRICS, scores)
    return Outcome(home, scores)


def _stored_series(identity: Identity, destination: Destination) -> Series | None:
    for place in [] if destination.force else destination.existing(identity.config.name):
        if (place / DATA).exists() and not folder.conflict(place, identity):
            return hdf5.read_series(place / DATA)
    return None


def _store_series(work: Path, identity: Identity, series: Series) -> None:
    if not (work / DATA).exists():
        hdf5.write_series(work / DATA, identity.stamp, series)


def _finish(work: Path, identity: Identity, series: Series) -> metrics.Metrics:
    config = identity.config
    if (work / MODEL).exists():
        model = hdf5.read_model(work / MODEL)
    else:
        model = stages.fit(config, series)
        hdf5.write_model(work / MODEL, identity.stamp, model)
    if config.output.states != "off" and not (work / STATES).exists():
        _store_states(work, identity, series, model)
    if (work / PREDICTIONS).exists():
        predictions = hdf5.read_predictions(work / PREDICTIONS)
    else:
        predictions = stages.forecast(config, series, model)
        hdf5.write_predictions(work / PREDICTIONS, identity.stamp, predictions)
    return metrics.measure(config, series, model, predictions)


def _store_states(work: Path, identity: Identity, series: Series, model: Model) -> None:
    config = identity.config
    u = stages.training_samples(config, series).inputs
    with progress.task("Storing states"):
        shape = (len(u), model.reservoir.nodes * model.reservoir.windows)
        hdf5.write_states(
            work / STATES, identity.stamp, model.members[0].states(u), shape, config.output.states == "whole"
        )
