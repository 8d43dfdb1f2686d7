"""Split lines of text into cells, and find what separates them."""

import csv
import re

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import NUMBER, VALUES, kind
from hesn_cli.errors import InputError

BLANKS = " "
NO_SEPARATOR = "\x1f"  # a character that no file has, for one with a single column


def split(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        if '"' not in line:
            return line.split()
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def typical(rows: list) -> list:
    """Of a file's first rows, some that are late enough to be data."""
    return rows[len(rows) // 2 :][-30:]


def find_separator(head: dict[int, str], form: FileFormat) -> str:
    """The first under which the lines fall into numbers and dates. `head` has no comments and no empty lines."""
    head = {number: line.strip(" ") for number, line in head.items() if number >= (form.header or 0)}
    sample = typical([line for line in head.values() if re.search(r"\d", line)] or list(head.values()))
    shares = {separator: _share_of_values(sample, separator, form) for separator in ";|\t," + BLANKS}
    if not sample or (shares["\t"] <= 0 and _is_one_column(head, sample, form)):
        return NO_SEPARATOR
    for weak, rival in ("\t", ","), (",", BLANKS), ("\t", BLANKS):  # `1,<tab>2` and `1,5 2,5` and `1 2<tab>3`
        if shares[rival] == 1 > shares[weak]:
            shares[weak] = -1
    found = [separator for separator, share in shares.items() if share > 0]
    return found[0] if found else next((separator for separator in ";|\t," if shares[separator] == 0), NO_SEPARATOR)


def _share_of_values(sample: list[str], separator: str, form: FileFormat) -> float:
    """Of the cells, or -1 if the separator does not split the lines."""
    rows = [split(line, separator)[:50] for line in sample]
    kinds = [kind(cell, form) for cells in rows for cell in cells if cell]
    if 2 * sum(len(cells) > 1 for cells in rows) < len(rows) or not kinds:
        return -1
    return sum(found != "text" for found in kinds) / len(kinds)


def _is_one_column(head: dict[int, str], sample: list[str], form: FileFormat) -> bool:
    """Whether lines such as `11,76` and `864 672` are each one number, and not two."""
    if sum(kind(line.strip(), form) != "text" for line in sample) < 0.75 * len(sample):
        return False
    values = {n: line for n, line in head.items() if kind(line.strip(), form) in VALUES and n != form.header}
    mark = "," if any("," in line for line in values.values()) else BLANKS
    marked = {number: line for number, line in values.items() if mark in line}
    above = [line for number, line in head.items() if number < min(values, default=0)]
    name_count = len(split(above[-1], mark)) if above else 0
    if marked and name_count > 1 and (mark == "," or len(marked) == len(values)):
        return False
    is_title = bool(above) and len(above[-1].split("(")[0].split()) > 2
    if len(marked) < len(values) or not marked or (mark == "," and name_count == 1 and not is_title):
        return True
    if mark == BLANKS and not above:
        return False
    if mark == "," and (form.decimal or not all(NUMBER[","].fullmatch(line) for line in marked.values())):
        return form.decimal == ","
    if any(re.search(rf"{mark}0\d", line) for line in marked.values()):  # no whole number starts with a zero
        return True
    number, line = next(iter(marked.items()))
    one = "data.decimal: ','" if mark == "," else "data.separator: ';'"
    raise InputError(
        f"line {number}: {line!r} could be one number or two. Set {one} for one, or data.separator: {mark!r} for two.",
        "data.separator",
    )
