"""The classical Runge-Kutta method, for the built-in flows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hesn_cli.compiled import inlined
from hesn_cli.streams import Stream
from hesn_cli.systems.system import BuiltIn


@dataclass
class Flow:
    """A solver. `integrate` is a kernel that passes its arguments on to `runge_kutta`, after its vector field."""

    system: BuiltIn
    integrate: Callable[..., None]
    parameters: tuple[float, ...]
    names: tuple[str, ...]
    basin: float  # initial states are drawn within ± this

    def __post_init__(self) -> None:
        self.size = len(self.names)

    def initial_state(self, seed: int) -> np.ndarray:
        return Stream.INITIAL_STATE.of(seed).uniform(-self.basin, self.basin, self.size)

    def advance(self, state: np.ndarray, samples: np.ndarray, row: int = 0) -> None:
        substeps = self.system.substeps
        self.integrate(self.parameters, self.system.dt / substeps, substeps, state, samples)


@inlined
def runge_kutta(field: Any, parameters: Any, h: float, substeps: int, u: np.ndarray, samples: np.ndarray) -> None:
    """The small changes within a sample are summed apart from u, so that it is rounded once and not at every step."""
    slope, trial, step, change = np.zeros(len(u)), np.zeros(len(u)), np.zeros(len(u)), np.zeros(len(u))
    for sample in samples:
        for _ in range(substeps):
            for fraction, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
                for i in range(len(u)):
                    trial[i] = u[i] + (change[i] + fraction * h * slope[i])
                field(parameters, trial, slope)
                for i in range(len(u)):
                    step[i] += weight * h * slope[i]
            for i in range(len(u)):
                change[i], step[i] = change[i] + step[i], 0.0
        for i in range(len(u)):
            sample[i] = u[i] = u[i] + change[i]
            change[i] = 0.0
