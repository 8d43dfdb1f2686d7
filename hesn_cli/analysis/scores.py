"""How good forecasts are. Arrays have shape (start, step, variable), and NaN marks a diverged forecast."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Scores:
    steps: int  # that have a truth to be compared with
    valid_steps: np.ndarray  # (start)
    effective_steps: np.ndarray  # (start, variable): the H-ESN paper's effective prediction time
    horizons: list[int]
    mse: np.ndarray  # (start, horizon, variable), over the steps up to the horizon; infinite after divergence
    diverged_at: np.ndarray  # (start): the step, counted from 1, or 0


def score(
    predicted: np.ndarray, truth: np.ndarray, spread: np.ndarray, threshold: float, horizons: list[int] | None = None
) -> Scores:
    lost = np.isnan(predicted[:, :, 0])
    steps = int(leading(~np.isnan(truth[:, :, 0])).min())
    predicted, truth = predicted[:, :steps], truth[:, :steps]
    horizons = sorted({h for h in horizons or [1, 10, 100, 300, 1000, 3000] if h < steps} | {steps})
    errors = np.ascontiguousarray((predicted - truth).transpose(0, 2, 1))
    sums = np.add.reduceat(errors**2, [0, *horizons[:-1]], axis=2).cumsum(axis=2)
    return Scores(
        steps=steps,
        valid_steps=leading(normalised_errors(predicted, truth, spread) <= threshold),
        effective_steps=leading(np.abs(errors) <= threshold * spread[:, None]),
        horizons=horizons,
        mse=np.nan_to_num(sums / horizons, nan=np.inf).transpose(0, 2, 1),
        diverged_at=np.where(lost[:, -1], lost.argmax(axis=1) + 1, 0),
    )


def normalised_errors(predicted: np.ndarray, truth: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """sqrt(mean over variables of ((predicted - true) / σ)²), of shape (start, step)."""
    errors = predicted - truth
    return np.sqrt(np.einsum("ksv,ksv,v->ks", errors, errors, 1 / (len(spread) * spread**2)))


def leading(holds: np.ndarray) -> np.ndarray:
    """The length of the first run of True along the last axis."""
    return np.where(holds.all(axis=-1), holds.shape[-1], holds.argmin(axis=-1))


def log_error(errors: np.ndarray) -> float:
    """A loss for choosing settings: the mean logarithm of the worst error so far.

    Chaos makes errors grow exponentially, so this falls in step with a longer valid time. Unlike
    the valid time, it still tells forecasts apart when they all outlast the rows at hand.
    """
    worst = np.maximum.accumulate(np.clip(errors, 1e-16, 1.0), axis=1)
    return float(np.log(np.nan_to_num(worst, nan=10.0)).mean())
