"""Many results as one cell of a sheet."""

from collections.abc import Sequence

import numpy as np

from hesn_cli.report.terminal import number

Values = Sequence[float] | np.ndarray


def median(values: Values) -> float | None:
    """None, which a sheet shows as a dash, if any value is missing."""
    return None if np.isnan(values).any() else float(np.median(values))


def extent(values: Values) -> str:
    """From the least to the greatest: the spread of a few seeds."""
    return "-" if len(values) < 2 or np.isnan(values).any() else _between(min(values), max(values))


def quartiles(values: Values) -> str:
    return _between(*np.percentile(values, [25, 75]))


def geometric_mean(values: Values) -> np.ndarray:
    """Along the first axis."""
    with np.errstate(divide="ignore"):
        return np.exp(np.log(values).mean(axis=0))


def _between(low: float, high: float) -> str:
    return f"{number(low)} to {number(high)}"
