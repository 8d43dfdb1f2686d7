"""The Mackey-Glass delay equation, by Euler's method or by Runge-Kutta of order 4.

The state is the recent past, oldest first, one value per solver step. A delayed value that falls
between steps is interpolated by a cubic, so the delay is exact in time units for any step.
"""

import math

import numpy as np

from hesn_cli.compiled import kernel, lean
from hesn_cli.config.systems import MackeyGlass


class DelayLine:
    names = ("x",)

    def __init__(self, system: MackeyGlass) -> None:
        self.system = system
        self.step = system.dt / system.substeps
        self.delay = system.tau / self.step
        self.size = math.ceil(self.delay) + 2
        self._firsts, self._weights = map(np.array, zip(*map(self._stencil, (0.0, 0.5, 1.0)), strict=True))

    def initial_state(self, random: np.random.Generator) -> np.ndarray:
        return np.full(self.size, random.uniform(0.5, 1.3))

    def advance(self, state: np.ndarray, samples: np.ndarray) -> None:
        system = self.system
        rates = (system.beta, system.gamma, system.n)
        now = _integrate(
            rates, self.step, system.substeps, system.solver == "euler", self._firsts, self._weights, state, samples
        )
        state[:] = np.roll(state, -now - 1)

    def _stencil(self, share: float) -> tuple[int, list[float]]:
        """Where x(t + share·h - τ) lies in the state: the first of four entries, and Lagrange's weights."""
        position = self.size - 1 - self.delay + share
        first = min(math.floor(position) - 1, self.size - 4)
        return first, [math.prod((position - first - j) / (i - j) for j in range(4) if j != i) for i in range(4)]


@lean
def _production(beta: float, n: float, ring: np.ndarray, first: int, weights: np.ndarray) -> float:
    delayed = 0.0
    for i in range(4):
        delayed += weights[i] * ring[(first + i) % len(ring)]
    return beta * delayed / (1 + delayed**n)


@kernel
def _integrate(
    rates: tuple[float, float, float],
    h: float,
    substeps: int,
    euler: bool,
    firsts: np.ndarray,
    weights: np.ndarray,
    ring: np.ndarray,
    samples: np.ndarray,
) -> int:
    """Use the state as a ring buffer, and return the index of its newest value."""
    beta, gamma, n = rates
    now = len(ring) - 1
    for sample in samples:
        for _ in range(substeps):
            x, oldest = ring[now], (now + 1) % len(ring)
            slope = _production(beta, n, ring, oldest + firsts[0], weights[0]) - gamma * x
            if not euler:
                midway = _production(beta, n, ring, oldest + firsts[1], weights[1])
                k2 = midway - gamma * (x + h / 2 * slope)
                k3 = midway - gamma * (x + h / 2 * k2)
                k4 = _production(beta, n, ring, oldest + firsts[2], weights[2]) - gamma * (x + h * k3)
                slope = (slope + 2 * k2 + 2 * k3 + k4) / 6
            now = oldest
            ring[now] = x + h * slope
        sample[0] = ring[now]
    return now
