"""What a network reads and writes, given data in its own units: scaled values, or scaled changes."""

from dataclasses import dataclass

import numpy as np

from hesn_cli.config.schema import Training
from hesn_cli.data.series import Samples, spread
from hesn_cli.errors import InputError
from hesn_cli.network.scaling import Scaling

_BLOCKS = 10


@dataclass(frozen=True, eq=False)
class Coding:
    inputs: Scaling
    outputs: Scaling
    own: np.ndarray  # (output): the input that is the same variable, or -1
    differenced: np.ndarray  # (input): whether the network sees its changes
    lead: int

    def __post_init__(self) -> None:
        sides = (self.inputs, self.differenced), (self.outputs, self.own)
        fitting = all(array.shape == like.shape for scaling, like in sides for array in vars(scaling).values())
        if not (fitting and self.lead > 0 and -1 <= self.own.min() <= self.own.max() < len(self.differenced)):
            raise InputError("the inputs, the outputs and their scaling do not fit together")

    @classmethod
    def of(cls, samples: Samples, training: Training, lead: int, pooled: bool = False) -> "Coding":
        u, standardise = samples.inputs, training.scale == "standard"
        differenced = wanders(u) if training.difference == "auto" else np.zeros(u.shape[1], bool)
        if training.difference is True:
            differenced = wanders(u) | np.isin(np.arange(u.shape[1]), samples.own)
        differenced[:] = differenced.all() if pooled else differenced
        inputs = Scaling.of(_changes(u, differenced), standardise, pooled)
        coding = cls(inputs, Scaling.of(np.zeros((1, len(samples.own))), False), samples.own, differenced, lead)
        if coding.is_closed:
            return cls(inputs, inputs, samples.own, differenced, lead)
        wanted = coding.wanted(samples)
        if not len(wanted := wanted[~np.isnan(wanted).any(axis=1)]):
            raise InputError("no training row has a value for every target.", "data.targets")
        return cls(inputs, Scaling.of(wanted, standardise, pooled), samples.own, differenced, lead)

    @property
    def is_closed(self) -> bool:
        """Whether the outputs are the next inputs, so that the network can run free."""
        return self.lead == 1 and np.array_equal(self.own, np.arange(len(self.differenced)))

    def read(self, u: np.ndarray) -> np.ndarray:
        """The network's input for `u` (..., time, input)."""
        return self.inputs.inward(_changes(u, self.differenced))

    def wanted(self, samples: Samples) -> np.ndarray:
        """The right output after reading each row but the last `lead`."""
        return self.outputs.inward(samples.targets[self.lead :] - self._levels(samples.inputs[: -self.lead]))

    def estimates(self, outputs: np.ndarray, u: np.ndarray) -> np.ndarray:
        """The targets `lead` rows after each row of `u`, from the outputs (time, output) after reading it."""
        return outputs * self.outputs.scale + self.outputs.offset + self._levels(u)

    def forecasts(self, outputs: np.ndarray, last: np.ndarray) -> np.ndarray:
        """(start, step, variable) from a free run's outputs (step, variable, start) after the rows `last`."""
        v = self.outputs.outward(outputs)
        if (changes := self.differenced).any():
            v[:, :, changes] = last[:, None, changes] + v[:, :, changes].cumsum(axis=1)
        return v

    def limits(self, within: np.ndarray) -> np.ndarray:
        """The least and greatest output for levels `within` (2, variable). Changes have no limits."""
        return np.where(self.differenced, [[-np.inf], [np.inf]], self.outputs.inward(within))

    def _levels(self, u: np.ndarray) -> np.ndarray | float:
        relative = self.differenced[self.own] & (self.own >= 0)
        return u[:, self.own] * relative if relative.any() else 0.0


def wanders(u: np.ndarray) -> np.ndarray:
    """Which variables trend, or drift like a random walk. Their future levels lie where a reservoir knows nothing."""
    if len(u) < 10 * _BLOCKS:
        return np.zeros(u.shape[1], bool)
    variables = np.ascontiguousarray((u[: len(u) - len(u) % _BLOCKS] / spread(u)).T)
    means = variables.reshape(len(variables), _BLOCKS, -1).mean(axis=2)
    slow = means.var(axis=1) > 0.6 * variables.var(axis=1)  # most of the variance lies between long blocks of rows
    for index in np.flatnonzero(slow):
        steps, rises = np.diff(variables[index]), np.diff(means[index])
        trends = abs(rises.sum()) > 0.9 * np.abs(rises).sum()
        rough = np.diff(steps).var() > steps.var()  # unlike a smooth orbit, of which only a little has been seen
        slow[index] = (trends or rough) and len(np.unique(variables[index])) > 2  # not a switch or a category
    return slow


def _changes(u: np.ndarray, which: np.ndarray) -> np.ndarray:
    return np.where(which, np.diff(u, axis=-2, prepend=u[..., :1, :]), u) if which.any() else u
