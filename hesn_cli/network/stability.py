"""A network's tangent maps, and the conditions for the echo state property."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from hesn_cli.analysis.lyapunov import Spectrum, spectrum
from hesn_cli.errors import HesnError
from hesn_cli.linalg.threads import one_thread
from hesn_cli.network.member import Member
from hesn_cli.network.reservoir import Reservoir, State
from hesn_cli.streams import Stream


class RunawayError(HesnError):
    """There is no bounded free run, so there are no exponents."""


class Orbit:
    """A network's state after `history`, with exact tangents beside it. They have shape (node x window, vector)."""

    def __init__(self, member: Member, history: np.ndarray, vectors: int) -> None:
        self.member, self.state = member, State(member.reservoir, 1 + vectors, tangent=True)
        self.state.x[:, 0] = member.synchronised(history[None]).x[:, 0]
        self._tangents = self.state.x[:, 1:].transpose(0, 2, 1)
        self.outputs: list[np.ndarray] = []  # of the free run so far

    def random_tangents(self) -> np.ndarray:
        return Stream.PROBES.of(0).standard_normal(self._tangents.shape).reshape(-1, self._tangents.shape[2])

    def run_free(self, tangents: np.ndarray, steps: int) -> np.ndarray:
        self._tangents[:] = tangents.reshape(self._tangents.shape)
        outputs = self.member.coding.outputs.outward(self.state.run_free(self.member.readout, steps)[:, :, :1])[0]
        if (lost := np.isnan(outputs[:, 0])).any():
            step = sum(map(len, self.outputs)) + lost.argmax() + 1
            raise RunawayError(f"its free run diverged at step {step:,}; a larger ridge or training.noise may help")
        self.outputs.append(outputs)
        return self._tangents.reshape(tangents.shape)

    def drive(self, tangents: np.ndarray, u: np.ndarray) -> np.ndarray:
        """`u` is in the network's units."""
        self._tangents[:] = tangents.reshape(self._tangents.shape)
        inputs = np.zeros((*u.shape, self.state.runs))
        inputs[:, :, 0] = u
        self.state.drive(inputs)
        return self._tangents.reshape(tangents.shape)


def free_spectrum(
    member: Member, history: np.ndarray, count: int, steps: int, dt: float
) -> tuple[Spectrum, np.ndarray]:
    """The exponents of the closed loop, and the series that it made on the way."""
    orbit = Orbit(member, history, min(count, member.reservoir.nodes))
    return spectrum(orbit.run_free, orbit.random_tangents(), steps, dt, "the model"), np.concatenate(orbit.outputs)


def driven_spectrum(member: Member, u: np.ndarray, dt: float) -> Spectrum:
    """The largest exponent while the reservoir reads `u`. Below zero, it forgets its initial state."""
    orbit, row, u = Orbit(member, u[:1], 1), 1, member.coding.read(u)

    def advance(tangents: np.ndarray, steps: int) -> np.ndarray:
        nonlocal row
        row += steps
        return orbit.drive(tangents, u.take(range(row - steps, row), axis=0, mode="wrap"))

    return spectrum(advance, orbit.random_tangents(), min(len(u) * 9 // 10, 20_000), dt, "the driven reservoir")


@dataclass(frozen=True)
class LayerBound:
    singular_value: float  # the largest of A
    gain: float  # 1 - α + Σ|m_j| ‖A‖: the most by which a step can stretch a difference of states
    coupling: float  # Σ|m_j| ‖W_in‖: the same for a difference of inputs


def layer_bounds(reservoir: Reservoir) -> list[LayerBound]:
    """Every activation has a slope of at most 1. The norms are singular values: the spectral radius bounds nothing."""
    indptr, indices, data = reservoir.links
    nodes = reservoir.nodes
    w = csr_array((data, indices.astype(np.int64), indptr.astype(np.int64)), (nodes, nodes + reservoir.inputs + 1))
    bounds, source = [], slice(nodes, -1)
    for layer, mix in enumerate(reservoir.mix):
        own, slope = slice(*reservoir.bounds[layer : layer + 2]), np.abs(mix[1:]).sum()
        norm = _norm(w[own][:, own])
        bounds.append(LayerBound(norm, float(mix[0] + slope * norm), float(slope * _norm(w[own][:, source]))))
        source = own
    return bounds


def contracts_as_a_whole(bounds: list[LayerBound]) -> bool:
    """MAF-DESN's Eq. B.7. For one layer, it is H-ESN's Theorem 3 with the singular value in place of ρ."""
    couplings = [bound.coupling for bound in bounds[1:]] + [0.0]
    return all(bound.gain**2 < 1 - coupling**2 for bound, coupling in zip(bounds, couplings, strict=True))


def _norm(matrix: csr_array) -> float:
    with one_thread():
        if min(matrix.shape) <= 64:
            return float(np.linalg.norm(matrix.toarray(), 2))
        start = Stream.PROBES.of(0).standard_normal(min(matrix.shape))
        return float(svds(matrix, k=3, v0=start, return_singular_vectors=False).max()) if matrix.nnz else 0.0
