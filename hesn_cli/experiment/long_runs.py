"""Free runs that are as long as the data, for comparing climates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hesn_cli.analysis import climate
from hesn_cli.analysis.climate import Climate
from hesn_cli.data.recordings import Histories, Recordings
from hesn_cli.errors import InputError
from hesn_cli.network.ensemble import Ensemble
from hesn_cli.network.guard import Guard
from hesn_cli.network.network import Network

MAX_ROWS = 40_000  # of all the recordings together
MAX_RECORDINGS = 24
LAST_STRETCHES = 3


class TooShortError(InputError):
    """The data are too few to have a climate."""


@dataclass(frozen=True, eq=False)
class LongRun:
    run: np.ndarray  # (recording, time, variable); NaN from where it diverged
    data: np.ndarray  # the rows that it ran beside

    @cached_property
    def climate(self) -> Climate:
        return climate.compare(self.run, self.data)

    @property
    def diverged_step(self) -> int | None:
        failed = np.isnan(self.run).any(axis=(0, 2))
        return int(failed.argmax()) + 1 if failed.any() else None

    def as_dict(self) -> dict[str, Any]:
        rows = {"climate_rows": self.data[:, :, 0].size, "climate_diverged_step": self.diverged_step}
        return self.climate.as_dict() | rows


def beside(model: Ensemble, observed: Recordings, clean: Recordings | None = None) -> LongRun:
    """One network of the model reads the first rows of each recording, and then runs free for the rest of it.

    The mean of several networks would shrink to a point as they part, so it has no climate.
    """
    if not model.first.preprocessor.can_run_free:
        raise InputError("this model has no climate: it does not predict all of its inputs one step ahead.")
    network = model.fed_back or model.first
    history = min(model.warm_up, max(model.history_rows, observed.typical_length // 10))
    origins, steps = stretches(observed, history)
    run = free_to_settle(network).forecast(observed.histories(origins, history, steps), steps)
    return LongRun(run, rows_from(clean or observed, origins, steps))


def climate_at_the_end(network: Network, history: Histories, series: np.ndarray, data: Recordings) -> Climate | None:
    """The climate that a far longer run than the data has come to; None if either is too short to tell.

    `series` (time, variable) is that run, as `tangents.free_spectrum` gives it. Any one stretch of it may be unusual,
    so this is the middle one of its last few.
    """
    preprocessor = network.preprocessor
    run = preprocessor.forecasts(preprocessor.outputs.transform(series)[None], history.inputs[:, -1])[0]
    try:
        origins, steps = stretches(data)
    except TooShortError:
        return None
    if (steps := min(steps, len(run) // len(origins))) < climate.MIN_ROWS:
        return None
    rows, size = rows_from(data, origins, steps), len(origins) * steps
    ends = range(len(run), size - 1, -size)[:LAST_STRETCHES]
    found = [climate.compare(run[end - size : end].reshape(rows.shape), rows) for end in ends]
    return sorted(found, key=lambda one: one.distance)[len(found) // 2]


def free_to_settle(network: Network) -> Network:
    """A forecast that freezes is cut short, but a long run must show where it ends."""
    return replace(network, guard=Guard(network.guard.clip))


def stretches(data: Recordings, skipped: int = 0) -> tuple[np.ndarray, int]:
    """The first rows, and the common length, of stretches from the longer recordings, after `skipped` rows of each."""
    long = np.flatnonzero(data.lengths >= data.typical_length)
    long = long[np.linspace(0, len(long) - 1, min(len(long), MAX_RECORDINGS)).astype(int)]
    steps = min(data.typical_length - skipped, MAX_ROWS // len(long))
    if steps < climate.MIN_ROWS:
        needed = climate.MIN_ROWS + skipped
        raise TooShortError(f"a climate needs recordings of {needed} rows, and these have {data.typical_length}.")
    return data.bounds[long] + skipped, steps


def rows_from(data: Recordings, origins: np.ndarray, steps: int) -> np.ndarray:
    """The inputs (origin, step, variable)."""
    return data.inputs[origins[:, None] + np.arange(steps)]
