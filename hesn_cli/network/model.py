"""A fitted model: one network, or an ensemble of them whose forecasts are averaged."""

import logging
import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hesn_cli.config.schema import Gain
from hesn_cli.data.series import as_numbers, as_samples
from hesn_cli.errors import InputError
from hesn_cli.machine import require_memory
from hesn_cli.network.coding import Coding
from hesn_cli.network.member import Member
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.network.smoothing import filtered

log = logging.getLogger(__name__)

MIN_WASHOUT = 20


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    members: tuple[Member, ...]
    washout: int = 0
    last_rows: np.ndarray | None = None  # the end of the training rows, for a forecast that is given no history

    def __post_init__(self) -> None:
        if (
            len({(member.reservoir.variables, len(member.coding.own), member.coding.lead) for member in self.members})
            != 1
        ):
            raise InputError("the members of the model do not fit together")

    def __repr__(self) -> str:
        size = f"{len(self.members)} x " * (len(self.members) > 1) + f"{self.reservoir.nodes} nodes"
        return f"<hesn.Model: {self.reservoir.variables} inputs, {size}, ridge {self.ridge:g}>"

    @property
    def reservoir(self) -> Reservoir:
        """The first member's, as are the next three."""
        return self.members[0].reservoir

    @property
    def coding(self) -> Coding:
        return self.members[0].coding

    @property
    def readout(self) -> np.ndarray:
        return self.members[0].readout

    @property
    def ridge(self) -> float:
        return self.members[0].ridge

    @cached_property
    def history_rows(self) -> int:
        """The fewest rows of history from which this model forecasts. It is never more than the washout, or 20."""
        return max(member.rows_to_forget(max(self.washout, MIN_WASHOUT)) for member in self.members)

    def forecast(
        self, history: ArrayLike, steps: int, *, gain: Gain = 1.0, within: ArrayLike | None = None
    ) -> np.ndarray:
        """Synchronise on `history`, and return the `steps` samples that follow it.

        `history` has shape (time, variable), (start, time, variable) or, for one variable, (time,).
        The result is shaped alike. A forecast that diverges is NaN from that step on.
        For a noisy history, a `gain` below 1 blends its second half with the model's own predictions,
        and "kalman" filters it. The forecast is kept to the range of the rows `within`, if they are given.
        """
        histories, shape = self._checked(history, steps)
        forecasts, _ = self.run_free(histories, operator.index(steps), gain, within)
        if (lost := np.isnan(forecasts[:, :, 0])).any():
            log.warning(
                "%d of %d forecasts diverged, the first at step %d. They are NaN from there on.",
                *(lost[:, -1].sum(), len(lost), lost.any(axis=0).argmax() + 1),
            )
        return forecasts.reshape(shape)

    def spread(
        self, history: ArrayLike, steps: int, *, gain: Gain = 1.0, within: ArrayLike | None = None
    ) -> np.ndarray:
        """For an ensemble: the standard deviation between the members' forecasts, shaped as `forecast` is."""
        histories, shape = self._checked(history, steps)
        if (spread := self.run_free(histories, operator.index(steps), gain, within)[1]) is None:
            raise InputError("a single network has no spread. Fit with model.ensemble above 1.")
        return spread.reshape(shape)

    def predict(self, u: ArrayLike) -> np.ndarray:
        """Read `u` (time, input) from rest. Row t of the result (time, target) estimates row t + lead."""
        samples = as_samples(u, "u")
        if samples.shape[1] != self.reservoir.variables:
            raise InputError(f"u has shape {samples.shape}, but this model needs (time, {self.reservoir.variables}).")
        return np.mean([member.predict(samples) for member in self.members], axis=0)

    def estimate(self, u: np.ndarray, first: int, end: int, washout: int) -> np.ndarray:
        return np.mean([member.estimate(u, first, end, washout) for member in self.members], axis=0)

    def run_free(
        self, histories: np.ndarray, steps: int, gain: Gain = 1.0, within: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The mean forecast of the members that stay bounded, and the spread, which is NaN once one does not."""
        if not self.coding.is_closed:
            raise InputError("this model cannot run free: it does not predict all of its inputs one step ahead.")
        if gain != "kalman" and (isinstance(gain, str) or not 0 < gain <= 1):
            raise InputError(f"gain is {gain!r}, but should be 'kalman', or above 0 and at most 1.")
        starts, _, variables = histories.shape
        limits = None if within is None else _range_of(as_samples(within, "within"), variables)
        require_memory(
            8.0 * (starts * (len(self.members) + 3) + 16) * steps * variables, "the forecasts", "forecast.steps"
        )

        def forecasts(member: Member) -> np.ndarray:
            if gain == "kalman":
                return member.run_free(filtered(member, histories), steps, within=limits)
            return member.run_free(histories, steps, gain, limits)

        if len(self.members) == 1:
            return forecasts(self.members[0]), None
        each = np.stack([forecasts(member) for member in self.members])
        bounded = ~np.isnan(each[:, :, -1:, :1])
        counted = bounded | ~bounded.any(axis=0)
        return each.mean(axis=0, where=counted), each.std(axis=0, ddof=1)

    def _checked(self, history: ArrayLike, steps: int) -> tuple[np.ndarray, tuple[int, ...]]:
        """The histories as (start, time, variable), and the shape that the caller expects back."""
        u, variables = as_numbers(history, "history"), self.reservoir.variables
        if not (1 <= u.ndim <= 3 and u.size and (u.shape[-1] if u.ndim > 1 else 1) == variables):
            raise InputError(
                f"history has shape {u.shape}, but this model needs (time, {variables}) or (start, time, {variables})."
            )
        if not hasattr(steps, "__index__") or steps < 1:
            raise InputError(f"steps is {steps!r}, but should be an int, 1 or more.")
        rows = u.shape[1] if u.ndim == 3 else len(u)
        if rows < max(self.washout, MIN_WASHOUT) and rows < self.history_rows:
            raise InputError(f"history has {rows} rows, but this model needs {self.history_rows} to synchronise.")
        return (u, (len(u), steps, variables)) if u.ndim == 3 else (u.reshape(1, len(u), -1), (steps, *u.shape[1:]))


def _range_of(rows: np.ndarray, variables: int) -> np.ndarray:
    if rows.shape[1] != variables:
        raise InputError(f"within has shape {rows.shape}, but this model needs (time, {variables}).")
    return np.array([rows.min(axis=0), rows.max(axis=0)])
