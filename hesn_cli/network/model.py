"""A fitted network."""

import logging
import operator
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hesn_cli import progress
from hesn_cli.data.series import as_numbers
from hesn_cli.errors import InputError
from hesn_cli.machine import require_memory
from hesn_cli.network.lanes import padded
from hesn_cli.network.reservoir import Reservoir, State
from hesn_cli.network.scaling import Scaling

log = logging.getLogger(__name__)

CHUNK = 1024  # steps between two returns from compiled code
BATCH = 24  # forecasts run side by side; more would spill out of the cache


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    reservoir: Reservoir
    scaling: Scaling
    readout: np.ndarray  # W_out (output, feature), in the network's units
    ridge: float  # β, as given or as chosen
    solver: str  # "cholesky" or "qr"

    def __post_init__(self) -> None:
        variables = self.reservoir.inputs
        shapes = {array.shape for array in vars(self.scaling).values()}
        if self.readout.shape != (variables, self.reservoir.nodes) or shapes != {(variables,)}:
            raise InputError("the readout, the scaling and the reservoir do not fit together")

    def __repr__(self) -> str:
        return f"<hesn.Model: {self.reservoir.inputs} variables, {self.reservoir.nodes} nodes, ridge {self.ridge:g}>"

    def forecast(self, history: ArrayLike, steps: int) -> np.ndarray:
        """Synchronise on `history`, and return the `steps` samples that follow it.

        `history` has shape (time, variable), (start, time, variable) or, for one variable, (time,).
        The result is shaped alike. A forecast that diverges is NaN from that step on.
        """
        u = as_numbers(history, "history")
        variables = self.reservoir.inputs
        if not (1 <= u.ndim <= 3 and u.size and (u.shape[-1] if u.ndim > 1 else 1) == variables):
            raise InputError(
                f"history has shape {u.shape}, but this model needs (time, {variables}) or (start, time, {variables})."
            )
        if not hasattr(steps, "__index__") or steps < 1:
            raise InputError(f"steps is {steps!r}, but should be a whole number, 1 or more.")
        forecasts = self.run_free(u if u.ndim == 3 else u.reshape(1, len(u), variables), operator.index(steps))
        if (lost := np.isnan(forecasts[:, :, 0])).any():
            log.warning(
                "%d of %d forecasts diverged, the first at step %d. They are NaN from there on.",
                *(lost[:, -1].sum(), len(lost), lost.any(axis=0).argmax() + 1),
            )
        return forecasts if u.ndim == 3 else forecasts.reshape(steps, *u.shape[1:])

    def run_free(self, histories: np.ndarray, steps: int) -> np.ndarray:
        """Forecasts (start, step, variable) from checked `histories` (start, time, variable)."""
        starts, _, variables = histories.shape
        require_memory(
            8.0 * (starts + 4 * padded(min(starts, BATCH))) * steps * variables, "the forecasts", "forecast.steps"
        )
        forecasts = np.empty((starts, steps, variables))
        with progress.task("Forecasting", starts * steps) as advance:
            for first in range(0, starts, BATCH):
                batch = histories[first : first + BATCH]
                state = self.synchronised(batch)
                outputs = []
                for done in range(0, steps, CHUNK):
                    outputs.append(state.run_free(self.readout, min(CHUNK, steps - done))[:, :, : len(batch)])
                    advance(len(batch) * len(outputs[-1]))
                forecasts[first : first + BATCH] = self.scaling.outward(np.concatenate(outputs))
        return forecasts

    def synchronised(self, histories: np.ndarray) -> State:
        """The state, with a lane for each start, after reading `histories` (start, time, variable)."""
        starts, length, variables = histories.shape
        state = State(self.reservoir, padded(starts))
        inputs = np.zeros((length, variables, padded(starts)))
        inputs[:, :, :starts] = self.scaling.inward(histories).transpose(1, 2, 0)
        state.drive(inputs)
        return state

    def states(self, u: np.ndarray) -> Iterator[np.ndarray]:
        """The state after reading each row of `u`, in chunks of shape (time, node)."""
        state = State(self.reservoir, features=False)
        for first in range(0, len(u), CHUNK):
            inputs = self.scaling.inward(u[first : first + CHUNK])
            record = np.empty((len(inputs), self.reservoir.nodes))
            state.drive(inputs[:, :, None], record)
            yield record
