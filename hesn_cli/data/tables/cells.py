"""What a cell holds, and a column of cells as numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables import dates
from hesn_cli.data.tables.table import Column

Cell = str | float  # text is stripped, and "" if the cell is empty
MISSING = {"", "na", "n/a", "nan", "-nan", "nat", "null", "#n/a", "<na>"}


def number_pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:(?:[{group}'’\s]\d{{3}})+|(?:[{group}]\d\d)+[{group}]\d{{3}})|\d+)"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)"
    return re.compile(rf"[-+−–]?(?:{digits}(?:[ed][-+−]?\d+)?|inf(?:inity)?)", re.IGNORECASE)


NUMBER = {".": number_pattern(".", ","), ",": number_pattern(",", ".")}
SPELLING = {"−": "-", "–": "-", "d": "e", "D": "e", **dict.fromkeys("'’ \t\xa0\u2009\u202f", "")}
PLAIN = {".": str.maketrans(SPELLING | {",": ""}), ",": str.maketrans(SPELLING | {".": "", ",": "."})}


def number(cell: Cell, mark: str = ".") -> float:
    """NaN if it is not one."""
    if not isinstance(cell, str):
        return cell
    return float(cell.translate(PLAIN[mark])) if NUMBER[mark].fullmatch(cell) else np.nan


def kind(cell: Cell, form: FileFormat) -> str:
    """One of empty, missing, number, date and text."""
    if not isinstance(cell, str):
        return "missing" if np.isnan(cell) else "number"
    if cell.lower() in MISSING or cell in (form.missing or ()):
        return "missing" if cell else "empty"
    if NUMBER["."].fullmatch(cell) or NUMBER[","].fullmatch(cell):
        return "number"
    if dates.is_date(cell):
        return "date"
    declared = form.date_format and re.search(r"\d", cell) and not np.isnat(dates.convert([cell], form.date_format)[0])
    return "date" if declared else "text"


def usual_kind(cells: Iterable[Cell], form: FileFormat) -> str:
    """A word counts once however often it comes, so that many a `?` does not turn numbers into text."""
    kinds = [(kind(cell, form), cell) for cell in cells]
    counts = Counter(own for own, _ in kinds if own in ("number", "date"))
    values = {cell for own, cell in kinds if own in counts}
    words = [cell for own, cell in kinds if own == "text"]
    if counts and (counts.total() >= len(words) or 4 * len(values) >= len(set(words)) + 3):
        return counts.most_common(1)[0][0]
    return "text" if words else "empty"


def decimal_mark(cells: Iterable[Cell]) -> str | None:
    """The mark that most cells call for. 1,234 and 1.234 call for neither."""
    fits = ([mark for mark in NUMBER if NUMBER[mark].fullmatch(cell)] for cell in cells if isinstance(cell, str))
    votes = Counter(marks[0] for marks in fits if len(marks) == 1)
    return votes.most_common(1)[0][0] if votes else None


@dataclass(frozen=True)
class Reading:
    """What the columns of one file have in common."""

    form: FileFormat
    place: str  # what `lines` count
    lines: np.ndarray
    mark: str | None = None  # the decimal mark of the file's first rows
    doubtful: str = ","  # the marks that may group thousands, where nothing shows which they do

    def column(self, name: str, cells: np.ndarray) -> Column:
        """From numbers, or from objects that are cells."""
        if cells.dtype != object:
            return self.numbers(name, cells)
        blank = [isinstance(c, str) and (c.lower() in MISSING or c in (self.form.missing or ())) for c in cells]
        cells = np.where(blank, np.nan, cells)
        filled = np.flatnonzero(cells == cells)
        match usual_kind(cells[filled[:: len(filled) // 200 + 1]], self.form):
            case "date":
                return self.dates(name, cells, filled)
            case "text":
                return Column(name, "text", np.array([label(c) if c == c else None for c in cells], dtype=object))
        return self.written_numbers(name, cells)

    def fault(self, name: str, cells: np.ndarray, row: int, problem: str) -> str:
        return f"{self.place} {self.lines[row]}, column {name}: {label(cells[row])!r} {problem}"

    def numbers(self, name: str, values: np.ndarray, fault: str | None = None) -> Column:
        result = values.astype(float)
        for code in self.form.missing or ():
            result[values == float(number(code))] = np.nan  # compared in the array's own precision
        if (pattern := self.form.date_format) and (result >= 1000).all() and (np.diff(result) > 0).all():
            stamps = dates.convert([label(value) for value in result.tolist()], pattern)  # such as 20240131
            if not np.isnat(stamps).any():
                return Column(name, "date", stamps)
        return Column(name, "number", result, fault)

    def written_numbers(self, name: str, cells: np.ndarray) -> Column:
        mark = self.form.decimal or decimal_mark(cells) or self.mark
        values = np.array([number(cell, mark or ".") for cell in cells], dtype=float)
        doubts = (row for row, c in enumerate(cells) if isinstance(c, str) and any(m in c for m in self.doubtful))
        fault = None
        if len(strays := np.flatnonzero(np.isnan(values) & (cells == cells))):
            remedy = "Correct it, or list it in data.missing if it means no value."
            if kind(cells[strays[0]], self.form) == "number":
                remedy = f"The decimal mark is taken to be {mark!r}: correct it, or set data.decimal."
            fault = self.fault(name, cells, strays[0], f"is not a number. {remedy}")
        elif not mark and (row := next(doubts, None)) is not None:
            fault = self.fault(name, cells, row, "could be decimals or thousands. Set data.decimal to ',' or '.'.")
        return self.numbers(name, values, fault)

    def dates(self, name: str, cells: np.ndarray, filled: np.ndarray) -> Column:
        written = np.array([label(cell) for cell in cells[filled]], dtype=object)
        first, *others = dates.readings(written, self.form.date_format)
        values = np.full(len(cells), "NaT", dtype="datetime64[us]")
        values[filled] = first
        fault = None
        if len(strays := filled[np.isnat(first)]):
            remedy = "Correct it, list it in data.missing, or set data.date_format, such as '%d/%m/%Y'."
            fault = self.fault(name, cells, strays[0], f"is not a date like the others. {remedy}")
        elif others and not (self.mark == "," and "/" in written[0]):  # decimal commas go with day first
            row = np.argmax(first != others[0])
            one, other = (stamps[row].astype("datetime64[D]") for stamps in (first, others[0]))
            remedy = "Set data.date_format, such as '%d/%m/%Y' or '%m/%d/%Y'."
            fault = self.fault(name, cells, filled[row], f"could be {one} or {other}. {remedy}")
        return Column(name, "date", values, fault, dates.has_zone(written[0]))


def label(cell: Cell) -> str:
    return cell if isinstance(cell, str) else str(cell).removesuffix(".0")
