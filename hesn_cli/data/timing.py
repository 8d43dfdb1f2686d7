"""The step of a time column, and whether two series have the same."""

from datetime import timedelta

import numpy as np

from hesn_cli.data.series import Series, Times
from hesn_cli.errors import InputError

EVEN_WITHIN = 0.25  # of the usual step, which allows for rounded stamps and the lengths of months
LONG_GAP = 10  # usual steps, beyond which even data.dt does not join the rows
SAME_NUMBERS, SAME_DATES = 0.01, 0.11  # the relative difference between steps that agree; months differ in length
SECOND = np.timedelta64(1, "s")
HOUR, DAY = 3600, 86_400  # in seconds


def is_dated(times: Times | None) -> bool:
    return times is not None and times.values.dtype.kind == "M"


def elapsed(times: Times) -> np.ndarray:
    """In the column's own unit, or in seconds for dates."""
    return (times.values - times.values[0]) / SECOND if is_dated(times) else times.values


def local(times: Times) -> np.ndarray:
    """Dates as the file wrote them, without their zone."""
    since, offsets = np.array(times.offsets or [(0, 0)]).T
    latest = np.searchsorted(since, times.values.astype("datetime64[s]").astype(np.int64), side="right") - 1
    return times.values + offsets[latest.clip(0)] * SECOND


def working_week(dates: np.ndarray) -> list[bool]:
    """For Monday to Sunday, whether it is usual among the dates. A rare working Saturday does not count."""
    weekdays = (dates.astype("datetime64[D]") - np.datetime64("1970-01-05")).astype(np.int64) % 7
    counts = np.bincount(weekdays, minlength=7)
    return (counts > counts.max() / 5).tolist()


def typical_step(steps: np.ndarray) -> float | None:
    """Whatever the gaps and repeats. None if time never moves."""
    if not len(steps := steps[steps > 0]):
        return None
    median = np.sort(steps)[(len(steps) - 1) // 2]
    return float(f"{steps[np.abs(steps - median) <= EVEN_WITHIN * median].mean():.10g}")  # stamps may be rounded


def usual_step(times: Times) -> float | None:
    return typical_step(np.diff(elapsed(times)))


def spelled(step: float, in_seconds: bool) -> str:
    return str(timedelta(seconds=step)).removesuffix(", 0:00:00") if in_seconds else f"{step:g}"


def check_sampling(new: Series, known: Series, declared: bool) -> None:
    """Refuse new data whose step is not the model's. `declared` says whether the model's config set data.dt."""
    learnt = usual_step(known.times) if known.times else known.dt if declared else None
    given = usual_step(new.times) if new.times else None
    if not (learnt and given):
        return
    known_is_dated, new_is_dated = is_dated(known.times), is_dated(new.times)
    if new_is_dated and not known.times:
        return  # data.dt has no unit
    ratios = [given / learnt]
    if known_is_dated != new_is_dated:  # the numbers may be Unix seconds or milliseconds, or a spreadsheet's days
        ratios = [given / learnt * (unit if known_is_dated else 1 / unit) for unit in (1, 1e-3, DAY)]
    tolerance = SAME_DATES if known_is_dated or new_is_dated else SAME_NUMBERS
    if all(abs(ratio - 1) > tolerance for ratio in ratios):
        raise InputError(
            f"the new data has a row every {spelled(given, new_is_dated)}, but the model learnt one every "
            f"{spelled(learnt, known_is_dated)}. Resample it, or set data.time to false if only the unit differs."
        )
