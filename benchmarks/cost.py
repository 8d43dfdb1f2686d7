"""The seconds that hesn.fit takes to choose and fit a model. The cases run one at a time, with every core."""

from collections.abc import Sequence
from functools import partial

import hesn_cli as hesn
from benchmarks import summaries
from benchmarks.timing import seconds
from hesn_cli import machine, progress
from hesn_cli.report.sheets import Cell, Sheet

# Rows, variables and horizon
CASES = [(1000, "x", 200), (5000, "xyz", 1000), (50_000, "xyz", 1000), (50_000, "x", 1000)]


def fit_seconds(rows: int, variables: str, horizon: int, seed: int) -> float:
    u = hesn.generate("lorenz", rows, seed, columns=list(variables))
    with progress.muted():
        return seconds(partial(hesn.fit, u, horizon=horizon, seed=seed))


def sheet(seeds: Sequence[int]) -> Sheet:
    for case in CASES[:2]:  # loads the compiled kernels; with another seed, so that no weights are cached
        fit_seconds(*case, seed=0)
    table: list[list[Cell]] = []
    for rows, variables, horizon in CASES:
        times = [fit_seconds(rows, variables, horizon, seed) for seed in seeds]
        table.append([", ".join(variables), rows, horizon, summaries.median(times), summaries.extent(times)])
    note = f"hesn.fit on clean Lorenz with defaults, on {machine.cores()} cores. Medians over {len(seeds)} seeds."
    return Sheet("The cost of choosing", ["variables", "rows", "horizon", "seconds", "over seeds"], table, note)
