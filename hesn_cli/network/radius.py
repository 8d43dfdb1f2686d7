"""The spectral radius of a sparse random matrix.

Its eigenvalues crowd the rim of a disc, where Arnoldi methods can settle on the wrong one. Subspace
iteration cannot, and eight vectors cost the kernel no more than one.
"""

import numpy as np

from hesn_cli.errors import InputError
from hesn_cli.linalg.threads import one_thread
from hesn_cli.network import kernels
from hesn_cli.network.lanes import aligned_zeros

_DENSE_UP_TO = 32
_DENSE_LIMIT = 3000
_POWER = 128  # products between two orthogonalisations


def spectral_radius(matrix: kernels.CSRMatrix, random: np.random.Generator) -> float:
    """The largest modulus of an eigenvalue, for a matrix whose rows have norms near 1."""
    units = len(matrix.indptr) - 1
    with one_thread():
        if _DENSE_UP_TO < units < len(matrix.data) and (radius := _iterated(matrix, units, random)):
            return radius
        return _by_components(matrix, units)


def _iterated(matrix: kernels.CSRMatrix, units: int, random: np.random.Generator) -> float | None:
    block, scratch = aligned_zeros(units, kernels.WIDTH), aligned_zeros(units, kernels.WIDTH)
    block[:] = random.standard_normal(block.shape)
    for _ in range(100 + units // 10):
        block[:] = basis = np.linalg.qr(block)[0]
        kernels.apply_power(matrix, block, scratch, _POWER // 2)
        values, vectors = np.linalg.eig(basis.T @ block)
        top = np.abs(values).argmax()
        residual = block @ vectors[:, top] - values[top] * (basis @ vectors[:, top])
        if np.linalg.norm(residual) < 1e-7 * abs(values[top]):
            return float(abs(values[top]) ** (1 / _POWER))
    return None


def _by_components(matrix: kernels.CSRMatrix, units: int) -> float:
    """Exactly, one strongly connected component at a time: for tiny matrices, and rings of tied eigenvalues."""
    from scipy.sparse import csgraph, csr_array

    sparse = csr_array((matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)), (units, units))
    _, labels = csgraph.connected_components(sparse, connection="strong")
    sizes = np.bincount(labels)
    if sizes.max() > _DENSE_LIMIT:
        raise InputError(
            "this matrix's spectral radius did not converge. Raise model.degree or change the seed.", "model.degree"
        )
    members = (np.flatnonzero(labels == label) for label in np.flatnonzero(sizes > 1))
    radii = [np.abs(np.linalg.eigvals(sparse[nodes][:, nodes].toarray())).max() for nodes in members]
    return float(max([*radii, *np.abs(sparse.diagonal()[sizes[labels] == 1])]))
