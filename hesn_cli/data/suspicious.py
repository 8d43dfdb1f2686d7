"""Numbers that are probably not measurements. They are refused or warned of, and never changed."""

import re

import numpy as np

from hesn_cli.config.data_file import DataFile
from hesn_cli.data import clocks, stacking
from hesn_cli.data.tables import Table
from hesn_cli.errors import InputError

_NINES = re.compile(r"-9+(\.9+)?|99+\.9+|999+|-?9\.9+\d*e\+\d+|-?1e\+[23]\d")  # -99.99, 9999, 9.96921e+36, 1e+20
MIN_LEVELS = 10  # with fewer different values, such as a switch has, none of them stands out


def check_codes(table: Table, used: list[int], source: DataFile, judged: int) -> None:
    """Look for codes such as -999. Only one in the first `judged` rows can stop the reading."""
    if source.missing == ():
        return
    for column in (table.columns[index] for index in used):
        if column.kind != "number" or (code := _code_in(column.values)) is None:
            continue
        rows, text = np.flatnonzero(column.values == code), f"{code:.7g}"
        codes = ", ".join([*(f"{known}".removesuffix(".0") for known in source.missing or ()), text])
        message = (
            f"{column.name} is {text} at {table.place(rows[0])} ({len(rows):,} in all), far from its other values. "
            f"If that means no value, set data.missing: [{codes}]."
        )
        if source.missing is None and rows[0] < judged and (code < 0 or _NINES.fullmatch(text)):
            raise InputError(f"column {message} If it was measured, set data.missing: [].", "data.missing")
        table.warnings.append(f"Column {message}")


def _code_in(values: np.ndarray) -> float | None:
    """The lowest or highest value, if it repeats or is all nines, and lies well apart from the others."""
    for extreme in np.fmin.reduce(values), np.fmax.reduce(values):
        is_extreme = values == extreme
        if not (extreme and np.isfinite(extreme)) or not (is_extreme.sum() > 1 or _NINES.fullmatch(f"{extreme:.7g}")):
            continue
        others = values[~is_extreme & np.isfinite(values)]
        if len(np.unique(others[:: len(others) // 10_000 + 1])) < MIN_LEVELS:
            continue
        distance = np.abs(others - extreme).min()
        only_negative = extreme <= -9 and others.min() >= 0
        if distance > np.ptp(others) or only_negative:
            return float(extreme)
    return None


def check_variables(training: Table, inputs: list[int], has_time: bool) -> None:
    """Look for clocks and labels among the columns, when the inputs were left to the default."""
    head = training.head(clocks.MAX_JUDGED)
    for index, column in enumerate(head.columns):
        name, values = column.name, column.values
        is_variable = index in inputs and len(inputs) > 1
        may_label = is_variable or (column.kind == "text" and not has_time)
        if may_label and len(head.starts) == 1 and (values != values[0]).any() and stacking.is_in_blocks(values):
            head.warnings.append(
                f"Column {name} is constant over long stretches. If it tells recordings apart, set data.recording: "
                f"{name}. If it is known in advance, list it in data.covariates."
            )
        elif is_variable and _counts_round(values):
            head.warnings.append(
                f"Column {name} counts round like an hour or a month, and is forecast as a variable. "
                "Leave it out of data.columns, or list it in data.covariates."
            )
        elif is_variable and not has_time and not clocks.TEMPERATURE.fullmatch(name):
            _check_rising(head, name, head.steps(values))


def _check_rising(head: Table, name: str, steps: np.ndarray) -> None:
    remedy = f"If it is the time, set data.time: {name}. If it is a variable, list it in data.columns with the others."
    if clocks.is_ramp(steps):
        raise InputError(f"column {name} changes by an even step, like a clock. {remedy}", "data.time")
    moves = steps[steps != 0]
    if len(moves) >= MIN_LEVELS and max((moves > 0).mean(), (moves < 0).mean()) > clocks.NEARLY_ALL:
        head.warnings.append(f"Column {name} runs one way, like a clock, and is forecast as a variable. {remedy}")


def _counts_round(values: np.ndarray) -> bool:
    """Whether it counts up by one, and starts again from its top; or from near it, as months differ in length."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(values)
    starts_again = (steps < -1) & (values[1:] == values.min()) & (values[:-1] >= 0.9 * values.max())
    return bool(starts_again.any() and (starts_again | (steps == 0) | (steps == 1)).all())
