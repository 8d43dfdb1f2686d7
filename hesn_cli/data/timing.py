"""Check that time runs evenly, and find its gaps."""

from datetime import timedelta

import numpy as np

from hesn_cli.data import calendars, stacking
from hesn_cli.data.series import Series, Times
from hesn_cli.data.tables import Column, Table
from hesn_cli.errors import InputError

EVEN_WITHIN = 0.25  # of the usual step, which allows for rounded stamps and the lengths of months
GAP = 1.5  # usual steps, beyond which a row is absent
LONG_GAP = 10  # usual steps, beyond which even data.dt does not join the rows
MAX_GAPS = 0.2  # of all steps. With more, the sampling is irregular
SAME_STEP = {"number": 0.01, "date": 0.11}  # the relative difference that is allowed; months differ in length
_SECOND = np.timedelta64(1, "s")
_HOUR, _DAY = 3600, 86_400


class UnevenTimeError(InputError):
    def __init__(self, message: str, usual: float) -> None:
        super().__init__(message, "data.dt")
        self.usual = usual


class SeveralSeriesError(InputError):
    def __init__(self, message: str, column: str) -> None:
        super().__init__(message, "data.recording")
        self.column = column


def times_of(time: Column) -> Times:
    if time.offsets is None:
        return Times(time.name, time.values)
    utc = time.values - time.offsets * _SECOND
    order = np.argsort(utc, kind="stable")
    changes = order[np.flatnonzero(np.diff(time.offsets[order], prepend=np.inf))]
    since = utc[changes].astype("datetime64[s]").astype(np.int64)
    return Times(time.name, utc, True, tuple(zip(since.tolist(), time.offsets[changes].tolist(), strict=True)))


def _as_numbers(values: np.ndarray) -> np.ndarray:
    """Dates become seconds since the first."""
    return (values - values[0]) / _SECOND if values.dtype.kind == "M" else values


def typical_step(steps: np.ndarray) -> float | None:
    """Whatever the gaps and repeats. None if time never moves."""
    if not len(steps := steps[steps > 0]):
        return None
    median = np.sort(steps)[(len(steps) - 1) // 2]
    return float(f"{steps[np.abs(steps - median) <= EVEN_WITHIN * median].mean():.10g}")  # stamps may be rounded


def usual_step(times: Times) -> float | None:
    """In the column's own unit, or in seconds for dates."""
    return typical_step(np.diff(_as_numbers(times.values)))


def find_gaps(table: Table, time: Column, judged: int, accept_uneven: bool) -> np.ndarray:
    """For each row, whether a gap in time comes before it. Refuses time that is missing, out of order or uneven."""
    if (blank := ~np.isfinite(time.values)).any():
        raise InputError(f"{table.place(blank.argmax())} has no valid {time.name}. Mend it, or set data.time to false.")
    elapsed = _as_numbers(time.values) - (0 if time.offsets is None else time.offsets)
    steps = np.diff(elapsed, prepend=np.nan)
    steps[list(table.starts)] = np.nan  # which fails every comparison below
    usual = typical_step(steps[:judged]) or typical_step(steps) or 1.0
    if time.kind == "date" and time.offsets is None and (changes := _clock_changes(time.values, steps, usual)).any():
        table.notes.append(f"The clocks change by an hour at {table.place(changes.argmax())}. The rows stay in order.")
        steps[changes] = usual
    _check_order(table, time, elapsed, steps, accept_uneven)
    _check_recordings_agree(table, time, steps, GAP - 1 if accept_uneven else SAME_STEP[time.kind])
    if time.kind == "date" and calendars.are_working_days(time.values[:judged]):
        return steps > calendars.LONGEST_HOLIDAY / _SECOND
    irregular = (np.abs(steps - usual) > EVEN_WITHIN * usual) | (steps == 0)
    gaps = steps > (LONG_GAP if accept_uneven else GAP) * usual
    uneven = irregular if gaps.mean() > MAX_GAPS else irregular & ~gaps
    if uneven.any():
        where = f"{time.name} is uneven at {uneven.sum():,} of its steps, first at {table.place(uneven.argmax())}"
        if not accept_uneven:
            remedy = "Resample the data, or set data.dt to take the rows as evenly spaced."
            raise UnevenTimeError(f"{where}. {remedy}", 1.0 if time.kind == "date" else usual)
        table.warnings.append(f"{where}. As data.dt is set, the rows are taken as evenly spaced.")
    return gaps & ~uneven


def _clock_changes(local: np.ndarray, steps: np.ndarray, usual: float) -> np.ndarray:
    """Where an hour of the night repeats, or one of a Sunday night is skipped, as summer time ends or begins."""
    at_night = (local - local.astype("datetime64[D]") < np.timedelta64(4, "h")) & (usual <= 1.01 * _HOUR)
    back, forward = (np.abs(steps - usual - shift) < EVEN_WITHIN * usual for shift in (-_HOUR, _HOUR))
    changes = at_night & (back | (forward & (calendars.weekdays(local) == 6)))
    days = np.unique(local[changes & back].astype("datetime64[D]"))
    return changes & (np.diff(days) > 300 * calendars.DAY).all()  # summer time ends once a year


def _check_order(table: Table, time: Column, elapsed: np.ndarray, steps: np.ndarray, accept_repeats: bool) -> None:
    if not (steps <= 0).any():
        return
    backwards = (steps < 0).any()
    row = (steps < 0).argmax() if backwards else (steps == 0).argmax()
    problem = f"{time.name} {'runs backwards' if backwards else 'repeats'} at {table.place(row)}"
    if column := _column_of_series(table, elapsed):
        message = f"{problem}. If the file holds a series for each {column.name}, set data.recording: {column.name}."
        if backwards or column.kind == "text" or column.name.lower().endswith("id"):
            raise SeveralSeriesError(message, column.name)
        raise InputError(f"{message} If that is the time within a day, name the column hour.", "data.recording")
    if backwards or not accept_repeats:
        remedy = "Sort the rows" if backwards else "Remove the repeats, or set data.dt to take each row as one step"
        variable = f" If {time.name} is a variable, list it in data.columns." if time.kind == "number" else ""
        raise InputError(
            f"{problem}. {remedy}. If the file holds several series, set data.recording to the column that tells "
            f"them apart. To take the rows as they come, set data.time to false.{variable}",
            "data.time",
        )


def _column_of_series(table: Table, elapsed: np.ndarray) -> Column | None:
    """A column, preferably of text, for each of whose values time runs one way, and mostly evenly."""
    for column in sorted(table.columns[:50], key=lambda column: column.kind != "text"):
        if column.missing.any() or len(set(column.values.tolist())) * stacking.MIN_ROWS > len(table):
            continue
        grouped, order = stacking.grouped(table, column)
        steps = grouped.steps(elapsed[order])
        is_even = (np.abs(steps) <= GAP * np.median(np.abs(steps))).mean() > 0.7  # working days have four in five
        if is_even and ((steps > 0).all() or (steps < 0).all()):
            return column
    return None


def _check_recordings_agree(table: Table, time: Column, steps: np.ndarray, tolerance: float) -> None:
    recorded = zip(table.labels, np.split(steps, table.starts[1:]), strict=False)
    usual = [
        (label, step) for label, some in recorded if len(some) >= stacking.MIN_ROWS and (step := typical_step(some))
    ]
    for label, step in usual[1:]:
        first_label, first = usual[0]
        if abs(step / first - 1) > tolerance:
            ours, theirs = (_spelled(value, time.kind == "date") for value in (step, first))
            raise InputError(f"{label} has a row every {ours}, but {first_label} has one every {theirs}. Resample it.")


def _spelled(step: float, is_dated: bool) -> str:
    return str(timedelta(seconds=step)).removesuffix(", 0:00:00") if is_dated else f"{step:g}"


def check_sampling(new: Series, known: Series, declared: bool) -> None:
    """Refuse new data whose step is not the model's. `declared` says whether the model's config set data.dt."""
    learnt = usual_step(known.times) if known.times else known.dt if declared else None
    given = usual_step(new.times) if new.times else None
    if not (learnt and given):
        return
    known_is_dated, new_is_dated = (bool(s.times and s.times.values.dtype.kind == "M") for s in (known, new))
    if new_is_dated and not known.times:
        return  # data.dt has no unit
    ratios = [given / learnt]
    if known_is_dated != new_is_dated:  # the numbers may be Unix seconds or milliseconds, or a spreadsheet's days
        ratios = [given / learnt * (unit if known_is_dated else 1 / unit) for unit in (1, 1e-3, _DAY)]
    tolerance = SAME_STEP["date" if known_is_dated or new_is_dated else "number"]
    if all(abs(ratio - 1) > tolerance for ratio in ratios):
        raise InputError(
            f"the new data has a row every {_spelled(given, new_is_dated)}, but the model learnt one every "
            f"{_spelled(learnt, known_is_dated)}. Resample it, or set data.time to false if only the unit differs."
        )
