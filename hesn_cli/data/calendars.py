"""Dates that a file holds as numbers, and the calendars that dates follow."""

import re
from typing import Any

import numpy as np

from hesn_cli.data.tables import Column, Table, dates

DAY = np.timedelta64(1, "D")
SECONDS = {"hour": 3600, "minute": 60, "second": 1}
LONGEST_HOLIDAY = 14 * DAY  # from one working day to the next; the Chinese New Year can take eleven

_PARTS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_DAY_OF_YEAR = re.compile(r"doy|day[\s_]?of[\s_]?year|j(ulian)?[\s_]?day|yday")
_YEARS = range(1500, 2200)
# These also name variables, such as rainfall and heart rate, so their values must fit as well.
_SHORT_NAMES = {
    "year": ("yyyy|yr", range(1000, 3000)),
    "month": ("mm|mo|mon", range(1, 13)),
    "day": ("dd|dy", range(1, 32)),
    "hour": ("hh|hr", range(25)),
}
_LAST_OF_YEAR = {"week": 53, "day": 366, "doy": 366}
_BY_DIGITS = {6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def is_part(name: str) -> bool:
    return name.lower() in _PARTS or any(re.fullmatch(names, name.lower()) for names, _ in _SHORT_NAMES.values())


def find_parts(head: Table) -> dict[str, int]:
    """The columns that hold a year, a month and so on: by their names, or else by their place at the start."""
    names = [name.lower() for name in head.names]
    parts: dict[str, int] = {}
    for index, (name, column) in enumerate(zip(names, head.columns, strict=True)):
        if column.kind != "number" and not (name == "month" and _names_months(column)):
            continue
        if name in _PARTS or _DAY_OF_YEAR.fullmatch(name):
            parts[name if name in _PARTS else "doy"] = index
        elif "yyyy" in names or name not in ("mm", "dd", "hh"):
            for part, (spellings, possible) in _SHORT_NAMES.items():
                if re.fullmatch(spellings, name) and np.isin(column.values, possible).all():
                    parts.setdefault(part, index)
    return parts if are_dates(head, parts) else _leading_parts(head) or parts


def _leading_parts(head: Table) -> dict[str, int]:
    """Year, month, day and so on in the first columns, under any names: as many as give each row its own date."""
    ranges = {part: possible for part, (_, possible) in _SHORT_NAMES.items()} | {"minute": range(60)}
    parts: dict[str, int] = {}
    for index, (part, column) in enumerate(zip(ranges, head.columns[:-1], strict=False)):
        if column.kind != "number" or not np.isin(column.values, _YEARS if part == "year" else ranges[part]).all():
            break
        parts[part] = index
        steps = head.steps(assembled(head, parts)).astype(np.int64)
        if (steps > 0).all() or (steps < 0).all():
            return parts if "month" in parts else {}
    return {}


def are_dates(head: Table, parts: dict[str, int]) -> bool:
    """With no month, a day or week must be one of a year. Where each year has one row, it is a variable."""
    if "year" not in parts or parts.keys() & {"month", "quarter"}:
        return "year" in parts
    years = head.columns[parts["year"]].values
    within = [head.columns[parts[name]].values.max() <= last for name, last in _LAST_OF_YEAR.items() if name in parts]
    return bool(within and all(within) and np.isin(years, _YEARS).all() and 2 * len(np.unique(years)) <= len(years))


def assembled(table: Table, parts: dict[str, int]) -> np.ndarray:
    """Weeks are ISO's. With no month, a day counts within the week, or else within the year."""
    numbers = {name: _numbered(table.columns[index]) for name, index in parts.items()}
    year, day = numbers["year"], numbers.get("day", np.ones(len(table)))
    if "month" in parts and ("day" in parts or not parts.keys() & {"doy", "week"}):
        days = _date(year, numbers["month"], day)
    elif "doy" in parts or not parts.keys() & {"week", "quarter"}:
        days = _date(year, 1, 1) + (numbers.get("doy", day) - 1) * DAY
    elif "week" in parts:
        fourth_of_january = _date(year, 1, 4)  # always in the first week
        first_monday = fourth_of_january - weekdays(fourth_of_january) * DAY
        days = first_monday + (7 * (numbers["week"] - 1) + day - 1) * DAY
    else:
        days = _date(year, 3 * numbers["quarter"] - 2, day)
    return days + time_of_day(table, parts)


def time_of_day(table: Table, parts: dict[str, int]) -> np.ndarray:
    seconds = sum(table.columns[parts[name]].values * length for name, length in SECONDS.items() if name in parts)
    return dates.as_duration(seconds)


def _date(year: np.ndarray, month: Any, day: Any) -> np.ndarray:
    """NaT where there is no such date."""
    first = np.datetime64("1970-01") + (12 * (year - 1970) + month - 1) * np.timedelta64(1, "M")
    days = first + (day - 1) * DAY
    exists = np.isin(month, range(1, 13)) & (days.astype("datetime64[M]") == first)
    return np.where(exists, days, np.datetime64("NaT", "us"))


def _numbered(part: Column) -> np.ndarray:
    if part.kind == "number":
        return part.values
    return np.array([dates.month_number(cell or "") or np.nan for cell in part.values])


def _names_months(column: Column) -> bool:
    return column.kind == "text" and all(dates.month_number(cell) for cell in set(column.values) - {None})


def compact(values: np.ndarray) -> np.ndarray | None:
    """Numbers such as 202401 and 2024013118 as dates, if every one of them is."""
    digits = len(f"{values[0]:.0f}")
    if digits not in _BY_DIGITS or not np.isin(np.floor(values / 10 ** (digits - 4)), _YEARS).all():
        return None
    return dates.from_digits(values, _BY_DIGITS[digits])


def dotted(values: np.ndarray) -> np.ndarray | None:
    """Numbers such as 01.2024 and 2024.01 as months, if the first 13 follow one another through a new year."""
    fraction, whole = np.modf(values)
    for years, months in ((1e4 * fraction).round(), whole), (whole, (100 * fraction).round()):
        valid = (years[:13] >= _YEARS.start) & (years[:13] < _YEARS.stop) & (months[:13] >= 1) & (months[:13] <= 12)
        if valid.sum() == 13 and (np.abs(np.diff((12 * years + months)[:13])) == 1).all():
            return _date(years, months, 1)
    return None


def weekdays(stamps: np.ndarray) -> np.ndarray:
    """From 0 for Monday."""
    return (stamps.astype("datetime64[D]") - np.datetime64("1970-01-05")).astype(np.int64) % 7


def _working_week(stamps: np.ndarray) -> np.ndarray:
    """For each day of the week, whether it is usual among the dates. A rare working Saturday does not count."""
    counts = np.bincount(weekdays(stamps), minlength=7)
    return counts > counts.max() / 5


def are_working_days(stamps: np.ndarray) -> bool:
    """Whether there is a row a day, except on some days of the week."""
    steps = np.abs(np.diff(stamps.astype("datetime64[D]")))
    is_daily = len(steps) >= 5 and (steps == DAY).mean() > 0.5
    return bool(is_daily and (steps > DAY).any() and not _working_week(stamps).all())


def offset_between(earlier: np.ndarray, later: np.ndarray) -> Any:
    """The pandas offset that leads from every earlier date to its later one, or None if there is none."""
    import pandas as pd
    from pandas import offsets

    days = np.median((later - earlier) / DAY)
    candidates: list[Any] = []
    if months := round(days / 30.44):
        kinds = offsets.MonthBegin, offsets.MonthEnd, offsets.BusinessMonthBegin, offsets.BusinessMonthEnd
        candidates += [kind(months) for kind in kinds] + [pd.DateOffset(months=months)]
    candidates.append(pd.Timedelta(days=days))
    candidates.append(offsets.CustomBusinessDay(weekmask=_working_week(np.append(earlier, later[-1])).tolist()))
    candidates += [offsets.SemiMonthBegin(), offsets.SemiMonthBegin(day_of_month=16), offsets.SemiMonthEnd()]
    pairs = list(zip(pd.DatetimeIndex(earlier), pd.DatetimeIndex(later), strict=True))
    return next((offset for offset in candidates if all(start + offset == end for start, end in pairs)), None)
