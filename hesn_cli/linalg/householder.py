"""Update a QR factor for more rows."""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from hesn_cli.linalg.routines import tpqrt
from hesn_cli.linalg.threads import in_parallel, one_thread

_LARGE = 600  # columns
_PANEL, _BLOCK = 96, 256


def absorb(r: np.ndarray, rows: np.ndarray, *, triangular: bool = False) -> None:
    """Make `r` the R of [r; rows], where the rows may be upper `triangular`. Both, in Fortran order, change.

    This is LAPACK's dtpqrt. For a large factor its loop is spelt out, so that threads can share
    the trailing columns in blocks that do not depend on their number.
    """
    columns = len(r)
    if columns < _LARGE:
        block = min(columns, 16)
        t, work = np.empty((block, columns), order="F"), np.empty(block * columns)
        with one_thread():
            tpqrt(len(rows), columns, len(rows) * triangular, block, r, rows, t, work, 0)
        return
    with one_thread():
        for first in range(0, columns, _PANEL):
            end = min(first + _PANEL, columns)
            top, below = r[first:end], rows[: end if triangular else None]
            panel, t, _ = lapack.dgeqrt(end - first, np.vstack([top[:, first:end], below[:, first:end]]))
            top[:, first:end] = np.triu(panel[: end - first])
            in_parallel(
                [partial(_reflect, panel[end - first :], t, top, below, at) for at in range(end, columns, _BLOCK)]
            )


def _reflect(v: np.ndarray, t: np.ndarray, top: np.ndarray, below: np.ndarray, first: int) -> None:
    """Apply I - [I; V] Tᵀ [I; V]ᵀ to one block of columns. Transposed, to suit numpy's C order."""
    top, below = top[:, first : first + _BLOCK].T, below[:, first : first + _BLOCK].T
    change = (top + below @ v) @ np.triu(t)
    top -= change
    below -= change @ v.T
