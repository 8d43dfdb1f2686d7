"""Forecast from a stored model. The run's own files are never changed."""

import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path

from hesn_cli.config import loader, sizes
from hesn_cli.config.schema import Config
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment import folder, hdf5, metrics, ownership, stages
from hesn_cli.experiment.claims import Destination
from hesn_cli.experiment.identity import NOT_THE_MODEL, Identity, identify, read_file
from hesn_cli.experiment.layout import CONFIG, DATA, FORECASTS, MODEL, PREDICTIONS
from hesn_cli.version import __version__

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Forecast:
    file: Path | None  # where it is stored; None for a saved model, which has no folder
    series: Series
    predictions: stages.Predictions
    metrics: metrics.Metrics


def draft_of(target: str) -> tuple[loader.Draft, Path | None]:
    """The config that RUN|CONFIG stands for, and the run folder if it names one."""
    path = Path(target)
    if path.name in (CONFIG, MODEL) and (path.parent / MODEL).exists():
        path = path.parent
    if not path.is_dir():
        return loader.read(target), None
    return loader.Draft(folder.stored_identity(path).config.as_dict(), str(path)), path


def find_run(config: Config, destination: Destination) -> Path:
    """The folder whose model was trained with this config."""
    identity = identify(config, read_file(config))
    places = [place for place in destination.existing(config.name) if (place / MODEL).exists()]
    for ignoring in ("name",), (*NOT_THE_MODEL, "data.file"):
        for place in places:
            if not folder.conflict(place, identity, ignoring):
                return place
    nearest = f" In {places[0]}, {folder.conflict(places[0], identity, NOT_THE_MODEL)}." if places else ""
    raise InputError(
        f"no model has been trained with this config.{nearest} Run `hesn train` with it, or name a run folder."
    )


def predict(home: Path, config: Config) -> Forecast:
    """Forecast the run's held-out rows, as the `forecast` section of `config` says."""
    stored = folder.stored_identity(home)
    series, model = hdf5.read_series(home / DATA), hdf5.read_model(home / MODEL)
    if type(config.data) is not type(stored.config.data):
        raise InputError(f"the model in {home} was trained on other data. To apply it to a file, use --data.")
    identity = Identity(identify(config, series if stored.checksum else None).config, stored.checksum)
    check_same_model(home, identity, stored, "data.file")
    sizes.check_forecast(identity.config, len(series.names))
    predictions = stages.forecast(identity.config, series, model)
    if (beyond := predictions.start[-1] + predictions.predicted.shape[1] - len(series.u)) > 0:
        log.info("The last %d steps lie past the end of the series, and are not scored.", beyond)
    own = identity.config.forecast == stored.config.forecast and (home / PREDICTIONS).exists()
    file = home / PREDICTIONS if own else store(home, identity, predictions)
    return Forecast(file, series, predictions, metrics.measure(identity.config, series, model, predictions))


def check_same_model(home: Path, asked: Identity, stored: Identity, free: str) -> None:
    if difference := asked.difference(stored, (*NOT_THE_MODEL, free)):
        raise InputError(f"the model in {home} was trained with other settings: {difference}. Train again with these.")


def store(home: Path, identity: Identity, predictions: stages.Predictions) -> Path:
    """Beside the run, under a name that only the same question would be given."""
    digest = hashlib.sha256(json.dumps([identity.stamp, __version__]).encode()).hexdigest()
    file = home / FORECASTS / f"{predictions.predicted.shape[1]}-steps-{digest[:8]}.h5"
    ownership.check_writable([file], "Move it.")
    file.parent.mkdir(exist_ok=True)
    hdf5.write_predictions(file, identity.stamp, predictions)
    return file
