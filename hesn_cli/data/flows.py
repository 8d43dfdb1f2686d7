"""Ordinary differential equations, by the classical Runge-Kutta method."""

import numpy as np

from hesn_cli.compiled import inlined, kernel
from hesn_cli.config.sources import Lorenz


class Flow:
    def __init__(self, system: Lorenz) -> None:
        self.system = system
        self.names = ("x", "y", "z")
        self.size = len(self.names)

    def initial_state(self, random: np.random.Generator) -> np.ndarray:
        return random.uniform(-10, 10, self.size)

    def advance(self, state: np.ndarray, samples: np.ndarray) -> None:
        system = self.system
        parameters = (system.sigma, system.rho, system.beta)
        _integrate(parameters, system.dt / system.substeps, system.substeps, state, samples)


@inlined
def _field(parameters: tuple[float, float, float], u: np.ndarray, out: np.ndarray) -> None:
    sigma, rho, beta = parameters
    out[0] = sigma * (u[1] - u[0])
    out[1] = u[0] * (rho - u[2]) - u[1]
    out[2] = u[0] * u[1] - beta * u[2]


@kernel
def _integrate(
    parameters: tuple[float, float, float], h: float, substeps: int, u: np.ndarray, samples: np.ndarray
) -> None:
    slope, trial, change = np.zeros(len(u)), np.zeros(len(u)), np.zeros(len(u))
    for sample in samples:
        for _ in range(substeps):
            for reach, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
                for i in range(len(u)):
                    trial[i] = u[i] + reach * h * slope[i]
                _field(parameters, trial, slope)
                for i in range(len(u)):
                    change[i] += weight * h * slope[i]
            for i in range(len(u)):
                u[i] += change[i]
                change[i] = 0.0
        for i in range(len(u)):
            sample[i] = u[i]
