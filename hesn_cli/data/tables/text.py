"""Text files. The first lines settle the layout, and then pandas reads the samples."""

import gzip
import re
import warnings
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables import dates, footer
from hesn_cli.data.tables.cells import VALUES, Reading, decimal_marks, kind
from hesn_cli.data.tables.header import Header, Row, find_header, used_width
from hesn_cli.data.tables.lines import Lines
from hesn_cli.data.tables.separators import BLANKS, NO_SEPARATOR, find_separator, split, typical
from hesn_cli.data.tables.table import Column, Table, transposed, unique
from hesn_cli.errors import InputError

HEAD = 1000  # lines from which the layout is worked out
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])#*|% |%$) *")  # but not a spreadsheet's #N/A or #DIV/0!


def read(path: Path, form: FileFormat) -> list[Table]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    remedy = "If it is text, set data.encoding, such as cp1252 or utf-16."
    try:
        with opener(path, "rt", encoding=form.encoding or "utf-8-sig") as file:
            text = file.read().removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"is not {form.encoding or 'UTF-8'} text ({error}). {remedy}", "data.encoding") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL, which is not text. {remedy}", "data.encoding")
    separator = form.separator and form.separator.replace(r"\t", "\t")
    if declared := re.match(r'"?sep=(.)"?[,;]*(?=\n)', text):  # as Excel allows
        separator, text = separator or declared[1], text[declared.end() :]
    if separator and len(separator.encode()) > 1:  # the parsers take one byte
        separator, text = NO_SEPARATOR, text.replace(separator, NO_SEPARATOR)
    return [_from_text(text, separator, form)]


def from_cells(rows: list[Any], form: FileFormat) -> Table:
    width = max(map(len, rows), default=0)
    quoted = ([_quoted(cell) for cell in row] + [""] * (width - len(row)) for row in rows)
    return _from_text("\n".join(map(NO_SEPARATOR.join, quoted)), NO_SEPARATOR, form)


def _quoted(cell: str) -> str:
    cell = " ".join(cell.splitlines())
    return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell


def _from_text(text: str, separator: str | None, form: FileFormat) -> Table:
    lines = Lines(text)
    comment = re.compile(rf"\s*(?:{re.escape(form.comment)})+ *") if form.comment else _COMMENT
    lines.join_quoted(comment)
    unfinished = 0 if text.endswith("\n") else lines.numbers[-1]
    blanks = lines.remove_empty()
    comments = (
        {} if form.comment is False else lines.remove_matching(comment, form.comment[0] if form.comment else "#%")
    )
    head = lines.first(HEAD + (form.header or 0))
    if comments and not any(re.search(r"\d", line) for line in head.values()):
        raise InputError("has no rows of data, only comments. If they are data, set data.comment: false.")
    separator = separator or find_separator(head, form)
    rows = [Row(number, split(line, separator)) for number, line in head.items()]
    notes: list[str] = []
    if rows and transposed(len(lines), max(len(row.filled) for row in rows), form.transpose, notes):
        wide = [cells for line in lines.first(len(lines)).values() if len(cells := split(line, separator)) > 1]
        table = from_cells(list(zip_longest(*wide, fillvalue="")), form.model_copy(update={"transpose": False}))
        return replace(table, notes=notes + table.notes, layout={})

    header = find_header(_with_comments(rows, head, comments, separator), separator, form)
    notes += [header.note] if header.note else []
    if form.comment is None:
        _check_comments(comments, header, separator, form)
    lines.remove(np.flatnonzero(lines.numbers < header.start))
    footer.remove(lines, separator, header.kinds, form, notes)
    width = _checked_width(lines, separator, header, unfinished, notes)

    marks = decimal_marks(
        cell for row in rows[:200] + rows[-30:] if row.line >= header.start for cell in row.cells[:50]
    )
    mark = form.decimal or (marks[0] if marks else None)
    reading = Reading(form, "line", lines.numbers, mark, ",." if separator == ";" else ",")
    columns = _typed(_parsed(lines, width, separator, mark), header, reading, notes)
    layout = _found_layout(separator, marks, header, first_line=min(head | comments))
    table = Table(columns, lines.numbers, bool(header.line), notes, layout=layout)
    if form.footer is None:
        footer.check_totals(table)
    return _with_blanks(table, [number for number in blanks if lines.numbers[0] < number < lines.numbers[-1]])


def _found_layout(separator: str, marks: list[str], header: Header, first_line: int) -> dict[str, Any]:
    """As settings, where it is not a plain CSV's."""
    layout: dict[str, Any] = {}
    if separator not in (",", NO_SEPARATOR):
        layout["separator"] = separator
    if marks == [","]:
        layout["decimal"] = ","
    if header.line > first_line:
        layout["header"] = header.line
    return layout


def _check_comments(comments: dict[int, str], header: Header, separator: str, form: FileFormat) -> None:
    for number, line in comments.items():
        found = [kind(cell, form) for cell in split(line, separator)]
        pairs = zip(found, header.kinds, strict=False)
        is_like_sample = all(cell != "text" for cell, usual in pairs if usual in VALUES) and set(found) & set(VALUES)
        is_in_body = number > header.line if header.line else number >= header.start - 1
        if is_in_body and is_like_sample and used_width(header.kinds) <= len(found) <= len(header.kinds):
            raise InputError(
                f"line {number} starts like a comment, but holds a sample. To leave out such lines, set "
                "data.comment: '#'. To read them, set data.comment: false.",
                "data.comment",
            )


def _with_comments(rows: list[Row], head: dict[int, str], comments: dict[int, str], separator: str) -> list[Row]:
    """Comments and aligned names may be spaced otherwise than the data, so they are split to match it."""
    widths = sorted(len(row.cells) for row in typical(rows))
    width = widths[len(widths) // 2] if widths else 0
    last = rows[-1].line if rows else 0
    if separator == BLANKS:
        rows = [
            row if len(row.cells) == width else Row(row.line, _split_into(head[row.line], BLANKS, width))
            for row in rows
        ]
    above = [
        Row(number, _split_into(line, separator, width), True) for number, line in comments.items() if number < last
    ]
    return sorted(rows + above, key=lambda row: row.line)


def _split_into(line: str, separator: str, width: int) -> list[str]:
    ways = [split(line, separator), *(re.split(gap, line.strip()) for gap in (r"\s{2,}|\t", r",\s*", r"\s+(?![(\[])"))]
    return next((cells for cells in ways if len(cells) == width), ways[0])


def _checked_width(lines: Lines, separator: str, header: Header, unfinished: int, notes: list[str]) -> int:
    """The most cells in a line. Refuses lines whose cells may have slipped into other columns.

    `unfinished` is the number of a last line that has no line end.
    """
    widths = lines.count(separator) + 1
    for row in range(len(lines)) if separator == BLANKS else np.flatnonzero(lines.count('"')).tolist():
        widths[row] = len(split(lines[row], separator))
    usual = int(np.bincount(widths).argmax())
    named = max(usual, len(header.names))
    wrong = [row for row in np.flatnonzero(widths > named).tolist() if any(split(lines[row], separator)[named:])]
    short = np.flatnonzero(widths < min(usual, used_width(header.kinds))).tolist()
    if separator == BLANKS:  # there is no telling which cell is absent, unless only the date is left
        wrong += [row for row in short if widths[row] > 1 or header.kinds[0] != "date"]
    if wrong:
        raise InputError(
            f"line {lines.numbers[min(wrong)]} has {widths[min(wrong)]} cells, where the others have {usual}. "
            "Correct it (write NA for a missing value), or set data.separator or data.footer."
        )
    if short:
        first = lines.numbers[short[0]]
        if first == unfinished:
            raise InputError(f"line {first} stops after {widths[-1]} of {usual} cells. Is the file cut short?")
        notes.append(f"Rows with too few cells end in missing values: {len(short):,}, from line {first} on.")
    return int(widths.max())


def _parsed(lines: Lines, width: int, separator: str, mark: str | None) -> list[np.ndarray]:
    """Each column as numbers if all its cells are plain ones, or else as strings."""
    import pandas as pd

    # From 3.1 pandas always reads 17 digits exactly, and warns if asked to.
    exact = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}
    dots_may_group = mark == separator or (separator == ";" and not mark)  # pandas would take 1.234 for a fraction
    read_csv = partial(
        pd.read_csv,
        sep=r"\s+" if separator == BLANKS else separator,
        names=range(width),
        nrows=len(lines),
        index_col=False,
        dtype=object if dots_may_group else None,
        decimal=mark if mark and mark != separator else ".",
        keep_default_na=False,
        na_values=["", "NA", "NaN", "nan"],
        skipinitialspace=True,
        **exact,
    )
    with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
        try:
            frame = read_csv(lines.as_file())
        except pd.errors.DtypeWarning:  # it reads in blocks, which is faster, and only some had words in a column
            frame = read_csv(lines.as_file(), low_memory=False)
    if len(frame) != len(lines):
        raise InputError("a quote is never closed.")
    return [
        column.to_numpy(float) if column.dtype.kind in "iuf" else column.astype("string").to_numpy(object, na_value="")
        for _, column in frame.items()
    ]


def _typed(cells: list[np.ndarray], header: Header, reading: Reading, notes: list[str]) -> list[Column]:
    """Without empty columns and an unnamed row number, and with a time of day joined to the date beside it."""
    names = header.names + [""] * len(cells)
    kept = [(name, column) for name, column in zip(names, cells, strict=False) if not _is_empty(column)]
    if empty := [name for name, column in zip(names, cells, strict=False) if name and _is_empty(column)]:
        notes.append(f"Empty columns are left out: {', '.join(empty)}.")
    if header.names and len(kept) > 1 and not kept[0][0]:
        counts = (index := reading.column("index", kept[0][1])).kind == "number" and (np.diff(index.values) == 1).all()
        kept[:1] = [] if counts and index.values[0] in (0, 1) else [("index", kept[0][1])]
    columns: list[Column] = []
    for name, (_, written) in zip(unique([name for name, _ in kept]), kept, strict=True):
        column = reading.column(name, written)
        pair = {piece.kind: piece for piece in [*columns[-1:], column]}
        if pair.keys() == {"date", "time of day"} and dates.are_midnights(pair["date"].values):
            day, clock = pair["date"], pair["time of day"]
            stamps = day.values + dates.as_duration(clock.values)
            columns[-1] = Column(day.name, "date", stamps, day.fault or clock.fault, clock.offsets)
        else:
            columns.append(column)
    if not columns:
        raise InputError("has no rows of data.")
    return columns


def _is_empty(cells: np.ndarray) -> bool:
    return not any(map(str.strip, cells)) if cells.dtype == object else bool(np.isnan(cells).all())


def _with_blanks(table: Table, blanks: list[int]) -> Table:
    """Empty lines among the samples are left out, but in a single column they are its empty cells."""
    double_spaced = len(table) > 2 and (np.diff(table.lines) == 2).all()  # as Python's csv module writes on Windows
    if not blanks or double_spaced:
        return table
    if len(table.columns) > 1:
        table.notes.append(f"Empty rows inside the data are left out: {len(blanks):,}, from line {blanks[0]} on.")
        return table
    column, at = table.columns[0], np.searchsorted(table.lines, blanks)
    values = np.insert(column.values, at, np.array(None, dtype=column.values.dtype))
    return replace(
        table, columns=[replace(column, values=values, offsets=None)], lines=np.insert(table.lines, at, blanks)
    )
