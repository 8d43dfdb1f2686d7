"""What a cell holds, and a column of cells as numbers, dates or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables import dates
from hesn_cli.data.tables.table import Column

MISSING = {"", "na", "n/a", "nan", "-nan", "nat", "null", "#n/a", "<na>"}
VALUES = ("number", "date")
_SYMBOLS = "$€£¥₹₩₽%"


def _number_pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group}'’\s]\d{{3}})+|(?:[{group}]\d\d)+[{group}]\d{{3}})"  # or as in India
    digits = rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][-+−]?\d+)?"
    sign, currency = "[-+−–]?", f"[{_SYMBOLS[:-1]}]"
    signed = rf"{sign}(?:{digits}(?:\s?[{_SYMBOLS}])?|{currency}\s?{digits}|inf(?:inity)?)"
    return re.compile(rf"{signed}|{currency}\s?{sign}{digits}", re.IGNORECASE)


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # by decimal mark
_SPELLING = {"−": "-", "–": "-", "d": "e", "D": "e", **dict.fromkeys(f"'’ \t\xa0\u2009\u202f{_SYMBOLS}", "")}
_PLAIN = {".": str.maketrans(_SPELLING | {",": ""}), ",": str.maketrans(_SPELLING | {".": "", ",": "."})}


def number(cell: str, mark: str = ".") -> float:
    """NaN if it is not one."""
    return float(cell.translate(_PLAIN[mark])) if NUMBER[mark].fullmatch(cell) else np.nan


def kind(cell: str, form: FileFormat) -> str:
    """One of empty, missing, number, date and text."""
    if cell.lower() in MISSING or cell in (form.missing or ()):
        return "missing" if cell else "empty"
    if NUMBER["."].fullmatch(cell) or NUMBER[","].fullmatch(cell):
        return "number"
    if dates.is_date(cell):
        return "date"
    declared = form.date_format and re.search(r"\d", cell) and not np.isnat(dates.convert([cell], form.date_format)[0])
    return "date" if declared else "text"


def usual_kind(cells: Iterable[str], form: FileFormat) -> str:
    """A word counts once however often it comes, so that many a `?` does not turn numbers into text."""
    kinds = [(kind(cell, form), cell) for cell in cells]
    counts = Counter(found for found, _ in kinds if found in VALUES)
    values = {cell for found, cell in kinds if found in VALUES}
    words = [cell for found, cell in kinds if found == "text"]
    if counts and (counts.total() >= len(words) or 4 * len(values) >= len(set(words)) + 3):
        return counts.most_common(1)[0][0]
    return "text" if words else "empty"


def decimal_marks(cells: Iterable[str]) -> list[str]:
    """The marks that cells call for, the commonest first. 1,234 and 1.234 call for neither."""
    fits = ([mark for mark in NUMBER if NUMBER[mark].fullmatch(cell)] for cell in cells)
    return [mark for mark, _ in Counter(marks[0] for marks in fits if len(marks) == 1).most_common()]


def decimal_mark(cells: Iterable[str]) -> str | None:
    return next(iter(decimal_marks(cells)), None)


@dataclass(frozen=True)
class Reading:
    """What the columns of one file have in common."""

    form: FileFormat
    place: str  # what `lines` count
    lines: np.ndarray
    mark: str | None = None  # the decimal mark of the file's first rows
    doubtful: str = ","  # the marks that may group thousands, where nothing shows which they do

    def column(self, name: str, cells: np.ndarray) -> Column:
        """From an array of numbers, of dates, or of strings."""
        if cells.dtype.kind == "M":
            return Column(name, "date", cells.astype("datetime64[us]"))
        if cells.dtype != object:
            return self._numbers(name, cells / np.timedelta64(1, "s") if cells.dtype.kind == "m" else cells)
        if not self.form.date_format and (stamps := dates.from_plain_iso(cells)) is not None:
            return Column(name, "date", stamps)
        codes = set(self.form.missing or ())
        stripped = map(str.strip, cells.tolist())
        cells = np.array(["" if cell.lower() in MISSING or cell in codes else cell for cell in stripped], object)
        filled = np.flatnonzero(cells != "")
        match usual_kind(cells[filled[:: len(filled) // 200 + 1]], self.form):
            case "date":
                return self._dates(name, cells, filled)
            case "text":
                composed = [unicodedata.normalize("NFC", cell) or None for cell in cells]
                return Column(name, "text", np.array(composed, object))
        return self._written_numbers(name, cells)

    def _fault(self, name: str, cells: np.ndarray, row: int, problem: str) -> str:
        return f"{self.place} {self.lines[row]}, column {name}: {cells[row]!r} {problem}"

    def _numbers(self, name: str, values: np.ndarray, fault: str | None = None) -> Column:
        result = values.astype(float)
        for code in self.form.missing or ():
            result[values == (number(code) if isinstance(code, str) else code)] = np.nan  # in the array's own precision
        if (
            (pattern := self.form.date_format)
            and (result >= 1000).all()
            and (stamps := dates.from_digits(result, pattern)) is not None
        ):
            return Column(name, "date", stamps)
        return Column(name, "number", result, fault)

    def _written_numbers(self, name: str, cells: np.ndarray) -> Column:
        mark = self.form.decimal or decimal_mark(cells) or self.mark
        parse = cache(number)
        values = np.array([parse(cell, mark or ".") for cell in cells])
        doubts = (row for row, cell in enumerate(cells) if set(cell) & set(self.doubtful))
        fault = None
        if len(strays := np.flatnonzero(np.isnan(values) & (cells != ""))):
            remedy = (
                "Correct it, list it in data.missing if it means no value, or leave the column out of data.columns."
            )
            if kind(cells[strays[0]], self.form) == "number":
                remedy = f"The decimal mark is taken to be {mark!r}: correct it, or set data.decimal."
            fault = self._fault(name, cells, strays[0], f"is not a number. {remedy}")
            values[strays] = np.inf  # not NaN, or the column might be left out as mostly empty
        elif not mark and (row := next(doubts, None)) is not None:
            remedy = "Set data.decimal to the file's decimal mark: ',' or '.'."
            fault = self._fault(name, cells, row, f"could be decimals or thousands. {remedy}")
        return self._numbers(name, values, fault)

    def _dates(self, name: str, cells: np.ndarray, filled: np.ndarray) -> Column:
        local, offsets = dates.without_zones(cells, cells[filled[0]])
        if not np.isnan(dates.seconds_of_day(local[filled[0]])):
            seconds = np.array([dates.seconds_of_day(cell) for cell in local])
            strays = filled[np.isnan(seconds[filled])]
            fault = self._fault(name, cells, strays[0], "is not a time of day. Correct it.") if len(strays) else None
            return Column(name, "time of day", seconds, fault, offsets)
        first, *others = dates.readings(local[filled], self.form.date_format)
        values = np.full(len(cells), "NaT", dtype="datetime64[us]")
        values[filled] = first
        fault = None
        if len(strays := filled[np.isnat(first)]):
            remedy = "Correct it, list it in data.missing, or set data.date_format, such as '%d/%m/%Y'."
            fault = self._fault(name, cells, strays[0], f"is not a date like the others. {remedy}")
        elif others:
            row = np.argmax(first != others[0])
            one, other = (stamps[row].astype("datetime64[D]") for stamps in (first, others[0]))
            remedy = "Set data.date_format, such as '%d/%m/%Y' or '%m/%d/%Y'."
            fault = self._fault(name, cells, filled[row], f"could be {one} or {other}. {remedy}")
        return Column(name, "date", values, fault, offsets)
