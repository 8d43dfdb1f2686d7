"""Find the names and the first sample among the first rows of a text file or sheet."""

import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import Cell, decimal_mark, kind, label, number, usual_kind
from hesn_cli.data.tables.dates import CLOCK
from hesn_cli.errors import InputError

HEAD = 1000  # rows from which the layout is worked out
VALUES = ("number", "date")
COMMENT = re.compile(r"^\s*(?:#(?!N/A|[A-Z/0]+[!?])#*|% ) *")  # but not a spreadsheet's #N/A or #DIV/0!
SYMBOL = r"[kmµμnchMG]?(?:m|s|g|V|A|W|Wh|Pa|Hz|N|J|K|l|L|bar|mol)|°\w?|deg ?\w*|C|%|-|h|min|sec|rad|rpm|pp[mb]|USD|EUR"
UNIT = re.compile(rf"[(\[].*[)\]]|(?:{SYMBOL})\^?[23²³]?|\S+/\S+|[Uu]nits?")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[Cell]
    comment: bool = False

    @property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell != ""]


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    start: int  # the line of the first sample
    kinds: list[str]  # of each column, going by the first rows
    mark: str | None
    notes: list[str]


def typical(rows: list) -> list:
    """Rows late enough to be data."""
    return rows[len(rows) // 2 :][-30:]


def find_layout(head: list[Row], form: FileFormat, place: str, separator: str = "") -> Layout:
    aligned = separator == " "  # then only a row with all its cells is in its columns
    rows = [row for row in head if row.filled and not row.comment and row.line > (form.header or 0)]
    valued = [row for row in rows[-100:] if any(kind(cell, form) in VALUES for cell in row.cells)]
    if not valued and len(rows) < 2:
        raise InputError("has no rows of data" + (f" below data.header, {form.header}." if form.header else "."))
    sample = typical(valued or rows)
    width = sorted(len(row.cells) for row in sample)[len(sample) // 2] if aligned else None
    kinds = [usual_kind(cells, form) for cells in zip_longest(*(row.cells[:width] for row in sample), fillvalue="")]
    start = rows[0] if form.header == 0 else first_sample(rows, kinds, form, aligned)
    above = [row for row in head if row.filled and row.line < start.line]
    body = [row for row in rows if row.line >= start.line]
    if form.header is None:
        header = find_header(above, kinds, aligned)
    else:
        header = next((row for row in above if row.line == form.header), None)
        if form.header and not header:
            raise InputError(f"data.header is {form.header}, but that {place} is empty.", "data.header")
    names = names_in(header, body, kinds, separator) if header else None
    if header and not names:
        if form.header or not aligned:
            raise InputError(
                f"{place} {header.line} has {len(header.cells)} names, but the rows below it have {len(kinds)} cells. "
                "Correct it, or set data.header or data.separator.",
                "data.header",
            )
        header = None  # a title of about as many words as there are columns
    notes = []
    skipped = [row.line for row in above if row is not header and not row.comment]
    if skipped or (header and any(kind(cell, form) in VALUES for cell in header.cells) and not form.header):
        where = f"{place} {header.line}" if header else f"no {place}"
        notes.append(f"The data starts at {place} {start.line}, and {where} holds the names. If not, set data.header.")
    elif not header and form.header is None and (numbered(start) or (len(kinds) > 1 and numbered(start, 1))):
        notes.append(f"{place.capitalize()} {start.line} is read as a sample. If it holds names, set data.header.")
    mark = form.decimal or decimal_mark(cell for row in body for cell in row.cells[:50])
    return Layout(names, start.line, kinds, mark, notes)


def first_sample(rows: list[Row], kinds: list[str], form: FileFormat, aligned: bool) -> Row:
    expected = sum(own in VALUES for own in kinds)

    def tally(row: Row) -> tuple[int, int]:
        """How many cells are the values that their columns hold, and how many are words instead."""
        pairs = [(kind(cell, form), own) for cell, own in zip(row.cells, kinds, strict=False) if cell != "?"]
        words = sum(found == "text" and own in VALUES for found, own in pairs)
        return sum(found == own and own in VALUES for found, own in pairs), words

    def is_sample(row: Row) -> bool:
        values, words = tally(row)
        return not words or (values > 0 and (not aligned or len(row.cells) == len(kinds)))

    if not expected:
        return rows[form.header is None]
    clean = (i for i, (values, words) in enumerate(map(tally, rows)) if values >= min(2, expected) and not words)
    index = next(clean, len(rows) - 1)
    while index and is_sample(rows[index - 1]):  # earlier samples may have gaps or stray words
        index -= 1
    top, (values, words) = rows[index], tally(rows[index])
    named = form.header or (index and spans(rows[index - 1], kinds, aligned))
    if not named and index + 1 < len(rows):  # some names may be numbers: `time,1,2`, or pandas' `0,1,2` and `,0`
        worded = words and (words >= values or kind(top.cells[top.filled[0]], form) == "text")
        counted = numbered(top) and (top.cells[0] == "" or len(top.cells) > 2)
        index += bool(worded or counted or are_labels(rows[index : index + 30]))
    return rows[index]


def numbered(row: Row, first: int = 0) -> bool:
    names = [label(row.cells[position]) for position in row.filled]
    return names == [str(first + position) for position in range(len(names))]


def are_labels(rows: list[Row]) -> bool:
    """Whether a first row such as `0,1` or `400,500` holds names, and is no initial condition.

    Whole numbers must be rare below it, and the series must not lead on from it.
    """
    top, filled = rows[0], rows[0].filled
    if len(rows) < 10 or not all(label(top.cells[position]).isdecimal() for position in filled):
        return False
    mark = decimal_mark(cell for row in rows for cell in row.cells[:50]) or "."
    values = np.array([[number(row.cells[i], mark) for i in filled] for row in rows if row.filled == filled])
    values = values[np.isfinite(values).all(axis=1)]
    large = (values[:1] >= 10).all() and (np.diff(values[:1]) > 0).all()  # such as wavelengths or depths
    plausible = numbered(top) or (len(filled) > 1 and (large or numbered(top, 1)))
    if len(values) < 10 or not plausible or (values[1:] % 1 == 0).all(axis=1).mean() > 0.1:
        return False
    steps, bends = (np.abs(np.diff(values, order, axis=0)) for order in (1, 2))
    abrupt = (bends[0] > 10 * bends[1:].max(axis=0) + 0.1 * steps[1:].max(axis=0)).any()
    rough = ((steps[1:] ** 2).mean(axis=0) > 1.2 * values[1:].var(axis=0)).all()  # then no row leads on to the next
    return bool(abrupt or (rough and len(filled) > 1 and (numbered(top) or numbered(top, 1))))


def used_width(kinds: list[str]) -> int:
    """The number of columns, without empty ones at the end."""
    return max((position + 1 for position, own in enumerate(kinds) if own != "empty"), default=0)


def spans(row: Row, kinds: list[str], aligned: bool) -> bool:
    """Whether there are cells enough to name the columns. An index may go without."""
    if aligned:
        return len(kinds) - (not row.comment) <= len(row.cells) <= len(kinds)
    used = {position for position, own in enumerate(kinds) if own != "empty"}
    named = used.intersection(row.filled)
    return 2 * len(named) > len(used) or named == used - {min(used, default=0)} != set()


def find_header(above: list[Row], kinds: list[str], aligned: bool) -> Row | None:
    lettered = [row for row in above if not all(re.fullmatch(r"[-=_+: ]*", label(cell)) for cell in row.cells)]
    plain = [row for row in lettered if not row.comment]
    wide = [row for row in lettered if spans(row, kinds, aligned)]
    wide = [row for row in wide if not row.comment] or [row for row in wide if not is_prose(row)]
    if len(wide) > 1 and is_units(wide[-1], wide[-2]):
        wide.pop()
    if not wide and plain and not aligned and len(plain[-1].filled) > 1:
        return plain[-1]  # too few names for the columns, which names_in judges
    return wide[-1] if wide else None


def is_prose(row: Row) -> bool:
    return any(re.search(r"(\w+ +){2}\w|[:=]", re.sub(r"[(\[].*", "", label(cell))) for cell in row.cells)


def is_units(row: Row, previous: Row) -> bool:
    if len(previous.filled) < len(row.filled) or (len(previous.filled) == 1 and is_prose(previous)):
        return False  # a title, over names such as `V` or `m`
    units = sum(bool(UNIT.fullmatch(label(row.cells[position]))) for position in row.filled)
    fewer = len({*row.cells} - {""}) < len({*previous.cells} - {""})  # units repeat, or are left out
    return fewer or 2 * units >= len(row.filled)


def names_in(header: Row, body: list[Row], kinds: list[str], separator: str) -> list[str] | None:
    """None if there are too few to tell which column each belongs to."""
    names = [re.sub(r"^'(?=[=+\-@])|^Unnamed: \d+$", "", " ".join(label(cell).splitlines())) for cell in header.cells]
    width = used_width(kinds)
    if len(names) >= width:
        return names
    if len(names) == width - 1 and separator != ",":  # there the extra cell may come of a decimal comma
        if kinds[:2] == ["date", "date"] and CLOCK.fullmatch(label(body[0].cells[1])):
            return [names[0], "", *names[1:]]  # one name over a date and its time
        counts = (np.diff([number(row.cells[0]) for row in body[:20]]) == 1).all()
        if counts or (separator == " " and kinds[0] != "number"):
            return ["", *names]  # R and pandas give the index no cell
    return None
