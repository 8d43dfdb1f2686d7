"""`ridge: auto`. For a model that runs free, stability sets the best β, so free runs choose it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hesn_cli import progress
from hesn_cli.analysis.scores import log_error, normalised_errors
from hesn_cli.analysis.windows import Windows
from hesn_cli.data.series import Samples, spread
from hesn_cli.linalg.factors import EPSILON
from hesn_cli.linalg.threads import in_parallel
from hesn_cli.network.member import Member

STARTS = 16
MAX_HORIZON = 500


def validation_rows(rows: int) -> int:
    """How many of the training rows after the washout are set aside: a fifth, within reason."""
    return min(rows // 5, 8 * MAX_HORIZON)


@dataclass(frozen=True)
class Validation:
    samples: Samples
    first: int  # the first row that no candidate has learnt
    washout: int
    runs_free: bool

    def best_ridge(self, model_at: Callable[[float], Member], energy: float, *, side_by_side: bool) -> float:
        """Candidates that are tried `side_by_side` each hold a copy of the factor."""
        losses = dict.fromkeys(_candidates(energy, self.runs_free), math.inf)
        loss = self._free_run_loss() if self.runs_free else self._one_step_loss()

        def attempt(*betas: float) -> None:
            for beta in betas:
                losses[beta] = loss(model_at(beta))
                advance(1)

        with progress.task("Choosing the ridge", len(losses)) as advance, progress.muted():
            in_parallel([partial(attempt, beta) for beta in losses] if side_by_side else [partial(attempt, *losses)])
        good_enough = min(losses.values()) + (0.02 if self.runs_free else 0.0005)
        return max(beta for beta in losses if losses[beta] <= good_enough)  # of near ties, the largest is the safest

    def _free_run_loss(self) -> Callable[[Member], float]:
        u, end = self.samples.inputs, len(self.samples)
        windows = Windows.spread(self.first, end, STARTS, min(MAX_HORIZON, (end - self.first) // 2), self.washout)
        histories, truth, sigma = windows.histories(u), windows.truth(self.samples.targets), spread(u)
        return lambda model: log_error(normalised_errors(model.run_free(histories, windows.steps), truth, sigma))

    def _one_step_loss(self) -> Callable[[Member], float]:
        truth = self.samples.targets[self.first :]

        def loss(model: Member) -> float:
            estimates = model.estimate(self.samples.inputs, self.first, len(self.samples), self.washout)
            return math.log(np.nansum(np.abs(estimates - truth) / model.coding.outputs.spread) + 1e-300)

        return loss


def _candidates(energy: float, runs_free: bool) -> list[float]:
    """Every second power of ten, from heavy smoothing down to the rounding error of the features."""
    energy = max(energy, 1e-200)
    top = 2 * math.floor(math.log10(energy * (1e-3 if runs_free else 100)) / 2)
    return [float(f"1e{power}") for power in range(top, top - 50, -2) if 10.0**power > 1e-3 * EPSILON**2 * energy]
