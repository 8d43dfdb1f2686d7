"""Excel workbooks."""

import datetime
import warnings
from pathlib import Path
from typing import Any

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables import body
from hesn_cli.data.tables.cells import Cell
from hesn_cli.data.tables.header import COMMENT, Row
from hesn_cli.data.tables.table import Table
from hesn_cli.errors import InputError


def read(path: Path, form: FileFormat) -> Table:
    from openpyxl import load_workbook

    # openpyxl warns of styles and extensions, which do not touch the values
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
        cells = choose(book.worksheets, form.part).iter_rows(values_only=True)
        rows = [row(line, values) for line, values in enumerate(cells, 1)]
    return body.from_rows(rows, form, "row")


def choose(sheets: list[Any], part: str | None) -> Any:
    if part is None:
        # A sheet of notes has at most a date or a version, not rows of numbers.
        shown = [sheet for sheet in sheets if sheet.sheet_state == "visible" and any(map(any, sheet.values))]
        found = [sheet for sheet in shown if has_digits(sheet)] or shown or sheets[:1]
    else:
        found = [sheet for sheet in sheets if sheet.title.casefold() == part.casefold()]
    if len(found) == 1:
        return found[0]
    problem = "holds several sheets" if found else f"has no sheet {part!r}"
    choices = ", ".join(sheet.title for sheet in found or sheets)
    raise InputError(f"{problem}. Set data.part to one of: {choices}.", "data.part")


def has_digits(sheet: Any) -> bool:
    return any(str(value).lstrip("-−")[:1].isdigit() for values in sheet.values for value in values)


def row(line: int, values: tuple[Any, ...]) -> Row:
    cells = [cell(value) for value in values]
    if cells and isinstance(cells[0], str) and COMMENT.match(cells[0]):
        return Row(line, [COMMENT.sub("", cells[0]), *cells[1:]], comment=True)
    return Row(line, cells)


def cell(value: Any) -> Cell:
    """Dates become ISO text, so that they take the same path as a text file's."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip()
