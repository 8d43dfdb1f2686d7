"""Text files. The first lines settle the layout, and then pandas reads the samples."""

import gzip
import io
import re
import warnings
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.findings import Findings, listed
from hesn_cli.data.tables import layout
from hesn_cli.data.tables.cells import decimal_mark, is_value, is_word
from hesn_cli.data.tables.layout import BLANKS, NO_SEPARATOR, Lines, split
from hesn_cli.data.tables.table import is_on_its_side, with_names
from hesn_cli.errors import InputError

HEAD, TAIL = 400, 30  # lines from which the layout is found
_COMMENT = r"\s*(?:#(?!N/A|[A-Z/0]+[!?])#*|% |%$) *"  # but not a spreadsheet's #N/A or #DIV/0!
_EMPTY = r'[\s,;|"\x1a]*$'
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|]) *"[^"]*$')
# From 3.1 pandas always reads 17 digits exactly, and warns if asked to.
_EXACT = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def read(path: Path, form: FileFormat, findings: Findings) -> dict[str, pd.DataFrame]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    remedy = "If it is text, set data.encoding, such as cp1252 or utf-16."
    try:
        with opener(path, "rt", encoding=form.encoding or "utf-8-sig") as file:
            lines = dict(enumerate(file, 1))
    except (UnicodeError, LookupError) as error:
        raise InputError(f"is not {form.encoding or 'UTF-8'} text ({error}). {remedy}", "data.encoding") from None
    if number := next((number for number, line in lines.items() if "\0" in line), None):
        raise InputError(f"line {number} holds a NUL, which is not text. {remedy}", "data.encoding")
    separator = form.separator and form.separator.replace(r"\t", "\t")
    if declared := re.match(r'"?sep=(.)"?[,;]*$', lines.get(1, "")):  # as Excel allows
        separator, lines[1] = separator or declared[1], ""
    if separator and len(separator.encode()) > 1:  # the parsers take one byte
        lines = {number: line.replace(separator, NO_SEPARATOR) for number, line in lines.items()}
        separator = NO_SEPARATOR
    return {"": from_lines(lines, separator, form, findings)}


def from_lines(lines: Lines, separator: str | None, form: FileFormat, findings: Findings) -> pd.DataFrame:
    """The samples, indexed by their lines. `lines` is used up."""
    blanks, comments = _remove_all_but_rows(lines, form)
    head = {number: line.rstrip("\n") for number, line in islice(lines.items(), HEAD + (form.header or 0))}
    if not any(re.search(r"\d", line) for number, line in head.items() if number > (form.header or 0)):
        remedy = " If its comments are data, set data.comment: false." if comments else ""
        raise InputError(f"has no rows of data.{remedy}")
    separator = separator or layout.find_separator(head, form)
    rows = {number: split(line, separator) for number, line in head.items()}
    if is_on_its_side(len(lines), max(sum(map(bool, cells)) for cells in rows.values()), form.transpose, findings):
        variables = [cells for line in lines.values() if len(cells := split(line, separator)) > 1]
        turned = {n: NO_SEPARATOR.join(row) + "\n" for n, row in enumerate(zip_longest(*variables, fillvalue=""), 1)}
        return from_lines(turned, NO_SEPARATOR, form.model_copy(update={"transpose": False}), findings)

    valued = layout.value_columns(rows)
    start = layout.first_sample(rows, valued, form, findings)
    above = {number: lines.pop(number).rstrip("\n") for number in head if number < start}
    sample = sorted(layout.typical([head[n] for n in head if n >= start]), key=lambda line: len(split(line, separator)))
    typical_line, early_comments = sample[len(sample) // 2], {n: text for n, text in comments.items() if n < start}
    header, names = layout.find_names(above, early_comments, typical_line, separator, valued, form)
    if above.keys() - {header} or (form.header is None and any(map(is_value, names))):
        where = f"line {header}" if header else "no line"
        findings.notes.append(f"The data starts at line {start}, and {where} holds the names. If not, set data.header.")
    width = len(split(typical_line, separator))
    if form.comment is None:
        _check_comments(
            {n: text for n, text in comments.items() if n > (header or start - 2)}, separator, valued, width
        )
    _remove_footer(lines, separator, valued, form, findings)
    width = _checked_width(lines, separator, width, len(names), valued)

    mark = form.decimal or decimal_mark(cell for n, cells in rows.items() if n >= start for cell in cells[:50])
    frame = _without_empty_columns(_parsed(lines, separator, width, mark), names, findings)
    frame = _with_blanks(frame, blanks, findings)
    frame.attrs["decimal"] = mark
    findings.layout |= {"separator": separator} if separator not in "," + NO_SEPARATOR else {}
    findings.layout |= {"decimal": mark} if mark == "," else {}
    findings.layout |= {"header": header} if header > min(head | comments) else {}
    return frame


def _remove_all_but_rows(lines: Lines, form: FileFormat) -> tuple[list[int], Lines]:
    """Returns the empty lines and the comments. Where a quoted cell runs over several lines, they become one."""
    comment = rf"\s*(?:{re.escape(form.comment)})+ *" if form.comment else _COMMENT
    no_row = re.compile(_EMPTY if form.comment is False else f"{_EMPTY}|(?P<comment>{comment})")
    blanks, comments = [], {}
    for number in [number for number, line in lines.items() if '"' in line or no_row.match(line)]:
        if number not in lines:
            continue
        if match := no_row.match(lines[number]):
            line = lines.pop(number)
            if match.lastgroup:
                comments[number] = line[match.end() :].rstrip()
            else:
                blanks.append(number)
            continue
        following = number + 1
        while lines[number].count('"') % 2 and _OPEN_QUOTE.search(lines[number].replace('""', "")):
            if following not in lines or following > number + HEAD:
                raise InputError(f"line {number} opens a quote that is never closed.")
            lines[number] = f"{lines[number].rstrip()} {lines.pop(following)}"
            following += 1
    return blanks, comments


def _check_comments(comments: Lines, separator: str, valued: list[int], width: int) -> None:
    for number, line in comments.items():
        cells = split(line, separator)
        values = layout.at(cells, valued)
        if len(cells) == width and any(map(is_value, values)) and not any(map(is_word, values)):
            raise InputError(
                f"line {number} starts like a comment, but holds a sample. To leave out such lines, set "
                "data.comment: '#'. To read them, set data.comment: false.",
                "data.comment",
            )


def _remove_footer(lines: Lines, separator: str, valued: list[int], form: FileFormat, findings: Findings) -> None:
    last_rows = [split(line, separator) for line in islice(reversed(lines.values()), TAIL)][::-1]
    count = layout.footer_rows(last_rows, valued) if form.footer is None else form.footer
    if count >= len(lines):
        raise InputError(f"has no rows of data above data.footer, {count}.", "data.footer")
    if removed := [lines.popitem()[0] for _ in range(count)]:
        findings.notes.append(f"From line {removed[-1]} on is a footer, and is left out. If not, set data.footer.")


def _checked_width(lines: Lines, separator: str, usual: int, named: int, valued: list[int]) -> int:
    """The most cells in a line. Refuses lines whose cells may have slipped into other columns."""
    most = usual
    for number, line in lines.items():
        if separator != BLANKS and line.count(separator) == usual - 1 and '"' not in line:
            continue
        cells = split(line, separator)
        most = max(most, len(cells))
        is_short = len(cells) <= max(valued, default=0)  # with separators, the last cells are then missing values
        if is_short and not line.endswith("\n"):
            raise InputError(f"line {number} stops after {len(cells)} of {usual} cells. Is the file cut short?")
        if any(cells[max(usual, named) :]) or (is_short and separator == BLANKS):
            raise InputError(
                f"line {number} has {len(cells)} cells, where the others have {usual}. "
                "Correct it (write NA for a missing value), or set data.separator or data.footer."
            )
    return most


def _parsed(lines: Lines, separator: str, width: int, mark: str | None) -> pd.DataFrame:
    """Each column as numbers if all its cells are plain ones, or else as text."""
    dots_may_group = mark == separator or (separator == ";" and not mark)  # pandas would take 1.234 for a fraction
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            io.BytesIO("".join(lines.values()).encode()),
            sep=r"\s+" if separator == BLANKS else separator,
            names=range(width),
            index_col=False,
            dtype=object if dots_may_group else None,
            decimal="," if mark == "," != separator else ".",
            keep_default_na=False,
            na_values=["", "NA", "NaN", "nan"],
            skipinitialspace=True,
            low_memory=mark != ",",  # read in blocks, a column with a word in it would mix both decimal marks
            **_EXACT,
        )
    frame = frame.astype({name: str for name, dtype in frame.dtypes.items() if dtype.kind == "b"})
    return frame.set_axis(np.fromiter(lines, int, len(lines)))


def _without_empty_columns(frame: pd.DataFrame, names: list[str], findings: Findings) -> pd.DataFrame:
    name_of = dict(enumerate(names))
    filled = frame.dropna(axis=1, how="all")
    if empty := [name for position, name in name_of.items() if name and position not in filled]:
        findings.notes.append(f"Empty columns are left out: {listed(empty)}.")
    kept = [name_of.get(position, "") for position in filled]
    if names and len(kept) > 1 and not kept[0]:
        kept[0] = "index"  # as pandas and R leave it unnamed
    return with_names(filled, kept)


def _with_blanks(frame: pd.DataFrame, blanks: list[int], findings: Findings) -> pd.DataFrame:
    """Empty lines among the samples are left out, but in a single column they are its empty cells."""
    inside = [number for number in blanks if frame.index[0] < number < frame.index[-1]]
    is_double_spaced = len(frame) > 2 and (np.diff(frame.index) == 2).all()  # as Python's csv module writes on Windows
    if not inside or is_double_spaced:
        return frame
    if frame.shape[1] == 1:
        return frame.reindex(frame.index.union(inside))
    findings.notes.append(f"Empty rows inside the data are left out: {len(inside):,}, from line {inside[0]} on.")
    return frame
