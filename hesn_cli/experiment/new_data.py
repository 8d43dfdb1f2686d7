"""Apply a stored model to another file, and go on past its end."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from hesn_cli.analysis.scores import trusted_steps
from hesn_cli.config import loader
from hesn_cli.config.data_file import DataFile
from hesn_cli.config.file_format import FileFormat
from hesn_cli.config.schema import Config
from hesn_cli.data import files, timing
from hesn_cli.data.series import Series, take
from hesn_cli.errors import InputError
from hesn_cli.experiment import folder, hdf5, metrics, stages
from hesn_cli.experiment.identity import Identity
from hesn_cli.experiment.layout import DATA, MODEL
from hesn_cli.experiment.predict import Forecast, check_same_model, store
from hesn_cli.network.model import Model
from hesn_cli.version import note_other_versions

log = logging.getLogger(__name__)

SAVED_STEPS = 100


def predict_file(home: Path, config: Config, steps: int | None) -> Forecast:
    """Apply the model to `config.data`, a new file, and go on past its end."""
    stored = folder.stored_identity(home)
    check_same_model(home, Identity(config), stored, "data")
    assert isinstance(config.data, DataFile)
    known, model = hdf5.read_series(home / DATA), hdf5.read_model(home / MODEL)
    series = files.read(config.data, like=known)
    _check_sampling(series, known, stored.config.data.dt is not None)
    series = series if series.times else replace(series, dt=known.dt)
    u, warm_up = take(series.u, series.inputs), max(1, config.training.washout or 0)
    if len(u) < warm_up:
        raise InputError(
            f"{config.data.file} has {len(u)} rows, but the model needs {warm_up}, its washout, to settle."
        )
    _warn_if_unfamiliar(model, u[-max(warm_up, 2) :] if config.runs_free else u, series)
    report: metrics.Metrics = {"name": config.name, "status": "ok", "variables": series.target_names, "rows": len(u)}
    if config.runs_free or steps:
        predictions, outcome = _continued(model, series, steps or config.forecast_rows, known, config)
        report |= outcome
    else:
        first = warm_up + model.coding.lead - 1
        estimates = model.estimate(u, first, len(u) + model.coding.lead, warm_up)
        truth = np.pad(series.truth, [(0, model.coding.lead), (0, 0)], constant_values=np.nan)[None, first:]
        predictions = stages.Predictions(estimates[None], truth, np.array([first]))
        rivals = stages.baselines(config, series, predictions, learnt_from=known)
        report |= {"mode": "one_step"} | metrics.one_step(
            config, predictions, known.sigma(config.training_rows), rivals
        )
    return Forecast(store(home, Identity(config, series.checksum), predictions), series, predictions, report)


def predict_saved(path: Path, data: Path | None, options: list[str], steps: int | None) -> Forecast:
    """Apply a model from `hesn.save` to a file, by position; with no file, go on from its own training rows."""
    model = hdf5.read_model(path)
    note_other_versions(path, [hdf5.read_version(path)])
    for key in (option.partition("=")[0].strip().lower() for option in options):
        if not (
            key in ("forecast.gain", "forecast.steps") or (data and key.startswith("data.") and key != "data.noise")
        ):
            raise InputError(f"--set {key} cannot apply to a saved model, which has no config.")
    config = loader.Draft({"data": {"file": str(data or path)}}).with_options(options).checked().validated()
    assert isinstance(config.data, DataFile)
    if data:
        series = files.read(config.data)
    elif model.last_rows is not None:
        variables = list(range(model.last_rows.shape[1]))
        series = Series(model.last_rows, 1.0, tuple(f"u{index + 1}" for index in variables), variables, variables)
    else:
        raise InputError(f"{path} holds no rows to go on from. Give a history with --data FILE.")
    u, steps = take(series.u, series.inputs), steps or config.forecast.steps
    if model.coding.is_closed or steps:
        predicted, first = model.forecast(u, steps or SAVED_STEPS, gain=config.forecast.gain), len(u)
        series = replace(series, targets=series.inputs)
    else:
        predicted, first = model.predict(u)[model.history_rows - 1 :], model.history_rows - 1 + model.coding.lead
        names = [
            series.names[series.inputs[own]] if own >= 0 else f"y{k + 1}" for k, own in enumerate(model.coding.own)
        ]
        series = replace(series, names=tuple(names), targets=list(range(len(names))))
    status = "diverged" if np.isnan(predicted).any() else "ok"
    report = {"name": path.stem, "status": status, "variables": series.target_names, "rows": len(u)}
    report |= {"mode": "free_run" if model.coding.is_closed else "estimates", "steps": len(predicted)}
    predictions = stages.Predictions(predicted[None], np.full_like(predicted[None], np.nan), np.array([first]))
    return Forecast(None, series, predictions, report)


def check_options(options: list[str]) -> None:
    """Refuse what cannot apply to new data: the model fixes the columns, and there is one forecast."""
    for key in (option.partition("=")[0].strip().lower() for option in options):
        if key in (
            "data.columns",
            "data.targets",
            "data.noise",
            "forecast.starts",
            "forecast.horizons",
            "forecast.exponent",
        ):
            raise InputError(f"--set {key} cannot apply with --data, which reads the model's own columns to their end.")


def _continued(
    model: Model, series: Series, steps: int, known: Series, config: Config
) -> tuple[stages.Predictions, metrics.Metrics]:
    forecast, between = stages.run_free(config, known, model, take(series.u, series.inputs)[None], steps)
    predicted, between = stages.scored(forecast, series), None if between is None else stages.scored(between, series)
    report: metrics.Metrics = {"mode": "free_run", "steps": steps}
    if (lost := np.isnan(predicted[0, :, 0])).any():
        report |= {"status": "diverged", "diverged_step": int(lost.argmax()) + 1}
        log.warning("The forecast diverged at step %d, and is empty from there on.", report["diverged_step"])
    if between is not None:
        sigma = known.sigma(config.training_rows)
        report["trusted_steps"] = int(trusted_steps(between, sigma, config.forecast.threshold)[0])
    return stages.Predictions(predicted, np.full_like(predicted, np.nan), np.array([len(series.u)]), between), report


def _warn_if_unfamiliar(model: Model, u: np.ndarray, series: Series) -> None:
    scaling = model.coding.inputs
    distance = np.abs(model.coding.read(u)[1:] * scaling.scale + scaling.offset - scaling.mean).max(axis=0, initial=0)
    if (far := distance > 1.5 * scaling.reach).any():
        log.warning(
            "%s lies far outside the training rows' range, where the model knows nothing. Check its units; "
            "if it drifts, train with training.difference: true.",
            series.names[series.inputs[far.argmax()]],
        )


def _check_sampling(new: Series, known: Series, declared: bool) -> None:
    ours = timing.usual_step(known.times) if known.times else known.dt if declared else None
    theirs = timing.usual_step(new.times) if new.times else None
    tolerance = 0.01 if isinstance(ours, float) else 0.11  # months differ in length
    if ours and theirs and type(ours) is type(theirs) and abs(theirs / ours - 1) > tolerance:
        raise InputError(f"the new data has a row every {theirs}, but the model learnt one every {ours}. Resample it.")


def with_file(draft: loader.Draft, path: Path) -> loader.Draft:
    """The run's config with another file, read as the run's own was."""
    reading = {
        key: value
        for key, value in draft.values["data"].items()
        if key in ("fill", "time", "dt", *FileFormat.model_fields)
    }
    data = ({} if "system" in draft.values["data"] else reading) | {"file": str(path)}
    return draft.changed({"data": data}, "--data")
