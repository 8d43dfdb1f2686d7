"""Turn a data file into typed columns. Choosing columns, interpreting time and filling gaps are the caller's."""

from pathlib import Path

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables import arrays, sheets, text
from hesn_cli.data.tables.table import Column, Table
from hesn_cli.errors import InputError

__all__ = ["Column", "Table", "read_table"]

READERS = {
    **dict.fromkeys([".xlsx", ".xlsm"], sheets.read),
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".he5"], arrays.read_hdf5),
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_mat,
}
UNREAD = (".xls", ".xlsb", ".ods", ".pkl", ".pickle", ".parquet", ".zip")


def read_table(path: Path, form: FileFormat) -> Table:
    """Errors start with the file's name. Notes and faults leave that to the caller."""
    suffix = path.suffix.lower()
    try:
        if suffix in UNREAD:
            raise InputError(f"{suffix} files are not read. Save the data as .csv, .xlsx or .npy.")
        if not path.stat().st_size:
            raise InputError("the file is empty.")
        return READERS.get(suffix, text.read)(path, form)
    except InputError as error:
        raise InputError(f"{path.name}: {error}", error.key) from None
    except MemoryError:
        raise InputError(f"{path.name}: does not fit in memory.") from None
    except Exception as error:  # each library has its own dozen ways to say that a file is broken
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        advice = "Check that it is complete, and of the kind that its extension says."
        raise InputError(f"{path.name}: cannot be read ({cause}). {advice}") from error
