"""The HDF5 files of a run. Each is written once, and says which run it belongs to."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numba
import numpy as np
import scipy

from hesn_cli.data.series import Series, Times
from hesn_cli.errors import InputError
from hesn_cli.experiment.atomic import replacing
from hesn_cli.experiment.stages import Predictions
from hesn_cli.network.coding import Coding
from hesn_cli.network.kernels import MIX_COLUMNS
from hesn_cli.network.lanes import packed
from hesn_cli.network.member import Member
from hesn_cli.network.model import Model
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.network.scaling import Scaling
from hesn_cli.version import __version__

FORMAT_VERSION = 1
MAX_THINNED_BYTES = 250_000_000
_DATES = "microseconds since 1970-01-01"

Stamp = dict[str, Any]  # {"config": the resolved config, "checksum": of a data file's values}


@contextmanager
def _writing(path: Path, kind: str, stamp: Stamp) -> Iterator[h5py.File]:
    versions = {"hesn": __version__} | {m.__name__: m.__version__ for m in (np, scipy, numba, h5py)}
    # Nobody else knows the partial file's name, and locks fail on some cluster file systems.
    with replacing(path) as partial, partial.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update(format=f"hesn {kind}", format_version=FORMAT_VERSION)
        file.attrs.update(versions=json.dumps(versions), run=json.dumps(stamp))
        yield file


@contextmanager
def _reading(path: Path) -> Iterator[h5py.File]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. `hesn train` writes it.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if not str(file.attrs.get("format")).startswith("hesn "):
                raise ValueError("hesn did not write it")
            if (version := file.attrs["format_version"]) <= FORMAT_VERSION:
                yield file
                return
    except (OSError, LookupError, AttributeError, ValueError, TypeError, RuntimeError, MemoryError) as error:
        raise InputError(
            f"{path} is damaged or not part of a run ({error}). Restore it, or delete it and train again."
        ) from None
    raise InputError(f"{path} has format version {version}, and this hesn reads up to {FORMAT_VERSION}. Upgrade hesn.")


def read_stamp(path: Path) -> Stamp:
    with _reading(path) as file:
        return dict(json.loads(file.attrs["run"]))


def is_saved_model(path: Path) -> bool:
    """Whether `hesn.save` wrote this file. A run's model has a stamp."""
    try:
        return not read_stamp(path)
    except InputError:
        return False


def read_version(path: Path) -> str:
    """The version of hesn that wrote a file."""
    with _reading(path) as file:
        return str(json.loads(file.attrs["versions"])["hesn"])


def write_series(path: Path, stamp: Stamp, series: Series) -> None:
    with _writing(path, "data", stamp) as file:
        file.update(u=series.u, inputs=series.inputs, targets=series.targets)
        file["names"] = np.array(series.names, dtype=h5py.string_dtype())
        file["categories"] = json.dumps(series.categories)
        file.attrs["dt"] = series.dt
        if series.filled is not None:
            file["filled"] = series.filled
        if times := series.times:
            dates = times.values.dtype.kind == "M"
            file["time"] = times.values.astype("datetime64[us]").astype(np.int64) if dates else times.values
            file["time"].attrs.update(name=times.name, unit=_DATES if dates else "", utc=times.utc)


def read_series(path: Path) -> Series:
    with _reading(path) as file:
        times, (_, variables) = None, file["u"].shape
        if time := file.get("time"):
            times = Times(
                time.attrs["name"],
                time[:].astype("datetime64[us]" if time.attrs["unit"] else float),
                bool(time.attrs["utc"]),
            )
        inputs, targets = (np.arange(variables)[file[name][:]].tolist() for name in ("inputs", "targets"))
        names, categories = tuple(file["names"].asstr()), json.loads(file["categories"][()])
        filled = file["filled"][:] if "filled" in file else None
        return Series(file["u"][:], float(file.attrs["dt"]), names, inputs, targets, categories, filled, times)


def write_model(path: Path, stamp: Stamp, model: Model) -> None:
    """The first member is at the top, and those of an ensemble after it are in members/1, members/2, ..."""
    with _writing(path, "model", stamp) as file:
        file.attrs.update(members=len(model.members), washout=model.washout)
        if model.last_rows is not None:
            file["last_rows"] = model.last_rows
        for index, member in enumerate(model.members):
            _write_member(file.create_group(f"members/{index}") if index else file, member)


def read_model(path: Path) -> Model:
    with _reading(path) as file:
        members = tuple(_read_member(file[f"members/{i}"] if i else file) for i in range(file.attrs["members"]))
        stamped = json.loads(file.attrs["run"]).get("config", {}).get("training", {}).get("washout", 200)
        last_rows = file["last_rows"][:] if "last_rows" in file else None
        return Model(members, int(file.attrs.get("washout", stamped)), last_rows)


def _write_member(group: h5py.Group, member: Member) -> None:
    reservoir, coding = member.reservoir, member.coding
    group.update({f"W/{name}": array for name, array in reservoir.links._asdict().items()})
    for side, scaling in ("inputs", coding.inputs), ("outputs", coding.outputs):
        group.update({f"{side}/{name}": array for name, array in vars(scaling).items()})
    group.update(W_out=member.readout, layer_bounds=reservoir.bounds, mix=reservoir.mix, reads=reservoir.reads)
    group.update(own=coding.own, differenced=coding.differenced)
    group["mix"].attrs["columns"] = MIX_COLUMNS
    group.attrs.update(square=reservoir.square, lead=coding.lead, ridge=member.ridge, solver=member.solver)


def _read_member(group: h5py.Group) -> Member:
    def read(name: str, kind: type = float) -> np.ndarray:
        return group[name][:].astype(kind)

    attrs = group.attrs
    inputs, outputs = (
        Scaling(**{name: read(f"{side}/{name}") for name in group[side]}) for side in ("inputs", "outputs")
    )
    coding = Coding(inputs, outputs, read("own", np.int64), read("differenced", bool), int(attrs["lead"]))
    links = packed(group["W/indptr"][:], group["W/indices"][:], read("W/data"))
    reservoir = Reservoir(
        links, read("layer_bounds", np.int64), read("mix"), read("reads", np.int64), bool(attrs["square"])
    )
    return Member(reservoir, coding, read("W_out"), float(attrs["ridge"]), str(attrs["solver"]))


def write_states(path: Path, stamp: Stamp, chunks: Iterable[np.ndarray], shape: tuple[int, int], whole: bool) -> None:
    """Row i is the state after reading u[i * stride]."""
    rows, nodes = shape
    stride = 1 if whole else -(-rows // (MAX_THINNED_BYTES // (8 * nodes)))
    with _writing(path, "states", stamp) as file:
        states = file.create_dataset("states", (-(-rows // stride), nodes), float)
        states.attrs["stride"] = file.attrs["stride"] = stride
        seen = written = 0
        for chunk in chunks:
            kept = chunk[-seen % stride :: stride]
            states[written : written + len(kept)] = kept
            seen, written = seen + len(chunk), written + len(kept)


def write_predictions(path: Path, stamp: Stamp, predictions: Predictions) -> None:
    with _writing(path, "predictions", stamp) as file:
        file.update({name: array for name, array in vars(predictions).items() if array is not None})


def read_predictions(path: Path) -> Predictions:
    with _reading(path) as file:
        return Predictions(
            file["predicted"][:], file["truth"][:], file["start"][:], file["spread"][:] if "spread" in file else None
        )
