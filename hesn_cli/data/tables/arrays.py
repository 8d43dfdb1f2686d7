"""NumPy, MATLAB and plain HDF5 files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import Reading
from hesn_cli.data.tables.table import Table, transposed, unique
from hesn_cli.errors import InputError

_TIME = re.compile(r"t|tt|ts|times?|tspan|t_eval", re.I)
Arrays = dict[str, Any]  # by path: an array, or a list for a MATLAB cell array or struct array


def read_npy(path: Path, form: FileFormat) -> list[Table]:
    with path.open("rb") as file:
        return _from_array(np.lib.format.read_array(file, allow_pickle=False), form)


def read_npz(path: Path, form: FileFormat) -> list[Table]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        names = archive.files
        if form.parts and set(form.parts) <= set(names):  # the others may hold objects
            names = [name for name in names if name in form.parts or _TIME.fullmatch(name)]
        return _from_container({name: archive[name] for name in names}, form)


def read_mat(path: Path, form: FileFormat) -> list[Table]:
    import h5py
    from scipy.io import loadmat

    if h5py.is_hdf5(path):  # version 7.3
        return read_hdf5(path, form)
    return _from_container(loadmat(path, simplify_cells=True), form)


def read_hdf5(path: Path, form: FileFormat) -> list[Table]:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        if {"u", "names"} <= file.keys() and form.parts in ((), ("u",)) and not form.transpose:  # hesn's own data.h5
            recordings = np.split(file["u"][:], file["recordings"][1:] if "recordings" in file else [])
            return _numbered([from_vectors(list(u.T), list(file["names"].asstr()), form) for u in recordings])
        return _from_container(file, form)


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


def _load(array: Any) -> np.ndarray:
    column_major = "MATLAB_class" in getattr(array, "attrs", ())
    return np.asarray(array).T if column_major else np.asarray(array)


def _is_vector(array: Any) -> bool:
    return not isinstance(array, list) and array.size in array.shape and not array.dtype.names


def _from_container(container: Mapping[str, Any], form: FileFormat) -> list[Table]:
    found = dict(_leaves(container))
    if not found:
        raise InputError("holds no arrays.")
    tables = []
    for part in form.parts or [""]:
        prefix = f"{part.strip('/')}/".lstrip("/")
        chosen = {name: array for name, array in found.items() if f"{name}/".startswith(prefix)}
        if not (recordings := _from_arrays(chosen, found, form)):
            problem = "holds several arrays" if chosen else f"has no array {part!r}"
            choices = ", ".join(f"{name} ({_size(array)})" for name, array in (chosen or found).items())
            raise InputError(f"{problem}. Set data.part to one of: {choices}. A list gives recordings.", "data.part")
        tables += [replace(table, labels=(f"{part} {table.labels[0]}".strip(),)) for table in recordings]
    return tables


def _size(array: Any) -> str:
    return f"{len(array)} cells" if isinstance(array, list) else " x ".join(map(str, array.shape))


def _from_arrays(chosen: Arrays, found: Arrays, form: FileFormat) -> list[Table]:
    """The recordings that the chosen arrays make up; none if they do not belong together."""
    if chosen and all(map(_is_vector, chosen.values())) and len({array.size for array in chosen.values()}) == 1:
        vectors = _named({name: _load(array).ravel() for name, array in chosen.items()})
        return [from_vectors(list(vectors.values()), list(vectors) if len(vectors) > 1 else None, form)]
    times = [name for name, array in found.items() if _TIME.fullmatch(name.rpartition("/")[2]) and _is_vector(array)]
    if len(names := [name for name in chosen if name not in times]) != 1:
        return []
    if isinstance(array := chosen[names[0]], list):
        return _from_cells(array, form)
    beside = [_load(found[name]).ravel() for name in times if name.rpartition("/")[0] == names[0].rpartition("/")[0]]
    return _from_array(_load(array), form, beside[0] if len(beside) == 1 else None)


def _named(vectors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """By their own names, or by their whole paths where names clash. Structs may each hold a copy of the time."""
    names = {path: path.rpartition("/")[2] for path in vectors}
    first = {name: path for path, name in reversed(names.items())}
    for path, name in list(names.items()):
        if _TIME.fullmatch(name) and path != first[name] and np.array_equal(vectors[path], vectors[first[name]]):
            del names[path]
    counts = Counter(names.values())
    return {name if counts[name] == 1 else path: vectors[path] for path, name in names.items()}


def _from_cells(cells: list[Any], form: FileFormat) -> list[Table]:
    if hasattr(cells[0], "_fieldnames"):  # structs that scipy left unconverted
        cells = [{name: getattr(cell, name) for name in cell._fieldnames} for cell in cells]
    if isinstance(cells[0], Mapping):
        whole = form.model_copy(update={"part": None})
        return _numbered([table for cell in cells for table in _from_container(cell, whole)])
    arrays = [_load(cell).squeeze() for cell in cells]
    if form.transpose is None and all(array.ndim == 2 for array in arrays):
        heights, widths = ({array.shape[axis] for array in arrays} for axis in (0, 1))
        if (len(heights) == 1) != (len(widths) == 1):  # recordings differ in length, and not in their variables
            form = form.model_copy(update={"transpose": len(heights) == 1})
    return _numbered([table for array in arrays for table in _from_array(array, form)])


def _numbered(tables: list[Table]) -> list[Table]:
    return [replace(table, labels=(str(number),)) for number, table in enumerate(tables, 1)]


def _from_array(array: np.ndarray, form: FileFormat, time: np.ndarray | None = None) -> list[Table]:
    """`time` is a vector that was saved beside the array. If it fits one axis, that axis is time."""
    if fields := array.dtype.names:
        if set(fields) == {"real", "imag"}:  # how MATLAB 7.3 stores complex numbers
            return _from_array(array["real"] + 1j * array["imag"], form)
        return [from_vectors([array[field].squeeze() for field in fields], list(fields), form)]
    if not array.size or not array.ndim or (array.ndim > 3 and not form.grid):
        raise InputError(
            f"the array has shape {array.shape}, but should have shape (time,), (time, variable) or "
            "(recording, time, variable). For a field of shape (time, ...), set data.grid: true."
        )
    if form.grid and array.ndim < 3:
        raise InputError(f"data.grid cannot apply: the array has shape {array.shape}.", "data.grid")
    if array.ndim == 3 and not form.grid:
        tables = _numbered([table for recording in array for table in _from_array(recording, form, time)])
        if form.grid is None:
            remarks = tables[0].warnings if len(array) > len(tables[0]) else tables[0].notes
            remarks.append(
                f"The array is read as {len(array):,} recordings of {len(tables[0]):,} rows. "
                "If it is a field of shape (time, y, x), set data.grid: true."
            )
        return tables
    notes: list[str] = []
    flip = form.transpose
    if flip is None and time is not None and array.shape.count(len(time)) == 1:
        flip = array.shape[-1] == len(time)
    if transposed(len(array), array.shape[-1], flip, notes) and array.ndim > 1:
        array = np.moveaxis(array, -1, 0)
    vectors = list(array.reshape(len(array), -1).T)
    names = [""] * len(vectors)
    if time is not None and len(time) == len(array):
        vectors, names = [*vectors, time], [*names, "time"]
    return [replace(from_vectors(vectors, names, form), named=False, notes=notes)]


def from_vectors(vectors: list[np.ndarray], names: list[str] | None, form: FileFormat) -> Table:
    reading = Reading(form, "row", np.arange(1, vectors[0].size + 1))
    columns = []
    for name, vector in zip(unique(names or [""] * len(vectors)), vectors, strict=True):
        if vector.ndim != 1 or not vector.size:
            raise InputError(f"{name} has shape {vector.shape}, but should hold one value for each time.")
        if vector.dtype.kind == "c":
            raise InputError("the values are complex. Save real and imaginary parts as two variables.")
        if vector.dtype.kind in "OSU":
            vector = np.array([cell.decode() if isinstance(cell, bytes) else str(cell) for cell in vector], object)
        columns.append(reading.column(name, vector))
    return Table(columns, reading.lines, names is not None)
