"""A data file's contents, before any choice of what to forecast."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

Rows = slice | np.ndarray


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are float64 with NaN, datetime64[us] with NaT, or strings with None, where a cell is empty."""

    name: str  # from the header, or "u1", "u2", ... by position where there is none
    kind: Literal["number", "date", "time of day", "text"]  # a time of day is in seconds
    values: np.ndarray
    fault: str | None = None  # why it cannot be trusted, with the remedy; an error only if the column is used
    offsets: np.ndarray | None = None  # if the file gives a zone: the seconds by which each value is ahead of UTC

    @cached_property
    def missing(self) -> np.ndarray:
        return self.values == np.array(None) if self.kind == "text" else np.isnan(self.values)

    def take(self, rows: Rows) -> "Column":
        return replace(self, values=self.values[rows], offsets=None if self.offsets is None else self.offsets[rows])


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    lines: np.ndarray  # for messages: each row's line in the file, or its row in the sheet or array, from 1
    named: bool  # whether the names come from the file
    notes: list[str] = field(default_factory=list)  # what a user should know of how the file was read
    warnings: list[str] = field(default_factory=list)  # what may have been misread
    layout: dict[str, Any] = field(default_factory=dict)  # the settings that were found, where not a plain CSV's
    labels: tuple[str, ...] = ("",)  # of its recordings
    starts: tuple[int, ...] = (0,)  # the first row of each recording

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def recording(self) -> np.ndarray:
        """For each row, the index of its recording."""
        return np.repeat(np.arange(len(self.starts)), np.diff([*self.starts, len(self)]))

    def take(self, rows: Rows) -> "Table":
        """With other rows. The caller sees to it that `starts` fits them."""
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    def head(self, count: int) -> "Table":
        return replace(self.take(slice(count)), starts=tuple(start for start in self.starts if start < count))

    def steps(self, values: np.ndarray) -> np.ndarray:
        """The changes from each row to the next, within the recordings."""
        with np.errstate(invalid="ignore"):  # infinite values are refused later, by line
            return np.delete(np.diff(values), [start - 1 for start in self.starts[1:]])

    def place(self, row: int | np.integer) -> str:
        label = self.labels[self.recording[row]]
        return f"line {self.lines[row]} ({label})" if len(self.labels) > 1 else f"line {self.lines[row]}"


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
