"""Dates and times of day in text. The order of day, month and year is settled from the whole column."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np

from hesn_cli.errors import InputError

_MONTHS = "january february march april may june july august september october november december"
_MONTH = "sept(?:ember)?|" + "|".join(f"{name}|{name[:3]}" for name in _MONTHS.split())
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
_NUMERAL = r"\d{1,4}(?:st|nd|rd|th)?"
_DAY = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}[-/m]\d\d?|\d\d?[-/]\d{4}|\d{4}[- ]?q[1-4]"
    rf"|(?:{_NUMERAL}[-/. ]*)?(?:{_MONTH})[-/., ]*{_NUMERAL}(?:[-/, ]+\d{{2,4}})?"
)
CLOCK = re.compile(
    r"(?=\d+:|\d\d?\.\d\d\.|\d\d? ?[ap]m)(\d{1,4})(?:[:.]([0-5]\d)(?:[:.]([0-5]\d(?:[.,]\d+)?))?)?\s*([ap]m)?", re.I
)
_STAMP = re.compile(rf"(?:{_WEEKDAY})?({_DAY})(?:[t_, ]+({CLOCK.pattern})(?: [a-z]{{3,4}})?)?", re.I)
_ZONE = re.compile(r"(.*\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ?(?=.)(?:z|utc|gmt)? ?(?:([+-])(\d\d):?(\d\d)?)?", re.I)
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T\d{4}")
_ORDERS = ["d m Y", "m d Y", "d m y", "m d y", "y m d", "d b Y", "b d Y", "d b y", "b d y", "Y b d"]
_ORDERS += ["Y m", "m Y", "b Y", "Y b", "b y"]


def is_date(cell: str) -> bool:
    local = match[1] if (match := _ZONE.fullmatch(cell)) else cell
    return bool(_STAMP.fullmatch(local) or CLOCK.fullmatch(local) or (_ISO.match(cell) and cell[8] == "T"))


def month_number(name: str) -> int | None:
    """From 1 for January, by its English name."""
    abbreviations = [month[:3] for month in _MONTHS.split()]
    return abbreviations.index(name[:3].lower()) + 1 if re.fullmatch(_MONTH, name.lower()) else None


def without_zones(cells: np.ndarray, example: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Local times, and the seconds by which each is ahead of UTC; None if `example` gives no zone."""
    if not _ZONE.fullmatch(example):
        return cells, None
    local, offsets = cells.copy(), np.zeros(len(cells), int)
    for row, match in enumerate(map(_ZONE.fullmatch, cells)):
        if match:
            local[row], sign, hours, minutes = match.groups("0")
            offsets[row] = (3600 * int(hours) + 60 * int(minutes)) * (-1 if sign == "-" else 1)
    return local, offsets


@lru_cache(maxsize=86_400)
def seconds_of_day(cell: str) -> float:
    """NaN if it is no time of day."""
    if not (match := CLOCK.fullmatch(cell)):
        return np.nan
    hour, minute, second, half = match.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + (12 if half.lower() == "pm" else 0)
    return 3600 * hours + 60 * int(minute) + float(second.replace(",", "."))


def as_duration(seconds: Any) -> np.ndarray:
    return np.round(1e6 * seconds) * np.timedelta64(1, "us")


def are_midnights(stamps: np.ndarray) -> bool:
    return bool(((stamps == stamps.astype("datetime64[D]")) | np.isnat(stamps)).all())


def convert(cells: Any, pattern: str) -> np.ndarray:
    """NaT where a cell does not fit the pattern."""
    import pandas as pd

    try:
        stamps = pd.to_datetime(pd.Index(cells, dtype=object), format=pattern, errors="coerce", utc=True, cache=False)
    except (ValueError, re.error) as error:
        raise InputError(f"data.date_format is no format such as '%d/%m/%Y' ({error}).", "data.date_format") from None
    return stamps.tz_localize(None).to_numpy().astype("datetime64[us]")


def from_plain_iso(cells: np.ndarray) -> np.ndarray | None:
    """The commonest kind of column, at pandas' speed: ISO dates in every cell, with no zone."""
    if not _ISO.match(cells[0]) or _ZONE.fullmatch(cells[0].strip()):
        return None
    stamps = convert(cells, "ISO8601")
    return None if np.isnat(stamps).any() else stamps


def from_digits(values: np.ndarray, pattern: str) -> np.ndarray | None:
    """Numbers such as 20240131 as dates, if all fit the pattern and they mostly run one way."""
    if not np.isfinite(values).all() or (values % 1).any():
        return None
    width = len(datetime(2000, 1, 1).strftime(pattern))  # a number has lost its leading zero
    for some in values[:200], values:  # most measurements fail early
        if np.isnat(stamps := convert([f"{value:0{width}.0f}" for value in some], pattern)).any():
            return None
    steps = np.diff(stamps).astype(np.int64)
    return stamps if min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) <= 0.1 * len(steps) else None


def readings(cells: np.ndarray, pattern: str | None) -> list[np.ndarray]:
    """The best ways to read local dates, none of which is empty. More than one means that they are ambiguous."""
    if pattern or _ISO.match(cells[0]):
        whole = convert(cells, re.sub(r" ?(%[zZ]|Z)$", "", pattern or "ISO8601"))
        if not np.isnat(whole).any() or (pattern and not is_date(cells[0])):
            return [whole]
    matches = map(_STAMP.fullmatch, cells)
    days, clocks = zip(*(match.group(1, 2) if match else ("", None) for match in matches), strict=True)
    distinct, index = np.unique(days, return_inverse=True)
    times = as_duration(np.array([seconds_of_day(clock or "0:00") for clock in clocks]))
    options = [day[index] + times for day in _day_readings(distinct.tolist(), pattern)]
    merits = [_merit(option) for option in options]
    best = {option.tobytes(): option for option, merit in zip(options, merits, strict=True) if merit == max(merits)}
    return list(best.values())


def _day_readings(days: list[str], pattern: str | None) -> list[np.ndarray]:
    spaced = [_spaced(day) for day in days]
    year_first = convert(spaced, "%Y %m %d")
    if pattern:
        options = [convert(days, re.split(r"[T_, ]*%[HI]", pattern)[0] or pattern)]
    else:
        dotted = any(day.count(".") == 2 for day in days)  # those who write dots put the day first
        orders = [order for order in _ORDERS if not (dotted and order.startswith(("m d", "y m")))]
        options = [convert(spaced, "%" + order.replace(" ", " %")) for order in orders]
    options = [np.where(np.isnat(option), year_first, option) for option in options]
    return [option for option in options if not np.isnat(option).all()] or [year_first]


def _spaced(day: str) -> str:
    """`5th January, 2020` as `5 jan 2020`, and a quarter as its first month."""
    day = re.sub(r"q(\d)", lambda quarter: f" {3 * int(quarter[1]) - 2}", day.lower())
    return " ".join(word if word.isdigit() else word[:3] for word in re.findall(rf"\d+|{_MONTH}", day))


def _merit(stamps: np.ndarray) -> tuple[int, bool, bool]:
    """How many were read, whether they are in order, and whether evenly spaced."""
    stamps = stamps[~np.isnat(stamps)]
    steps = np.diff(stamps).astype(np.int64)
    # Months count as even, or 1/1, 1/2, 1/3 would pass for days. Years do not: that is days mistaken for years.
    months = set(np.abs(np.diff(stamps.astype("datetime64[M]")).astype(np.int64)).tolist())
    even = months != {12} and (len(set(steps.tolist())) == 1 or (len(months) == 1 and months != {0}))
    return len(stamps), bool((steps >= 0).all() or (steps <= 0).all()), even
