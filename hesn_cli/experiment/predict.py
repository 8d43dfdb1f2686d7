"""Forecast from a stored model. The run's own files are never changed."""

import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path

from hesn_cli.config import loader
from hesn_cli.config.schema import Config
from hesn_cli.config.tasks import FreeRun
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment import folder, hdf5, metrics, ownership
from hesn_cli.experiment.claims import Destination
from hesn_cli.experiment.evaluation import Predictions
from hesn_cli.experiment.identity import NOT_THE_MODEL, PATHS, Identity
from hesn_cli.experiment.layout import CONFIG, FORECASTS, MODEL, PREDICTIONS
from hesn_cli.experiment.stages import Experiment
from hesn_cli.experiment.stored import Run
from hesn_cli.network.ensemble import Ensemble
from hesn_cli.version import __version__

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    file: Path | None  # where it is stored; None for a saved model, which has no folder
    series: Series
    predictions: Predictions
    metrics: metrics.Metrics


def draft_of(target: str | Path) -> tuple[loader.Draft, Path | None]:
    """The config that RUN|CONFIG stands for, and the run folder if it names one."""
    path = Path(target)
    if path.name in (CONFIG, MODEL) and (path.parent / MODEL).exists():
        path = path.parent
    if not path.is_dir():
        return loader.read(target), None
    return loader.Draft(folder.stored_identity(path).config.as_dict(), str(path)), path


def find_run(config: Config, destination: Destination) -> Path:
    """The folder whose model was trained with this config."""
    identity = Identity.of(config)
    places = [place for place in destination.existing(config.name) if (place / MODEL).exists()]
    for ignoring in ("name",), (*NOT_THE_MODEL, *PATHS):
        for place in places:
            if not folder.conflict(place, identity, ignoring):
                return place
    if len(old := [place for place in places if folder.may_be_from_format_1(place, identity)]) == 1:
        log.info("Using %s, which agrees with all that this config sets.", old[0])
        return old[0]
    nearest = f" In {places[0]}, {folder.conflict(places[0], identity, NOT_THE_MODEL)}." if places else ""
    raise InputError(
        f"no model has been trained with this config.{nearest} Run `hesn train` with it, or name a run folder."
    )


def predict(run: Run, config: Config) -> Outcome:
    """Forecast the run's held-out rows, as the `forecast` section of `config` says."""
    if type(config.data) is not type(run.config.data):
        raise InputError(f"the model in {run.folder} was trained on other data. To apply it to a file, use --data.")
    check_same_model(run, config, PATHS)
    test = Experiment(config, run.series).test
    predictions = test.predictions(run.model)
    if isinstance(test.task, FreeRun):
        note_unvalidated(run.model, test.steps)
        if (beyond := predictions.start[-1] + test.steps - len(run.series.u)) > 0:
            log.info("The last %d steps lie past the end of the series, and are not scored.", beyond)
    file = run.folder / PREDICTIONS
    if config.forecast != run.config.forecast or not file.exists():
        file = store(run.folder, Identity(config, run.identity.checksum), predictions)
    return Outcome(file, run.series, predictions, metrics.measure(config.name, test, run.model, predictions))


def note_unvalidated(model: Ensemble, steps: int) -> None:
    if (table := model.error_table) and steps > table.steps:
        log.info("The model was validated to step %d. Past that, its intervals are extrapolated.", table.steps)


def check_same_model(run: Run, config: Config, free: tuple[str, ...]) -> None:
    if difference := Identity(config).difference(Identity(run.config), (*NOT_THE_MODEL, *free)):
        raise InputError(
            f"the model in {run.folder} was trained with other settings: {difference}. Train again with these."
        )


def store(home: Path, identity: Identity, predictions: Predictions) -> Path:
    """Beside the run, under a name that only the same question would be given."""
    digest = hashlib.sha256(json.dumps([identity.stamp, __version__]).encode()).hexdigest()
    file = home / FORECASTS / f"{predictions.predicted.shape[1]}-steps-{digest[:8]}.h5"
    ownership.check_writable([file], "Move it.")
    file.parent.mkdir(exist_ok=True)
    hdf5.write_predictions(file, identity.stamp, predictions)
    return file
