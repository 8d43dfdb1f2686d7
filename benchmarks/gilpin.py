"""The forecasting benchmark of Gilpin (2021): one short series of one variable from each of 133 chaotic systems."""

import gzip
import json
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import hesn_cli as hesn
from benchmarks import baselines, harness, judging, pretrained, summaries
from benchmarks.timing import timed
from hesn_cli.data.datasets import fetch
from hesn_cli.report.sheets import Cell, Sheet

POINTS_PER_PERIOD = {150: 15, 1000: 100}  # by training rows. It names the file
N_BEATS = {150: 50.6, 1000: 67.7}  # the paper's best method, on the test files
N_BEATS_SYSTEMS = 131
WORST_SMAPE = 200.0
SIMPLE = {"closest match": baselines.closest_match, "last value": baselines.last_value}


class Outcome(NamedTuple):
    smape: float
    ran_away: bool
    seconds: float


@cache
def series(which: str, rows: int) -> dict[str, np.ndarray]:
    """By system. `which` is train or test."""
    with gzip.open(fetch(f"dysts_{which}_{POINTS_PER_PERIOD[rows]}")) as file:
        return {name: np.array(entry["values"], float) for name, entry in json.load(file).items()}


def smape(forecast: np.ndarray, truth: np.ndarray) -> float:
    """A step with no finite forecast gets the worst score."""
    with np.errstate(invalid="ignore"):
        errors = WORST_SMAPE * np.abs(truth - forecast) / (np.abs(truth) + np.abs(forecast))
    return float(np.where(forecast == truth, 0, np.nan_to_num(errors, nan=WORST_SMAPE)).mean())


def forecast_by(method: str, u: np.ndarray, steps: int, seed: int) -> np.ndarray:
    if method in SIMPLE:
        return SIMPLE[method](u, steps)
    if method == pretrained.NAME:
        return pretrained.quantiles([u], steps, [0.5]).ravel()
    try:
        return hesn.fit(u, horizon=steps, seed=seed).forecast(u, steps).ravel()
    except hesn.DivergedError:
        return np.full(steps, np.nan)


def trial(which: str, rows: int, method: str, system: str, seed: int) -> Outcome:
    u = series(which, rows)[system]
    training, truth = u[:rows], u[rows:-1]  # the paper leaves out the last value
    if method == pretrained.NAME:
        pretrained.pipeline()
    forecast, seconds = timed(partial(forecast_by, method, training, len(truth), seed))
    return Outcome(smape(forecast, truth), judging.ran_away(forecast, training), seconds)


def row(which: str, rows: int, method: str, systems: list[str], seeds: Sequence[int]) -> list[Cell]:
    cases = [(which, rows, method, system, seed) for seed in seeds for system in systems]
    outcomes = harness.run_cases(f"{method}, {rows:,} rows", trial, cases).values()
    smapes = np.reshape([one.smape for one in outcomes], (len(seeds), len(systems)))
    by_seed = np.median(smapes, axis=1)
    return [
        method,
        rows,
        len(systems),
        summaries.median(by_seed),
        summaries.extent(by_seed),
        summaries.quartiles(np.median(smapes, axis=0)),
        f"{sum(one.ran_away for one in outcomes)} of {len(outcomes)}",
        None if method in SIMPLE else summaries.median([one.seconds for one in outcomes]),
    ]


def sheet(which: str, lengths: Sequence[int], every: int, seeds: Sequence[int], chronos: bool) -> Sheet:
    rivals = [pretrained.NAME] * chronos + list(SIMPLE)
    table: list[list[Cell]] = []
    left_out = 0
    for rows in lengths:
        asked = list(series(which, rows).items())[::every]
        systems = [name for name, u in asked if np.isfinite(u).all()]
        left_out += len(asked) - len(systems)
        table.append(row(which, rows, "hesn", systems, seeds))
        table += [row(which, rows, rival, systems, seeds[:1]) for rival in rivals]  # they draw nothing at random
        if which == "test":
            table.append(["N-BEATS, published", rows, N_BEATS_SYSTEMS, N_BEATS[rows], None, None, None, None])
    header = ["method", "rows", "systems", "sMAPE", "over seeds", "quartiles of systems", "ran away", "seconds"]
    note = (
        f"The median over systems, and for hesn's defaults then over {len(seeds)} seeds. "
        "Seconds are for the median series, on one core. "
        f"Series left out as not finite: {left_out}. {pretrained.remark(chronos)}"
    )
    return Sheet(f"Short series, {which} files", header, table, note)
