"""Which of a model's negative Lyapunov exponents is that of the direction in which its attractor is layered.

A model has more variables than the system that it learnt, and so more exponents. The extra ones say how it returns to
the attractor from where the data never go. The attractor has no thickness in their directions, which tells them
apart: Bryant, Brown and Abarbanel (1990), Lyapunov exponents from observed time series, Physical Review Letters 65.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree

NEIGHBOURS = 100
DEGREE = 3  # of the polynomial that stands for one curved sheet

# The thickness of a neighbourhood, as a share of its size. Below the first, what is left of its curvature hides the
# layers. Above the second, it fills a further direction, and is no stack of sheets.
THINNEST, THICKEST = 0.01, 0.3
# The vector that leads from sheet to sheet explains at least this share of the thickness that earlier vectors leave.
# If none does, the attractor is thick in several directions, as with a delay equation, and no one vector is picked.
EXPLAINED = 0.8


def layered_direction(library: np.ndarray, points: np.ndarray, tangents: np.ndarray, sheet: int) -> int | None:
    """The index of the Lyapunov vector that leads from one sheet of the attractor to the next; None if unclear.

    Near each point, a sheet is fitted to the neighbours, and what it leaves is the thickness. With r_k the part of that
    which lies outside the span of the first k vectors, the answer is the vector with the least r_k / r_(k-1).

    Parameters
    ----------
    library : (state, coordinate), many states on the attractor
    points : (point, coordinate), those at which the vectors are known
    tangents : (point, coordinate, vector), with the fastest growing vector first
    sheet : the number of directions along a sheet: those that expand, and that of the flow
    """
    clouds = library[KDTree(library).query(points, NEIGHBOURS)[1]]
    thicknesses, outside = [], []
    for cloud, vectors in zip(clouds - clouds.mean(axis=1, keepdims=True), tangents, strict=True):
        off_sheet = _off_sheet(cloud, sheet)
        total = (off_sheet**2).sum()
        inside = np.cumsum(((off_sheet @ np.linalg.qr(vectors)[0]) ** 2).sum(axis=0))
        thicknesses.append(np.sqrt(total / (cloud**2).sum()))
        outside.append(np.sqrt(np.maximum(1 - inside / total, 1e-12)))
    left = np.median(outside, axis=0)
    ratios = left[sheet:] / left[sheet - 1 : -1]
    if not (len(ratios) and THINNEST < np.median(thicknesses) < THICKEST and ratios.min() < 1 - EXPLAINED):
        return None
    return sheet + int(ratios.argmin())


def _off_sheet(cloud: np.ndarray, sheet: int) -> np.ndarray:
    """What a polynomial in its `sheet` leading directions leaves of a neighbourhood (neighbour, coordinate)."""
    along = np.column_stack([np.ones(len(cloud)), np.linalg.svd(cloud, full_matrices=False)[0][:, :sheet]])
    monomials = [along[:, factors].prod(axis=1) for factors in combinations_with_replacement(range(sheet + 1), DEGREE)]
    basis = np.linalg.qr(np.column_stack(monomials))[0]
    return cloud - basis @ (basis.T @ cloud)
