"""Turn a data file into typed columns. Choosing columns, interpreting time and filling gaps are the caller's."""

from pathlib import Path

from hesn_cli.config.file_format import FileFormat, kind_of
from hesn_cli.data.tables import arrays, labelled, months, sheets, text
from hesn_cli.data.tables.table import Column, Table
from hesn_cli.errors import InputError

__all__ = ["Column", "Table", "read_tables"]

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


def read_tables(path: Path, form: FileFormat) -> list[Table]:
    """A table for each recording that the file keeps apart, such as its sheets or cells. Errors name the file."""
    try:
        if suffix := next((end for end in _UNREAD if path.name.lower().removesuffix(".gz").endswith(end)), None):
            raise InputError(f"{suffix} files are not read. Save the data as .csv, .xlsx or .npy.")
        if not path.stat().st_size:
            raise InputError("the file is empty.")
        kind = kind_of(path)
        if kind == "HDF5" and labelled.has_conventions(path):
            kind = "NetCDF"
        return [months.unfolded(table, form.months_across) for table in _READERS[kind](path, form)]
    except InputError as error:
        raise InputError(f"{path.name}: {error}", error.key) from None
    except MemoryError:
        raise InputError(f"{path.name}: does not fit in memory.") from None
    except Exception as error:  # each library has its own dozen ways to say that a file is broken
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).partition("\n")[0]
        advice = "Check that it is complete, and of the kind that its extension says."
        raise InputError(f"{path.name}: cannot be read ({cause}). {advice}") from error
