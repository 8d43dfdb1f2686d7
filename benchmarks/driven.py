"""hesn's defaults on measured driven systems of nonlinearbenchmark.org: simulate the output from the input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import hesn_cli as hesn
from benchmarks import harness, summaries
from benchmarks.timing import timed
from hesn_cli.data.datasets import fetch
from hesn_cli.report.sheets import Cell, Sheet

SEEDS = 3
HISTORY = 50  # the outputs that a simulation may see


@dataclass(frozen=True)
class Stretch:
    input: str  # the names of columns
    output: str
    first: int = 0
    end: int | None = None

    def read(self, dataset: str) -> tuple[np.ndarray, np.ndarray]:
        """The input and the output, each (time, 1)."""
        rows = pd.read_csv(fetch(dataset))[self.first : self.end]
        return rows[[self.input]].to_numpy(), rows[[self.output]].to_numpy()


class Test(NamedTuple):
    label: str
    stretch: Stretch
    record: float  # RMSEs, as quoted from Champneys et al. 2024
    lstm: float


class System(NamedTuple):
    unit: str
    per_volt: float
    training: Stretch
    tests: list[Test]


SYSTEMS = {
    "silverbox": System(
        "mV",
        1000,
        Stretch("V1", "V2", 40_650, 105_712),
        [
            Test("Silverbox", Stretch("V1", "V2", 105_712, 127_400), 0.301, 1.50),
            Test("Silverbox, beyond the training range", Stretch("V1", "V2", 100, 40_575), 0.26, 2.68),
        ],
    ),
    "cascaded_tanks": System(
        "V", 1, Stretch("uEst", "yEst"), [Test("Cascaded tanks", Stretch("uVal", "yVal"), 0.306, 0.490)]
    ),
}


class Outcome(NamedTuple):
    errors: list[float]  # the RMSE of each test, in volts
    seconds: float


def rmse(model: hesn.Model, drive: np.ndarray, output: np.ndarray) -> float:
    """Infinite if the simulation diverges."""
    simulated = model.forecast(output[:HISTORY], len(output) - HISTORY, covariates=drive)
    error = np.sqrt(np.mean((simulated - output[HISTORY:]) ** 2))
    return float(error) if np.isfinite(error) else np.inf


def trial(name: str, seed: int) -> Outcome:
    """One model serves all the tests of a system. It is chosen for the length of the first."""
    system = SYSTEMS[name]
    drive, output = system.training.read(name)
    tests = [test.stretch.read(name) for test in system.tests]
    horizon = len(tests[0][1]) - HISTORY
    model, seconds = timed(partial(hesn.fit, output, covariates=drive, horizon=horizon, seed=seed))
    if model.history_rows > HISTORY:
        return Outcome([np.inf] * len(tests), seconds)
    return Outcome([rmse(model, *test) for test in tests], seconds)


def sheet(names: Sequence[str], seeds: Sequence[int]) -> Sheet:
    found = harness.run_cases("Driven systems", trial, [(name, seed) for name in names for seed in seeds])
    rows: list[list[Cell]] = []
    for name in names:
        system, outcomes = SYSTEMS[name], [found[name, seed] for seed in seeds]
        seconds = summaries.median([one.seconds for one in outcomes])
        for index, test in enumerate(system.tests):
            errors = [system.per_volt * one.errors[index] for one in outcomes]
            ours = summaries.median(errors), summaries.extent(errors)
            rows.append([test.label, system.unit, *ours, test.record, test.lstm, seconds])
    note = (
        f"The RMSE of a simulation from the input and the first {HISTORY} outputs. hesn has its defaults: medians over "
        f"{len(seeds)} seeds, and inf if a model diverges or needs a longer history. Seconds are the fit's, on one "
        "core. The record and the LSTM are quoted second-hand from Champneys et al. 2024 (arXiv 2405.10779). "
        "A model with the physics of the tanks reaches 0.191."
    )
    return Sheet("Driven systems", ["test", "unit", "hesn", "over seeds", "record", "LSTM", "seconds"], rows, note)


def main() -> None:
    parser = harness.options(__doc__, SEEDS)
    harness.add_subset(parser, "--systems", SYSTEMS)
    asked = parser.parse_args()
    with harness.publishing(asked.out) as publish:
        publish("driven", sheet(asked.systems, harness.fresh_seeds(asked.seeds)))


if __name__ == "__main__":
    main()
