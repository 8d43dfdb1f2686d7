"""A network's tangent maps, and the conditions for the echo state property."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from hesn_cli.analysis.lyapunov import Spectrum, spectrum
from hesn_cli.data.recordings import Histories, Recordings
from hesn_cli.errors import HesnError
from hesn_cli.linalg.threads import one_thread
from hesn_cli.network.guard import extremes
from hesn_cli.network.network import Network
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.network.workspace import Workspace
from hesn_cli.streams import Stream


class RunawayError(HesnError):
    """There is no free run on the attractor, so there are no exponents."""


class Orbit:
    """A network's state after one history, with exact tangents beside it. They have shape (node x window, vector)."""

    def __init__(self, network: Network, history: Histories, vectors: int) -> None:
        self.network, self.workspace = network, Workspace(network.reservoir, tangents=vectors)
        inputs, self._covariates = network.preprocessor.transform_histories(history)
        self.workspace.x[:, 0] = network.synchronised(history).x[:, 0]
        self._tangents = self.workspace.x[:, 1:].transpose(0, 2, 1)
        self._seen = extremes(network.preprocessor.inputs, inputs[:, : network.reservoir.variables])
        self._outputs: list[np.ndarray] = []
        self._steps = 0

    def random_tangents(self) -> np.ndarray:
        return Stream.PROBES.of(0).standard_normal(self._tangents.shape).reshape(-1, self._tangents.shape[2])

    def run_free(self, tangents: np.ndarray, steps: int) -> np.ndarray:
        """The covariates after the history are gone through again and again."""
        self._tangents[:] = tangents.reshape(self._tangents.shape)
        covariates = self._covariates[np.arange(self._steps, self._steps + steps) % len(self._covariates), :, 0]
        self._outputs.append(self.workspace.run_free(self.network.readout, self._with_tangents(covariates))[:, :, 0])
        self._steps += steps
        if not np.abs(self._outputs[-1]).max() < 1e30:
            self.series()
        return self._tangents.reshape(tangents.shape)

    def series(self) -> np.ndarray:
        """The free run so far (time, variable), as the network writes it, but in the data's scale."""
        network, outputs = self.network, np.concatenate(self._outputs)
        failed = network.guard.failed(
            outputs[None], self._seen, network.preprocessor.inputs, network.reservoir.covariates > 0
        )
        if failed.any():
            raise RunawayError(
                f"its free run left the data or froze at step {failed.argmax() + 1:,}; "
                f"a larger ridge or training.noise may help"
            )
        return network.preprocessor.outputs.inverse_transform(outputs)

    def drive(self, tangents: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """`inputs` (time, variable and covariate) are in the network's units."""
        self._tangents[:] = tangents.reshape(self._tangents.shape)
        self.workspace.drive(self._with_tangents(inputs))
        return self._tangents.reshape(tangents.shape)

    def _with_tangents(self, rows: np.ndarray) -> np.ndarray:
        """What comes from outside is the same for neighbouring orbits, so its tangents are zero."""
        by_run = np.zeros((*rows.shape, self.workspace.runs))
        by_run[:, :, 0] = rows
        return by_run


def free_spectrum(
    network: Network, history: Histories, count: int, steps: int, dt: float
) -> tuple[Spectrum, np.ndarray]:
    """The exponents of the closed loop, and the series that it made on the way."""
    reservoir = network.reservoir
    dimension = reservoir.variables * reservoir.memory if reservoir.memory else reservoir.nodes * reservoir.windows
    orbit = Orbit(network, history, min(count, dimension, reservoir.nodes))
    return spectrum(orbit.run_free, orbit.random_tangents(), steps, dt, "the model"), orbit.series()


def driven_spectrum(network: Network, data: Recordings, dt: float) -> Spectrum:
    """The largest exponent while the reservoir reads `data`. Below zero, it forgets its initial state."""
    orbit, row = Orbit(network, data.histories(np.array([1]), 1, 1), 1), 1
    inputs = network.preprocessor.transform(data)

    def advance(tangents: np.ndarray, steps: int) -> np.ndarray:
        nonlocal row
        row += steps
        return orbit.drive(tangents, inputs.take(range(row - steps, row), axis=0, mode="wrap"))

    return spectrum(advance, orbit.random_tangents(), min(len(inputs) * 9 // 10, 20_000), dt, "the driven reservoir")


@dataclass(frozen=True)
class LayerBound:
    singular_value: float  # the largest of A
    lipschitz: float  # 1 - α + Σ|m_j| ‖A‖: the most by which a step can stretch a difference of states
    coupling: float  # Σ|m_j| ‖W_in‖: the same for a difference of inputs


def layer_matrices(reservoir: Reservoir) -> list[tuple[csr_array, csr_array, np.ndarray]]:
    """A, W_in and the bias of each layer but the delay line.

    W_in reads the layer before, the delay line or the inputs.
    """
    (indptr, indices, data), bounds, _ = reservoir.weights
    w = csr_array((data, indices.astype(np.int64), indptr.astype(np.int64)), (reservoir.nodes, reservoir.rows))
    layers = [slice(first, end) for first, end in pairwise(bounds)]
    sources = [slice(reservoir.nodes, -1), *layers[:-1]]
    found = [
        (w[rows][:, rows], w[rows][:, source], w[rows][:, [-1]].toarray()[:, 0])
        for rows, source in zip(layers, sources, strict=True)
    ]
    return found[reservoir.has_delay_line :]


def layer_bounds(reservoir: Reservoir) -> list[LayerBound]:
    """Every activation has a slope of at most 1. The norms are singular values: the spectral radius bounds nothing."""
    bounds = []
    for (a, w_in, _), mix in zip(
        layer_matrices(reservoir), reservoir.weights.mix[reservoir.has_delay_line :], strict=True
    ):
        slope, norm = np.abs(mix[1:]).sum(), _norm(a)
        bounds.append(LayerBound(norm, float(mix[0] + slope * norm), float(slope * _norm(w_in))))
    return bounds


def contracts_as_a_whole(bounds: list[LayerBound]) -> bool:
    """MAF-DESN's Eq. B.7. For one layer, it is H-ESN's Theorem 3 with the singular value in place of ρ."""
    couplings = [bound.coupling for bound in bounds[1:]] + [0.0]
    return all(bound.lipschitz**2 < 1 - coupling**2 for bound, coupling in zip(bounds, couplings, strict=False))


def _norm(matrix: csr_array) -> float:
    with one_thread():
        if min(matrix.shape) <= 64:
            return float(np.linalg.norm(matrix.toarray(), 2))
        start = Stream.PROBES.of(0).standard_normal(min(matrix.shape))
        return float(svds(matrix, k=3, v0=start, return_singular_vectors=False).max()) if matrix.nnz else 0.0
