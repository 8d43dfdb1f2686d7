"""Recognise a file's time and row-number columns, check that time runs evenly, and continue it."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hesn_cli.data import calendars
from hesn_cli.data.series import Times, find_columns
from hesn_cli.data.tables.table import Column, Table
from hesn_cli.errors import InputError

_UNIT = r"([\s_]*[(\[].*[)\]]|[\s_/]+(in[\s_])?(s|sec|seconds?|ms|us|ns|min|minutes?|h|hours?|d|days?|years?|utc))?"
_TIME = re.compile(rf"(time|time_?stamp|date|date_?time|epoch){_UNIT}", re.I)
_MAYBE_TIME = re.compile(rf"(t|times|sec|seconds?|ms|minutes?|hours?|days?|weeks?|months?|years?|elapsed){_UNIT}", re.I)
_TEMPERATURE = re.compile(r"t[\s_]*[(\[]\s*(°|º|deg)?\s*([CFK]|celsius|kelvin)\s*[)\]]", re.I)
_COUNTER = re.compile(r"no\.?|nr|n|#|id|idx|index|row|obs|step|sample|frame|unnamed.*", re.I)
_FALLBACK = "time, if nothing else is"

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
    for index in [index for index, role in roles.items() if role == _FALLBACK]:
        roles[index] = None if "time" in roles.values() else "time"
    left_out = {index: role for index, role in roles.items() if role}
    parts = calendars.find_parts(columns, judged)
    numbers = {name: calendars.numbered(columns[index]) for name, index in parts.items()}
    calendar = calendars.are_dates(numbers, judged)
    left_out |= dict.fromkeys(parts.values(), "time") if calendar else {}
    if chosen is False:
        return Clocks(None, left_out)
    if chosen is None and calendar:
        times = Times("time", calendars.assembled(numbers))
        dated = [_times_in(column) for column in columns if column.kind == "date" and not column.fault]
        return Clocks(max([*dated, times], key=lambda own: _distinct(own, judged)), left_out)
    named = find_columns([chosen], [column.name for column in columns], "data.time") if chosen else []
    for index in named or [index for index, role in left_out.items() if role == "time"]:
        if (column := columns[index]).fault or column.kind == "text":
            reason = column.fault or f"column {column.name} holds neither numbers nor dates."
            raise InputError(f"{reason} To take the rows as they come, set data.time to false.", "data.time")
        times = _times_in(column)
        if "hour" in parts and _repeats_days(times, judged):
            hours = columns[parts["hour"]].values * np.timedelta64(3600, "s")
            times, left_out = replace(times, values=times.values + hours), left_out | {parts["hour"]: "time"}
        return Clocks(times, left_out | {index: "time"})
    return Clocks(None, left_out)


def named_like_time(column: Column) -> bool:
    return bool(_TIME.fullmatch(column.name))


def _role(column: Column, index: int, judged: int) -> str | None:
    if column.kind != "number":
        return "time" if column.kind == "date" else None
    values = column.values[:judged]
    if named_like_time(column) or calendars.dotted(values[:13]) is not None:
        return "time"
    if not len(steps := np.diff(values)) or _TEMPERATURE.fullmatch(column.name):
        return None
    steady = (steps > 0).all() or (steps < 0).all()
    if column.name != "T" and _MAYBE_TIME.fullmatch(column.name):
        return "time" if steady or (steps > 0).mean() > 0.95 else None
    if not steady and column.name != "T":
        return None
    usual = np.median(steps)
    even = usual != 0 and (np.abs(steps - usual) <= 0.05 * abs(usual)).mean() > 0.95
    if column.name == "T":  # as often a temperature. A clock starts at zero, or ticks by one step and its rounding
        from_zero = values[0] == 0 and (steps > 0).mean() > 0.95
        ticks = even and np.sort(np.unique((steps / usual).round(6), return_counts=True)[1])[-2:].sum() > 0.9 * len(
            steps
        )
        return _FALLBACK if from_zero or ticks else None
    if (np.abs(steps) == 1).all() or (_COUNTER.fullmatch(column.name) and (even or (steps % 1 == 0).all())):
        return "row number"
    return _FALLBACK if index == 0 and even and len(steps) >= 50 else None


def _distinct(times: Times, judged: int) -> int:
    return len(np.unique(times.values[:judged]))


def _repeats_days(times: Times, judged: int) -> bool:
    """Whether these are dates with no time of day, and with several rows to each."""
    values = times.values[:judged]
    whole = values.dtype.kind == "M" and (values == values.astype("datetime64[D]")).all()
    return bool(whole and 2 * _distinct(times, judged) <= len(values))


def _times_in(column: Column) -> Times:
    for reading in (calendars.compact, calendars.dotted) if column.kind == "number" else ():
        if (stamps := reading(column.values)) is not None:
            return Times(column.name, stamps)
    return Times(column.name, column.values, column.utc)


def runs_backwards(times: Times) -> bool:
    steps = np.diff(times.values)
    return bool((steps < steps.dtype.type(0)).mean() > 0.5) if len(steps) else False


def check_steps(times: Times, lines: np.ndarray, accept_gaps: bool) -> list[str]:
    """Refuse time that is missing, out of order or uneven. Return notes on what is let through."""
    values, name = times.values, times.name
    if (blank := ~np.isfinite(values)).any():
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

    recent = pd.DatetimeIndex(times.values[-30:], freq="infer")
    steps = np.diff(times.values[-30:])
    usual = np.timedelta64(usual_step(times) or _DAY)
    rule = recent.freq
    if rule is None and len(steps) > 5 and usual == _DAY and _skips_weekends(times.values[-30:], steps):
        rule = "B"
    if rule is None and 28 * _DAY <= usual <= 31 * _DAY:
        rule = pd.DateOffset(months=1)
    return pd.date_range(recent[-1], periods=count + 1, freq=rule or pd.Timedelta(usual))[1:].to_numpy("datetime64[us]")
