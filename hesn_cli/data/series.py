"""A series, and the checks that every array of samples passes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hesn_cli.errors import InputError
from hesn_cli.streams import Stream


@dataclass(frozen=True)
class Series:
    u: np.ndarray  # (time, variable), clean and in the data's own units
    dt: float
    names: tuple[str, ...]
    checksum: str | None = None  # of the file that it was read from

    def observed(self, noise: float, seed: int) -> np.ndarray:
        """What the model sees. A row's noise does not depend on the length of the series."""
        if not noise:
            return self.u
        return self.u + Stream.MEASUREMENT_NOISE.of(seed).normal(0, noise, self.u.shape)


def spread(u: np.ndarray) -> np.ndarray:
    """Each variable's standard deviation. A constant gets its own size, or 1, so that it can divide."""
    variables = np.ascontiguousarray(u.T) if u.shape[1] < 16 else u.T  # numpy is slow along a short last axis
    constant = np.ptp(variables, axis=1) == 0
    return np.where(constant, np.abs(u[0]) + (u[0] == 0), variables.std(axis=1))


def as_numbers(values: Any, what: str) -> np.ndarray:
    """An array of finite float64, or an error that says where it is not."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex; give real and imaginary parts as two variables")
        array = np.ma.filled(values.astype(float), np.nan) if np.ma.isMA(values) else np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} should hold real numbers ({error}).") from None
    if not (usable := np.abs(array) < 1e150).all():  # squares must not overflow
        index = np.argwhere(~usable)[0].tolist()
        raise InputError(f"{what} holds {array[tuple(index)]} at index {index}. Remove it, or fill it from the past.")
    return array


def as_samples(values: Any, what: str) -> np.ndarray:
    """An array of shape (time, variable), where a 1-D array is one variable."""
    u = as_numbers(values, what)
    if u.ndim not in (1, 2) or not u.size:
        raise InputError(f"{what} has shape {u.shape}, but should have shape (time, variable) or (time,).")
    return np.ascontiguousarray(u.reshape(len(u), -1))
