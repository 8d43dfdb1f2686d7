"""The built-in systems and their parameters."""

import math
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from hesn_cli.config.defaults import SETTLED, UNSETTLED, Traits
from hesn_cli.errors import InputError
from hesn_cli.settings import (
    AnyCase,
    Count,
    NonNegative,
    Number,
    Positive,
    Source,
)

DT = "time between samples"
SOLVER_STEP = "longest step that the solver may take"
TRANSIENT = "time left out before the first sample, to reach the attractor"


class System(Source):
    """A dynamical system. The class variables are the defaults of other sections that suit it."""

    training_steps: ClassVar[int]
    forecast_steps: ClassVar[int]
    standard_exponent: ClassVar[float]  # the largest Lyapunov exponent at the default parameters

    system: str
    dt: Positive
    solver_step: Positive
    transient: NonNegative
    held_out: Count = Field(20_000, description="samples after the training rows; more if the forecast needs them")

    @property
    def variables(self) -> int:
        raise NotImplementedError

    @property
    def lyapunov_duration(self) -> float:
        """A run long enough to measure the exponents to about 1 to 3%."""
        raise NotImplementedError

    @property
    def default_exponents(self) -> int:
        """Enough for the Kaplan-Yorke dimension."""
        return 3

    def traits(self, runs_free: bool) -> Traits:
        partly = self.columns is not None
        probe = UNSETTLED if partly or self.variables == 1 or self.noise > 0 or not runs_free else SETTLED
        halo = self.halo if self.is_homogeneous and not (partly or self.targets) else None
        return Traits(
            len(self.columns or ()) or self.variables, lambda: probe, self.is_homogeneous and not partly, halo
        )

    @property
    def halo(self) -> int | None:
        return None

    @property
    def is_homogeneous(self) -> bool:
        """Whether the variables lie on a ring, and the same law holds at each."""
        return False

    @property
    def dynamics(self) -> Self:
        """Without the settings that only say what is observed."""
        return self.model_copy(update={"noise": 0.0, "columns": None, "targets": None})

    @property
    def is_standard(self) -> bool:
        """Whether the dynamics are those of the default parameters, solved at least as finely."""
        changed = self.model_dump(exclude_defaults=True, exclude={*System.model_fields, "wavelength"})
        return not changed and self.dt / self.substeps <= type(self).model_fields["solver_step"].default

    @property
    def substeps(self) -> int:
        """Solver steps per sample: the fewest that are no longer than `solver_step`."""
        return max(1, math.ceil(self.dt / self.solver_step - 1e-9))


class Lorenz(System):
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


class Rossler(System):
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


class Lorenz96(System):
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

    @property
    def is_homogeneous(self) -> bool:
        return True

    @property
    def halo(self) -> int | None:
        return 6


class MackeyGlass(System):
    """x' = β x(t - τ) / (1 + x(t - τ)^n) - γx"""

    training_steps = 5000
    forecast_steps = 3000
    standard_exponent = 0.0051  # measured; Euler's method at the same step gives 0.0061

    system: Annotated[Literal["mackey_glass"], AnyCase]
    dt: Positive = Field(1.0, description=DT)
    solver_step: Positive = Field(0.1, description=SOLVER_STEP)
    transient: NonNegative = Field(2000.0, description=TRANSIENT)
    solver: Annotated[Literal["euler", "rk4"], AnyCase] = Field("rk4", description="euler, as in the paper, or rk4")
    tau: Positive = Field(17.0, description="τ, the delay in time units")
    beta: NonNegative = Field(0.2, description="β, the rate of production")
    gamma: NonNegative = Field(0.1, description="γ, the rate of decay")
    n: Positive = Field(10.0, description="the power in the denominator")

    @property
    def variables(self) -> int:
        return 1

    @property
    def lyapunov_duration(self) -> float:
        return 400_000

    @model_validator(mode="after")
    def _delay_spans_two_steps(self) -> Self:
        if self.tau < 2 * self.dt / self.substeps:
            raise InputError(
                f"is shorter than two solver steps. Set data.solver_step to {self.tau / 2:g} or less", "tau"
            )
        return self


class KuramotoSivashinsky(System):
    """y_t = -y y_x - [1 + μ cos(2πx/λ)] y_xx - y_xxxx, periodic on [0, L)"""

    training_steps = 20_000
    forecast_steps = 1500
    standard_exponent = 0.0471  # the H-ESN paper

    system: Annotated[Literal["kuramoto_sivashinsky"], AnyCase]
    dt: Positive = Field(0.25, description=DT)
    solver_step: Positive = Field(0.0625, description=SOLVER_STEP)
    transient: NonNegative = Field(500.0, description=TRANSIENT)
    length: Positive = Field(22.0, description="L, the length of the domain")
    points: Count = Field(60, description="Q, the number of grid points")
    mu: Number = Field(0.0, description="μ, the strength of the inhomogeneity")
    wavelength: Positive | None = Field(None, description="λ, its wavelength; by default L")

    @property
    def variables(self) -> int:
        return self.points

    @property
    def lyapunov_duration(self) -> float:
        return max(4000, 80_000 * min(1, 22 / self.length) ** 1.5)  # a large domain averages over space too

    @property
    def default_exponents(self) -> int:
        return 7

    @property
    def is_homogeneous(self) -> bool:
        return not self.mu

    @property
    def halo(self) -> int | None:
        return math.ceil(7 * self.points / self.length)

    @model_validator(mode="after")
    def _fits_the_grid(self) -> Self:
        if self.points < (fewest := max(4, math.ceil(self.length))):
            raise InputError(f"cannot resolve a domain of length {self.length:g}. Use at least {fewest}", "points")
        waves = self.length / (self.wavelength or self.length)
        if self.mu and abs(waves - round(waves)) > 1e-6 * waves:
            raise InputError("should go into data.length a whole number of times: the domain is periodic", "wavelength")
        return self
