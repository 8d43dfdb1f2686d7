"""Formats that name and type their own variables: NetCDF through xarray, and Parquet through pyarrow."""

import warnings
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.findings import Findings
from hesn_cli.data.tables.arrays import frame_of, within
from hesn_cli.errors import InputError

_CONVENTIONS = {"scale_factor", "add_offset", "_FillValue", "missing_value", "DIMENSION_LIST", "calendar"}


def _require(extra: str, *modules: str) -> None:
    if absent := [module for module in modules if not find_spec(module)]:
        raise InputError(f"reading it needs {' and '.join(absent)}. Install with: pip install 'hesn[{extra}]'")


def read_parquet(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    _require("parquet", "pyarrow")
    frame = pd.read_parquet(path, engine="pyarrow")
    frame.attrs = {}
    frame = frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype.kind in "iu")
    for name in frame.select_dtypes("datetimetz"):  # as text, dates keep their offsets from UTC
        frame[name] = frame[name].astype("string")
    return {"": frame_of(frame, [str(name) for name in frame])}


def has_conventions(path: Path) -> bool:
    """Whether an HDF5 file has the attributes of the CF conventions, without which its numbers would be misread."""

    def is_marked(name: str, item: Any) -> bool | None:  # None lets the search go on
        return bool(_CONVENTIONS & item.attrs.keys()) or " since " in str(item.attrs.get("units")) or None

    with h5py.File(path, "r", locking=False) as file:
        return bool(file.visititems(is_marked))


def read_netcdf(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    """The variables that run along time, side by side. Each point of a field is a variable."""
    _require("netcdf", "xarray", "h5netcdf")
    import xarray as xr

    options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "decode_coords": "all"}
    with ExitStack() as opened, warnings.catch_warnings(action="ignore"):  # xarray warns of metadata that we do not use
        if h5py.is_hdf5(path):
            groups = xr.open_groups(path, engine="h5netcdf", phony_dims="sort", **options)
        else:
            groups = {"/": xr.open_dataset(path, engine="scipy", **options)}
        found = {
            f"{group}/{name}".strip("/"): (dataset, variable)
            for group, dataset in groups.items()
            for name, variable in opened.enter_context(dataset).data_vars.items()
            if variable.ndim
        }
        chosen = _chosen(found, form.parts)
        dataset = chosen[0][0]
        time = _time_of(dataset)
        dimension = chosen[0][1].dims[0] if time is None else time.dims[0]
        columns = {} if time is None else {str(time.name): _decoded(time)}
        for _, variable in chosen:
            if dimension in variable.dims and variable.name not in columns:
                columns |= _points(variable.transpose(dimension, ...))
            elif time is None:
                raise InputError(f"has no time, and arrays of several lengths. {_choices(found)}", "data.part")
    findings.notes.append(f"Time runs along {dimension}.")
    return {"": frame_of(columns, list(columns))}


def _chosen(found: dict[str, Any], parts: tuple[str, ...]) -> list[Any]:
    if absent := [part for part in parts or [""] if not within(found, part)]:
        raise InputError(f"has no variable {absent[0]!r}. {_choices(found)}", "data.part")
    chosen = [item for part in parts or [""] for item in within(found, part).values()]
    if any(dataset is not chosen[0][0] for dataset, _ in chosen):
        raise InputError(f"holds several groups, of which one can be read. {_choices(found)}", "data.part")
    return chosen


def _choices(found: dict[str, Any]) -> str:
    return f"Set data.part to a group, or to some of: {', '.join(found)}."


def _time_of(dataset: Any) -> Any:
    """The vector that is named or marked as time, or None."""
    vectors = [dataset[name] for name in [*dataset.coords, *dataset.data_vars] if dataset[name].ndim == 1]
    named = [vector for vector in vectors if str(vector.name).lower() in ("time", "t")]
    dated = [vector for vector in vectors if " since " in str(vector.attrs.get("units"))]
    return next(iter([vector for vector in dated if vector.name in dataset.dims] + named + dated), None)


def _decoded(time: Any) -> np.ndarray:
    """Dates; or the plain numbers, where the calendar is a climate model's and not the real one."""
    from xarray.coders import CFDatetimeCoder

    with suppress(ValueError, OverflowError):
        return CFDatetimeCoder(use_cftime=False, time_unit="us").decode(time.variable).to_numpy()
    return time.to_numpy()


def _points(variable: Any) -> dict[str, np.ndarray]:
    """A series for each point, named as sst[lat=5 lon=120]. Points that are always empty, as on land, are left out."""
    if variable.ndim == 1:
        return {str(variable.name): variable.to_numpy()}
    axes = [
        [f"{axis}={value}".removesuffix(".0") for value in map(str, variable[axis].values)]
        for axis in variable.dims[1:]
    ]
    series = variable.to_numpy().reshape(len(variable), -1).T
    names = (f"{variable.name}[{' '.join(point)}]" for point in product(*axes))
    return {name: values for name, values in zip(names, series, strict=True) if (values == values).any()}
