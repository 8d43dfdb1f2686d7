"""Find the layout of a text: its separator, its names, and its first and last sample."""

import csv
import re
from itertools import zip_longest

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.findings import Findings
from hesn_cli.data.tables import dates
from hesn_cli.data.tables.cells import MISSING, is_number, is_value, is_word
from hesn_cli.errors import InputError

Lines = dict[int, str]  # by their numbers in the file
Rows = dict[int, list[str]]  # the same, as cells

BLANKS = " "
NO_SEPARATOR = "\x1f"  # a character that no file has, for one with a single column
_SI = r"[kmµμnchMG]?(?:m|s|g|V|A|W|Wh|Pa|Hz|N|J|K|l|L|bar|mol)"
_SYMBOL = rf"{_SI}|°\w?|[Dd]eg ?\w*|C|%|-|yr|mo|dy|hr|h|mn|min|sec|rad|rpm|pp[mb]|USD|EUR"
_UNIT = re.compile(rf"|[(\[].*[)\]]|(?:{_SYMBOL})\^?[23²³]?|\S+/\S+|[Uu]nits?|\d+[sdn]|[AIFE]\d+\.\d+")  # or a format
_PROSE = re.compile(r"[:=]|\w\.$|\b([Tt]he|[Tt]his|of|by|from|for|and|with|is|are)\b|^[A-Z][-a-z]+( [-a-z]{2,})+$")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|min|max|std|count)\b", re.I)


def split(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        if '"' not in line:
            return line.split()
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def typical(rows: list) -> list:
    """Of a file's first rows, some that are late enough to be data."""
    return rows[len(rows) // 2 :][:30]


def find_separator(head: Lines, form: FileFormat) -> str:
    lines = [line.strip(" ") for line in head.values()]
    sample = typical([line for line in lines if re.search(r"\d", line)] or lines)

    def splits(separator: str) -> bool:
        return 2 * sum(len(split(line, separator)) > 1 for line in sample) >= len(sample)

    separator = next(filter(splits, ";\t|," + BLANKS), NO_SEPARATOR)
    if separator not in "," + BLANKS:
        return separator
    if all(is_value(line) or line.lower() in MISSING for line in sample) and _is_one_column(head, separator, form):
        return NO_SEPARATOR
    cells = [cell for line in sample for cell in split(line, BLANKS)]
    if splits(BLANKS) and all(is_value(cell) and not cell.endswith(",") for cell in cells if "," in cell):
        return BLANKS  # any commas are decimal, as in `1,5 2,5`
    return separator


def _is_one_column(head: Lines, separator: str, form: FileFormat) -> bool:
    """Whether lines such as `11,76` and `864 672` are each one value, and not two."""
    values = {number: line.strip() for number, line in head.items() if is_value(line.strip()) and number != form.header}
    first = min(values, default=0)
    above = next((line for number, line in reversed(head.items()) if number < first), "")
    if not all(separator in line for line in values.values()):
        return True
    if len(split(above, separator)) > 1 and is_number(values.get(first, "")):
        return False
    if not is_number(values.get(first, "")):  # dates
        return True
    if separator == BLANKS and not above:
        return False
    if separator == "," and (form.decimal or "." in values[first]):
        return form.decimal == ","
    if separator == "," and 0 < len(above.split("(")[0].split()) <= 2:  # a name, and no title
        return True
    one = "data.decimal: ','" if separator == "," else "data.separator: ';'"
    raise InputError(
        f"line {first}: {values[first]!r} could be one number or two. "
        f"Set {one} for one, or data.separator: {separator!r} for two.",
        "data.separator",
    )


def value_columns(rows: Rows) -> list[int]:
    """The positions that hold numbers or dates."""
    sample = typical([cells for cells in rows.values() if any(map(is_value, cells))])
    columns = enumerate(zip_longest(*sample, fillvalue=""))
    return [position for position, cells in columns if sum(map(is_value, cells)) > sum(map(is_word, cells))]


def at(cells: list[str], positions: list[int]) -> list[str]:
    return [cells[position] for position in positions if position < len(cells)]


def first_sample(rows: Rows, valued: list[int], form: FileFormat, findings: Findings) -> int:
    """The first line with values where they belong, or an earlier one that has gaps or a stray word."""
    numbers = [number for number in rows if number > (form.header or 0)]
    cells = [at(rows[number], valued) for number in numbers]
    is_clean = [sum(map(is_value, row)) >= min(2, len(valued)) and not any(map(is_word, row)) for row in cells[:200]]
    first = is_clean.index(True) if any(is_clean) else 0
    while first and cells[first - 1]:
        row = cells[first - 1]
        has_names = form.header is not None or (first > 1 and sum(map(is_word, cells[first - 2])) == len(valued))
        if any(map(is_word, row)) and not (is_value(row[0]) or (has_names and any(map(is_value, row)))):
            break
        first -= 1
    if form.header is None and not first and len(numbers) > 1 and _are_names(rows, numbers, findings):
        first = 1
    return numbers[first]


def _are_names(rows: Rows, numbers: list[int], findings: Findings) -> bool:
    """Whether a first row of numbers is the `0,1,2` that pandas writes. Other whole numbers may be names too."""
    top, *below = ([cell for cell in rows[number] if cell] for number in numbers[:30])
    if top == [str(position) for position in range(len(top))] and (len(top) > 2 or not rows[numbers[0]][0]):
        return True
    whole, *others = (all(cell.lstrip("-").isdecimal() for cell in row) for row in [top, *below])
    if whole and len(below) > 9 and not any(others) and top == sorted(set(top), key=int):
        doubt = (
            f"{numbers[0]} has only whole numbers, unlike the lines below. If they are names, set data.header: "
            f"{numbers[0]}. If they are a sample, set data.header: 0."
        )
        if top[0] in ("0", "1"):  # an initial condition is more likely
            findings.warnings.append(f"Line {doubt}")
        elif len(top) > 1:
            raise InputError(f"line {doubt}", "data.header")
    return False


def find_names(
    above: Lines, comments: Lines, sample: str, separator: str, valued: list[int], form: FileFormat
) -> tuple[int, list[str]]:
    """The line of the names, or 0, and the names. It is the last that spans the columns, not counting units."""
    width = len(split(sample, separator))
    every = dict(sorted((above | comments).items()))
    rows = {n: _as_names(line, sample, separator) for n, line in every.items() if re.search(r"\w", line)}
    if form.header is not None:
        if form.header and form.header not in rows:
            raise InputError(f"data.header is {form.header}, but that line has no names.", "data.header")
        found = [form.header] if form.header else []
    else:
        found = [number for number, cells in rows.items() if _spans(cells, valued)]
        for number in found.copy():
            if number in comments or separator in BLANKS + NO_SEPARATOR:  # any words could pass for names here
                is_prose = _PROSE.search(re.sub(r" ?[(\[].*?[)\]]", "", every[number].strip()))
                is_plain_name = number in above and len(rows[number]) == 1 and len(every[number].split()) <= 3
                if len(rows[number]) != width or (is_prose and not is_plain_name):
                    found.remove(number)
        found = [n for n in found if n in above] or (found if max(rows, default=0) in found else [])
        while len(found) > 1 and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in rows[found[-1]]) >= width:
            found.pop()
    if not found:
        return 0, []
    names = rows[found[-1]]
    if valued and len(names) <= valued[-1]:
        raise InputError(
            f"line {found[-1]} has {len(names)} names, but the rows below it have {width} cells. "
            "Correct it, or set data.header or data.separator.",
            "data.header",
        )
    return found[-1], [re.sub(r"^'(?=[=+\-@])|^Unnamed: \d+$", "", name) for name in names]  # as hesn and pandas write


def _spans(cells: list[str], valued: list[int]) -> bool:
    """Whether most columns have a name. An index may go without."""
    named = sum(map(bool, at(cells, valued)))
    return 2 * named > len(valued) or (named > 0 and not cells[0])


def _as_names(line: str, sample: str, separator: str) -> list[str]:
    """Names may be spaced otherwise than the data, so they are split to match a sample."""
    cells, names = split(sample, separator), split(line, separator)
    if len(names) == len(cells) - 1 and line.startswith('"') and sample.startswith('"') and separator != ",":
        return ["", *names]  # R gives its row names no name
    if len(names) == len(cells) - 1 and separator == BLANKS and dates.CLOCK.fullmatch(cells[1]):
        return [names[0], "", *names[1:]]  # one name over a date and its time
    gaps = r"\s{2,}|\t", r",\s*", r"\s+(?![(\[])"
    ways = [names, *(re.split(gap, line.strip()) for gap in gaps if separator == BLANKS or len(names) == 1)]
    return next((way for way in ways if len(way) == len(cells)), names)


def footer_rows(last_rows: list[list[str]], valued: list[int]) -> int:
    """How many of a file's last rows are labelled totals or remarks."""
    for count, cells in enumerate(reversed(last_rows[1:])):
        label = next(filter(None, cells), "")
        is_category = sum(label in row for row in last_rows) > 1
        is_remark = len(cells) == 1 or label in at(cells, valued) or not any(map(is_value, cells))
        if is_category or not is_word(label) or re.fullmatch(r"#\S*|\S*\d\S*", label):  # #DIV/0! and 12x are samples
            return count
        if not (is_remark or _TOTAL.match(label)):
            return count
    return 0
