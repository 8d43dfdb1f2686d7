"""Turn data files into one table (see table.py). Choosing columns, interpreting time and filling gaps come later."""

from pathlib import Path

import numpy as np
import pandas as pd

from hesn_cli.config.file_format import FileFormat, kind_of
from hesn_cli.data.findings import Findings, listed
from hesn_cli.data.tables import arrays, cells, labelled, months, sheets, text
from hesn_cli.data.tables.table import numeric
from hesn_cli.errors import InputError

# Each gives a DataFrame for each recording, by its label, which is empty if there is only one.
_READERS = {
    "text": text.read,
    "Excel": sheets.read,
    "NumPy": arrays.read_npy,
    "NumPy archive": arrays.read_npz,
    "MATLAB": arrays.read_mat,
    "HDF5": arrays.read_hdf5,
    "NetCDF": labelled.read_netcdf,
    "Parquet": labelled.read_parquet,
}
_UNREAD = (".xls", ".xlsb", ".ods", ".pkl", ".pickle", ".zip", ".json", ".jsonl", ".feather")


def read_table(paths: list[Path], form: FileFormat, findings: Findings) -> pd.DataFrame:
    """The rows of all files. A column that some of them lack is an error only if it is used."""
    recordings: dict[str, pd.DataFrame] = {}
    layouts = []
    names_differ = len({path.name for path in paths}) == len(paths)
    for path in paths:
        file = "" if len(paths) == 1 else path.name if names_differ else str(path)
        findings.layout = {}
        recordings |= {f"{file} {label}".strip(): frame for label, frame in _read(path, form, findings).items()}
        layouts.append(findings.layout.items())
    findings.layout = {key: value for key, value in layouts[0] if all((key, value) in other for other in layouts)}
    numbers = {name for frame in recordings.values() for name in numeric(frame)}
    for label, frame in recordings.items():
        for name in numbers.difference(numeric(frame)):
            findings.faults[name] = f"{label}: has no column {name} of numbers, only {listed(numeric(frame))}."
            frame[name] = np.inf
    return pd.concat(recordings, names=["recording", "line"])


def _read(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    try:
        if suffix := next((end for end in _UNREAD if path.name.lower().removesuffix(".gz").endswith(end)), None):
            raise InputError(f"{suffix} files are not read. Save the data as .csv, .xlsx or .npy.")
        if not path.stat().st_size:
            raise InputError("the file is empty.")
        kind = kind_of(path)
        if kind == "HDF5" and labelled.has_conventions(path):
            kind = "NetCDF"
        return {
            label: months.unfolded(cells.typed(frame, form, findings), form.months_across, findings)
            for label, frame in _READERS[kind](path, form, findings).items()
        }
    except InputError as error:
        raise InputError(f"{path.name}: {error}", error.key) from None
    except MemoryError:
        raise InputError(f"{path.name}: does not fit in memory.") from None
    except Exception as error:  # each library has its own dozen ways to say that a file is broken
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).partition("\n")[0]
        advice = "Check that it is complete, and of the kind that its extension says."
        raise InputError(f"{path.name}: cannot be read ({cause}). {advice}") from error
