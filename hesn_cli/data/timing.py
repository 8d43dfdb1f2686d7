"""Recognise a file's time and row-number columns, check that time runs evenly, and continue it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hesn_cli.data.series import Times, find_columns
from hesn_cli.data.tables.table import Column, Table
from hesn_cli.errors import InputError

_UNIT = r"([\s_]*[(\[].*[)\]]|[\s_/]+(in[\s_])?(s|sec|seconds?|ms|us|ns|min|minutes?|h|hours?|d|days?|years?|utc))?"
_TIME = re.compile(rf"(time|time_?stamp|date|date_?time|epoch){_UNIT}", re.I)
_MAYBE_TIME = re.compile(rf"(t|times|sec|seconds?|ms|minutes?|hours?|days?|weeks?|months?|years?|elapsed){_UNIT}", re.I)
_COUNTER = re.compile(r"no\.?|nr|n|#|id|idx|index|row|obs|step|sample|frame|unnamed.*", re.I)
_UNNAMED = "time, if nothing else is"
_CALENDAR = ("year", "quarter", "month", "day", "hour", "minute", "second")

EVEN_WITHIN = 0.25  # of the usual step, which allows for rounded stamps and the lengths of months
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Clocks:
    times: Times | None
    left_out: dict[int, str]  # the columns that are not variables, and why


def find_clocks(table: Table, chosen: int | str | bool | None, judged: int) -> Clocks:
    """Only the first `judged` rows decide what a column is, so that held-out rows cannot change the model."""
    columns = table.columns
    roles = {index: _role(column, index, judged) for index, column in enumerate(columns) if len(columns) > 1}
    if roles.get(0) == _UNNAMED:
        roles[0] = None if "time" in roles.values() else "time"
    left_out = {index: role for index, role in roles.items() if role}
    parts = {c.name.lower(): i for i, c in enumerate(columns) if c.name.lower() in _CALENDAR and c.kind == "number"}
    calendar = "year" in parts and bool({"month", "quarter"} & parts.keys())
    left_out |= dict.fromkeys(parts.values(), "time") if calendar else {}
    if chosen is False:
        return Clocks(None, left_out)
    if chosen is None and calendar:
        return Clocks(_assembled({name: columns[index].values for name, index in parts.items()}), left_out)
    named = find_columns([chosen], [column.name for column in columns], "data.time") if chosen else []
    for index in named or [index for index, role in left_out.items() if role == "time"]:
        if (column := columns[index]).fault or column.kind == "text":
            reason = column.fault or f"column {column.name} holds neither numbers nor dates."
            raise InputError(f"{reason} To take the rows as they come, set data.time to false.", "data.time")
        return Clocks(_times_in(column), left_out | {index: "time"})
    return Clocks(None, left_out)


def _role(column: Column, index: int, judged: int) -> str | None:
    if column.kind != "number":
        return "time" if column.kind == "date" else None
    if _TIME.fullmatch(column.name):
        return "time"
    if not len(steps := np.diff(column.values[:judged])) or not (steps > 0).all() | (steps < 0).all():
        return "time" if _MAYBE_TIME.fullmatch(column.name) and len(steps) and (steps > 0).mean() > 0.95 else None
    if _MAYBE_TIME.fullmatch(column.name):
        return "time"
    if (np.abs(steps) == 1).all() or _COUNTER.fullmatch(column.name):
        return "row number"
    usual = np.median(steps)
    even = len(steps) >= 50 and (np.abs(steps - usual) <= 0.05 * abs(usual)).mean() > 0.95
    return _UNNAMED if index == 0 and even else None


def _times_in(column: Column) -> Times:
    """Numbers such as 20240131 are dates, if every one of them is."""
    values = column.values
    if column.kind == "number" and ((values > 1500_00_00) & (values < 2200_00_00) & (values % 1 == 0)).all():
        dates = _assembled({"year": values // 10_000, "month": values // 100 % 100, "day": values % 100}).values
        values = values if np.isnat(dates).any() else dates
    return Times(column.name, values, column.utc)


def _assembled(parts: dict[str, np.ndarray]) -> Times:
    import pandas as pd

    month = {"month": 3 * parts.pop("quarter") - 2} if "quarter" in parts else {}
    dates = pd.to_datetime(pd.DataFrame({"day": 1} | month | parts), errors="coerce")
    return Times("time", dates.to_numpy("datetime64[us]"))


def runs_backwards(times: Times) -> bool:
    steps = np.diff(times.values)
    return bool((steps < steps.dtype.type(0)).mean() > 0.5) if len(steps) else False


def check_steps(times: Times, lines: Sequence[int] | np.ndarray, accept_gaps: bool) -> list[str]:
    """Refuse time that is missing, out of order or uneven. Return notes on what is let through."""
    values, name = times.values, times.name
    if (blank := np.isnan(values)).any():
        raise InputError(f"line {lines[blank.argmax()]} has no valid {name}. Mend it, or set data.time to false.")
    if not len(steps := np.diff(values)):
        return []
    usual, zero = np.sort(steps)[len(steps) // 2], steps[0] - steps[0]
    if (back := steps < zero).any():
        at = back.argmax() + 1
        raise InputError(f"{name} runs backwards at line {lines[at]}. Sort the rows, or set data.time to false.")
    if not (uneven := (np.abs(steps - usual) > EVEN_WITHIN * usual) | (steps == zero)).any():
        return []
    where = f"{name} is uneven at {uneven.sum():,} of its steps, first at line {lines[uneven.argmax() + 1]}"
    trading_days = values.dtype.kind == "M" and usual == _DAY and _skips_weekends(values, steps)
    if not (accept_gaps or trading_days):
        raise UnevenTimeError(
            f"{where}. Resample the data, or set data.dt to take the rows as evenly spaced.",
            step_of(times) or 1.0,
        )
    return [
        "The dates are working days, each taken as one step."
        if trading_days
        else f"{where}; the rows are taken as even."
    ]


class UnevenTimeError(InputError):
    def __init__(self, message: str, usual: float) -> None:
        super().__init__(message, "data.dt")
        self.usual = usual


def _skips_weekends(values: np.ndarray, steps: np.ndarray) -> bool:
    return bool(np.is_busday(values.astype("datetime64[D]")).all() and steps.min() >= _DAY and steps.max() <= 10 * _DAY)


def step_of(times: Times | None) -> float | None:
    """dt, where time is a number. Dates count in samples."""
    return usual_step(times) if times and times.values.dtype.kind != "M" else None


def usual_step(times: Times) -> Any:
    """A float or a datetime.timedelta, whatever the gaps and repeats; None if time never moves."""
    steps = np.diff(times.values)
    if not len(steps := steps[steps.astype(float) > 0]):
        return None
    typical = np.sort(steps)[len(steps) // 2]
    if steps.dtype.kind == "m":
        return typical.item()
    return float(f"{steps[np.abs(steps - typical) <= EVEN_WITHIN * typical].mean():.10g}")  # stamps may be rounded


def continued(times: Times, count: int, dt: float) -> np.ndarray:
    """The `count` times after the last."""
    if times.values.dtype.kind != "M":
        return times.values[-1] + dt * np.arange(1, count + 1)
    import pandas as pd

    recent = pd.DatetimeIndex(times.values[-30:])
    steps = np.diff(times.values[-30:])
    usual = np.timedelta64(usual_step(times) or _DAY)
    rule = pd.DatetimeIndex(recent, freq="infer").freq
    if rule is None and len(steps) > 5 and usual == _DAY and _skips_weekends(times.values[-30:], steps):
        rule = "B"
    if rule is None and 28 * _DAY <= usual <= 31 * _DAY:
        rule = pd.DateOffset(months=1)
    return pd.date_range(recent[-1], periods=count + 1, freq=rule or pd.Timedelta(usual))[1:].to_numpy("datetime64[us]")
