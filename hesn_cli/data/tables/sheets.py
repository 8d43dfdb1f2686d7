"""Excel workbooks. A sheet is written out as lines of text, and then read as a text file is."""

import datetime
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables import text
from hesn_cli.data.tables.table import Table
from hesn_cli.errors import InputError


def read(path: Path, form: FileFormat) -> list[Table]:
    from openpyxl import load_workbook

    tables = []
    # openpyxl warns of styles and extensions, which do not touch the values
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs record a wrong size
        for sheet in [_named(sheets, part) for part in form.parts] or [_only_one_with_data(sheets)]:
            rows = [[_written(value, form.decimal or ".") for value in row] for row in sheet.values]
            tables.append(replace(text.from_cells(rows, form), labels=(sheet.title if form.parts else "",)))
    return tables


def _named(sheets: list[Any], part: str) -> Any:
    if found := [sheet for sheet in sheets if sheet.title.casefold() == part.casefold()]:
        return found[0]
    raise InputError(f"has no sheet {part!r}. {_choices(sheets)}", "data.part")


def _only_one_with_data(sheets: list[Any]) -> Any:
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible" and any(map(any, sheet.values))]
    found = [sheet for sheet in shown if _has_digits(sheet)] or shown or sheets[:1]
    if len(found) > 1:
        raise InputError(f"holds several sheets. {_choices(found)}", "data.part")
    return found[0]


def _has_digits(sheet: Any) -> bool:
    return any(str(value).lstrip("-−")[:1].isdigit() for row in sheet.values for value in row)


def _choices(sheets: list[Any]) -> str:
    return f"Set data.part to one of: {', '.join(sheet.title for sheet in sheets)}. A list gives recordings."


def _written(value: Any, decimal: str) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, float):
        could_be_thousands = repr(value)[-4:-3] == "." and "e" not in repr(value)  # 1.234, but not 1.2340
        return repr(value).replace(".", decimal) + ("0" if could_be_thousands else "")
    return "" if value is None else str(value)
