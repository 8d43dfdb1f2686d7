"""NumPy, MATLAB and HDF5 files."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import Reading
from hesn_cli.data.tables.table import Column, Table, transposed, unique
from hesn_cli.errors import InputError


def read_npy(path: Path, form: FileFormat) -> Table:
    with path.open("rb") as file:
        return from_array(np.lib.format.read_array(file, allow_pickle=False), form)


def read_npz(path: Path, form: FileFormat) -> Table:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        wanted = [form.part] if form.part in archive.files else archive.files  # the others may hold objects
        return from_container(dict(leaves({name: archive[name] for name in wanted})), form)


def read_mat(path: Path, form: FileFormat) -> Table:
    import h5py
    from scipy.io import loadmat

    if h5py.is_hdf5(path):  # version 7.3
        return read_hdf5(path, form)
    return from_container(dict(leaves(loadmat(path, simplify_cells=True))), form)


def read_hdf5(path: Path, form: FileFormat) -> Table:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        found = {name: array for name, array in leaves(file) if array.attrs.get("MATLAB_class") != b"char"}
        return from_container(found, form)


def leaves(group: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays in nested groups or structs, without scalars and MATLAB's bookkeeping."""
    for name, item in group.items():
        if isinstance(item, Mapping) and not name.startswith("#"):
            yield from leaves(item, f"{prefix}{name}/")
        elif (getattr(item, "size", 0) or 0) > 1 or (name == "names" and hasattr(item, "shape")):
            yield prefix + name, item


def load(array: Any) -> np.ndarray:
    column_major = "MATLAB_class" in getattr(array, "attrs", ())
    return np.asarray(array).T if column_major else np.asarray(array)


def from_container(found: dict[str, Any], form: FileFormat) -> Table:
    part = (form.part or "").strip("/")
    if "u" in found and "names" in found and part in ("", "u"):  # hesn's own data.h5
        u, names = load(found["u"]), strings(load(found["names"]))
        if u.ndim == 2 and u.shape[1] == len(names) and not form.transpose:
            return from_vectors(list(u.T), list(names), form, [])
    chosen = {name: array for name, array in found.items() if not part or f"{name}/".startswith(f"{part}/")}
    if len(chosen) == 1:
        return from_array(load(*chosen.values()), form)
    if len({array.size for array in chosen.values()}) == 1 and all(a.size in a.shape for a in chosen.values()):
        labels = [name.rpartition("/")[2] for name in chosen]
        return from_vectors([load(array).ravel() for array in chosen.values()], labels, form, [])
    if not found:
        raise InputError("holds no arrays.")
    choices = ", ".join(f"{name} ({' x '.join(map(str, array.shape))})" for name, array in (chosen or found).items())
    problem = "holds several arrays" if chosen else f"has no array {part!r}"
    raise InputError(f"{problem}. Set data.part to one of: {choices}.", "data.part")


def from_array(array: np.ndarray, form: FileFormat) -> Table:
    if fields := array.dtype.names:
        if set(fields) == {"real", "imag"}:  # how MATLAB 7.3 stores complex numbers
            return from_array(array["real"] + 1j * array["imag"], form)
        return from_vectors([array[field].squeeze() for field in fields], list(fields), form, [])
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"the array has shape {array.shape}, but should have shape (time, variable) or (time,).")
    notes: list[str] = []
    if array.ndim == 1:
        return from_vectors([array], None, form, notes)
    flip = transposed(len(array), array.shape[1], form.transpose, notes)
    return from_vectors(list(array if flip else array.T), None, form, notes)


def from_vectors(vectors: list[np.ndarray], names: list[str] | None, form: FileFormat, notes: list[str]) -> Table:
    reading = Reading(form, "row", np.arange(1, vectors[0].size + 1))
    labels = unique(names or [""] * len(vectors))
    columns = [column(name, vector, reading) for name, vector in zip(labels, vectors, strict=True)]
    return Table(columns, reading.lines, names is not None, notes)


def column(name: str, vector: np.ndarray, reading: Reading) -> Column:
    if vector.ndim != 1 or not vector.size:
        raise InputError(f"{name} has shape {vector.shape}, but should hold one value for each time.")
    match vector.dtype.kind:
        case "b" | "i" | "u" | "f":
            return reading.column(name, vector)
        case "M":
            return Column(name, "date", vector.astype("datetime64[us]"))
        case "m":
            return reading.column(name, vector / np.timedelta64(1, "s"))
        case "c":
            raise InputError("the values are complex. Save real and imaginary parts as two variables.")
    if not all(isinstance(cell, str | bytes) for cell in vector):
        raise InputError(f"{name} holds neither numbers nor text. Save it as a plain array.")
    return reading.column(name, strings(vector))


def strings(vector: np.ndarray) -> np.ndarray:
    return np.array([cell.decode() if isinstance(cell, bytes) else str(cell) for cell in vector.flat], dtype=object)
