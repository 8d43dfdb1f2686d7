"""Ordinary differential equations, by the classical Runge-Kutta method."""

import numpy as np

from hesn_cli.compiled import inlined, kernel
from hesn_cli.config.systems import Lorenz, Lorenz96, Rossler

_LORENZ, _ROSSLER, _LORENZ96 = range(3)

Parameters = tuple[float, float, float]


class Flow:
    def __init__(self, system: Lorenz | Rossler | Lorenz96) -> None:
        self.system, self.size = system, system.variables
        self.names = tuple(f"x{i + 1}" for i in range(self.size)) if isinstance(system, Lorenz96) else ("x", "y", "z")
        match system:
            case Lorenz():
                self._equation, self._reach = (_LORENZ, (system.sigma, system.rho, system.beta)), 10
            case Rossler():
                self._equation, self._reach = (_ROSSLER, (system.a, system.b, system.c)), 2  # its basin is small
            case Lorenz96():
                self._equation, self._reach = (_LORENZ96, (system.forcing, 0.0, 0.0)), 5

    def initial_state(self, random: np.random.Generator) -> np.ndarray:
        return random.uniform(-self._reach, self._reach, self.size)

    def advance(self, state: np.ndarray, samples: np.ndarray) -> None:
        _integrate(*self._equation, self.system.dt / self.system.substeps, self.system.substeps, state, samples)


@inlined
def _field(equation: int, parameters: Parameters, u: np.ndarray, out: np.ndarray) -> None:
    if equation == _LORENZ:
        sigma, rho, beta = parameters
        out[0], out[1], out[2] = sigma * (u[1] - u[0]), u[0] * (rho - u[2]) - u[1], u[0] * u[1] - beta * u[2]
    elif equation == _ROSSLER:
        a, b, c = parameters
        out[0], out[1], out[2] = -u[1] - u[2], u[0] + a * u[1], b + u[2] * (u[0] - c)
    else:
        for i in range(len(u)):
            out[i] = (u[i + 1 - len(u)] - u[i - 2]) * u[i - 1] - u[i] + parameters[0]


@kernel
def _integrate(
    equation: int, parameters: Parameters, h: float, substeps: int, u: np.ndarray, samples: np.ndarray
) -> None:
    """The small changes within a sample are summed apart from u, so that it is rounded once and not at every step."""
    slope, trial, step, change = np.zeros(len(u)), np.zeros(len(u)), np.zeros(len(u)), np.zeros(len(u))
    for sample in samples:
        for _ in range(substeps):
            for reach, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
                for i in range(len(u)):
                    trial[i] = u[i] + (change[i] + reach * h * slope[i])
                _field(equation, parameters, trial, slope)
                for i in range(len(u)):
                    step[i] += weight * h * slope[i]
            for i in range(len(u)):
                change[i], step[i] = change[i] + step[i], 0.0
        for i in range(len(u)):
            sample[i] = u[i] = u[i] + change[i]
            change[i] = 0.0
