"""Recognise the columns that are time, or for another reason no variable, and put the rows in time order."""

import re
from dataclasses import replace

import numpy as np

from hesn_cli.data import calendars
from hesn_cli.data.series import find_columns
from hesn_cli.data.tables import Column, Table
from hesn_cli.data.tables.dates import are_midnights
from hesn_cli.errors import InputError

_UNIT = r"([\s_]*[(\[].*[)\]]|[\s_/]+(in[\s_])?(s|sec|seconds?|ms|us|ns|min|minutes?|h|hours?|d|days?|years?|utc))?"
TIME = re.compile(rf"(time|time_?stamp|date|date_?time|epoch|unix([\s_]?time(stamp)?)?){_UNIT}", re.I)
_MAYBE_TIME = re.compile(rf"(t|times|sec|seconds?|ms|minutes?|hours?|days?|weeks?|months?|years?|elapsed){_UNIT}", re.I)
TEMPERATURE = re.compile(r"T|[Tt][\s_]*[(\[]\s*(°|º|deg)?\s*(?i:[CFK]|celsius|kelvin)\s*[)\]]")
_COUNTER = re.compile(r"no\.?|nr|n|#|id|idx|index|row|obs|step|sample|frame|unnamed.*", re.I)

MAX_JUDGED = 10_000  # rows that are enough to tell what a column is
NEARLY_ALL = 0.95  # of a clock's steps are regular; the others are gaps
_SPARSE = "mostly empty; list it in data.columns to use it"
_SECOND_CLOCK = "changes evenly, like a clock; list it in data.columns or data.covariates to use it"

Setting = int | str | bool | None


def in_time_order(
    table: Table, setting: Setting, wanted: list[int], left_out: dict[int, str], judged: int
) -> tuple[Table, Column | None, dict[int, str]]:
    """The table with each recording oldest first, its time, and `left_out` with the other columns that are no variable.

    `wanted` are the columns that were asked for as variables. Only the first `judged` rows in time decide anything.
    """
    time, reasons = _find_time(table, setting, wanted, left_out, judged)
    if time is None:
        return table, None, reasons
    order = np.arange(len(table))
    descending = [rows for rows in np.split(order, table.starts[1:]) if _descends(time.values[rows])]
    if descending:
        for rows in descending:
            rows[:] = rows[::-1]
        table = table.take(order)
        table.notes.append(f"{time.name} is descending, so the rows are read from the last to the first.")
        time, reasons = _find_time(table, setting, wanted, left_out, judged)
    return table, time, reasons


def _descends(values: np.ndarray) -> bool:
    return bool((values[1:] < values[:-1]).sum() > (values[1:] > values[:-1]).sum())


def is_ramp(steps: np.ndarray) -> bool:
    """Whether values change by one step, but for rounding and a few gaps."""
    if len(steps) < 5 or not np.isfinite(usual := np.median(steps)) or not usual:
        return False
    tolerance = 0.05 if len(steps) >= 50 else 1e-6  # over a few rows, any smooth signal is nearly straight
    is_steady = (steps * np.sign(usual) > 0).all()
    return bool(is_steady and (np.abs(steps - usual) <= tolerance * abs(usual)).mean() > NEARLY_ALL)


def _find_time(
    table: Table, setting: Setting, wanted: list[int], left_out: dict[int, str], judged: int
) -> tuple[Column | None, dict[int, str]]:
    reasons = left_out | dict.fromkeys(_mostly_empty(table, judged), _SPARSE)
    head = table.head(min(judged, MAX_JUDGED))
    parts = calendars.find_parts(head)
    in_parts = calendars.are_dates(head, parts)
    if in_parts:
        reasons |= dict.fromkeys(parts.values(), "time")
    numbers = {i: head.steps(c.values) for i, c in enumerate(head.columns) if c.kind == "number" and i not in reasons}
    if len(table.columns) == 1:
        numbers = {}
    ramps = [index for index, steps in numbers.items() if is_ramp(steps)]
    numbers = {index: steps for index, steps in numbers.items() if index in ramps or index not in wanted}

    found = [i for i, column in enumerate(head.columns) if column.kind in ("date", "time of day") and i not in left_out]
    found.sort(key=lambda index: index in reasons)
    found += [index for index, steps in numbers.items() if _is_named_time(head.columns[index], steps)]
    counters = [i for i, steps in numbers.items() if i not in found and _is_row_number(head.columns[i], steps)]
    if setting:
        found = find_columns([setting], table.names, "data.time") + found
    if not (found or in_parts):
        others = [
            i for i, c in enumerate(head.columns) if c.kind == "number" and i not in counters and i not in reasons
        ]
        found = [i for i in others if i in numbers and _is_unnamed_time(head.columns[i], numbers[i], i == others[0])][
            :1
        ]
    if found or in_parts:
        reasons |= {index: _SECOND_CLOCK for index in ramps if not TEMPERATURE.fullmatch(table.names[index])}
    reasons |= dict.fromkeys(counters, "row number") | dict.fromkeys(found, "time")

    if setting is False or not (found or in_parts):
        return None, reasons
    if in_parts and not setting:
        dates = [column for column in table.columns if column.kind == "date" and not column.fault]
        dates.append(Column("time", "date", calendars.assembled(table, parts)))
        return max(dates, key=lambda column: len(np.unique(column.values[: len(head)]))), reasons
    time = _as_time(table, table.columns[found[0]])
    days = time.values[: len(head)]
    if "hour" in parts and time.kind == "date" and are_midnights(days) and _repeats(days):
        clock = {name: index for name, index in parts.items() if name in calendars.SECONDS}
        time = replace(time, values=time.values + calendars.time_of_day(table, clock))
        reasons |= dict.fromkeys(clock.values(), "time")
    return time, reasons


def _repeats(values: np.ndarray) -> bool:
    return 2 * len(np.unique(values)) <= len(values)


def _mostly_empty(table: Table, judged: int) -> list[int]:
    """Columns with under half as many values as the fullest column of numbers: notes, or sensors that died."""
    counts = {i: np.count_nonzero(~c.missing[:judged]) for i, c in enumerate(table.columns) if c.kind != "text"}
    head = table.head(min(judged, MAX_JUDGED))
    numbers = [i for i in counts if table.columns[i].kind == "number" and not _is_clock(head, head.columns[i])]
    fullest = max((counts[index] for index in numbers), default=0)
    return [index for index, count in counts.items() if 2 * count < fullest]


def _is_clock(head: Table, column: Column) -> bool:
    return calendars.is_part(column.name) or is_ramp(head.steps(column.values))


def _is_named_time(column: Column, steps: np.ndarray) -> bool:
    if TIME.fullmatch(column.name) or calendars.dotted(column.values[:13]) is not None:
        return True
    if TEMPERATURE.fullmatch(column.name) or not _MAYBE_TIME.fullmatch(column.name) or not steps.any():
        return False
    moves = steps[steps != 0] if column.name.lower() == "t" else steps  # t repeats in a table of several series
    return max((moves > 0).mean(), (moves < 0).mean()) > NEARLY_ALL


def _is_row_number(column: Column, steps: np.ndarray) -> bool:
    if not len(steps) or TEMPERATURE.fullmatch(column.name):
        return False
    if _COUNTER.fullmatch(column.name):
        return bool((steps > 0).all() and (steps % 1 == 0).all())
    return bool((steps == 1).all() and column.values[0] in (0, 1))


def _is_unnamed_time(column: Column, steps: np.ndarray, is_first: bool) -> bool:
    if column.name != "T":
        return is_first and is_ramp(steps) and not TEMPERATURE.fullmatch(column.name)
    # T is as often a temperature. A clock starts at zero, or has one step, which rounding may turn into two.
    if len(steps) and column.values[0] == 0 and (steps > 0).mean() > NEARLY_ALL:
        return True
    if not is_ramp(steps):
        return False
    _, counts = np.unique((steps / np.median(steps)).round(6), return_counts=True)
    return np.sort(counts)[-2:].sum() > NEARLY_ALL * len(steps)


def _as_time(table: Table, column: Column) -> Column:
    """As dates, or as plain numbers."""
    if column.fault or column.kind == "text":
        reason = column.fault or f"column {column.name} holds neither numbers nor dates."
        raise InputError(f"{reason} To take the rows as they come, set data.time to false.", "data.time")
    if column.kind == "time of day":
        seconds = [np.unwrap(part, period=86_400) for part in np.split(column.values, table.starts[1:])]
        return Column(column.name, "number", np.concatenate(seconds))
    if column.kind == "number":
        for reading in calendars.compact, calendars.dotted:
            if (dates := reading(column.values)) is not None:
                return Column(column.name, "date", dates)
    return column
