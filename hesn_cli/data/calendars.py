"""Dates that a file holds as numbers: spread over columns such as year and month, or as 20240131 and 01.2024."""

import re

import numpy as np

from hesn_cli.data.tables import dates
from hesn_cli.data.tables.table import Column

_PARTS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_DAY_OF_YEAR = re.compile(r"doy|day[\s_]?of[\s_]?year|j(ulian)?[\s_]?day|yday")
# These also name variables, such as rainfall and heart rate, so their values must fit as well.
_SHORT = {
    "yyyy|yr": ("year", range(1000, 3000)),
    "mm|mo|mon": ("month", range(1, 13)),
    "dd|dy": ("day", range(1, 32)),
    "hh|hr": ("hour", range(25)),
}
_MONTHS = list(dict.fromkeys(name[:3] for name in dates.MONTHS.split()))
_YEAR_ENDS = {"week": 54, "day": 367, "doy": 367}
_COMPACT = {6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by their digits


def find_parts(columns: list[Column], judged: int) -> dict[str, int]:
    """The columns that hold a year, a month and so on."""
    names = [column.name.lower() for column in columns]
    parts = {
        "doy" if _DAY_OF_YEAR.fullmatch(name) else name: index
        for index, (name, column) in enumerate(zip(names, columns, strict=True))
        if (name in _PARTS or _DAY_OF_YEAR.fullmatch(name))
        and (column.kind == "number" or (name == "month" and _names_months(column)))
    }
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        if column.kind == "number" and ("yyyy" in names or name not in ("mm", "dd", "hh")):
            for spellings, (part, possible) in _SHORT.items():
                if re.fullmatch(spellings, name) and np.isin(column.values[:judged], possible).all():
                    parts.setdefault(part, index)
    return parts


def are_dates(parts: dict[str, np.ndarray], judged: int) -> bool:
    """With no month, a day or week must be one of a year. Where each year has one row, it is a variable."""
    if "year" not in parts or parts.keys() & {"month", "quarter"}:
        return "year" in parts
    years = parts["year"][:judged]
    within = [parts[name][:judged].max() < end for name, end in _YEAR_ENDS.items() if name in parts]
    return bool(within and all(within) and _are_years(years).all() and 2 * len(np.unique(years)) <= len(years))


def numbered(part: Column) -> np.ndarray:
    if part.kind == "number":
        return part.values
    return np.array([_MONTHS.index(cell[:3].lower()) + 1 if cell else np.nan for cell in part.values])


def assembled(parts: dict[str, np.ndarray]) -> np.ndarray:
    """Weeks are ISO's. With no month, a day counts within the week, or else within the year."""
    import pandas as pd

    clock = {name: parts[name] for name in ("year", "hour", "minute", "second") if name in parts}

    def on(month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
        stamps = pd.to_datetime(pd.DataFrame(clock | {"month": month, "day": day}), errors="coerce")
        return stamps.to_numpy("datetime64[us]")

    day, one_day = parts.get("day", 1), np.timedelta64(86_400_000_000, "us")
    if "month" in parts and ("day" in parts or not parts.keys() & {"doy", "week"}):
        return on(parts["month"], day)
    if "doy" in parts or not parts.keys() & {"week", "quarter"}:
        return on(1, 1) + (parts.get("doy", day) - 1) * one_day
    if "week" in parts:
        fourth = on(1, 4)  # always in the first week
        return fourth + (7 * (parts["week"] - 1) + day - 1 - pd.DatetimeIndex(fourth).day_of_week.to_numpy()) * one_day
    return on(3 * parts["quarter"] - 2, day)


def compact(values: np.ndarray) -> np.ndarray | None:
    """Numbers such as 202401 and 2024013118 as dates, if every one of them is."""
    if not (pattern := _COMPACT.get(digits := len(f"{values[0]:.0f}"))):
        return None
    years = values / 10.0 ** (digits - 4)
    if not (_are_years(years) & (values % 1 == 0)).all():
        return None
    for some in values[:200], values:  # most Unix times fail early
        if np.isnat(stamps := dates.convert(some.astype(np.int64).astype(str), pattern)).any():
            return None
    return stamps


def dotted(values: np.ndarray) -> np.ndarray | None:
    """Numbers such as 01.2024 and 2024.01 as months, if the first 13 follow one another through a new year."""
    fraction, whole = np.modf(values)
    for years, months in ((1e4 * fraction).round(), whole), (whole, (100 * fraction).round()):
        valid = _are_years(years) & (months >= 1) & (months <= 12)
        if valid[:13].sum() == 13 and (np.abs(np.diff((12 * years + months)[:13])) == 1).all():
            return assembled({"year": years, "month": months})
    return None


def _are_years(values: np.ndarray) -> np.ndarray:
    return (values > 1500) & (values < 2200)


def _names_months(column: Column) -> bool:
    return column.kind == "text" and all(str(cell)[:3].lower() in _MONTHS for cell in set(column.values) - {None})
