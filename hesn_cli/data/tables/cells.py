"""What a cell holds, and numbers as people write them."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.findings import Findings
from hesn_cli.data.tables import dates
from hesn_cli.errors import InputError

MISSING = {"", "na", "n/a", "nan", "-nan", "nat", "null", "#n/a", "<na>"}
_SYMBOLS = "$€£¥₹₩₽%"


def _number_pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group}'’\s]\d{{3}})+|(?:[{group}]\d\d)+[{group}]\d{{3}})"  # or as in India
    digits = rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][-+−]?\d+)?"
    sign, symbol = "[-+−–]?", f"[{_SYMBOLS}]"
    return re.compile(rf"(?:{sign}(?:{symbol}\s?)?|{symbol}\s?{sign}){digits}(?:\s?{symbol})?|{sign}inf", re.I)


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # by decimal mark
_SPELLING = {"−": "-", "–": "-", "d": "e", "D": "e", **dict.fromkeys(f"'’ \t\xa0\u2009\u202f{_SYMBOLS}", "")}
_PLAIN = {".": str.maketrans(_SPELLING | {",": ""}), ",": str.maketrans(_SPELLING | {".": "", ",": "."})}


def number(cell: str, mark: str = ".") -> float:
    """NaN if it is not one."""
    return float(cell.translate(_PLAIN[mark])) if NUMBER[mark].fullmatch(cell) else np.nan


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def is_value(cell: str) -> bool:
    return is_number(cell) or bool(dates.STAMP.fullmatch(cell) or dates.CLOCK.fullmatch(cell))


def is_word(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]|^-$|[-=_*`]{3}", cell)) and cell.lower() not in MISSING and not is_value(cell)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells call for. 1,234 and 1.234 call for neither."""
    fits = ([mark for mark in NUMBER if NUMBER[mark].fullmatch(cell)] for cell in cells)
    votes = Counter(marks[0] for marks in fits if len(marks) == 1)
    return max(votes, key=votes.__getitem__, default=None)


def typed(frame: pd.DataFrame, form: FileFormat, findings: Findings) -> pd.DataFrame:
    """With floats wherever a column holds numbers, and NaN for the codes of data.missing."""
    codes = [number(code) if isinstance(code, str) else code for code in form.missing or ()]
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "c":
            raise InputError("the values are complex. Save real and imaginary parts as two variables.")
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        elif column.dtype.kind not in "biufM" and not dates.are_written(column, dates.STAMP):
            column = _from_text(column, form, findings, **frame.attrs)
        if column.dtype.kind in "biuf":
            for code in codes:
                column = column.mask(column == code)  # in the column's own precision
            column = column.astype(float)
        columns[name] = column
    return pd.DataFrame(columns, copy=False)


def _from_text(
    column: pd.Series, form: FileFormat, findings: Findings, decimal: str | None = None, may_group: str = ","
) -> pd.Series:
    """Numbers, if half of its different cells are like numbers. So many a `?` does not turn numbers into text.

    `decimal` is the mark of the file's first rows. Where no cell shows it, the marks in `may_group` are ambiguous.
    """
    text = column.astype("string").str.strip()
    text = text.mask(text.str.lower().isin(MISSING) | text.isin([str(code) for code in form.missing or ()]))
    cells = text.dropna().unique()
    examples = cells[: dates.EXAMPLES]
    like_numbers = sum(is_number(cell) or bool(re.fullmatch(r"[^\w#]*\d[\d.,\s]*\W*", cell)) for cell in examples)
    if 2 * like_numbers < len(examples) or dates.are_written(text, dates.STAMP):
        return text.str.normalize("NFC").astype(object).where(text.notna(), np.nan)

    def fault(cell: str, problem: str) -> str:
        return f"line {text.index[text.isin([cell])][0]}, column {column.name}: {cell!r} {problem}"

    mark = form.decimal or decimal_mark(cells) or decimal
    values = {cell: number(cell, mark or ".") for cell in cells}
    if not mark and (cell := next((cell for cell in cells if is_number(cell) and set(cell) & set(may_group)), None)):
        problem = "could be decimals or thousands. Set data.decimal to the file's decimal mark: ',' or '.'."
        raise InputError(fault(cell, problem), "data.decimal")
    if strays := [cell for cell, value in values.items() if np.isnan(value)]:
        remedy = "Correct it, list it in data.missing if it means no value, or leave the column out of data.columns."
        if is_number(strays[0]):
            remedy = f"The decimal mark is taken to be {mark!r}: correct it, or set data.decimal."
        findings.faults.setdefault(str(column.name), fault(strays[0], f"is not a number. {remedy}"))
        values |= dict.fromkeys(strays, np.inf)
    return text.map(values).astype(float)
