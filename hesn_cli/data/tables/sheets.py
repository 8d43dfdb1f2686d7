"""Excel workbooks. A sheet is written out as lines of text, and then read as a text file is."""

import datetime
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.findings import Findings
from hesn_cli.data.tables import text
from hesn_cli.data.tables.cells import is_value
from hesn_cli.errors import InputError


def read(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    # openpyxl warns of styles and extensions, which do not touch the values
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as book:
        titles = {sheet.title.casefold(): sheet.title for sheet in book.book.worksheets}
        remedy = f"Set data.part to one of: {', '.join(titles.values())}. A list gives recordings."
        if absent := [part for part in form.parts if part.casefold() not in titles]:
            raise InputError(f"has no sheet {absent[0]!r}. {remedy}", "data.part")
        shown = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
        chosen = [titles[part.casefold()] for part in form.parts] or shown
        sheets = pd.read_excel(book, chosen, header=None, dtype=object, na_filter=False)
    sheets = {title: sheet.map(_written, decimal=form.decimal or ".") for title, sheet in sheets.items()}
    if not form.parts:
        with_data = [sheet for sheet in sheets.values() if any(map(is_value, sheet.to_numpy().flat))]
        if len(with_data) > 1:
            raise InputError(f"holds several sheets. {remedy}", "data.part")
        sheets = {"": with_data[0] if with_data else pd.DataFrame()}
    return {title: text.from_cells(list(sheet.to_numpy()), form, findings) for title, sheet in sheets.items()}


def _written(value: Any, decimal: str) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, float):
        return f"{value:.16e}".replace(".", decimal)  # so that 1.234 cannot pass for thousands
    return " ".join(str(value).replace('"', "″").splitlines())
