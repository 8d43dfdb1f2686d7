"""A table is a DataFrame whose columns hold floats, dates or text, with NaN for an empty cell.

Its index has two levels: the label of the row's recording, and its line in the file, for messages.
The rows of a recording lie together.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hesn_cli.data.findings import Findings

WIDE, TIMES_WIDER = 50, 10  # with more columns than this, and so many times more than rows, a table lies on its side


def with_names(frame: pd.DataFrame, names: Sequence[str] = ()) -> pd.DataFrame:
    """Absent names become u1, u2, ... by position, and repeats x, x_2, ..."""
    given, unique = set(names), dict[str, None]()
    for position in range(frame.shape[1]):
        name = names[position] if position < len(names) else ""
        stem = choice = name or f"u{position + 1}"
        copy = 1
        while choice in unique or (choice != name and choice in given):
            copy += 1
            choice = f"{stem}_{copy}"
        unique[choice] = None
    return frame.set_axis(list(unique), axis=1)


def is_on_its_side(rows: int, columns: int, setting: bool | None, findings: Findings) -> bool:
    """Whether each row is a variable, as data.transpose or else the shape says."""
    if setting is None and columns > max(TIMES_WIDER * rows, WIDE):
        shape = f"{rows:,} rows and {columns:,} columns"
        findings.notes.append(f"With {shape}, each row is read as one variable. If not, set data.transpose: false.")
        return True
    return bool(setting)


def numeric(table: pd.DataFrame) -> list[str]:
    return [name for name, dtype in table.dtypes.items() if dtype.kind == "f"]


def starts(table: pd.DataFrame) -> np.ndarray:
    """For each row, whether it is the first of its recording."""
    return np.diff(table.index.codes[0], prepend=-1) != 0


def spans(table: pd.DataFrame) -> list[np.ndarray]:
    """The rows of each recording."""
    return np.split(np.arange(len(table)), np.flatnonzero(starts(table))[1:])


def steps(table: pd.DataFrame, values: np.ndarray | pd.Series) -> np.ndarray:
    """For each row, the change from the row before; NaN at the start of a recording."""
    with np.errstate(invalid="ignore"):  # infinite values are refused later, by line
        return np.where(starts(table), np.nan, np.diff(values, prepend=np.nan))


def place(table: pd.DataFrame | pd.Series, row: int | np.integer) -> str:
    label, line = table.index[row]
    return f"line {line} ({label})" if label else f"line {line}"
