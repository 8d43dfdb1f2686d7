"""The Lorenz-96 ring (Lorenz 1996)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hesn_cli.compiled import inlined, kernel
from hesn_cli.settings import AnyCase, Count, NonNegative, Number, Positive
from hesn_cli.systems.runge_kutta import Flow, runge_kutta
from hesn_cli.systems.system import DT, SOLVER_STEP, TRANSIENT, BuiltIn


class Lorenz96(BuiltIn):
    """x_i' = (x_{i+1} - x_{i-2}) x_{i-1} - x_i + F, on a ring"""

    training_steps = 5000
    forecast_steps = 500
    standard_exponent = 1.69  # measured

    system: Annotated[Literal["lorenz96"], AnyCase]
    dt: Positive = Field(0.02, description=DT)
    solver_step: Positive = Field(0.002, description=SOLVER_STEP)
    transient: NonNegative = Field(50.0, description=TRANSIENT)
    points: Annotated[Count, Field(ge=4)] = Field(40, description="the number of variables")
    forcing: Number = Field(8.0, description="F")

    @property
    def variables(self) -> int:
        return self.points

    @property
    def lyapunov_duration(self) -> float:
        return max(200, 2000 * min(1, 40 / self.points))

    def make_solver(self) -> Flow:
        return Flow(self, _integrate, (self.forcing,), tuple(f"x{i + 1}" for i in range(self.points)), basin=5)


@inlined
def _field(parameters: tuple[float, ...], u: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(u)):
        out[i] = (u[i + 1 - len(u)] - u[i - 2]) * u[i - 1] - u[i] + parameters[0]


@kernel
def _integrate(parameters: tuple[float, ...], h: float, substeps: int, u: np.ndarray, samples: np.ndarray) -> None:
    runge_kutta(_field, parameters, h, substeps, u, samples)
