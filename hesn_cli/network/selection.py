"""`ridge: auto`. The best β is set by the stability of the closed loop, so it is chosen by free runs."""

import math
from collections.abc import Callable

import numpy as np

from hesn_cli import progress
from hesn_cli.analysis.scores import log_error, normalised_errors
from hesn_cli.analysis.windows import Windows
from hesn_cli.network.model import Model
from hesn_cli.network.ridge import EPSILON

STARTS = 16
MAX_HORIZON = 500


def validation_rows(rows: int) -> int:
    """How many of the training rows after the washout are set aside: a fifth, within reason."""
    return min(rows // 5, 8 * MAX_HORIZON)


def choose_ridge(model_at: Callable[[float], Model], energy: float, u: np.ndarray, split: int, washout: int) -> float:
    """The β whose model, fitted before row `split`, best forecasts the rows from there on."""
    windows = Windows.spread(split, len(u), STARTS, min(MAX_HORIZON, (len(u) - split) // 2), washout)
    histories, truth = windows.histories(u), windows.truth(u)
    candidates = _candidates(energy)
    losses = []
    with progress.task("Choosing the ridge", len(candidates)) as advance, progress.muted():
        for beta in candidates:
            model = model_at(beta)
            losses.append(
                log_error(normalised_errors(model.run_free(histories, windows.steps), truth, model.scaling.spread))
            )
            advance(1)
    return candidates[int(np.argmin(losses))]


def _candidates(energy: float) -> list[float]:
    """Every second power of ten, from heavy smoothing down to the rounding error of the features."""
    top = 2 * math.floor(math.log10(max(energy, 1e-200) * 1e-3) / 2)
    return [float(f"1e{power}") for power in range(top, top - 40, -2) if 10.0**power > 1e-3 * EPSILON**2 * energy]
