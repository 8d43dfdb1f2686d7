"""From the cells under a header to a table, without footers, empty rows and empty columns."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import Reading, kind, label
from hesn_cli.data.tables.dates import CLOCK, STAMP
from hesn_cli.data.tables.footer import before_footer, before_totals
from hesn_cli.data.tables.header import HEAD, Layout, Row, find_layout
from hesn_cli.data.tables.table import Table, transposed, unique
from hesn_cli.errors import InputError


def from_rows(rows: list[Row], form: FileFormat, place: str, doubtful: str = ",") -> Table:
    """For a file that is held as rows of cells."""
    notes: list[str] = []
    data = [row for row in rows if len(row.filled) > 1 and not row.comment]
    if data and transposed(len(data), max(len(row.filled) for row in data), form.transpose, notes):
        turned = zip_longest(*(row.cells for row in data), fillvalue="")
        rows, place = [Row(line, list(cells)) for line, cells in enumerate(turned, 1)], "position"
    width = max((len(row.cells) for row in rows), default=0)
    rows = [replace(row, cells=row.cells + [""] * (width - len(row.cells))) for row in rows]
    layout = find_layout(rows[: HEAD + (form.header or 0)], form, place)
    rows = [row for row in rows if row.line >= layout.start and not row.comment]
    lines = np.array([row.line for row in rows if row.filled])
    columns = list(np.array([row.cells for row in rows if row.filled], dtype=object).T)
    end = before_footer(columns, layout, form)
    reading = Reading(form, place, lines, layout.mark, doubtful)
    return assemble(columns, end, [row.line for row in rows if not row.filled], layout, reading, notes)


def assemble(
    cells: list[np.ndarray], end: int, blanks: list[int], layout: Layout, reading: Reading, notes: list[str]
) -> Table:
    """`cells` is emptied as it is converted, to save memory. `blanks` are the empty lines."""
    place, lines, notes = reading.place, reading.lines, [*notes, *layout.notes]
    names = (layout.names or []) + [""] * len(cells)
    kept: list[tuple[str, np.ndarray]] = []
    for name in names[: len(cells)]:
        column = cells.pop(0)[:end]
        if not ((column == column) & (column != "") if column.dtype == object else column == column).any():
            notes += [f"Column {name} is empty, and is left out."] * bool(name)
        elif kept and (stamps := with_clock(kept[-1][1], column, reading.form)) is not None:
            kept[-1] = kept[-1][0], stamps
        elif kept and (stamps := with_clock(column, kept[-1][1], reading.form)) is not None:
            kept[-1] = name, stamps
        else:
            kept.append((name, column))
    if not kept:
        raise InputError("has no rows of data.")
    if layout.names and len(kept) > 1 and not kept[0][0]:
        index = reading.column("index", kept[0][1])
        counts = index.kind == "number" and (np.diff(index.values) == 1).all()
        kept[:1] = [] if counts else [("index", kept[0][1])]
    columns = [reading.column(name, kept.pop(0)[1]) for name in unique([name for name, _ in kept])]
    end = before_totals(columns)
    columns = [replace(column, values=column.values[:end]) for column in columns]
    if end < len(lines):
        notes.append(f"From {place} {lines[end]} on is a footer, such as totals, and is left out.")
    lines = lines[:end]
    if inside := [line for line in blanks if lines[0] < line < lines[-1]]:
        double_spaced = len(lines) > 2 and (np.diff(lines) == 2).all()  # as Python's csv module writes on Windows
        if len(columns) == 1 and not double_spaced:  # an empty cell is all that such a row has
            at, values = np.searchsorted(lines, inside), columns[0].values
            columns = [replace(columns[0], values=np.insert(values, at, np.array(None, dtype=values.dtype)))]
            lines = np.insert(lines, at, inside)
        else:
            notes.append(f"Empty rows inside the data are left out: {len(inside):,}, from {place} {inside[0]} on.")
    return Table(columns, lines, layout.names is not None, notes)


def with_clock(days: np.ndarray, clocks: np.ndarray, form: FileFormat) -> np.ndarray | None:
    """A column of dates joined to the times of day beside it, if that is what they are."""
    if days.dtype != object or clocks.dtype != object:
        return None

    def bare(day: str | float) -> str:
        return label(day).removesuffix(" 00:00:00")  # a sheet's dates come with midnight

    def whole(day: str | float, clock: str | float) -> bool:
        match = STAMP.fullmatch(bare(day))
        return bool(match and not match[2] and CLOCK.fullmatch(label(clock)))

    if 2 * sum(map(whole, days[:50], clocks[:50])) <= len(days[:50]):
        return None
    absent = ("empty", "missing")
    known = {cell: kind(cell, form) not in absent for cell in {*days, *clocks}}
    joined = [f"{bare(d)} {label(c)}" if known[d] and known[c] else "" for d, c in zip(days, clocks, strict=True)]
    return np.array(joined, dtype=object)
