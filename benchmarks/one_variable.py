"""One clean variable of a flow: how long forecasts last, and whether long free runs stay near the data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import hesn_cli as hesn
from benchmarks import harness, judging, summaries
from hesn_cli.report.sheets import Cell, Sheet

TRAINING, HELD_OUT, HISTORY, STARTS = 5000, 20_000, 300, 20
LONG_RUNS = 200  # for each system, shared among the seeds
RUNS_AT_ONCE = 20  # bounds the memory


class System(NamedTuple):
    dt: float
    exponent: float  # the largest, from Sprott
    steps: int  # of a forecast


SYSTEMS = {"lorenz": System(0.02, 0.9056, 1500), "rossler": System(0.1, 0.0714, 3000)}


class Outcome(NamedTuple):
    lyapunov_times: float
    ran_away: int
    stayed: int


def trial(name: str, seed: int, long_runs: int) -> Outcome:
    system = SYSTEMS[name]
    lyapunov_time = 1 / (system.exponent * system.dt)  # in steps
    u = hesn.generate(name, TRAINING + HELD_OUT, seed, dt=system.dt, columns=["x"])
    training = u[:TRAINING]
    model = hesn.fit(training, horizon=system.steps, seed=seed)

    starts = judging.held_out_starts(u, TRAINING, STARTS, system.steps)
    forecasts = model.forecast(judging.before(u, starts, HISTORY), system.steps)
    valid = judging.valid_steps(forecasts, judging.after(u, starts, system.steps), training)

    histories = judging.before(u, judging.held_out_starts(u, TRAINING, max(1, long_runs), 1), HISTORY)
    ran_away = stayed = 0
    for first in range(0, long_runs, RUNS_AT_ONCE):
        runs = model.forecast(histories[first : first + RUNS_AT_ONCE], math.ceil(judging.LONG_RUN * lyapunov_time))
        ran_away += sum(judging.ran_away(run, training) for run in runs)
        stayed += sum(judging.on_attractor(run, u) for run in runs)
    return Outcome(valid / lyapunov_time, ran_away, stayed)


def sheet(names: Sequence[str], long_runs: int, seeds: Sequence[int]) -> Sheet:
    shares = {seed: len(range(index, long_runs, len(seeds))) for index, seed in enumerate(seeds)}
    found = harness.run_cases("One variable", trial, [(name, *share) for name in names for share in shares.items()])
    rows: list[list[Cell]] = []
    for name in names:
        times, ran_away, stayed = np.transpose([found[name, *share] for share in shares.items()])
        counts = (f"{some.sum():.0f} of {long_runs}" for some in (ran_away, stayed))
        rows.append([f"{name} x", summaries.median(times), summaries.extent(times), *counts])
    header = ["series", "valid Lyapunov times", "over seeds", "long runs that ran away", "stayed on the attractor"]
    note = (
        f"Defaults, from {TRAINING:,} rows. Medians over {len(seeds)} seeds, each the median of {STARTS} held-out "
        f"starts, at threshold {judging.THRESHOLD}. A long run is {judging.LONG_RUN:,} Lyapunov times."
    )
    return Sheet("One clean variable", header, rows, note)
