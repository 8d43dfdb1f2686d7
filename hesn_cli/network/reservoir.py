"""The fixed, random part of a network, and its state while it runs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hesn_cli.errors import InputError
from hesn_cli.linalg.threads import one_thread
from hesn_cli.network import kernels
from hesn_cli.network.lanes import aligned_zeros, padded

# A state this many times larger than its input has diverged, though it may still be finite.
GROWTH_LIMIT = 1e6
_NO_LIMITS = np.empty((2, 0))


@dataclass(frozen=True, eq=False, repr=False)
class Reservoir:
    """Any stack of layers; `kernels` gives the equations and the layout.

    A local network runs one copy of it for each window on the variables. Any other has one window, on them all.
    """

    links: kernels.Links
    bounds: np.ndarray
    mix: np.ndarray
    reads: np.ndarray  # (input, window): the variable that each input of each window is
    square: bool

    def __post_init__(self) -> None:
        indptr, indices, data = self.links
        sound = (
            all(array.ndim == 1 for array in (*self.links, self.bounds))
            and len(self.bounds) > 1
            and self.mix.shape == (len(self.bounds) - 1, len(kernels.MIX_COLUMNS))
            and self.bounds[0] == 0
            and (self.bounds[1:] > self.bounds[:-1]).all()
            and len(indptr) == self.nodes + 1
            and (indptr[1:] >= indptr[:-1]).all()
            and indptr[-1] == len(indices) == len(data)
            and self.reads.ndim == 2
            and self.reads.min() == 0
            and self.variables % self.windows == 0
            and indices.max(initial=0) <= self.nodes + self.inputs
            and np.isfinite(data).all()
            and np.isfinite(self.mix).all()
        )
        if not sound:
            raise InputError("the reservoir's weights are out of range or do not fit together")

    @property
    def nodes(self) -> int:
        return int(self.bounds[-1])

    @property
    def inputs(self) -> int:
        return len(self.reads)

    @property
    def is_memoryless(self) -> bool:
        """Whether the state depends on the last input alone: no leak, and no link within a layer."""
        indptr, indices, _ = self.links
        layers = pairwise(self.bounds)
        within = (((own := indices[indptr[first] : indptr[end]]) >= first) & (own < end) for first, end in layers)
        return not self.mix[:, 0].any() and not any(links.any() for links in within)

    @property
    def windows(self) -> int:
        return int(self.reads.shape[1])

    @property
    def variables(self) -> int:
        return int(self.reads.max()) + 1


class State:
    """Several runs of a reservoir side by side, from rest.

    With `tangent`, all runs but the first are tangent vectors to it. Without `features`, no node is squared.
    """

    def __init__(self, reservoir: Reservoir, runs: int = 1, *, tangent: bool = False, features: bool = True) -> None:
        nodes, windows, self.reservoir = reservoir.nodes, reservoir.windows, reservoir
        self.runs, self.lanes = runs, padded(runs * windows)
        z = aligned_zeros(nodes + reservoir.inputs + 1, self.lanes)
        z[-1, : windows if tangent else None] = 1
        self.x = z[:nodes, : runs * windows].reshape(nodes, runs, windows)
        squared = np.zeros((nodes, self.lanes), bool)
        squared[1::2] = reservoir.square and features
        wiring = kernels.Wiring(reservoir.links, reservoir.bounds, reservoir.mix)
        self._machine = kernels.Machine(wiring, z, aligned_zeros(nodes, self.lanes), squared.ravel(), windows * tangent)

        # Where each input of each lane comes from: in the data, and in the outputs. Idle lanes repeat the last.
        run, window = np.divmod(np.minimum(np.arange(self.lanes), runs * windows - 1), windows)
        variable = reservoir.reads[:, window]
        owner, place = np.divmod(variable, reservoir.variables // windows)
        self._from_data = (variable * runs + run).astype(np.uint32).ravel()
        self._from_outputs = (place * self.lanes + run * windows + owner).astype(np.uint32).ravel()
        self._variables = reservoir.variables

    def drive(self, inputs: np.ndarray, record: np.ndarray | None = None) -> None:
        """Read `inputs` (time, variable, run). `record` gets the features of each step, run and window."""
        assert inputs.shape[1:] == (self._variables, self.runs)
        if record is None:
            record = np.empty((0, 0))
        else:
            assert len(record) == len(inputs) * self.x[0].size and record.shape[1] >= len(self.x)
        samples = np.require(inputs, float, ["C", "W"]).reshape(len(inputs), self._variables * self.runs)
        kernels.drive(self._machine, samples, self._from_data, record)

    def run_free(
        self, readout: np.ndarray, steps: int, exact: bool = False, limits: np.ndarray | None = None
    ) -> np.ndarray:
        """The next outputs (time, variable, run), each kept within `limits` (2, variable) and fed back.

        `readout` is one window's, or every window's.
        """
        outputs = np.zeros((steps, self._variables // self.x.shape[2], self.lanes))
        by_lane = _NO_LIMITS if limits is None else self._by_lane(limits[:, :, None].repeat(self.runs, axis=2))
        return self._close_loop(readout, exact, 0.0, by_lane.reshape(2, -1), outputs)

    def nudge(self, readout: np.ndarray, inputs: np.ndarray, gain: float) -> np.ndarray:
        """Run free, pulled at each step a share `gain` of the way to `inputs` (time, variable, run)."""
        return self._close_loop(readout, False, gain, _NO_LIMITS, self._by_lane(inputs))

    def _by_lane(self, rows: np.ndarray) -> np.ndarray:
        """(time, output, lane) for `rows` (time, variable, run)."""
        _, runs, windows = self.x.shape
        by_window = rows.reshape(len(rows), windows, -1, runs).transpose(0, 2, 3, 1)
        by_lane = np.zeros((*by_window.shape[:2], self.lanes))
        by_lane[:, :, : runs * windows] = by_window.reshape(*by_window.shape[:2], -1)
        return by_lane

    def _close_loop(
        self, readout: np.ndarray, exact: bool, gain: float, limits: np.ndarray, outputs: np.ndarray
    ) -> np.ndarray:
        (nodes, runs, windows), (steps, size, _) = self.x.shape, outputs.shape
        assert readout.shape in ((size, nodes), (self._variables, nodes))
        by_window = np.ascontiguousarray(readout.reshape(-1, size, nodes).transpose(1, 2, 0))
        with one_thread():
            kernels.run_free(self._machine, by_window, exact, self._from_outputs, gain, limits, outputs)
        used = outputs[:, :, : runs * windows].reshape(steps, size, runs, windows)
        return used.transpose(0, 3, 1, 2).reshape(steps, self._variables, runs)
