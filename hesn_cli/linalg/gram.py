"""Update a Gram matrix and take its Cholesky factor, on several threads and to the same bits on any number.

Matrices are upper triangles in Fortran order.
"""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy.linalg import blas, lapack

from hesn_cli.linalg.routines import gemm, syrk
from hesn_cli.linalg.threads import in_parallel, one_thread, threaded_syrk_is_repeatable

SMALL, LARGE = 500, 2000  # columns
_BLOCK = 128


def add(gram: np.ndarray, rows: np.ndarray, sign: float = 1.0) -> None:
    """gram += sign rowsᵀ rows"""
    x, size = np.ascontiguousarray(rows).T, len(gram)
    assert len(x) == size

    def panel(first: int, end: int) -> None:
        own = x[first:end]
        gemm(b"N", b"T", first, len(own), len(rows), sign, x, own, 1.0, gram[:, first:end])
        syrk(b"U", b"N", len(own), len(rows), sign, own, 1.0, gram[first:, first:end])

    if size < SMALL:
        with one_thread():
            syrk(b"U", b"N", size, len(rows), sign, x, 1.0, gram)
        return
    if size >= LARGE and threaded_syrk_is_repeatable():
        return panel(0, size)
    # BLAS's own threads spin long after their work is done, which would hold up whatever follows a small job.
    panels = 4
    edges = [24 * round(size * (index / panels) ** 0.5 / 24) for index in range(panels)]  # equal areas
    in_parallel([partial(panel, first, end) for first, end in pairwise([*edges, size])])


def factorise(gram: np.ndarray) -> bool:
    """Make `gram` its Cholesky factor. False if it is not positive definite."""
    for first in range(0, len(gram), _BLOCK):
        own, rest = slice(first, first + _BLOCK), slice(first + _BLOCK, None)
        with one_thread():
            gram[own, own], failed = lapack.dpotrf(gram[own, own])
            if failed or not gram[own, rest].size:
                break
            gram[own, rest] = right = blas.dtrsm(1.0, gram[own, own], gram[own, rest].T, side=1).T
        add(gram[rest, rest], right, -1.0)
    return not failed
