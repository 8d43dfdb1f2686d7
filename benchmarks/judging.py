"""Where forecasts start, and how they are judged. Series are (time, variable), forecasts (start, step, variable)."""

import numpy as np

from hesn_cli.analysis import scores
from hesn_cli.analysis.origins import spread_origins

THRESHOLD = 0.4  # the error, in standard deviations, that ends the valid time
LONG_RUN = 1000  # Lyapunov times
RUNAWAY_DISTANCE = 3  # times that of the training row which is farthest from the mean
RANGE_MARGIN, VARIABILITY_MARGIN = 0.15, 0.2


def held_out_starts(u: np.ndarray, training: int, count: int, steps: int) -> np.ndarray:
    """The first rows of up to `count` forecasts, evenly spaced after the `training` rows."""
    return spread_origins([(training, len(u))], count, steps)


def before(u: np.ndarray, starts: np.ndarray, rows: int) -> np.ndarray:
    return after(u, starts - rows, rows)


def after(u: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
    return u[starts[:, None] + np.arange(steps)]


def valid_steps(forecasts: np.ndarray, truth: np.ndarray, training: np.ndarray) -> float:
    """The median over the starts."""
    return float(np.median(scores.score(forecasts, truth, training.std(axis=0), THRESHOLD).valid_steps))


def ran_away(run: np.ndarray, training: np.ndarray) -> bool:
    """Not finite, or far from the data. hesn returns NaN for a run that froze, so those count too."""
    mean = training.mean(axis=0)
    limit = RUNAWAY_DISTANCE * np.abs(training - mean).max(axis=0)
    return not (np.abs(run - mean) <= limit).all()


def on_attractor(run: np.ndarray, u: np.ndarray) -> bool:
    """Near the data's range throughout, and in its last tenth about as variable as the data."""
    margin = RANGE_MARGIN * np.ptp(u, axis=0)
    inside = ((run >= u.min(axis=0) - margin) & (run <= u.max(axis=0) + margin)).all()
    variability = run[-len(run) // 10 :].std(axis=0).mean() / u.std(axis=0).mean()
    return bool(inside and abs(variability - 1) < VARIABILITY_MARGIN)
