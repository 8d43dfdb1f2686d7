"""A fitted network."""

import logging
import operator
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hesn_cli import progress
from hesn_cli.analysis.windows import MIN_WARM_UP
from hesn_cli.blas import one_thread
from hesn_cli.data.series import as_numbers, as_samples
from hesn_cli.errors import InputError
from hesn_cli.machine import require_memory
from hesn_cli.network.coding import Coding
from hesn_cli.network.lanes import padded
from hesn_cli.network.reading import CHUNK, Reader
from hesn_cli.network.reservoir import Reservoir, State

log = logging.getLogger(__name__)

BATCH = 24  # forecasts run side by side; more would spill out of the cache


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    reservoir: Reservoir
    coding: Coding
    readout: np.ndarray  # W_out (output, feature), in the network's units
    ridge: float  # β, as given or as chosen
    solver: str  # "cholesky" or "qr"

    def __post_init__(self) -> None:
        inputs, outputs = len(self.coding.differenced), len(self.coding.own)
        if self.readout.shape != (outputs, self.reservoir.nodes) or inputs != self.reservoir.inputs:
            raise InputError("the readout, the scaling and the reservoir do not fit together")

    def __repr__(self) -> str:
        return f"<hesn.Model: {self.reservoir.inputs} inputs, {self.reservoir.nodes} nodes, ridge {self.ridge:g}>"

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

    def predict(self, u: ArrayLike) -> np.ndarray:
        """Read `u` (time, input) from rest. Row t of the result (time, target) estimates row t + lead."""
        samples = as_samples(u, "u")
        if samples.shape[1] != self.reservoir.inputs:
            raise InputError(f"u has shape {samples.shape}, but this model needs (time, {self.reservoir.inputs}).")
        outputs = np.empty((len(samples), len(self.readout)))
        with one_thread():
            for times, features in Reader(self.reservoir, self.coding.read(samples)).until(len(samples)):
                outputs[times] = features @ self.readout.T
        return self.coding.estimates(outputs, samples)

    def estimate(self, u: np.ndarray, first: int, end: int, washout: int) -> np.ndarray:
        """The targets at rows `first` to `end`, each from the rows of `u` up to `lead` before it."""
        lead = self.coding.lead
        begin = max(0, first - lead + 1 - max(washout, MIN_WARM_UP))
        return self.predict(u[begin : end - lead])[first - lead - begin :]

    def run_free(self, histories: np.ndarray, steps: int) -> np.ndarray:
        """Forecasts (start, step, variable) from checked `histories` (start, time, variable)."""
        if not self.coding.is_closed:
            raise InputError("this model cannot run free: it does not predict all of its inputs one step ahead.")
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
                forecasts[first : first + BATCH] = self.coding.forecasts(np.concatenate(outputs), batch[:, -1])
        return forecasts

    def synchronised(self, histories: np.ndarray) -> State:
        """The state, with a lane for each start, after reading `histories` (start, time, variable)."""
        starts, length, variables = histories.shape
        state = State(self.reservoir, padded(starts))
        inputs = np.zeros((length, variables, padded(starts)))
        inputs[:, :, :starts] = self.coding.read(histories).transpose(1, 2, 0)
        state.drive(inputs)
        return state

    def states(self, u: np.ndarray) -> Iterator[np.ndarray]:
        """The state after reading each row of `u`, in chunks of shape (time, node)."""
        state, u = State(self.reservoir, features=False), self.coding.read(u)
        for first in range(0, len(u), CHUNK):
            inputs = u[first : first + CHUNK]
            record = np.empty((len(inputs), self.reservoir.nodes))
            state.drive(inputs[:, :, None], record)
            yield record
