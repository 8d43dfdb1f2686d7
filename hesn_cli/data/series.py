"""A series, and the checks that every array of samples passes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hesn_cli.errors import InputError
from hesn_cli.streams import Stream


@dataclass(frozen=True, eq=False)
class Times:
    name: str
    values: np.ndarray  # numbers, or datetime64
    utc: bool = False


@dataclass(frozen=True, eq=False)
class Samples:
    """What a network learns from."""

    inputs: np.ndarray  # (time, input)
    targets: np.ndarray  # (time, target); NaN where a value was not measured
    own: np.ndarray  # (target): the input that is the same variable, or -1

    @classmethod
    def of(cls, u: np.ndarray) -> "Samples":
        return cls(u, u, np.arange(u.shape[1]))

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice) -> "Samples":
        return Samples(self.inputs[rows], self.targets[rows], self.own)


@dataclass(frozen=True, eq=False)
class Series:
    u: np.ndarray  # (time, variable), clean and in the data's own units
    dt: float
    names: tuple[str, ...]  # a text column has a variable "column=category" for each category
    inputs: list[int]
    targets: list[int]
    categories: dict[str, list[str]] = field(default_factory=dict)  # by text column
    filled: np.ndarray | None = None  # (time, variable): where `u` repeats an earlier value
    times: Times | None = None
    checksum: str | None = None  # of the files that it was read from
    covariates: list[int] = field(default_factory=list)  # variables that are known in advance; none is an input
    breaks: tuple[int, ...] = ()  # the rows, after 0, at which a new recording begins
    labels: tuple[str, ...] = ()  # if there are several: each recording's file, or its value of data.recording

    @property
    def target_names(self) -> list[str]:
        return [self.names[target] for target in self.targets]

    def observed(self, noise: float, seed: int) -> np.ndarray:
        """What the model sees. A row's noise does not depend on the length of the series."""
        if not noise:
            return self.u
        return self.u + Stream.MEASUREMENT_NOISE.of(seed).normal(0, noise, self.u.shape)

    def samples(self, targets: list[int], noise: float = 0.0, seed: int = 0) -> Samples:
        u = self.observed(noise, seed)
        wanted = take(u, targets)
        if self.filled is not None:
            wanted = np.where(take(self.filled, targets), np.nan, wanted)
        place = {variable: index for index, variable in enumerate(self.inputs)}
        return Samples(take(u, self.inputs), wanted, np.array([place.get(target, -1) for target in targets]))

    def sigma(self, training_rows: int) -> np.ndarray:
        """The unit of every normalised error: each target's standard deviation over the training rows."""
        return spread(take(self.u[:training_rows], self.targets))

    @property
    def truth(self) -> np.ndarray:
        """The clean targets; NaN where they were filled in."""
        return self.samples(self.targets).targets


def take(u: np.ndarray, variables: Sequence[int]) -> np.ndarray:
    """Some variables, along the last axis; with no copy if they are all of them."""
    return u if list(variables) == list(range(u.shape[-1])) else u.take(variables, axis=-1)


def find_columns(wanted: Sequence[int | str], names: Sequence[str], key: str) -> list[int]:
    """Positions for names, in any letter case, and for numbers from 1."""
    positions = {name.casefold(): index for index, name in enumerate(names)} | {name: i for i, name in enumerate(names)}
    found = []
    for name in wanted:
        position = positions.get(str(name), positions.get(str(name).strip().casefold()))
        if isinstance(name, int) and name <= len(names):
            position = name - 1
        if position is None:
            known = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
            raise InputError(f"{key} has {name!r}, but the {len(names)} columns are: {known}.", key)
        found.append(position)
    return list(dict.fromkeys(found))


def spread(u: np.ndarray) -> np.ndarray:
    """Each variable's standard deviation. A constant gets its own size, or 1, so that it can divide."""
    variables = np.ascontiguousarray(u.T) if u.shape[1] < 16 else u.T  # numpy is slow along a short last axis
    low, high = variables.min(axis=1), variables.max(axis=1)
    unit = unit_of(np.array([low, high]))
    return np.where(low == high, np.abs(low) + (low == 0), unit * (variables / unit[:, None]).std(axis=1))


def unit_of(u: np.ndarray) -> np.ndarray:
    """A power of two of each variable's size. Dividing by it is exact, and keeps squares from underflowing."""
    return np.ldexp(1.0, np.frexp(np.abs(u).max(axis=0, initial=0))[1])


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
