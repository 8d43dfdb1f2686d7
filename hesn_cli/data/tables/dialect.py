"""Split text into records and cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import NUMBER, kind
from hesn_cli.data.tables.header import COMMENT, VALUES, Row, is_prose, typical
from hesn_cli.errors import InputError

Record = tuple[int, str]  # a row's text, and the line where it starts
BLANKS = " "
NONE = "\x1f"  # a separator that no file has, for one with a single column
OPEN_QUOTE = re.compile(r'(?:^|[,;\t|]) *"[^"]*$')


def records(file: Iterable[str]) -> Iterator[Record]:
    """Lines, joined where a quoted cell runs over several."""
    lines = enumerate(file, 1)
    for line, text in lines:
        if "\0" in text:
            raise InputError(
                f"line {line} is not text. If the file is UTF-16, set data.encoding: utf-16.", "data.encoding"
            )
        if text.count('"') % 2 and OPEN_QUOTE.search(text.replace('""', "")) and not COMMENT.match(text):
            for _, more in islice(lines, 100):
                text += more
                if more.count('"') % 2:
                    break
            else:
                raise InputError(f"line {line} opens a quote that is never closed.")
        yield line, text


def split(text: str, separator: str) -> list[str]:
    if separator == BLANKS:
        if '"' not in text:
            return text.split()
        text = text.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])]


def find_separator(head: list[Record], form: FileFormat) -> str:
    plain = [(line, text.strip()) for line, text in head if not COMMENT.match(text) and line >= (form.header or 0)]
    sample = typical([text for _, text in plain if re.search(r"\d", text)] or [text for _, text in plain if text])

    def values(separator: str) -> float:
        """The share of cells that are numbers or dates, or -1 if it does not split the rows."""
        rows = [split(text, separator)[:50] for text in sample]
        kinds = [kind(cell, form) for cells in rows for cell in cells if cell]
        if 2 * sum(len(cells) > 1 for cells in rows) < len(rows) or not kinds:
            return -1
        return sum(own in (*VALUES, "missing") for own in kinds) / len(kinds)

    shares = {separator: values(separator) for separator in ";|\t," + BLANKS}
    if not sample or (shares["\t"] <= 0 and is_one_column(plain, sample, form)):
        return NONE
    for weak, rival in (("\t", ","), (",", BLANKS), ("\t", BLANKS)):  # `1,<tab>2` and `1,5 2,5` and `1 2<tab>3`
        if shares[rival] == 1 > shares[weak]:
            shares[weak] = -1
    found = [separator for separator, share in shares.items() if share > 0]
    return found[0] if found else next((separator for separator in ";|\t," if shares[separator] == 0), NONE)


def is_one_column(plain: list[Record], sample: list[str], form: FileFormat) -> bool:
    """Whether rows such as `11,76` and `1 234.5` are each one value, and not two."""
    if sum(kind(text, form) != "text" for text in sample) < 0.75 * len(sample):
        return False
    numbers = [(line, text) for line, text in plain if kind(text, form) in VALUES and line != form.header]
    above = [text for line, text in plain if text and line < numbers[0][0]] if numbers else []
    names = [text for text in above[-1:] if "," in text or not is_prose(Row(0, [text]))]  # a title shows nothing
    commas = [(line, text) for line, text in numbers if "," in text]
    if not commas:
        return not any(" " in text for _, text in numbers) or bool(names and len(split(names[-1], BLANKS)) == 1)
    if names:
        return len(split(names[-1], ",")) == 1
    if form.decimal or not all(NUMBER[","].fullmatch(text) for _, text in commas):
        return form.decimal == "," or len(commas) < len(numbers)
    if len(commas) < len(numbers) or any(re.search(r",0\d", text) for _, text in commas):
        return True
    raise InputError(
        f"line {commas[0][0]}: {commas[0][1]!r} could be one number or two. "
        "Set data.decimal: ',' for one, or data.separator: ',' for two.",
        "data.decimal",
    )


def as_rows(head: list[Record], separator: str) -> list[Row]:
    """Comments and aligned names, which may be spaced otherwise than the data, are split to match it."""
    rows = [Row(line, [*split(COMMENT.sub("", text), separator)], bool(COMMENT.match(text))) for line, text in head]
    widths = sorted(len(row.cells) for row in typical([row for row in rows if row.filled and not row.comment]))
    width = widths[len(widths) // 2] if widths else 0
    for row, (_, text) in zip(rows, head, strict=True):
        if len(row.cells) != width and (row.comment or separator == BLANKS):
            text = COMMENT.sub("", text).strip()
            ways = (re.split(gap, text) for gap in (r"\s{2,}|\t", r",\s*", r"\s+(?![(\[])"))
            row.cells[:] = next((cells for cells in ways if len(cells) == width), row.cells)
    return rows
