"""Find the totals and closing remarks under the last sample."""

import math
import re

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables.cells import kind
from hesn_cli.data.tables.header import VALUES, Layout
from hesn_cli.data.tables.table import Column

SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|min|max|std|count)\b", re.I)
UNLIKELY = 1e-5  # the chance below which a row's agreement with the averages is taken as no accident


def before_footer(columns: list[np.ndarray], layout: Layout, form: FileFormat) -> int:
    """The number of rows above any labelled totals and closing remarks."""
    length = end = len(columns[0])
    for row in range(length - 1, max(length - 30, 0), -1):
        cells = [(column, kind(column[row], form)) for column in columns]
        found = [position for position, (_, own) in enumerate(cells) if own not in ("empty", "missing")]
        if not found:
            continue
        first, own = cells[found[0]]
        usual = layout.kinds[found[0]] if found[0] < len(layout.kinds) else "empty"
        if own != "text":
            break
        summary = SUMMARY.match(first[row]) and first[row] not in first[:row]
        alone = any(own in VALUES for own in layout.kinds) and not any(own in VALUES for _, own in cells)
        remark = re.match(r"\W*[^\W\d]{2}|[-=_*`]{3}", first[row]) and not first[row].startswith("#")
        note = len(columns) > 1 and re.search(r"\s[^\W\d]{3}", first[row])  # such as `300 rows` or `© 2020 Lab`
        if not (
            summary or (remark and usual in VALUES) or ((remark or note) and alone and first[row] not in first[:row])
        ):
            break
        end = row
    return end


def before_totals(columns: list[Column]) -> int:
    """The number of rows above an unlabelled row of sums or averages, which two more statistics may follow."""
    length = len(columns[0].values)
    with np.errstate(all="ignore"):
        return next((row for row in range(max(length - 3, 4), length) if sums_up(columns, row)), length)


def sums_up(columns: list[Column], row: int) -> bool:
    """Whether a row holds the sums or the averages of those above it, to as many digits as it has."""
    if any(column.kind == "date" and not np.isnat(column.values[row:]).all() for column in columns):
        return False
    numbers = [(c.values[:row], c.values[row]) for c in columns if c.kind == "number" and np.isfinite(c.values[row])]
    sums = all(abs(np.nansum(above) - value) <= rounding(value) for above, value in numbers)
    if sums and any(not (abs(above) >= abs(value)).any() and len(np.unique(above)) > 3 for above, value in numbers):
        return True
    averages = all(
        abs(np.nansum(above) / (above == above).sum() - value) <= rounding(value) for above, value in numbers
    )
    # a set, as copies of a column are no further evidence
    return (sums or averages) and math.prod({chance(above, value) for above, value in numbers}) < UNLIKELY


def rounding(value: float) -> float:
    """Half of its last digit, but no less than the error of a long sum in single precision."""
    decimals = len(np.format_float_positional(value).partition(".")[2])
    return max(0.5 * 10.0**-decimals, 1e-6 * abs(value))


def chance(above: np.ndarray, value: float) -> float:
    """That one more sample would round to `value`. A wave that ends where it began may well end on its average."""
    near = abs(above - value) <= rounding(value)
    if near[0] or abs(value) < 1e-9 * np.fmax.reduce(abs(above), initial=0):
        return 1.0
    known = above[np.isfinite(above)]
    return min(1.0, max(near.mean(), rounding(value) / known.std())) if len(known) > 3 else 1.0
