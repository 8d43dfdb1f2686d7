"""Find the names and the first sample among the first lines of a text file."""

import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import VALUES, decimal_mark, kind, number, usual_kind
from hesn_cli.data.tables.dates import CLOCK
from hesn_cli.data.tables.separators import BLANKS, typical
from hesn_cli.errors import InputError

_SI = r"[kmµμnchMG]?(?:m|s|g|V|A|W|Wh|Pa|Hz|N|J|K|l|L|bar|mol)"
_SYMBOL = rf"{_SI}|°\w?|[Dd]eg ?\w*|C|%|-|yr|mo|dy|hr|h|mn|min|sec|rad|rpm|pp[mb]|USD|EUR"
_UNIT = re.compile(rf"[(\[].*[)\]]|(?:{_SYMBOL})\^?[23²³]?|\S+/\S+|[Uu]nits?|\d+[sdn]|[AIFE]\d+\.\d+")  # or a format
_PROSE = re.compile(r"[:=]|\w\.$|(^| )([Tt]he|[Tt]his|of|by|from|for|and|with|is|are|was|were)( |$)")
_SENTENCE = re.compile(r"[A-Z][-a-z]+( [-a-z]{2,})+")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    is_comment: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Header:
    line: int  # 0 if there is none
    names: list[str]
    start: int  # the line of the first sample
    kinds: list[str]  # of each column, going by the first rows
    note: str | None = None


def find_header(head: list[Row], separator: str, form: FileFormat) -> Header:
    aligned = separator == BLANKS  # then only a row with all its cells is in its columns
    rows = [row for row in head if not row.is_comment and row.line > (form.header or 0)]
    valued = [row for row in rows[-100:] if any(kind(cell, form) in VALUES for cell in row.cells)]
    if not valued and len(rows) < 2:
        raise InputError("has no rows of data" + (f" below data.header, {form.header}." if form.header else "."))
    sample = typical(valued or rows)
    width = sorted(len(row.cells) for row in sample)[len(sample) // 2] if aligned else None
    kinds = [usual_kind(cells, form) for cells in zip_longest(*(row.cells[:width] for row in sample), fillvalue="")]
    first = _first_sample(rows, kinds, form, aligned)
    above = [row for row in head if row.line < rows[first].line]
    note = None
    if form.header is None:
        header = _names_row(above, kinds, aligned)
        if not header and first + 1 < len(rows) and _are_names(rows[first : first + 30], form):
            header, first = rows[first], first + 1
        if not header and _could_be_names(rows[first]) and len(kinds) > 1:
            note = f"Line {rows[first].line} is read as a sample. If it holds names, set data.header."
    else:
        header = next((row for row in above if row.line == form.header), None)
        if form.header and not header:
            raise InputError(f"data.header is {form.header}, but that line is empty.", "data.header")
    names = _names_in(header, rows[first:], kinds, separator) if header else []
    header = header if names else None
    skipped = [row for row in above if row is not header and not row.is_comment]
    if skipped or (not form.header and any(kind(name, form) in VALUES for name in names)):
        where = f"line {header.line}" if header else "no line"
        note = f"The data starts at line {rows[first].line}, and {where} holds the names. If not, set data.header."
    return Header(header.line if header else 0, names, rows[first].line, kinds, note)


def _first_sample(rows: list[Row], kinds: list[str], form: FileFormat, aligned: bool) -> int:
    """The first row with the values that its columns hold, or an earlier one that has gaps or a stray word."""
    expected = sum(usual in VALUES for usual in kinds)
    if not expected:
        return 1 if form.header is None else 0

    def tally(row: Row) -> tuple[int, int]:
        pairs = [(kind(cell, form), usual) for cell, usual in zip(row.cells, kinds, strict=False) if usual in VALUES]
        words = sum(found == "text" for found, _ in pairs) - row.cells.count("?")
        return sum(found == usual for found, usual in pairs), max(words, 0)

    def is_sample(row: Row) -> bool:
        values, words = tally(row)
        return (not words or values > 0) and (not aligned or len(row.cells) == len(kinds) or not (words or values > 1))

    def is_clean(row: Row) -> bool:
        values, words = tally(row)
        return values >= min(2, expected) and not words and is_sample(row)

    first = next((index for index, row in enumerate(rows) if is_clean(row)), len(rows) - 1)
    while first and is_sample(rows[first - 1]):
        first -= 1
    values, words = tally(rows[first])
    has_names = form.header is not None or (first and _spans(rows[first - 1], kinds, aligned))
    if words and not has_names and (words >= values or kind(rows[first].filled[0], form) == "text"):
        return min(first + 1, len(rows) - 1)  # names of which some are numbers, such as `time,1,2`
    return first


def _could_be_names(row: Row) -> bool:
    """Whether it is whole numbers that count from 0 or 1, or that rise from 10 up as wavelengths or depths do."""
    if not all(cell.isdecimal() for cell in row.filled):
        return False
    numbers = [int(cell) for cell in row.filled]
    counts = numbers[0] <= 1 and (np.diff(numbers) == 1).all()
    return bool(
        numbers == [0] or (len(numbers) > 1 and (counts or (numbers[0] >= 10 and (np.diff(numbers) > 0).all())))
    )


def _are_names(rows: list[Row], form: FileFormat) -> bool:
    """Whether a first row of numbers is the `0,1,2` that pandas writes. Stops at one that may be other names."""
    top = rows[0]
    if not _could_be_names(top):
        return False
    if top.filled[0] == "0" and (len(top.cells) > 2 or not top.cells[0]):
        return True
    mark = form.decimal or decimal_mark(cell for row in rows for cell in row.cells[:50]) or "."
    values = np.array(
        [[number(cell, mark) for cell in row.filled] for row in rows if len(row.filled) == len(top.filled)]
    )
    if len(values) < 10 or (values[1:] % 1 == 0).all(axis=1).mean() > 0.1:
        return False
    steps, bends = (np.abs(np.diff(values, order, axis=0)) for order in (1, 2))
    is_abrupt = (bends[0] > 10 * bends[1:].max(axis=0) + 0.1 * steps[1:].max(axis=0)).any()
    is_noise = len(top.cells) > 1 and ((steps[1:] ** 2).mean(axis=0) > values[1:].var(axis=0)).all()
    if not (is_abrupt or is_noise):
        return False  # the series may lead on from it, as from an initial condition
    if top.filled[0] == "0":
        return True
    raise InputError(
        f"line {top.line} has only whole numbers, unlike the lines below. If they are names, set data.header: "
        f"{top.line}. If they are a sample, set data.header: 0.",
        "data.header",
    )


def used_width(kinds: list[str]) -> int:
    """The number of columns, without empty ones at the end."""
    return max((position + 1 for position, usual in enumerate(kinds) if usual != "empty"), default=0)


def _spans(row: Row, kinds: list[str], aligned: bool) -> bool:
    """Whether there are cells enough to name the columns. An index may go without."""
    if aligned:
        return len(row.cells) == len(kinds) or (len(row.cells) == len(kinds) - 1 and not row.is_comment)
    used = {position for position, usual in enumerate(kinds) if usual != "empty"}
    named = {position for position in used if position < len(row.cells) and row.cells[position]}
    return 2 * len(named) > len(used) or (bool(named) and named == used - {min(used)})


def _names_row(above: list[Row], kinds: list[str], aligned: bool) -> Row | None:
    """The last row that spans the columns, not counting rows of units. Of comments, only the last can be names."""
    lettered = [row for row in above if not all(re.fullmatch(r"[-=_+: ]*", cell) for cell in row.cells)]
    plain = [row for row in lettered if not row.is_comment]
    wide = [row for row in plain if _spans(row, kinds, aligned) and not (aligned and _is_prose(row))]
    if not wide and plain and not aligned and len(plain[-1].filled) > 1:
        return plain[-1]  # too few names for the columns, which _names_in judges
    if not wide:
        for row in reversed(lettered):
            if not row.is_comment or not _spans(row, kinds, aligned) or _is_prose(row):
                break
            wide.insert(0, row)
    while len(wide) > 1 and _is_units(wide[-1], wide[-2]):
        wide.pop()
    return wide[-1] if wide else None


def _is_prose(row: Row) -> bool:
    text = re.sub(r" ?[(\[].*?[)\]]", "", " ".join(row.cells))
    return bool(_PROSE.search(text) or (row.is_comment and _SENTENCE.fullmatch(text)))


def _is_units(row: Row, previous: Row) -> bool:
    if len(previous.filled) < len(row.filled) or (len(previous.filled) == 1 and len(previous.filled[0].split()) > 2):
        return False  # a title, over names such as `V` or `m`
    repeats = len(set(row.filled)) < len(set(previous.filled))  # units repeat, or are left out
    return repeats or 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row.filled) >= len(row.filled)


def _names_in(header: Row, body: list[Row], kinds: list[str], separator: str) -> list[str]:
    names = [re.sub(r"^'(?=[=+\-@])|^Unnamed: \d+$", "", cell) for cell in header.cells]  # as hesn and pandas write
    width = used_width(kinds)
    if len(names) >= width:
        return names
    if len(names) == width - 1 and separator != ",":  # there the extra cell may come of a decimal comma
        if kinds[:2] == ["date", "date"] and CLOCK.fullmatch(body[0].cells[1]):
            return [names[0], "", *names[1:]]  # one name over a date and its time
        counts = (np.diff([number(row.cells[0]) for row in body[:20]]) == 1).all()
        if counts or (separator == BLANKS and kinds[0] != "number"):
            return ["", *names]  # R and pandas give the index no cell
    if separator == BLANKS and len(names) == width - 1:
        return []  # a title of about as many words as there are columns
    raise InputError(
        f"line {header.line} has {len(names)} names, but the rows below it have {width} cells. "
        "Correct it, or set data.header or data.separator.",
        "data.header",
    )
