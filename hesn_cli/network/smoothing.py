"""Take measurement noise out of rows by finding the orbit of a fitted model that passes closest to them.

This is a fixed-lag ensemble Kalman smoother (Evensen and van Leeuwen 2000), with the deterministic
update of Sakov and Oke (2008). Each row replaces the runs by mixtures of them, and the same
mixtures correct the rows before it.
"""

import numpy as np

from hesn_cli import progress
from hesn_cli.data.recordings import Histories
from hesn_cli.errors import InputError
from hesn_cli.linalg.threads import one_thread
from hesn_cli.network.network import Network
from hesn_cli.network.workspace import Workspace
from hesn_cli.streams import Stream

RUNS = 16  # must outnumber the directions in which errors grow
LAG = 25  # rows that a later one still corrects
DOUBT = 0.04  # what the model is taken to miss in a step, as a share of the noise


def filtered(network: Network, histories: Histories) -> Histories:
    """Each history (time, variable) smoothed on its own, except for variables that the model cannot follow."""
    if network.preprocessor.differenced.any():
        raise InputError("a Kalman filter needs levels, but the model reads changes. Give a number.", "forecast.gain")
    if (rows := histories.inputs.shape[1]) < 2 * LAG:
        raise InputError(f"a Kalman filter needs {2 * LAG} rows of history, not {rows}.", "forecast.gain")
    from hesn_cli.data.denoising import denoised, noise_in

    cleaned = histories.inputs.copy()
    with progress.task("Filtering the histories", len(cleaned)) as advance, progress.muted():
        for history in cleaned:
            noise = noise_in(history, denoised(history))
            orbit = smoothed(network, history, noise, rows // 4, Stream.SMOOTHING.of(0))
            np.copyto(history, orbit, where=followed(orbit, history, noise))
            advance(1)
    return Histories(cleaned, histories.covariates)


def followed(orbit: np.ndarray, u: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Which variables the model kept track of."""
    return np.mean(((u - orbit) / noise) ** 2, axis=0) < 4


def smoothed(
    network: Network, u: np.ndarray, noise: np.ndarray, washout: int, random: np.random.Generator
) -> np.ndarray:
    """`noise` is each variable's standard deviation. The first `washout` rows stay. NaN if the model diverges."""
    scaling, reservoir = network.preprocessor.inputs, network.reservoir
    rows, noise = scaling.transform(u), (noise / scaling.scale)[:, None]
    state, features = Workspace(reservoir, RUNS), np.empty((RUNS * reservoir.windows, reservoir.features))
    remembers, recent = reservoir.memory != 1, np.zeros((LAG, len(noise), RUNS))

    def scatter() -> np.ndarray:
        draws = noise * random.standard_normal((len(noise), RUNS))
        return draws - draws.mean(axis=1, keepdims=True)

    state.drive(rows[: washout - 1, :, None].repeat(RUNS, axis=2))
    runs = rows[washout - 1, :, None] + scatter()
    with one_thread(), progress.task("Cleaning the rows", len(rows) - washout) as advance:
        for time in range(washout, len(rows)):
            state.drive(runs[None], features)
            recent[time % LAG] = runs = network.read_out(features)[:, 0].T
            if not np.abs(misses := (runs - rows[time, :, None]) / noise).max() < 1e6:
                return np.full_like(u, np.nan)
            mixture = _mixture(misses)
            recent = recent @ mixture
            if remembers:
                state.x[:] = mixture.T @ state.x
            times = np.arange(max(washout, time - LAG + 1), time + 1)
            rows[times] = recent.mean(axis=2)[times % LAG]
            runs = recent[time % LAG] + DOUBT * scatter()
            advance(1)
    return rows * scaling.scale + scaling.offset


def _mixture(misses: np.ndarray) -> np.ndarray:
    """The matrix that turns runs into better ones, given by how many deviations each misses a row (variable, run)."""
    identity, mean = np.eye(RUNS), misses.mean(axis=1, keepdims=True)
    anomalies = misses - mean
    overlap = anomalies.T @ anomalies
    return identity - np.linalg.solve((RUNS - 1) * identity + overlap, anomalies.T @ mean + overlap / 2)
