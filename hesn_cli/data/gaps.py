"""Check that time runs forwards and evenly, and find its gaps."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hesn_cli.data import stacking, timing
from hesn_cli.data.clocks import MAX_JUDGED
from hesn_cli.data.findings import Findings, SettingNeededError
from hesn_cli.data.series import Times
from hesn_cli.data.tables.table import place, spans, steps
from hesn_cli.errors import InputError

GAP = 1.5  # usual steps, beyond which a row is absent
MAX_GAPS = 0.2  # of all steps. With more, the sampling is irregular
LONGEST_HOLIDAY = 14 * timing.DAY  # from one working day to the next; the Chinese New Year can take eleven days
NIGHT_ENDS, SUNDAY = 4, 6  # summer time begins and ends before this hour; pandas' number for that day


def are_working_days(time: Times | None, judged: int) -> bool:
    """Whether there is a row a day, except on some days of the week."""
    if time is None or not timing.is_dated(time):
        return False
    days = timing.local(replace(time, values=time.values[: min(judged, MAX_JUDGED)])).astype("datetime64[D]")
    apart = np.diff(days).astype(int)
    is_daily = len(apart) >= 5 and (apart == 1).mean() > 0.5
    return bool(is_daily and (apart > 1).any() and not all(timing.working_week(days)))


def find_gaps(table: pd.DataFrame, time: Times, judged: int, accept_uneven: bool, findings: Findings) -> np.ndarray:
    """For each row, whether a gap in time comes before it. Refuses time that is out of order or uneven."""
    step = steps(table, timing.elapsed(time))  # NaN at a recording's start, which fails every comparison below
    usual = timing.typical_step(step[:judged]) or timing.typical_step(step) or 1.0
    if timing.is_dated(time) and not time.utc and (changes := _clock_changes(time, step, usual)).any():
        findings.notes.append(f"The clocks change by an hour at {place(table, changes.argmax())}. Rows stay in order.")
        step[changes] = usual
    if (step <= 0).any():
        _refuse_disorder(table, time, step, accept_uneven)
    _check_recordings_agree(table, time, step, accept_uneven)
    if are_working_days(time, judged) and not (step == 0).any():
        findings.notes.append("The dates are working days. Each is one step, and weekends and holidays are no gaps.")
        return step > LONGEST_HOLIDAY
    irregular = np.abs(step - usual) > timing.EVEN_WITHIN * usual
    gaps = step > (timing.LONG_GAP if accept_uneven else GAP) * usual
    uneven = irregular if gaps.mean() > MAX_GAPS else irregular & ~gaps
    if uneven.any():
        where = f"{time.name} is uneven at {uneven.sum():,} of its steps, first at {place(table, uneven.argmax())}"
        if not accept_uneven:
            remedy = "Resample the data, or set data.dt to take the rows as evenly spaced."
            raise SettingNeededError(f"{where}. {remedy}", "data.dt", 1.0 if timing.is_dated(time) else usual)
        findings.warnings.append(f"{where}. As data.dt is set, the rows are taken as evenly spaced.")
    return gaps & ~uneven


def _clock_changes(time: Times, step: np.ndarray, usual: float) -> np.ndarray:
    """Where an hour of the night repeats, or one of a Sunday night is skipped, as summer time ends or begins."""
    stamps = pd.DatetimeIndex(time.values)
    back, forward = (np.abs(step - usual - hour) < timing.EVEN_WITHIN * usual for hour in (-timing.HOUR, timing.HOUR))
    changes = (stamps.hour < NIGHT_ENDS) & (back | (forward & (stamps.day_of_week == SUNDAY)))
    once_a_year = not stamps[changes & back].normalize().unique().year.has_duplicates
    return changes & (once_a_year and round(usual) <= timing.HOUR)


def _refuse_disorder(table: pd.DataFrame, time: Times, step: np.ndarray, accept_repeats: bool) -> None:
    backwards = (step < 0).any()
    row = (step < 0 if backwards else step == 0).argmax()
    problem = f"{time.name} {'runs backwards' if backwards else 'repeats'} at {place(table, row)}"
    if name := _column_of_series(table, time):
        message = f"{problem}. If the file holds a series for each {name}, set data.recording: {name}."
        if backwards or table[name].dtype.kind != "f" or name.lower().endswith("id"):
            raise SettingNeededError(message, "data.recording", name)
        raise InputError(f"{message} If that is the time within a day, name the column hour.", "data.recording")
    if backwards or not accept_repeats:
        remedy = "Sort the rows" if backwards else "Remove the repeats, or set data.dt to take each row as one step"
        variable = "" if timing.is_dated(time) else f" If {time.name} is a variable, list it in data.columns."
        raise InputError(
            f"{problem}. {remedy}. If the file holds several series, give it a column that tells them apart, and name "
            f"that in data.recording. To take the rows as they come, set data.time to false.{variable}",
            "data.time",
        )


def _column_of_series(table: pd.DataFrame, time: Times) -> str | None:
    """A column, preferably of text, for each of whose values time runs one way."""
    elapsed = pd.Series(timing.elapsed(time), table.index)
    for name in sorted(table.columns[:50], key=lambda name: table[name].dtype.kind == "f"):
        if table[name].notna().all() and table[name].nunique() * stacking.MIN_ROWS <= len(table):
            step = elapsed.groupby([table.index.codes[0], table[name].to_numpy()]).diff().dropna()
            if (step > 0).all() or (step < 0).all():
                return name
    return None


def _check_recordings_agree(table: pd.DataFrame, time: Times, step: np.ndarray, accept_uneven: bool) -> None:
    dated = timing.is_dated(time)
    tolerance = GAP - 1 if accept_uneven else timing.SAME_DATES if dated else timing.SAME_NUMBERS
    long_enough = [rows for rows in spans(table) if len(rows) >= stacking.MIN_ROWS]
    usual = [(table.index[rows[0]][0], found) for rows in long_enough if (found := timing.typical_step(step[rows]))]
    for label, found in usual[1:]:
        first_label, first = usual[0]
        if abs(found / first - 1) > tolerance:
            ours, theirs = timing.spelled(found, dated), timing.spelled(first, dated)
            raise InputError(f"{label} has a row every {ours}, but {first_label} has one every {theirs}. Resample it.")
