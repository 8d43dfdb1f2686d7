"""Dates and times of day in text. The order of day, month and year is settled from the whole column."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hesn_cli.data import timing
from hesn_cli.data.series import Times
from hesn_cli.data.tables.table import place
from hesn_cli.errors import InputError

EXAMPLES = 200  # cells that are enough to tell what a column holds
_NAMES = "january february march april may june july august september october november december"
MONTHS = tuple(name[:3] for name in _NAMES.split())
_MONTH = f"(?:{'|'.join([*_NAMES.split(), 'sept', *MONTHS])})"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
_NUMERAL = r"\d{1,4}(?:st|nd|rd|th)?"
_DAY = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}[-/m]\d\d?|\d\d?[-/]\d{4}|\d{4}[- ]?q[1-4]"
    rf"|(?:{_NUMERAL}[-/. ]*)?{_MONTH}[-/., ]*{_NUMERAL}(?:[-/, ]+\d{{2,4}})?"
)
_CLOCK = (
    r"(?=\d+:|\d\d?\.\d\d\.|\d\d? ?[ap]m)(?P<hour>\d{1,4})"
    r"(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))?)?\s*(?P<half>[ap]m)?"
)
_ZONE = r"(?P<zone> ?(?:z|utc|gmt)? ?(?:(?P<east>[+-]\d\d):?(?P<east_minutes>\d\d)?)?)(?: [a-z]{3,4})?"
CLOCK = re.compile(rf"^{_CLOCK}$", re.I)
STAMP = re.compile(rf"^(?:{_WEEKDAY})?(?P<day>{_DAY})(?:[t_, ]+{_CLOCK}{_ZONE})?$", re.I)
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
# As the codes of strptime. Those who write dots put the day first.
_ORDERS = ("Y m d", "d m Y", "d m y", "d b Y", "b d Y", "d b y", "b d y", "Y b d", "Y m", "m Y", "b Y", "Y b", "b y")
_MONTH_FIRST = ("m d Y", "m d y")


def are_written(column: pd.Series, pattern: re.Pattern[str]) -> bool:
    """Whether most of the first cells fit."""
    cells = column.dropna().head(EXAMPLES)
    return 2 * sum(isinstance(cell, str) and bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def convert(cells: Any, pattern: str) -> np.ndarray:
    """NaT where a cell does not fit the pattern."""
    try:
        stamps = pd.to_datetime(pd.Index(cells, dtype=object), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"data.date_format is no format such as '%d/%m/%Y' ({error}).", "data.date_format") from None
    return stamps.tz_localize(None).to_numpy().astype("datetime64[us]")


def duration(seconds: Any) -> np.ndarray:
    return np.round(1e6 * np.asarray(seconds, float)) * np.timedelta64(1, "us")


def seconds_of_day(column: pd.Series) -> np.ndarray:
    """NaN where a cell is no time of day."""
    return _seconds(column.str.extract(CLOCK))


def _seconds(fields: pd.DataFrame) -> np.ndarray:
    hour, half = fields.hour.astype(float), fields.half.astype("string").str.lower()
    hour = hour.where(half.isna(), hour % 12 + 12 * half.isin(["pm"]))
    second = fields.second.astype("string").fillna("0").str.replace(",", ".").astype(float)
    return (timing.HOUR * hour + 60 * fields.minute.astype(float).fillna(0) + second).to_numpy()


def parse(column: pd.Series, pattern: str | None) -> Times:
    """NaT where a cell is not a date like the others."""
    name = str(column.name)
    fields = column.dropna().head(1).str.extract(STAMP)
    if not fields.zone.fillna("").str.len().any():  # then pandas may manage on its own, which is much faster
        is_iso = not pattern and are_written(column, _PLAIN_ISO)
        whole = convert(column, pattern or "ISO8601") if pattern or is_iso else None
        if whole is not None and (fields.day.isna().all() or not np.isnat(whole).any()):
            return Times(name, whole)
    fields = column.str.extract(STAMP)
    local = _days(fields.day.fillna(""), column, pattern) + duration(np.nan_to_num(_seconds(fields)))
    if not fields.zone.fillna("").str.len().any():
        return Times(name, local)
    sign = np.where(fields.east.fillna("").str.startswith("-"), -1, 1)
    hours, minutes = (fields[key].astype(float).fillna(0).to_numpy() for key in ("east", "east_minutes"))
    offsets = (timing.HOUR * hours + 60 * sign * minutes).astype(int)
    utc = local - offsets * timing.SECOND
    by_second = pd.Series(offsets, utc.astype("datetime64[s]").astype(np.int64)).sort_index()
    return Times(name, utc, True, tuple(by_second[by_second.diff() != 0].items()))


def _days(days: pd.Series, column: pd.Series, pattern: str | None) -> np.ndarray:
    """The reading that explains most cells, and puts them in order and evenly apart. Stops if two are as good."""
    index, distinct = pd.factorize(days)
    spaced = [_spaced(day) for day in distinct]
    if pattern:
        day_pattern = re.split(r"[T_, ]*%[HI]", pattern)[0]
        readings = [convert(distinct, day_pattern), convert(spaced, "%Y %m %d")]
    else:
        orders = _ORDERS if distinct[0].count(".") == 2 else _ORDERS + _MONTH_FIRST
        readings = [convert(spaced, "%" + order.replace(" ", " %")) for order in orders]
    best = max(readings, key=_merit)
    for other in readings:
        if not pattern and _merit(other) == _merit(best) and (differs := (other != best) & ~np.isnat(best)).any():
            row = np.argmax(differs[index])
            one, two = (reading[index[row]].astype("datetime64[D]") for reading in (best, other))
            raise InputError(
                f"{place(column, row)}, column {column.name}: {column.iloc[row]!r} could be {one} or {two}. "
                "Set data.date_format, such as '%d/%m/%Y' or '%m/%d/%Y'.",
                "data.date_format",
            )
    return best[index]


def _spaced(day: str) -> str:
    """`5th January, 2020` as `5 jan 2020`, and a quarter as its first month."""
    day = re.sub(r"q(\d)", lambda quarter: f" {3 * int(quarter[1]) - 2}", day.lower())
    return " ".join(word if word.isdigit() else word[:3] for word in re.findall(rf"\d+|{_MONTH}", day))


def _merit(days: np.ndarray) -> tuple[int, bool, bool]:
    days = days[~np.isnat(days)]
    steps = np.diff(days).astype(np.int64)
    is_ordered = bool((steps > 0).all() or (steps < 0).all())
    is_even = len(steps) > 0 and bool(np.ptp(steps) <= timing.SAME_DATES * np.abs(steps).min())
    return len(days), is_ordered, is_even
