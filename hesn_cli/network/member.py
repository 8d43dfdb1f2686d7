"""One fitted network. It trusts its arguments: `Model` checks them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from hesn_cli import progress
from hesn_cli.analysis.windows import warm_up
from hesn_cli.errors import InputError
from hesn_cli.linalg.threads import in_parallel, one_thread
from hesn_cli.network.coding import Coding
from hesn_cli.network.kernels import WIDTH
from hesn_cli.network.reading import CHUNK, Reader
from hesn_cli.network.reservoir import Reservoir, State
from hesn_cli.streams import Stream

REFINED = "refined qr"  # the fit is so good that rounding limits it
FORGOTTEN = 1e-3  # standard deviations by which the first state may still move an output
LANES = 24  # forecasts and windows that run side by side; more would spill out of the cache


@dataclass(frozen=True, eq=False, repr=False)
class Member:
    reservoir: Reservoir
    coding: Coding
    readout: np.ndarray  # W_out (output, feature), in the network's units. Windows that share it have one's rows
    ridge: float  # β, as given or as chosen
    solver: str  # "cholesky", "qr" or REFINED

    def __post_init__(self) -> None:
        reservoir, outputs = self.reservoir, len(self.coding.own)
        shapes = [(rows, reservoir.nodes) for rows in (outputs, outputs / reservoir.windows)]
        if self.readout.shape not in shapes or len(self.coding.differenced) != reservoir.variables:
            raise InputError("the readout, the scaling and the reservoir do not fit together")

    def run_free(
        self, histories: np.ndarray, steps: int, gain: float = 1.0, within: np.ndarray | None = None
    ) -> np.ndarray:
        """Forecasts (start, step, variable) from `histories` (start, time, variable)."""
        starts, _, variables = histories.shape
        forecasts, lanes = np.empty((starts, steps, variables)), starts * self.reservoir.windows
        # In a long forecast, even a few lanes are worth a thread of their own.
        most = LANES if self.reservoir.nodes * steps < 200_000 else min(LANES, WIDTH * math.ceil(lanes / (2 * WIDTH)))
        together = max(1, most // self.reservoir.windows)
        limits = None if within is None else self.coding.limits(within)

        def forecast(first: int) -> None:
            batch = histories[first : first + together]
            state, outputs = self.synchronised(batch, gain), []
            for done in range(0, steps, CHUNK):
                outputs.append(state.run_free(self.readout, min(CHUNK, steps - done), self.solver == REFINED, limits))
                advance(len(batch) * len(outputs[-1]))
            forecasts[first : first + together] = self.coding.forecasts(np.concatenate(outputs), batch[:, -1])

        with progress.task("Forecasting", starts * steps) as advance:
            in_parallel([partial(forecast, first) for first in range(0, starts, together)])
        return forecasts

    def synchronised(self, histories: np.ndarray, gain: float = 1.0) -> State:
        """With a gain below 1, the model filters the second half of each history, which averages out noise."""
        state, inputs = State(self.reservoir, len(histories)), self.coding.read(histories).transpose(1, 2, 0)
        plain = len(inputs) if gain == 1 else (len(inputs) + 1) // 2
        state.drive(inputs[:plain])
        if plain < len(inputs):
            state.nudge(self.readout, inputs[plain:], gain)
        return state

    def rows_to_forget(self, most: int) -> int:
        """The rows after which the outputs no longer depend on the state that the reservoir began in."""
        changes = int(self.coding.differenced.any())  # the first row has no change to read
        if self.reservoir.is_memoryless:
            return 1 + changes
        scaling = self.coding.inputs
        noise = Stream.PROBES.of(0).standard_normal((2 * most, len(scaling.mean)))
        inputs = scaling.inward(scaling.mean + scaling.spread * noise)[:, :, None]
        outputs = []
        for first in 0, most:  # one run has read `most` rows more than the other
            state, features = State(self.reservoir), np.empty((most * self.reservoir.windows, self.reservoir.nodes))
            state.drive(inputs[first:most])
            state.drive(inputs[most:], features)
            outputs.append(self.read_out(features) * self.coding.outputs.scale / self.coding.outputs.spread)
        apart = np.flatnonzero(~(np.abs(outputs[0] - outputs[1]).max(axis=1) < FORGOTTEN))
        return min(most, int(apart.max(initial=-1)) + 2 + changes)

    def read_out(self, features: np.ndarray) -> np.ndarray:
        """The outputs (row, output), given the features of each row and window."""
        windows, nodes = self.reservoir.windows, self.reservoir.nodes
        readout = self.readout.reshape(-1, len(self.coding.own) // windows, nodes)
        by_window = features.reshape(-1, windows, nodes).transpose(1, 0, 2) @ readout.mT
        return by_window.transpose(1, 0, 2).reshape(-1, len(self.coding.own))

    def predict(self, u: np.ndarray) -> np.ndarray:
        """The targets `lead` rows after each row of `u`."""
        outputs = np.empty((len(u), len(self.coding.own)))
        with one_thread():
            for times, features in Reader(self.reservoir, self.coding.read(u)).until(len(u)):
                outputs[times] = self.read_out(features)
        return self.coding.estimates(outputs, u)

    def estimate(self, u: np.ndarray, first: int, end: int, washout: int) -> np.ndarray:
        """The targets at rows `first` to `end`, each from the rows of `u` up to `lead` before it."""
        lead = self.coding.lead
        begin = max(0, first - lead + 1 - warm_up(washout))
        return self.predict(u[begin : end - lead])[first - lead - begin :]

    def states(self, u: np.ndarray) -> Iterator[np.ndarray]:
        """The state after reading each row of `u`, in chunks of shape (time, window x node)."""
        state, inputs, windows = State(self.reservoir, features=False), self.coding.read(u), self.reservoir.windows
        for chunk in np.array_split(inputs, -(-len(u) // max(1, CHUNK // windows))):
            record = np.empty((len(chunk) * windows, self.reservoir.nodes))
            state.drive(chunk[:, :, None], record)
            yield record.reshape(len(chunk), -1)
