"""Forecast from a stored model. The run's own files are never changed."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from hesn_cli.config import loader, sizes
from hesn_cli.config.schema import Config
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment import folder, hdf5, metrics, stages
from hesn_cli.experiment.identity import NOT_THE_MODEL, Identity, identify, read_file
from hesn_cli.experiment.layout import CONFIG, DATA, FORECASTS, MODEL, PREDICTIONS, Destination


@dataclass(frozen=True)
class Forecast:
    file: Path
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
    for ignoring in ("name",), NOT_THE_MODEL:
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
    identity = Identity(config.resolved(len(series.u)), stored.checksum)
    if difference := identity.difference(stored, NOT_THE_MODEL):
        raise InputError(
            f"the model in {home} was trained with other settings: {difference}. Only forecast.* can change."
        )
    sizes.check_forecast(identity.config, len(series.names))
    predictions = stages.forecast(identity.config, series, model)
    own = identity.config.forecast == stored.config.forecast and (home / PREDICTIONS).exists()
    file = home / PREDICTIONS if own else home / FORECASTS / _file_name(identity)
    if not own:
        file.parent.mkdir(exist_ok=True)
        hdf5.write_predictions(file, identity.stamp, predictions)
    return Forecast(file, series, predictions, metrics.measure(identity.config, series, model, predictions))


def _file_name(identity: Identity) -> str:
    digest = hashlib.sha256(json.dumps(identity.stamp).encode()).hexdigest()
    return f"{identity.config.forecast_rows}-steps-{digest[:8]}.h5"
