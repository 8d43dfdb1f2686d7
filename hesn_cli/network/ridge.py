"""Ridge regression that streams: minimise ‖X Wᵀ - Y‖² + β ‖W‖² over chunks of rows [X Y].

A factor holds all that the rows said, in memory that does not depend on their number, and serves
every β. The normal equations are three times cheaper than QR, but square the condition number.
"""

from contextlib import nullcontext

import numpy as np
from scipy.linalg import blas, lapack, lstsq

from hesn_cli.blas import one_thread

EPSILON = float(np.finfo(float).eps)

# Cholesky is used while ‖X‖² / β, which bounds the condition number, is below this. Rounding in XᵀX then
# acts like changing β by under 1%, and the minimum is reached to about five digits.
CONDITION_LIMIT = 1e14


class IllConditionedError(Exception):
    """The normal equations cannot give an accurate answer for this β."""


class Gram:
    """The upper triangle of [X Y]ᵀ[X Y]."""

    name = "cholesky"

    def __init__(self, features: int, outputs: int) -> None:
        self.features = features
        self.matrix = np.zeros((features + outputs, features + outputs), order="F")

    def add(self, rows: np.ndarray) -> None:
        worth_threads = rows.size * len(self.matrix) > 2e8
        with nullcontext() if worth_threads else one_thread():
            blas.dsyrk(1.0, rows.T, beta=1.0, c=self.matrix, overwrite_c=True)

    @property
    def energy(self) -> float:
        """‖X‖², the sum of the squares of all features."""
        return float(self.matrix.diagonal()[: self.features].sum())

    def solve(self, ridge: float) -> np.ndarray:
        """W, of shape (output, feature)."""
        n = self.features
        if self.energy > 4 * CONDITION_LIMIT * ridge:  # the choice of factor went by the first rows alone
            raise IllConditionedError
        system = self.matrix[:n, :n].copy(order="F")
        system[np.diag_indices(n)] += ridge
        with one_thread():
            _, weights, failed = lapack.dposv(system, self.matrix[:n, n:], overwrite_a=True)
        if failed:
            raise IllConditionedError
        return weights.T


class Triangle:
    """R in [X Y] = QR."""

    name = "qr"

    def __init__(self, features: int, outputs: int) -> None:
        self.features = features
        self.matrix = np.zeros((features + outputs, features + outputs), order="F")

    def add(self, rows: np.ndarray) -> None:
        _absorb(self.matrix, np.array(rows, order="F"), triangular=0)

    @property
    def energy(self) -> float:
        r = self.matrix[:, : self.features]
        return float(np.einsum("ij,ij", r, r))

    def solve(self, ridge: float) -> np.ndarray:
        n = self.features
        if ridge <= 1e-6 * EPSILON**2 * self.energy:  # lost in rounding, so the answer is the one of least norm
            with one_thread():
                return lstsq(self.matrix[:n, :n], self.matrix[:n, n:], cond=4 * EPSILON)[0].T
        r = self.matrix.copy(order="F")
        penalty = np.zeros((n, len(r)), order="F")
        np.fill_diagonal(penalty, np.sqrt(ridge))
        _absorb(r, penalty, triangular=n)
        with one_thread():
            return lapack.dtrtrs(r[:, :n], r[:n, n:], lda=len(r))[0].T


Factor = Gram | Triangle


def factor_for(ridge: float, sample: np.ndarray, rows: int) -> type[Factor]:
    """The cheaper factor that is accurate at this β, judged from a sample of the rows of X."""
    energy = np.einsum("ij,ij", sample, sample) * rows / len(sample)
    return Gram if energy < CONDITION_LIMIT * ridge else Triangle


def _absorb(r: np.ndarray, rows: np.ndarray, triangular: int) -> None:
    """Update R for more rows, of which the last `triangular` are upper triangular. Both are overwritten."""
    block = min(len(r), 16 if len(r) < 600 else 32 if len(r) < 2500 else 64)
    with one_thread():
        lapack.dtpqrt(triangular, block, r, rows, overwrite_a=True, overwrite_b=True)
