"""Totals and closing remarks under the last sample."""

import re

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import VALUES, kind
from hesn_cli.data.tables.lines import Lines
from hesn_cli.data.tables.separators import split
from hesn_cli.data.tables.table import Table
from hesn_cli.errors import InputError

MAX_ROWS = 30
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|min|max|std|count)\b", re.I)
_WORDS = re.compile(r"[^\W\d]{2}|[-=_*`]{3}")  # or a rule


def remove(lines: Lines, separator: str, kinds: list[str], form: FileFormat, notes: list[str]) -> None:
    last_rows = [split(lines[index], separator) for index in range(len(lines))[-MAX_ROWS:]]
    count = _footer_rows(last_rows, kinds, form) if form.footer is None else form.footer
    if count >= len(lines):
        raise InputError(f"has no rows of data above data.footer, {count}.", "data.footer")
    if count:
        notes.append(f"From line {lines.numbers[-count]} on is a footer, and is left out. If not, set data.footer.")
        lines.remove(slice(-count, None))


def _footer_rows(last_rows: list[list[str]], kinds: list[str], form: FileFormat) -> int:
    """How many of a file's last rows are labelled totals, remarks, or totals with no date."""
    for count, cells in enumerate(reversed(last_rows[1:])):
        position, first = next(((position, cell) for position, cell in enumerate(cells) if cell), (0, ""))
        if kinds[0] == "date" and not cells[0] and count == 0 and last_rows[-2][0]:
            continue
        if kind(first, form) != "text" or first.startswith("#"):  # such as #DIV/0!
            return count
        is_new = sum(first in row for row in last_rows) == 1  # and no category
        among_values = position < len(kinds) and kinds[position] in VALUES
        stands_alone = len(kinds) > 1 and is_new and not any(kind(cell, form) in VALUES for cell in cells)
        is_remark = (among_values and _WORDS.search(first) and not re.fullmatch(r"\S*\d\S*", first)) or stands_alone
        if not (is_remark or (is_new and _SUMMARY.match(first))):
            return count
    return 0


def check_totals(table: Table) -> None:
    """Stop at a last row that may be unlabelled sums, and warn of averages. Two more statistics may follow either."""
    if any(column.kind == "date" for column in table.columns):  # totals have no date
        return
    for row in range(max(len(table) - 3, 4), len(table)):
        numbers = [c.values[: row + 1] for c in table.columns if c.kind == "number" and np.isfinite(c.values[row])]
        place = f"{table.lines[row]} may hold the"
        remedy = f"If it does, set data.footer: {len(table) - row}. If it is a sample, set data.footer: 0."
        with np.errstate(all="ignore"):
            if all(_ends_in(values, np.nansum(values[:-1])) for values in numbers) and any(map(_ends_high, numbers)):
                raise InputError(f"line {place} sums of the rows above. {remedy}", "data.footer")
            if numbers and all(_ends_in(v, np.nansum(v[:-1]) / np.isfinite(v[:-1]).sum()) for v in numbers):
                table.warnings.append(f"Line {place} averages of the rows above. {remedy}")


def _ends_in(values: np.ndarray, statistic: float) -> bool:
    """Whether the last value is the statistic, to as many digits as it has, and no repeat of an earlier value."""
    decimals = len(np.format_float_positional(values[-1]).partition(".")[2])
    rounding = max(0.5 * 10.0**-decimals, 1e-6 * abs(statistic))
    return bool(abs(values[-1] - statistic) <= rounding < np.inf and values[-1] not in values[:-1])


def _ends_high(values: np.ndarray) -> bool:
    """More than doubling, so that 1, 2, 4, 8 is a series."""
    above = np.unique(np.abs(values[:-1][np.isfinite(values[:-1])]))
    return bool(len(above) > 3 and abs(values[-1]) > above[-1] and abs(values[-1]) > 2.1 * abs(values[-2]))
