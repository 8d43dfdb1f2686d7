"""A data file's contents, before any choice of what to forecast."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are float64 with NaN, datetime64[us] with NaT, or objects (str) with None, where a cell is empty."""

    name: str  # from the header, or "u1", "u2", ... by position where there is none
    kind: Literal["number", "date", "text"]
    values: np.ndarray
    fault: str | None = None  # why it cannot be trusted, with the remedy; an error only if the column is used
    utc: bool = False  # dates that the file gave with a zone, and that are now in UTC

    @property
    def gaps(self) -> np.ndarray:
        return self.values == np.array(None) if self.kind == "text" else np.isnan(self.values)


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    lines: np.ndarray  # for messages: each row's line in the file, or its row in the sheet or array, from 1
    named: bool  # whether the names come from the file
    notes: list[str]  # what a user should know of how the file was read


def transposed(rows: int, columns: int, setting: bool | None, notes: list[str]) -> bool:
    """Whether each row is a variable, as `data.transpose` or else the shape says."""
    if setting is None and columns > max(10 * rows, 50):
        notes.append(
            f"With {rows:,} rows and {columns:,} columns, each row is read as one variable. "
            "If that is wrong, set data.transpose: false."
        )
        return True
    return bool(setting)


def unique(names: list[str]) -> list[str]:
    """Blank names become u1, u2, ... by position, and repeats x, x_2, ..."""
    given, result = set(names), dict[str, None]()
    for position, name in enumerate(names, 1):
        stem = choice = name or f"u{position}"
        copy = 1
        while choice in result or (choice != name and choice in given):
            copy += 1
            choice = f"{stem}_{copy}"
        result[choice] = None
    return list(result)
