"""Where recordings begin and end: at each file, at each value of a column, and at gaps."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from hesn_cli.data import calendars
from hesn_cli.data.series import find_columns
from hesn_cli.data.tables import Column, Table
from hesn_cli.errors import InputError

_RECORDING = re.compile(r"(recording|run|trial|traj(ectory)?|episode|experiment)([\s_]?(id|no|nr|number))?", re.I)
MIN_ROWS = 5  # a column that changes more often than this is not taken to label recordings
_BLANK = {"text": None, "date": np.datetime64("NaT", "us")}


def stacked(files: dict[Path, list[Table]]) -> Table:
    """One table of the rows of all. A column that some lack is an error only if it is used."""
    tables = [table for group in files.values() for table in group]
    if len(tables) == 1:
        return tables[0]
    distinct = len({path.name for path in files}) == len(files)
    labels = []
    for path, group in files.items():
        name = "" if len(files) == 1 else path.name if distinct else f"{path.parent.name}/{path.name}"
        labels += [f"{name} {table.labels[0]}".strip() for table in group]
    by_name = [{column.name.casefold(): column for column in table.columns} for table in tables]
    if any(len(columns) < len(table.columns) for columns, table in zip(by_name, tables, strict=True)):  # t and T
        by_name = [dict(zip(table.names, table.columns, strict=True)) for table in tables]
    names = dict.fromkeys(name for columns in by_name for name in columns)
    return Table(
        [_joined([columns.get(name) for columns in by_name], tables, labels) for name in names],
        np.concatenate([table.lines for table in tables]),
        tables[0].named,
        list(dict.fromkeys(note for table in tables for note in table.notes))[:5],
        [f"{label}: {text}" for label, table in zip(labels, tables, strict=True) for text in table.warnings][:5],
        {key: value for key, value in tables[0].layout.items() if all(t.layout.get(key) == value for t in tables)},
        tuple(labels),
        tuple(np.cumsum([0, *map(len, tables[:-1])]).tolist()),
    )


def _joined(pieces: list[Column | None], tables: list[Table], labels: list[str]) -> Column:
    first = next(piece for piece in pieces if piece)
    values, offsets, fault = [], [], None
    for piece, table, label in zip(pieces, tables, labels, strict=True):
        if piece is None or piece.kind != first.kind or (piece.offsets is None) != (first.offsets is None):
            problem = f"has no column {first.name} like the others' (it has {', '.join(table.names[:30])})."
            blank = np.full(len(table), _BLANK.get(first.kind, np.nan))
            piece = replace(
                first, values=blank, fault=f"{problem} Recordings must have the same columns.", offsets=None
            )
        fault = fault or (piece.fault and f"{label}: {piece.fault}")
        values.append(piece.values)
        offsets.append(np.zeros(len(table), int) if piece.offsets is None else piece.offsets)
    zones = None if first.offsets is None else np.concatenate(offsets)
    return replace(first, values=np.concatenate(values), fault=fault, offsets=zones)


def is_in_blocks(values: np.ndarray) -> bool:
    """Whether each value fills one unbroken stretch of rows, as the label of a recording does."""
    blocks = 1 + int((values[1:] != values[:-1]).sum())
    return blocks * MIN_ROWS <= len(values) and blocks == len(set(values.tolist()))


def told_apart(
    table: Table, setting: int | str | bool | None, judged: int, required: bool
) -> tuple[Table, dict[int, str]]:
    """The table with a recording for each value of data.recording, and that column as one to leave out."""
    if setting is None:
        named = [index for index, name in enumerate(table.names) if _RECORDING.fullmatch(name)]
        found = [index for index in named if is_in_blocks(table.columns[index].values[:judged])]
    elif setting is False or not (required or str(setting).casefold() in map(str.casefold, table.names)):
        found = []  # a history to forecast from may well be one recording, with no such column
    else:
        found = find_columns([setting], table.names, "data.recording")
    if not found:
        return table, {}
    column = table.columns[found[0]]
    if column.missing.any() and not column.fault:
        raise InputError(f"{table.place(column.missing.argmax())} has no {column.name}, so it is in no recording.")
    if column.fault:
        raise InputError(column.fault)
    return grouped(table, column)[0], {found[0]: "tells the recordings apart"}


def grouped(table: Table, column: Column) -> tuple[Table, np.ndarray]:
    """The rows of each value together, in the order in which the values first appear; and that order of the rows."""
    numbers: dict[tuple[int, object], int] = {}
    keys = zip(table.recording.tolist(), column.values.tolist(), strict=True)
    recording = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    order = np.argsort(recording, kind="stable")
    starts = np.searchsorted(recording[order], np.arange(len(numbers)))
    texts = [(index, str(value).removesuffix(".0") if column.kind == "number" else value) for index, value in numbers]
    labels = tuple(f"{table.labels[index]} {text}" if len(table.labels) > 1 else str(text) for index, text in texts)
    return replace(table.take(order), starts=tuple(starts.tolist()), labels=labels), order


def boundaries(
    table: Table, rows: np.ndarray, gaps: np.ndarray, time: Column | None, judged: int
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Series.breaks and Series.labels for the `rows` that are kept. `gaps` marks the rows that follow a gap in time."""
    interrupted = (np.diff(rows) > 1) | gaps[rows[1:]]
    if time and time.kind == "date" and calendars.are_working_days(time.values[rows[:judged]]):
        interrupted = np.diff(time.values[rows]) > calendars.LONGEST_HOLIDAY
        table.notes.append("The dates are working days. Each is one step, and weekends and holidays are no gaps.")
    recording = table.recording[rows]
    new_recording = np.diff(recording) != 0
    if len(inside := np.flatnonzero(interrupted & ~new_recording)):
        first = table.place(rows[inside[0] + 1])
        table.notes.append(f"A new recording starts after each gap: {len(inside):,} in all, the first at {first}.")
    breaks = np.flatnonzero(interrupted | new_recording) + 1
    if not len(breaks):
        return (), ()
    origins = [table.labels[index] if len(table.labels) > 1 else "" for index in recording[[0, *breaks]]]
    totals, seen, labels = Counter(origins), Counter[str](), []
    for origin in origins:
        seen[origin] += 1
        labels.append(origin if totals[origin] == 1 else f"{origin} part {seen[origin]}".strip())
    return tuple(breaks.tolist()), tuple(labels)
