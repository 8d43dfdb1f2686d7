"""The Lorenz system (Lorenz 1963)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hesn_cli.compiled import inlined, kernel
from hesn_cli.settings import AnyCase, NonNegative, Number, Positive
from hesn_cli.systems.runge_kutta import Flow, runge_kutta
from hesn_cli.systems.system import DT, SOLVER_STEP, TRANSIENT, BuiltIn


class Lorenz(BuiltIn):
    """x' = σ(y - x),  y' = x(ρ - z) - y,  z' = xy - βz"""

    training_steps = 5000
    forecast_steps = 2000
    standard_exponent = 0.9056  # Sprott

    system: Annotated[Literal["lorenz"], AnyCase]
    dt: Positive = Field(0.02, description=DT)
    solver_step: Positive = Field(1e-3, description=SOLVER_STEP)
    transient: NonNegative = Field(50.0, description=TRANSIENT)
    sigma: Number = Field(10.0, description="σ, the paper's a")
    rho: Number = Field(28.0, description="ρ, the paper's b")
    beta: Number = Field(8 / 3, description="β, the paper's c")

    @property
    def variables(self) -> int:
        return 3

    @property
    def lyapunov_duration(self) -> float:
        return 8000

    def make_solver(self) -> Flow:
        return Flow(self, _integrate, (self.sigma, self.rho, self.beta), ("x", "y", "z"), basin=10)


@inlined
def _field(parameters: tuple[float, ...], u: np.ndarray, out: np.ndarray) -> None:
    sigma, rho, beta = parameters
    out[0] = sigma * (u[1] - u[0])
    out[1] = u[0] * (rho - u[2]) - u[1]
    out[2] = u[0] * u[1] - beta * u[2]


@kernel
def _integrate(parameters: tuple[float, ...], h: float, substeps: int, u: np.ndarray, samples: np.ndarray) -> None:
    runge_kutta(_field, parameters, h, substeps, u, samples)
