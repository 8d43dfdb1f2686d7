"""The successive maxima of a variable: a Poincaré section that needs no equations."""

import numpy as np

MAX_PERIOD = 16
SAME = 1e-3  # two maxima are the same if they differ by less than this share of the variable's range


def maxima(x: np.ndarray) -> np.ndarray:
    """The local maxima of `x` (time), each the top of the parabola through its three samples."""
    peaks = 1 + np.flatnonzero((x[1:-1] > x[:-2]) & (x[1:-1] >= x[2:]))
    before, at, after = x[peaks - 1], x[peaks], x[peaks + 1]
    return at + (after - before) ** 2 / (8 * (2 * at - before - after))


def period(points: np.ndarray, extent: float) -> int | None:
    """After how many of the `points` they repeat; None if they do not. `extent` is the range of the variable."""
    for length in range(1, min(MAX_PERIOD, len(points) // 3) + 1):
        cycles = points[: len(points) - len(points) % length].reshape(-1, length)
        if np.median(np.abs(np.diff(cycles, axis=0)).max(axis=1)) <= SAME * extent:
            return length
    return None
