"""Whether a long free run has the statistics of the data, long after it has stopped following them step by step."""

from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

BLOCKS = 8  # into which each recording is cut. Four of them are set against the other four, in every possible way
MIN_ROWS = 50 * BLOCKS
MAX_SEGMENT = 1024  # rows in each Fourier transform
MAX_COORDINATES = 3
ROWS_PER_CELL = 10  # that half of the data would put in each cell, if they filled the whole box evenly
MAX_BINS = 20
MARGIN = 0.1  # of the data's range, by which the box of cells reaches beyond them
STILL = 1e-3  # a variable is frozen if it moves by less than this share of the data's standard deviation
DECORRELATED = 0.3  # the autocorrelation at which a delayed copy shows something new

# A distance matches if it is at most FACTOR times that between stretches of the data, plus SLACK. The slack is for
# cycles, whose stretches are all alike.
FACTOR, SLACK = 1.5, 0.1


@dataclass(frozen=True)
class Climate:
    """Hellinger distances from the data, each beside that between two stretches of the data themselves."""

    density_distance: float
    density_reference: float
    spectrum_distance: float
    spectrum_reference: float

    @property
    def distance(self) -> float:
        return (self.density_distance + self.spectrum_distance) / 2

    @property
    def matches(self) -> bool:
        return (
            self.density_distance <= FACTOR * self.density_reference + SLACK
            and self.spectrum_distance <= FACTOR * self.spectrum_reference + SLACK
        )

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"climate_distance": self.distance, "climate_matches": self.matches}


def compare(run: np.ndarray, data: np.ndarray) -> Climate:
    """The climate of `run` against that of `data`. Both have shape (recording, time, variable).

    Each score is a Hellinger distance, H(p, q) = sqrt(1 - Σ_i sqrt(p_i q_i)), which is 0 for equal distributions and 1
    for those with nothing in common. For the density, p and q are the shares of time spent in each cell of state space.
    For the spectrum, they are the shares of power at each frequency, and H is averaged over the variables.

    Half of the run is set against the other half of the data. The reference puts the data in the run's place, and so
    shows what finite samples alone would score. A run that holds NaN has failed, and scores 1.

    Mikhaeil, Monfared and Durstewitz (2022), On the difficulty of learning chaotic dynamics with RNNs, NeurIPS 35,
    score models by these two comparisons. They use the Kullback-Leibler divergence for the first, which is infinite
    for an empty cell.
    """
    varies = data.std(axis=(0, 1)) > 0
    if varies.any():
        run, data = run[:, :, varies], data[:, :, varies]
    failed = not np.isfinite(run).all()
    run = data if failed else run
    densities = _between_halves(*_occupations(run, data))
    spectra = _between_halves(_block_spectra(run, data), _block_spectra(data, data))
    return Climate(1.0 if failed else densities[0], densities[1], 1.0 if failed else spectra[0], spectra[1])


def hellinger(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Between weights along the last axis. It is 1 if either has no weight at all."""
    total = np.sqrt(p.sum(axis=-1) * q.sum(axis=-1))
    overlap = np.sqrt(p * q).sum(axis=-1) / np.where(total > 0, total, 1)
    return np.sqrt(np.maximum(1 - overlap, 0))


def power_spectrum(u: np.ndarray, dt: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and the one-sided power density (variable, frequency) of `u` (recording, time, variable).

    It is the mean periodogram of half-overlapping segments under a Hann window: Welch (1967), IEEE Transactions on
    Audio and Electroacoustics 15, 70-73.
    """
    length = min(MAX_SEGMENT, u.shape[1])
    segments = np.lib.stride_tricks.sliding_window_view(u, length, axis=1)[:, :: max(1, length // 2)]
    window = np.hanning(length + 1)[:-1]
    transforms = np.fft.rfft((segments - segments.mean(axis=-1, keepdims=True)) * window)
    power = 2 * dt * (np.abs(transforms) ** 2).mean(axis=(0, 1)) / (window @ window)
    return np.fft.rfftfreq(length, dt)[1:], power[:, 1:]


def delay_of(x: np.ndarray) -> int:
    """A lag for delay coordinates of `x` (time): the first at which its autocorrelation is low."""
    x = x - x.mean()
    return next((lag for lag in range(1, len(x) // 20) if x[lag:] @ x[:-lag] < DECORRELATED * (x @ x)), 1)


def _between_halves(run: np.ndarray, data: np.ndarray) -> tuple[float, float]:
    """The mean distance of the run from the data, and of the data from themselves, given weights (block, ..., bin)."""
    distances = []
    for half in combinations(range(BLOCKS), BLOCKS // 2):
        chosen = np.isin(np.arange(BLOCKS), half)
        others = data[~chosen].sum(axis=0)
        distances.append([hellinger(side[chosen].sum(axis=0), others).mean() for side in (run, data)])
    distance, reference = np.mean(distances, axis=0)
    return float(distance), float(reference)


def _blocks(u: np.ndarray) -> list[np.ndarray]:
    return np.split(u[:, : u.shape[1] - u.shape[1] % BLOCKS], BLOCKS, axis=1)


def _block_spectra(u: np.ndarray, data: np.ndarray) -> np.ndarray:
    """(block, variable, frequency). What rounding leaves of a frozen variable has no spectrum worth the name."""
    least = STILL * data.std(axis=(0, 1))
    moving = u.std(axis=1).max(axis=0) > np.minimum(least, STILL * data.std(axis=1).max(axis=0))
    return np.array([power_spectrum(block)[1] for block in _blocks(u)]) * moving[:, None]


def _occupations(run: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows (block, cell) that each spends in a grid of cells round the data. One more cell holds all outside it."""
    run, data = _coordinates(run, data)
    dimensions, half = data.shape[2], data.shape[0] * data.shape[1] / 2
    bins = int(np.clip(round((half / ROWS_PER_CELL) ** (1 / dimensions)), 3, MAX_BINS))
    low, high = data.min(axis=(0, 1)), data.max(axis=(0, 1))
    extent = np.where(high > low, high - low, 1.0)
    outside = bins**dimensions

    def counts(points: np.ndarray) -> np.ndarray:
        place = np.floor(bins * ((points - low) / extent + MARGIN) / (1 + 2 * MARGIN))
        inside = ((place >= 0) & (place < bins)).all(axis=2)
        cell = np.where(inside, place @ bins ** np.arange(dimensions), outside).astype(int)
        return np.array([np.bincount(block.ravel(), minlength=outside + 1) for block in _blocks(cell)], float)

    return counts(run), counts(data)


def _coordinates(run: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points in state space: delay vectors of a single variable, or the leading principal components of many."""
    variables = data.shape[2]
    if variables == 1:
        lag = delay_of(data[0, :, 0])
        rows = data.shape[1] - (MAX_COORDINATES - 1) * lag
        run, data = (np.dstack([u[:, k * lag :][:, :rows] for k in range(MAX_COORDINATES)]) for u in (run, data))
    elif variables > MAX_COORDINATES:
        deviation = np.where(data.std(axis=(0, 1)) > 0, data.std(axis=(0, 1)), 1.0)
        rows_of_data = ((data - data.mean(axis=(0, 1))) / deviation).reshape(-1, variables)
        components = np.linalg.eigh(rows_of_data.T @ rows_of_data)[1][:, -MAX_COORDINATES:]
        run, data = (u / deviation @ components for u in (run, data))
    return run, data
