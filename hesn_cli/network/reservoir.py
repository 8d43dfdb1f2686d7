"""The fixed, random part of a network, and its state while it runs."""

from dataclasses import dataclass

import numpy as np

from hesn_cli.blas import one_thread
from hesn_cli.errors import InputError
from hesn_cli.network import kernels
from hesn_cli.network.lanes import aligned_zeros

# A state this many times larger than its input has diverged, though it may still be finite.
GROWTH_LIMIT = 1e6


@dataclass(frozen=True, eq=False, repr=False)
class Reservoir:
    """Any stack of layers; `kernels` gives the equations and the layout."""

    links: kernels.Links
    bounds: np.ndarray
    mix: np.ndarray
    inputs: int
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
            and self.inputs > 0
            and indices.max(initial=0) <= self.nodes + self.inputs
            and np.isfinite(data).all()
            and np.isfinite(self.mix).all()
        )
        if not sound:
            raise InputError("the reservoir's weights are out of range or do not fit together")

    @property
    def nodes(self) -> int:
        return int(self.bounds[-1])


class State:
    """Lanes of a reservoir, from rest.

    With `tangents`, lanes 1 to that number are tangent to lane 0. Without `features`, no node is squared.
    """

    def __init__(self, reservoir: Reservoir, lanes: int = 1, tangents: int = 0, *, features: bool = True) -> None:
        self.reservoir = reservoir
        z = aligned_zeros(reservoir.nodes + reservoir.inputs + 1, lanes)
        z[-1, : 1 if tangents else lanes] = 1
        self.x = z[: reservoir.nodes]  # (node, lane)
        wiring = kernels.Wiring(reservoir.links, reservoir.bounds, reservoir.mix)
        self._arguments = (wiring, z, aligned_zeros(*self.x.shape), tangents)
        self._squared = np.zeros(self.x.shape, bool)
        self._squared[1::2] = reservoir.square and features

    def drive(self, inputs: np.ndarray, record: np.ndarray | None = None) -> None:
        """Read `inputs` (time, input, lane), and begin a row of `record` with the features of each step and lane."""
        assert inputs.shape[1:] == (self.reservoir.inputs, self.x.shape[1])
        if record is None:
            record = np.empty((0, 0))
        else:
            assert len(record) == len(inputs) * self.x.shape[1] and record.shape[1] >= len(self.x)
        inputs = np.require(inputs, float, ["C", "W"])
        kernels.drive(*self._arguments, self._squared.ravel(), inputs, record)

    def run_free(self, readout: np.ndarray, steps: int) -> np.ndarray:
        """The next outputs (time, output, lane), each fed back as input."""
        assert readout.shape == (self.reservoir.inputs, self.reservoir.nodes)
        outputs = np.empty((steps, len(readout), self.x.shape[1]))
        with one_thread():
            kernels.run_free(*self._arguments, self._squared.ravel(), np.ascontiguousarray(readout), outputs)
        return outputs
