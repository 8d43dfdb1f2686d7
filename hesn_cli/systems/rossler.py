"""The Rössler system (Rössler 1976)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hesn_cli.compiled import inlined, kernel
from hesn_cli.settings import AnyCase, NonNegative, Number, Positive
from hesn_cli.systems.runge_kutta import Flow, runge_kutta
from hesn_cli.systems.system import DT, SOLVER_STEP, TRANSIENT, BuiltIn


class Rossler(BuiltIn):
    """x' = -y - z,  y' = x + ay,  z' = b + z(x - c)"""

    training_steps = 10_000
    forecast_steps = 5000
    standard_exponent = 0.0714  # Sprott

    system: Annotated[Literal["rossler"], AnyCase]
    dt: Positive = Field(0.1, description=DT)
    solver_step: Positive = Field(0.005, description=SOLVER_STEP)
    transient: NonNegative = Field(500.0, description=TRANSIENT)
    a: Number = 0.2
    b: Number = 0.2
    c: Number = 5.7

    @property
    def variables(self) -> int:
        return 3

    @property
    def lyapunov_duration(self) -> float:
        return 50_000

    def make_solver(self) -> Flow:
        return Flow(self, _integrate, (self.a, self.b, self.c), ("x", "y", "z"), basin=2)


@inlined
def _field(parameters: tuple[float, ...], u: np.ndarray, out: np.ndarray) -> None:
    a, b, c = parameters
    out[0] = -u[1] - u[2]
    out[1] = u[0] + a * u[1]
    out[2] = b + u[2] * (u[0] - c)


@kernel
def _integrate(parameters: tuple[float, ...], h: float, substeps: int, u: np.ndarray, samples: np.ndarray) -> None:
    runge_kutta(_field, parameters, h, substeps, u, samples)
