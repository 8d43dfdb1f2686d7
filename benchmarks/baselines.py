"""Simple forecasts of one variable. They are apart from hesn's own, so that no change to hesn moves the yardstick."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MATCHED_ROWS = 5
MAX_LAGS, ROWS_PER_LAG = 30, 6


def last_value(u: np.ndarray, steps: int) -> np.ndarray:
    return np.full(steps, u[-1])


def closest_match(u: np.ndarray, steps: int) -> np.ndarray:
    """Copy what followed the stretch that is most like the last rows."""
    stretches = sliding_window_view(u[:-steps], MATCHED_ROWS)
    first = MATCHED_ROWS + ((stretches - u[-MATCHED_ROWS:]) ** 2).sum(axis=1).argmin()
    return u[first : first + steps]


def autoregression(training: np.ndarray, histories: list[np.ndarray], steps: int) -> np.ndarray:
    """Least squares with an intercept, run forward from each history: (history, step)."""
    lags = min(MAX_LAGS, len(training) // ROWS_PER_LAG)
    past = sliding_window_view(training[:-1], lags)
    weights = np.linalg.lstsq(np.column_stack([past, np.ones(len(past))]), training[lags:])[0]
    rows = np.array([history[-lags:] for history in histories])
    for _ in range(steps):
        rows = np.column_stack([rows, rows[:, -lags:] @ weights[:-1] + weights[-1]])
    return rows[:, lags:]
