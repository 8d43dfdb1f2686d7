"""The Python calls. Sections are dicts with the config's keys, and are validated in the same way."""

from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hesn_cli.config.defaults import UNSETTLED, Traits
from hesn_cli.config.loader import Draft
from hesn_cli.config.schema import Fit, Forecast
from hesn_cli.config.systems import System
from hesn_cli.config.unused import unused
from hesn_cli.config.validation import validate
from hesn_cli.data import systems
from hesn_cli.data.probing import probe
from hesn_cli.data.series import Samples, as_samples, take
from hesn_cli.errors import InputError
from hesn_cli.network import training as network_training
from hesn_cli.network.model import Model
from hesn_cli.version import note_other_versions

__all__ = ["Model", "fit", "generate", "load", "save"]

Section = dict[str, Any] | None


def fit(
    u: ArrayLike,
    model: Section = None,
    training: Section = None,
    seed: int = 0,
    *,
    targets: ArrayLike | None = None,
    lead: int | None = None,
) -> Model:
    """Fit a network to all of `u` (time, variable), or to its first `training["steps"]` rows if that is given.

    It learns to run free, for `Model.forecast`. Given `targets` (time, target) or a `lead`, it learns to
    estimate the targets, by default `u` itself, that many rows ahead, for `Model.predict`.
    """
    settings = validate(Fit, {"model": model, "training": training, "seed": seed})
    for key, why in unused(settings).items():
        if not why.is_default:
            raise InputError(f"{key} cannot apply: {why.reason}. Remove it.")
    samples = Samples.of(as_samples(u, "u"))
    if samples.inputs.shape[1] > 10 * len(samples):
        raise InputError(f"u has shape {samples.inputs.shape}, but time should come first. Pass u.T.")
    if (settings.training.steps or 0) > len(samples):
        raise InputError(f"training.steps is {settings.training.steps}, but u has {len(samples)} rows. Leave it out.")
    if targets is not None:
        if len(wanted := as_samples(targets, "targets")) != len(samples):
            raise InputError(
                f"targets has {len(wanted)} rows, but u has {len(samples)}. Their rows are the same times."
            )
        samples = Samples(samples.inputs, wanted, np.full(wanted.shape[1], -1))
    if targets is not None or lead is not None:
        lead = validate(Forecast, {"lead": 1 if lead is None else lead}).lead
    samples = samples[: settings.training.steps]
    traits = Traits(samples.inputs.shape[1], lambda: UNSETTLED if lead else probe(samples.inputs))
    return network_training.fit(samples, settings.suited_to(traits, len(samples)), lead)


def generate(system: str, steps: int, seed: int = 0, **parameters: Any) -> np.ndarray:
    """`steps` samples (time, variable) of a built-in system. `parameters` are the keys of the `data` section."""
    if not (isinstance(steps, Real) and steps >= 1):
        raise InputError(f"steps is {steps!r}, but should be a whole number, 1 or more.")
    for key in parameters.keys() & {"targets", "held_out"}:
        raise InputError(f"{key} cannot apply: generate returns one series. Choose its variables with columns.")
    values = {"data": {"system": system, **parameters}, "forecast": {"steps": steps}, "seed": seed}
    config = Draft(values).checked().validated()
    assert isinstance(config.data, System)
    series = systems.generate(config.data, config.forecast_rows, seed)
    return take(series.observed(config.data.noise, seed), series.inputs)


def load(path: str | PathLike[str]) -> Model:
    """The model in a run folder, or in a file that `save` wrote."""
    from hesn_cli.experiment import hdf5, layout

    file = Path(path) / layout.MODEL if Path(path).is_dir() else Path(path)
    model = hdf5.read_model(file)
    note_other_versions(path, [hdf5.read_version(file)])
    return model


def save(model: Model, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a model to one HDF5 file. With `overwrite`, it may replace another saved model, and nothing else."""
    from hesn_cli.experiment import hdf5

    path = Path(path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Pass overwrite=True to replace it.")
    if path.exists() and path.stat().st_size and not hdf5.is_saved_model(path):
        raise InputError(f"{path} is not a model that hesn.save wrote, so it is kept. Choose another name.")
    hdf5.write_model(path, {}, model)
