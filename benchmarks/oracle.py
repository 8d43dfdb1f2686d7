"""Forecasts by one who knows the equations and the noise: an extended Kalman filter, and then a free run."""

import numpy as np

from benchmarks.equations import Flow

NUDGE = 1e-6  # for the Jacobian, by finite differences
# The variance that each step adds, as a share of the noise's. The equations are exact, so next to none is best,
# until the noise is so strong that a filter which trusts its linearisation loses the state.
DOUBTS = (1e-8, 1e-3)


def forecast(flow: Flow, histories: np.ndarray, guesses: np.ndarray, noise: np.ndarray, doubt: float) -> np.ndarray:
    """The whole state (start, step, variable) after each history.

    Parameters
    ----------
    histories : (start, time, measured variable). The measured variables are the first ones
    guesses : (start, variable): the state one row before each history, wrong by about `noise`
    noise : (variable): its standard deviation
    doubt : one of DOUBTS
    """
    measured, variance = histories.shape[2], np.diag(noise**2)
    states, covariance = guesses, np.tile(variance, (len(guesses), 1, 1))
    for row in histories.swapaxes(0, 1):
        states, jacobian = _step(flow, states)
        covariance = jacobian @ covariance @ jacobian.mT + doubt * variance
        gain = covariance[:, :, :measured] @ np.linalg.inv((covariance + variance)[:, :measured, :measured])
        states = states + np.einsum("sij,sj->si", gain, row - states[:, :measured])
        covariance = covariance - gain @ covariance[:, :measured]
        covariance = (covariance + covariance.mT) / 2  # against rounding
    return flow.run(states, flow.steps)


def _step(flow: Flow, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states one row later, and their Jacobians."""
    later = flow.run(states, 1)[:, 0]
    nudged = [flow.run(states + nudge, 1)[:, 0] for nudge in NUDGE * np.eye(states.shape[1])]
    return later, (np.stack(nudged, axis=2) - later[:, :, None]) / NUDGE
