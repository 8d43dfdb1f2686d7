"""From the cells under a header to a table, without footers, empty rows and empty columns."""

import re
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import Reading, kind, label
from hesn_cli.data.tables.dates import CLOCK, STAMP
from hesn_cli.data.tables.header import HEAD, VALUES, Layout, Row, find_layout
from hesn_cli.data.tables.table import Column, Table, transposed, unique
from hesn_cli.errors import InputError

SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|min|max|std|count)\b", re.I)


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


def before_footer(columns: list[np.ndarray], layout: Layout, form: FileFormat) -> int:
    """The number of rows above any labelled totals and closing remarks."""
    length = end = len(columns[0])
    for row in range(length - 1, max(length - 30, 0), -1):
        cells = [(column, kind(column[row], form)) for column in columns]
        found = [position for position, (_, own) in enumerate(cells) if own not in ("empty", "missing")]
        if not found:
            continue
        first, own = cells[found[0]]
        usual = layout.kinds[found[0]] if found[0] < len(layout.kinds) else "empty"
        if own != "text":
            break
        summary = SUMMARY.match(first[row]) and first[row] not in first[:row]
        alone = any(own in VALUES for own in layout.kinds) and not any(own in VALUES for _, own in cells)
        remark = re.match(r"\W*[^\W\d]{2}|[-=_*`]{3}", first[row]) and not first[row].startswith("#")
        if not (summary or (remark and (usual in VALUES or (alone and first[row] not in first[:row])))):
            break
        end = row
    return end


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
        else:
            kept.append((name, column))
    if not kept:
        raise InputError("has no rows of data.")
    if layout.names and len(kept) > 1 and not kept[0][0]:
        index = reading.column("index", kept[0][1])
        counts = index.kind == "number" and (np.diff(index.values) == 1).all()
        kept[:1] = [] if counts else [("index", kept[0][1])]
    columns = [reading.column(name, kept.pop(0)[1]) for name in unique([name for name, _ in kept])]
    if ends_in_sums(columns):
        end -= 1
        columns = [replace(column, values=column.values[:end]) for column in columns]
    if end < len(lines):
        notes.append(f"From {place} {lines[end]} on is a footer, such as totals, and is left out.")
    lines = lines[:end]
    if inside := [line for line in blanks if lines[0] < line < lines[-1]]:
        if len(columns) == 1:  # an empty cell is all that such a row has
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


def ends_in_sums(columns: list[Column]) -> bool:
    """Whether the last row is unlabelled totals. Chance is ruled out by their size or their number."""
    if len(columns[0].values) < 5 or any(c.kind == "date" and not np.isnat(c.values[-1]) for c in columns):
        return False
    numbers = [c.values for c in columns if c.kind == "number" and np.isfinite(c.values[-1])]
    with np.errstate(all="ignore"):
        if not all(np.isclose(np.nansum(v[:-1]), v[-1], rtol=1e-6, atol=0) for v in numbers):
            return False
    varied = [v for v in numbers if np.count_nonzero(v[:-1]) > 3]
    return len(varied) > 2 or any(not (np.abs(v[:-1]) >= abs(v[-1])).any() for v in varied)
