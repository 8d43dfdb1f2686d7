"""Generate a series from a built-in system."""

import math
from typing import Protocol

import numpy as np

from hesn_cli import progress
from hesn_cli.config.systems import KuramotoSivashinsky, Lorenz, Lorenz96, MackeyGlass, Rossler, System
from hesn_cli.data.flows import Flow
from hesn_cli.data.kuramoto_sivashinsky import Field
from hesn_cli.data.mackey_glass import DelayLine
from hesn_cli.data.series import Series, find_columns
from hesn_cli.errors import InputError
from hesn_cli.linalg.threads import one_thread
from hesn_cli.machine import require_memory
from hesn_cli.streams import Stream

MAX_SOLVER_STEPS = 10**10


class Solver(Protocol):
    size: int  # of the state

    @property
    def names(self) -> tuple[str, ...]: ...

    def initial_state(self, random: np.random.Generator) -> np.ndarray: ...

    def advance(self, state: np.ndarray, samples: np.ndarray) -> None:
        """Move `state` on, in place, and fill `samples` (time, variable) with what follows it."""


def solver_for(system: System) -> Solver:
    match system:
        case Lorenz() | Rossler() | Lorenz96():
            return Flow(system)
        case MackeyGlass():
            return DelayLine(system)
        case KuramotoSivashinsky():
            return Field(system)
    raise NotImplementedError(system.system)


def generate(system: System, rows: int, seed: int) -> Series:
    """`rows` samples on the attractor. A longer series begins with the shorter one."""
    skipped = math.ceil(system.transient / system.dt)
    if (skipped + rows) * system.substeps > MAX_SOLVER_STEPS:
        raise InputError(
            f"the series would take over {MAX_SOLVER_STEPS:.0e} solver steps. Raise data.solver_step, or ask for less.",
            "data.solver_step",
        )
    require_memory(8.0 * (skipped + rows) * system.variables, f"{skipped + rows:,} samples", "training.steps")
    solver = solver_for(system)
    require_memory(16.0 * solver.size, "the solver's state", "data.tau")
    names = solver.names
    inputs = find_columns(system.columns or names, names, "data.columns")
    targets = find_columns(system.targets, names, "data.targets") if system.targets else inputs
    state = solver.initial_state(Stream.INITIAL_STATE.of(seed))
    u = np.empty((skipped + rows, system.variables))
    with one_thread(), progress.task(f"Generating {system.system}", len(u)) as advance:
        for block in np.split(u, range(2000, len(u), 2000)):
            solver.advance(state, block)
            if not (np.abs(block) < 1e100).all():
                raise InputError(
                    f"the solution of {system.system} blew up. Lower data.solver_step, or check the parameters.",
                    "data.solver_step",
                )
            advance(len(block))
    return Series(u[skipped:], system.dt, names, inputs, targets)
