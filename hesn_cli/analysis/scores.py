"""How good forecasts are. Arrays have shape (start, step, variable).

NaN marks divergence in a forecast, and in the truth a value that was not measured.
"""

from dataclasses import dataclass

import numpy as np

from hesn_cli.data.series import unit_of

# Members share their training rows and so some of their errors: they must agree more closely than the threshold.
AGREEMENT = 0.25


@dataclass(frozen=True, eq=False)
class Scores:
    steps: int  # that have a truth to be compared with
    valid_steps: np.ndarray  # (start)
    effective_steps: np.ndarray  # (start, variable): the H-ESN paper's effective prediction time
    horizons: list[int]
    rmse: np.ndarray  # (start, horizon, variable), over the steps up to the horizon; infinite after divergence
    mae: np.ndarray  # (start, variable), over all the steps
    diverged_at: np.ndarray  # (start): the step, counted from 1, or 0


def score(
    predicted: np.ndarray, truth: np.ndarray, sigma: np.ndarray, threshold: float, horizons: list[int] | None = None
) -> Scores:
    failed = np.isnan(predicted[:, :, 0])
    steps = max(1, truth.shape[1] - int(leading(np.isnan(truth).all(axis=(0, 2))[::-1])))
    predicted, truth = predicted[:, :steps], truth[:, :steps]
    horizons = sorted({h for h in horizons or [1, 10, 100, 300, 1000, 3000] if h < steps} | {steps})
    errors = np.ascontiguousarray((_errors(predicted, truth) / sigma).transpose(0, 2, 1))

    def totals(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, [0, *horizons[:-1]], axis=2, dtype=float).cumsum(axis=2)

    known = ~np.isnan(truth).transpose(0, 2, 1)
    counts = np.array(horizons) if known.all() else totals(known)
    mse = np.nan_to_num(totals(errors**2), nan=np.inf, posinf=np.inf) / np.where(counts, counts, np.nan)
    return Scores(
        steps=steps,
        valid_steps=_confirmed(normalised_errors(predicted, truth, sigma) <= threshold, known.any(axis=1)),
        effective_steps=_confirmed(np.abs(errors) <= threshold, known),
        horizons=horizons,
        rmse=np.sqrt(mse).transpose(0, 2, 1) * sigma,
        mae=np.nan_to_num(np.abs(errors).sum(axis=2), nan=np.inf, posinf=np.inf)
        / np.where(known.any(axis=2), known.sum(axis=2), np.nan)
        * sigma,
        diverged_at=np.where(failed[:, -1], failed.argmax(axis=1) + 1, 0),
    )


def normalised_errors(predicted: np.ndarray, truth: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """sqrt(mean over the measured variables of ((predicted - true) / σ)²), of shape (start, step)."""
    errors, gaps = _errors(predicted, truth) / sigma, np.isnan(truth)
    measured = np.maximum(len(sigma) - gaps.sum(axis=2), 1) if gaps.any() else len(sigma)
    return np.sqrt(np.einsum("...i,...i", errors, errors) / measured)


def _errors(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Zero where there is no truth."""
    errors = predicted - truth
    errors[np.isnan(truth)] = 0
    return errors


def accuracy(estimates: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """MAE, RMSE and R² for each variable of one-step estimates (time, variable), where the truth was measured."""
    known = ~np.isnan(truth)
    unit = unit_of(np.where(known, truth, 0))
    estimates, truth = estimates / unit, truth / unit
    errors, count = _errors(estimates, truth), known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mse, mean = (errors**2).sum(axis=0) / count, np.nansum(truth, axis=0) / count
        variance = np.nansum((truth - mean) ** 2, axis=0) / count
        varies = variance > (1e-12 * mean) ** 2
        return {
            "mae": unit * np.abs(errors).sum(axis=0) / count,
            "rmse": unit * np.sqrt(mse),
            "r2": np.where(varies, 1 - mse / variance, np.nan),
        }


def trusted_steps(between_members: np.ndarray, sigma: np.ndarray, threshold: float) -> np.ndarray:
    """For each start, how long the members of an ensemble agree. It needs no truth."""
    return leading(normalised_errors(between_members, np.zeros_like(between_members), sigma) <= AGREEMENT * threshold)


def _confirmed(holds: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The leading run of `holds`, up to its last step that was measured: a gap proves nothing."""
    if known.all():
        return leading(holds)
    return (np.arange(1, holds.shape[-1] + 1) * (known & np.logical_and.accumulate(holds, axis=-1))).max(axis=-1)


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
