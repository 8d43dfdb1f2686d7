"""Formats that name and type their own variables: NetCDF through xarray, and Parquet through pyarrow."""

import warnings
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.arrays import from_vectors
from hesn_cli.data.tables.table import Table
from hesn_cli.errors import InputError

_CONVENTIONS = {"scale_factor", "add_offset", "_FillValue", "missing_value", "DIMENSION_LIST", "calendar"}


def _require(extra: str, *modules: str) -> None:
    if absent := [module for module in modules if not find_spec(module)]:
        raise InputError(f"reading it needs {' and '.join(absent)}. Install with: pip install 'hesn[{extra}]'")


def read_parquet(path: Path, form: FileFormat) -> list[Table]:
    _require("parquet", "pyarrow")
    import pandas as pd

    frame = pd.read_parquet(path, engine="pyarrow")
    frame = frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype.kind in "iu")
    vectors = []
    for _, column in frame.items():
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            vectors.append(column.to_numpy())
        elif column.dtype.kind in "biuf":  # pandas' own types, which can hold NA
            vectors.append(column.to_numpy(float, na_value=np.nan))
        else:  # text, decimals, and dates with a zone, which keep their offsets this way
            vectors.append(column.astype(str).where(column.notna(), "").to_numpy(object))
    return [from_vectors(vectors, [str(name) for name in frame.columns], form)]


def has_conventions(path: Path) -> bool:
    """Whether an HDF5 file has the attributes of the CF conventions, without which its numbers would be misread."""
    import h5py

    def is_marked(name: str, item: Any) -> bool | None:  # None lets the search go on
        return bool(_CONVENTIONS & item.attrs.keys()) or " since " in str(item.attrs.get("units")) or None

    with h5py.File(path, "r", locking=False) as file:
        return bool(file.visititems(is_marked))


def read_netcdf(path: Path, form: FileFormat) -> list[Table]:
    """The variables that run along time, side by side. Each point of a field is a variable."""
    _require("netcdf", "xarray", "h5netcdf")
    import h5py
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
    return [replace(from_vectors(list(columns.values()), list(columns), form), notes=[f"Time runs along {dimension}."])]


def _chosen(found: dict[str, Any], parts: tuple[str, ...]) -> list[Any]:
    chosen = []
    for part in parts or [""]:
        prefix = f"{part.strip('/')}/".lstrip("/")
        if not (matches := [item for name, item in found.items() if f"{name}/".startswith(prefix)]):
            raise InputError(f"has no variable {part!r}. {_choices(found)}", "data.part")
        chosen += matches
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
