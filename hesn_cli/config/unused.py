"""Settings that cannot apply, given the others. They are refused, so that none is ignored in silence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hesn_cli.config.data_file import DataFile
from hesn_cli.config.network import Layer, Network
from hesn_cli.config.schema import Config, Fit
from hesn_cli.config.systems import KuramotoSivashinsky
from hesn_cli.settings import Section


@dataclass(frozen=True)
class Unused:
    reason: str
    is_default: bool  # writing down a default is harmless
    remainder: Any = None  # the part of the value that does apply


Found = Iterator[tuple[str, Unused]]


def unused(config: Fit) -> dict[str, Unused]:
    """The settings that `config` gives and that have no effect, by dotted key."""
    found = dict(_in_model(config.model))
    if isinstance(config, Config):
        found |= dict(_in_forecast(config)) | dict(_in_data(config))
    return found


def _given(section: Section, prefix: str, keys: str, reason: str) -> Found:
    for key in keys.split():
        if key in section.model_fields_set and (value := getattr(section, key)) is not None:
            yield f"{prefix}.{key}", Unused(reason, value == type(section).model_fields[key].default)


def _in_model(model: Network) -> Found:
    for key in Layer.model_fields:
        rivals = {"theta", "activations"} if key in ("theta", "activations") else {key}
        if model.layers and all(rivals & layer.model_dump(exclude_unset=True).keys() for layer in model.layers):
            yield from _given(model, "model", key, "every layer sets its own")
    no_links = "with a spectral_radius of 0, there are no links between nodes"
    if not any(layer.spectral_radius for layer in model.stack):
        yield from _given(model, "model", "degree", no_links)
    for index, (written, layer) in enumerate(zip(model.layers or [], model.stack, strict=False)):
        if not layer.spectral_radius:
            yield from _given(written, f"model.layers.{index}", "degree", no_links)
    if model.local and not model.local.halo:
        yield from _given(model.local, "model.local", "periodic", "with a halo of 0, no window reads past an end")


def _in_forecast(config: Config) -> Found:
    forecast = config.forecast
    if not config.runs_free:
        reason = "it is for free runs, and forecast.mode is one_step"
        yield from _given(forecast, "forecast", "gain bounded starts threshold horizons", reason)
        yield from _given(config.training, "training", "denoise smooth", reason)
        if isinstance(config.data, DataFile):
            yield from _given(config.data, "data", "lyapunov_exponent", reason)
        if forecast.lead != 1 or config.data.targets not in (None, config.data.columns):
            reason = "only a network that predicts all of its inputs one step ahead has exponents"
            yield from _given(forecast, "forecast", "exponent", reason)
    elif forecast.steps and max(forecast.horizons or [0]) > forecast.steps:
        within = [horizon for horizon in forecast.horizons or [] if horizon <= forecast.steps]
        yield "forecast.horizons", Unused(f"a forecast ends after {forecast.steps:,} steps", False, within or None)


def _in_data(config: Config) -> Found:
    data = config.data
    if isinstance(data, KuramotoSivashinsky) and not data.mu:
        yield from _given(data, "data", "wavelength", "it is that of the inhomogeneity, and data.mu is 0")
    if not isinstance(data, DataFile):
        return
    if data.time is False:
        yield from _given(data, "data", "date_format", "data.time is false")
    suffix = data.file.suffix.lower() if data.file else ".npy" if data.dataset == "laser" else ".csv"
    if suffix in (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".he5"):
        keys = "header separator decimal encoding" + " part" * (suffix == ".npy")
    else:
        keys = "separator encoding" if suffix in (".xlsx", ".xlsm") else "part"
    yield from _given(data, "data", keys, f"a {suffix or 'text'} file has no such thing")
