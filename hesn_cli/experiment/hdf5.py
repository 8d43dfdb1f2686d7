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

from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment.atomic import replacing
from hesn_cli.experiment.stages import Predictions
from hesn_cli.network.kernels import MIX_COLUMNS
from hesn_cli.network.lanes import packed
from hesn_cli.network.model import Model
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.network.scaling import Scaling
from hesn_cli.version import __version__

FORMAT_VERSION = 1
MAX_THINNED_BYTES = 250_000_000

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
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, MemoryError) as error:
        raise InputError(
            f"{path} is damaged or not part of a run ({error}). Train again, with --force to replace it."
        ) from None
    raise InputError(f"{path} has format version {version}, and this hesn reads up to {FORMAT_VERSION}. Upgrade hesn.")


def read_stamp(path: Path) -> Stamp:
    with _reading(path) as file:
        return dict(json.loads(file.attrs["run"]))


def write_series(path: Path, stamp: Stamp, series: Series) -> None:
    with _writing(path, "data", stamp) as file:
        file["u"] = series.u
        file["names"] = np.array(series.names, dtype=h5py.string_dtype())
        file.attrs["dt"] = series.dt


def read_series(path: Path) -> Series:
    with _reading(path) as file:
        return Series(file["u"][:], float(file.attrs["dt"]), tuple(file["names"].asstr()))


def write_model(path: Path, stamp: Stamp, model: Model) -> None:
    reservoir = model.reservoir
    with _writing(path, "model", stamp) as file:
        file["W_out"] = model.readout
        file.update({f"W/{name}": array for name, array in reservoir.links._asdict().items()})
        file.update({f"scaling/{name}": array for name, array in vars(model.scaling).items()})
        file.update(layer_bounds=reservoir.bounds, mix=reservoir.mix)
        file["mix"].attrs["columns"] = MIX_COLUMNS
        file.attrs.update(inputs=reservoir.inputs, square=reservoir.square, ridge=model.ridge, solver=model.solver)


def read_model(path: Path) -> Model:
    with _reading(path) as file:
        attrs = file.attrs
        links = packed(file["W/indptr"][:], file["W/indices"][:], file["W/data"][:])
        bounds, mix = file["layer_bounds"][:].astype(np.int64), file["mix"][:].astype(float)
        reservoir = Reservoir(links, bounds, mix, int(attrs["inputs"]), bool(attrs["square"]))
        scaling = Scaling(**{name: array[:] for name, array in file["scaling"].items()})
        return Model(reservoir, scaling, file["W_out"][:].astype(float), float(attrs["ridge"]), str(attrs["solver"]))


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
        file.update(vars(predictions))


def read_predictions(path: Path) -> Predictions:
    with _reading(path) as file:
        return Predictions(file["predicted"][:], file["truth"][:], file["start"][:])
