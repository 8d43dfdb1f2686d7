"""NumPy, MATLAB and plain HDF5 files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.findings import Findings
from hesn_cli.data.tables.table import is_on_its_side, with_names
from hesn_cli.errors import InputError

_TIME = re.compile(r"(.*/)?(t|tt|ts|times?|tspan|t_eval)", re.I)
Arrays = dict[str, Any]  # by path: an array, or a list for a MATLAB cell array or struct array


def read_npy(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    with path.open("rb") as file:
        return _numbered(_from_array(np.lib.format.read_array(file, allow_pickle=False), form, findings))


def read_npz(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        names = archive.files
        if form.parts and set(form.parts) <= set(names):  # the others may hold objects
            names = [name for name in names if name in (*form.parts, "dt") or _TIME.fullmatch(name)]
        return _from_container({name: archive[name] for name in names}, form, findings)


def read_mat(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    from scipy.io import loadmat

    if h5py.is_hdf5(path):  # version 7.3
        return read_hdf5(path, form, findings)
    return _from_container(loadmat(path, simplify_cells=True), form, findings)


def read_hdf5(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    with h5py.File(path, "r", locking=False) as file:
        if {"u", "names"} <= file.keys() and form.parts in ((), ("u",)) and not form.transpose:  # hesn's own data.h5
            recordings = np.split(file["u"][:], file["recordings"][1:] if "recordings" in file else [])
            return _numbered([frame_of(u, list(file["names"].asstr())) for u in recordings])
        return _from_container(file, form, findings)


def frame_of(values: Any, names: list[str]) -> pd.DataFrame:
    """From a matrix or from vectors by name, with rows that count from 1."""
    frame = pd.DataFrame(values)
    return with_names(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), names)


def within(found: Arrays, part: str) -> Arrays:
    """The array of that path, or those of that group."""
    prefix = f"{part.strip('/')}/".lstrip("/")
    return {name: array for name, array in found.items() if f"{name}/".startswith(prefix)}


def _numbered(frames: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    return {"": frames[0]} if len(frames) == 1 else {str(number): frame for number, frame in enumerate(frames, 1)}


def _leaves(group: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays in nested groups or structs, without scalars and MATLAB's bookkeeping."""
    for name, item in group.items():
        matlab_class = getattr(item, "attrs", {}).get("MATLAB_class")
        if name.startswith(("#", "__")) or matlab_class == b"char":
            continue
        if matlab_class == b"cell":
            item = [item.file[reference] for reference in item[()].flat]
        elif isinstance(item, np.ndarray) and item.dtype == object and not all(map(np.isscalar, item.flat)):
            item = list(item.ravel(order="F"))
        if isinstance(item, Mapping):
            yield from _leaves(item, f"{prefix}{name}/")
        elif (isinstance(item, list) and item) or (getattr(item, "size", 0) or 0) > 1:
            yield prefix + name, item


def _load(item: Any) -> np.ndarray:
    array = np.asarray(item).T if "MATLAB_class" in getattr(item, "attrs", ()) else np.asarray(item)  # column-major
    if array.dtype.names == ("real", "imag"):  # how MATLAB 7.3 stores complex numbers
        return array["real"] + 1j * array["imag"]
    return array.astype(array.dtype.newbyteorder("="), copy=False)  # which pandas needs


def _is_vector(array: Any) -> bool:
    return not isinstance(array, list) and array.size in array.shape and not array.dtype.names


def _from_container(container: Mapping[str, Any], form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    if not (found := dict(_leaves(container))):
        raise InputError("holds no arrays.")
    if (dt := np.asarray(container.get("dt", np.nan))).size == 1 and dt.dtype.kind in "fiu" and 0 < dt.item() < np.inf:
        findings.dt = float(dt.item())
    recordings: dict[str, pd.DataFrame] = {}
    for part in form.parts or [""]:
        chosen = within(found, part)
        if not (frames := _from_arrays(chosen, found, form, findings)):
            problem = "holds several arrays" if chosen else f"has no array {part!r}"
            choices = ", ".join(f"{name} ({_size(array)})" for name, array in (chosen or found).items())
            raise InputError(f"{problem}. Set data.part to one of: {choices}. A list gives recordings.", "data.part")
        recordings |= {f"{part} {label}".strip(): frame for label, frame in _numbered(frames).items()}
    return recordings


def _size(array: Any) -> str:
    return f"{len(array)} cells" if isinstance(array, list) else " x ".join(map(str, array.shape))


def _from_arrays(chosen: Arrays, found: Arrays, form: FileFormat, findings: Findings) -> list[pd.DataFrame]:
    """The recordings that the chosen arrays make up; none if they do not belong together."""
    if len(chosen) > 1 and all(map(_is_vector, chosen.values())) and len({a.size for a in chosen.values()}) == 1:
        return [_side_by_side({path: _load(array).ravel() for path, array in chosen.items()})]
    times = [path for path, array in found.items() if _TIME.fullmatch(path) and _is_vector(array)]
    if len(paths := [path for path in chosen if path not in times or len(chosen) == 1]) != 1:
        return []
    if isinstance(array := chosen[paths[0]], list):
        return _from_cells(array, form, findings)
    beside = [path for path in times if path != paths[0] and Path(path).parent == Path(paths[0]).parent]
    values = _load(array).ravel() if _is_vector(array) else _load(array)
    return _from_array(values, form, findings, _load(found[beside[0]]).ravel() if len(beside) == 1 else None)


def _side_by_side(vectors: dict[str, np.ndarray]) -> pd.DataFrame:
    """Under their own names, or their whole paths where names clash. Structs may each hold a copy of the time."""
    times = [path for path in vectors if _TIME.fullmatch(path)]
    copies = [path for path in times[1:] if np.array_equal(vectors[path], vectors[times[0]])]
    names = {path: path.rpartition("/")[2] for path in vectors if path not in copies}
    counts = Counter(names.values())
    return frame_of({path: vectors[path] for path in names}, [n if counts[n] == 1 else p for p, n in names.items()])


def _from_cells(cells: list[Any], form: FileFormat, findings: Findings) -> list[pd.DataFrame]:
    if hasattr(cells[0], "_fieldnames"):  # structs that scipy left unconverted
        cells = [{name: getattr(cell, name) for name in cell._fieldnames} for cell in cells]
    if isinstance(cells[0], Mapping):
        whole = form.model_copy(update={"part": None})
        return [frame for cell in cells for frame in _from_container(cell, whole, findings).values()]
    arrays = [_load(cell).squeeze() for cell in cells]
    if form.transpose is None and all(array.ndim == 2 for array in arrays):
        heights, widths = ({array.shape[axis] for array in arrays} for axis in (0, 1))
        if (len(heights) == 1) != (len(widths) == 1):  # recordings differ in length, and not in their variables
            form = form.model_copy(update={"transpose": len(heights) == 1})
    return [frame for array in arrays for frame in _from_array(array, form, findings)]


def _from_array(array: np.ndarray, form: FileFormat, findings: Findings, time: Any = None) -> list[pd.DataFrame]:
    """`time` is a vector that was saved beside the array. If it fits one axis, that axis is time."""
    if fields := array.dtype.names:
        return [frame_of({field: _load(array[field]).squeeze() for field in fields}, list(fields))]
    if not array.size or array.ndim not in (range(3, 33) if form.grid else range(1, 4)):
        raise InputError(
            f"the array has shape {array.shape}, but should have shape (time,), (time, variable) or "
            "(recording, time, variable). Set data.grid: true for a field of shape (time, y, x), and only for that."
        )
    if array.ndim == 3 and not form.grid:
        if form.grid is None:
            remark = f"The array is read as {len(array):,} recordings. If it is (time, y, x), set data.grid: true."
            (findings.warnings if len(array) > max(array.shape[1:]) else findings.notes).append(remark)
        return [frame for recording in array for frame in _from_array(recording, form, findings, time)]
    flip = form.transpose
    if flip is None and time is not None and array.shape.count(len(time)) == 1:
        flip = array.shape[-1] == len(time)
    if is_on_its_side(len(array), array.shape[-1], flip, findings):
        array = np.moveaxis(array, -1, 0)
    frame = frame_of(_load(array).reshape(len(array), -1), [])
    return [frame.assign(time=time) if time is not None and len(time) == len(frame) else frame]
