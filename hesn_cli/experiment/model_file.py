"""A model as HDF5. The first network is at the top of the file, and any others are in members/1, members/2, ..."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hesn_cli.analysis.intervals import ErrorTable
from hesn_cli.data.recordings import Recordings
from hesn_cli.experiment import hdf5, migrations
from hesn_cli.network.ensemble import Ensemble, Names
from hesn_cli.network.guard import Guard
from hesn_cli.network.kernels import MIX_COLUMNS, Weights
from hesn_cli.network.lanes import csr_matrix
from hesn_cli.network.network import Network
from hesn_cli.network.preprocessing import Preprocessor, Scaling
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.network.smoother import NoiseModel

_SIDES = ("inputs", "covariates", "outputs")


def write_model(path: Path, stamp: hdf5.Stamp, model: Ensemble) -> None:
    with hdf5.writing(path, "model", stamp) as file:
        file.attrs.update(members=len(model.networks), by_median=model.by_median, washout=model.washout)
        file.attrs["description"] = model.description
        file["names"] = json.dumps(model.names and asdict(model.names))
        for index, network in enumerate(model.networks):
            _write_network(file.create_group(f"members/{index}") if index else file, network)
        for name, part in ("training", model.training), ("errors", model.error_table):
            if part is not None:
                file.update({f"{name}/{field.name}": getattr(part, field.name) for field in fields(part)})


def read_model(path: Path) -> Ensemble:
    with hdf5.reading(path) as file:
        top = migrations.model(_contents(file))
        others = (migrations.network(_contents(file[f"members/{index}"])) for index in range(1, top["members"]))
        names = json.loads(top["names"])
        return Ensemble(
            tuple(map(_network, (migrations.network(top), *others))),
            bool(top["by_median"]),
            int(top["washout"]),
            Recordings(**top["training"]) if "training" in top else None,
            ErrorTable(**top["errors"]) if "errors" in top else None,
            names and Names(**{side: tuple(some) for side, some in names.items()}),
            str(top["description"]),
        )


def _contents(group: h5py.Group) -> dict[str, Any]:
    """Its attributes, datasets and groups by name, but for the further networks."""
    items = {name: item for name, item in group.items() if name != "members"}
    found = {name: _contents(item) if isinstance(item, h5py.Group) else item[()] for name, item in items.items()}
    return dict(group.attrs) | found


def _write_network(group: h5py.Group, network: Network) -> None:
    reservoir, preprocessor, guard = network.reservoir, network.preprocessor, network.guard
    matrix, bounds, mix = reservoir.weights
    group.update({f"W/{name}": array for name, array in matrix._asdict().items()})
    for side in _SIDES:
        group.update({f"{side}/{name}": array for name, array in vars(getattr(preprocessor, side)).items()})
    group.update(W_out=network.readout, layer_bounds=bounds, mix=mix, reads=reservoir.reads, features=reservoir.factors)
    group.update(own=preprocessor.target_index, differenced=preprocessor.differenced, log_unit=preprocessor.log_unit)
    group["mix"].attrs["columns"] = MIX_COLUMNS
    group.attrs.update(lead=preprocessor.lead, leads=network.leads, ridge=network.ridge, solver=network.solver)
    group.attrs["delay_line"] = reservoir.has_delay_line
    if network.noise:
        group.create_group("noise").update(vars(network.noise))
    group.create_group("guard").update({name: value for name, value in vars(guard).items() if value is not None})


def _network(stored: dict[str, Any]) -> Network:
    def read(name: str, kind: type = float) -> np.ndarray:
        return np.ascontiguousarray(stored[name], kind)

    inputs, covariates, outputs = (Scaling(**stored[side]) for side in _SIDES)
    preprocessor = Preprocessor(
        inputs,
        covariates,
        outputs,
        read("own", np.int64),
        read("differenced", bool),
        read("log_unit"),
        int(stored["lead"]),
    )
    mix = np.pad(
        read("mix"), [(0, 0), (0, len(MIX_COLUMNS) - stored["mix"].shape[1])]
    )  # activations may have been added
    weights = Weights(csr_matrix(**stored["W"]), read("layer_bounds", np.int64), mix)
    reservoir = Reservoir(
        weights, read("reads", np.int64), read("features", np.int64), len(covariates.mean), bool(stored["delay_line"])
    )
    guard, noise = Guard(**stored["guard"]), NoiseModel(**stored["noise"]) if "noise" in stored else None
    return Network(
        reservoir,
        preprocessor,
        read("W_out"),
        float(stored["ridge"]),
        str(stored["solver"]),
        int(stored["leads"]),
        guard,
        noise,
    )
