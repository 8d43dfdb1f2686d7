"""Dates and times of day. The order of day, month and year is settled from the whole column."""

import re
from functools import cache
from typing import Any

import numpy as np

from hesn_cli.errors import InputError

MONTHS = "january february march april may june july august september sept october november december"
MONTH = "|".join(f"{name}|{name[:3]}" for name in MONTHS.split())
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
NUMERAL = r"\d{1,4}(?:st|nd|rd|th)?"
DAY = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}[-/m]\d\d?|\d\d?[-/]\d{4}|\d{4}[- ]?q[1-4]"
    rf"|(?:{NUMERAL}[-/. ]*)?(?:{MONTH})[-/., ]*{NUMERAL}(?:[-/, ]+\d{{2,4}})?"
)
CLOCK = re.compile(
    r"(?=\d+:|\d\d?\.\d\d\.|\d\d? ?[ap]m)(\d{1,4})(?:[:.]([0-5]\d)(?:[:.]([0-5]\d(?:[.,]\d+)?))?)?"
    r"\s*([ap]m)?\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
STAMP = re.compile(rf"(?:{WEEKDAY})?({DAY})(?:[t_, ]+({CLOCK.pattern}(?: [a-z]{{3,4}})?))?", re.IGNORECASE)
ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T\d{4}")
ORDERS = ["d m Y", "m d Y", "d m y", "m d y", "y m d", "d b Y", "b d Y", "d b y", "b d y", "Y b d"]
ORDERS += ["Y m", "m Y", "b Y", "Y b", "b y"]
NEVER = np.timedelta64("NaT", "us")


def is_date(cell: str) -> bool:
    return bool(STAMP.fullmatch(cell) or CLOCK.fullmatch(cell) or (ISO.match(cell) and cell[8] == "T"))


def has_zone(cell: str) -> bool:
    return bool(re.search(r"\d:\d\d.*(z|utc|gmt|[+-]\d\d(:?\d\d)?)$", cell.strip(), re.IGNORECASE))


def convert(cells: Any, pattern: str) -> np.ndarray:
    import pandas as pd

    try:
        stamps = pd.to_datetime(pd.Index(cells, dtype=object), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"data.date_format is no format such as '%d/%m/%Y' ({error}).", "data.date_format") from None
    return stamps.tz_localize(None).to_numpy().astype("datetime64[us]")


def readings(cells: np.ndarray, pattern: str | None) -> list[np.ndarray]:
    """The best ways to read cells, none of which is empty. More than one means that they are ambiguous."""
    if pattern or ISO.match(cells[0]):
        whole = convert(cells, pattern or "ISO8601")
        if not np.isnat(whole).any() or (pattern and not is_date(cells[0])):
            return [whole]
    time = cache(time_of_day)
    matches = map(STAMP.fullmatch, cells)
    days, clocks = zip(*(match.group(1, 2) if match else ("", None) for match in matches), strict=True)
    distinct, index = np.unique(days, return_inverse=True)
    times = np.array([time(clock or "0:00") for clock in clocks])
    options = [day[index] + times for day in day_readings(distinct.tolist(), pattern)]
    if all(np.isnat(option).any() for option in options) and CLOCK.fullmatch(cells[0]):
        times = np.array([time(cell) for cell in cells])
        midnights = np.cumsum(np.diff(times, prepend=times[0]) < np.timedelta64(-12, "h"))
        options.append(np.datetime64(0, "us") + times + midnights.astype("timedelta64[D]"))
    merits = [merit(option) for option in options]
    best = {option.tobytes(): option for option, own in zip(options, merits, strict=True) if own == max(merits)}
    return list(best.values())


def day_readings(days: list[str], pattern: str | None) -> list[np.ndarray]:
    plain = [spaced(day) for day in days]
    iso = convert(plain, "%Y %m %d")
    if pattern:
        options = [convert(days, re.split(r"[T_, ]*%[HI]", pattern)[0] or pattern)]
    else:
        dotted = any(day.count(".") == 2 for day in days)  # those who write dots put the day first
        orders = [order for order in ORDERS if not (dotted and order.startswith(("m d", "y m")))]
        options = [convert(plain, "%" + order.replace(" ", " %")) for order in orders]
    options = [np.where(np.isnat(option), iso, option) for option in options]
    return [option for option in options if not np.isnat(option).all()] or [iso]


def spaced(day: str) -> str:
    """`5th January, 2020` as `5 jan 2020`, and a quarter as its first month."""
    day = re.sub(r"q(\d)", lambda quarter: f" {3 * int(quarter[1]) - 2}", day.lower())
    return " ".join(word if word.isdigit() else word[:3] for word in re.findall(rf"\d+|{MONTH}", day))


def time_of_day(cell: str) -> np.timedelta64:
    """Since midnight, in UTC if there is an offset."""
    if not (match := CLOCK.fullmatch(cell)):
        return NEVER
    hour, minute, second, half, sign, zone_hour, zone_minute = match.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "pm")
    offset = (60 * int(zone_hour) + int(zone_minute)) * (-1 if sign == "-" else 1)
    seconds = 60 * (60 * hours + int(minute) - offset) + float(second.replace(",", "."))
    return np.timedelta64(round(seconds * 1e6), "us")


def merit(stamps: np.ndarray) -> tuple[int, bool, bool]:
    """How many were read, whether they are in order, and whether evenly spaced."""
    stamps = stamps[~np.isnat(stamps)]
    steps = np.diff(stamps).astype(np.int64)
    # Months count as even, or 1/1, 1/2, 1/3 would pass for days. Years do not: that is days mistaken for years.
    months = set(np.abs(np.diff(stamps.astype("datetime64[M]")).astype(np.int64)).tolist())
    even = months != {12} and (len(set(steps.tolist())) == 1 or (len(months) == 1 and months != {0}))
    return len(stamps), bool((steps >= 0).all() or (steps <= 0).all()), even
