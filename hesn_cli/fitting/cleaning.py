"""Fit through noise where the exact method would be too costly: in rounds, each model cleaning the rows for the next.

The first round has only a Wiener filter. Later ones run the last model along the rows, and filter what it misses.
The last ones use the ensemble Kalman smoother, which cleans best, but trusts the model and so cannot mend a poor one.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from hesn_cli import progress
from hesn_cli.data.denoising import denoised, noise_in
from hesn_cli.fitting.regression import Regression, merged
from hesn_cli.linalg.factors import Gram, IllConditionedError
from hesn_cli.linalg.threads import in_parallel
from hesn_cli.network import ensemble_kalman
from hesn_cli.network.network import Network
from hesn_cli.network.smoother import NoiseModel

NUDGED_ROUNDS, SMOOTHED_ROUNDS, QUICK_ROUNDS = 5, 4, 3
MODEL_ERROR = 0.0006
OVERRELAXATION = 1.7  # cleaned rows lean toward the model that cleaned them, so a refit moves it only part of the way
# What cleaning leaves of the noise would be learnt as dynamics. Training noise masks it, and less is needed each round.
FIRST_NOISE, LAST_NOISE = 0.1, 0.0013  # as shares of the measurement noise
# A field may conserve its mean over space. Its rows then cannot teach a local network to hold the mean, which drifts in
# a long run. Offsets in the last round's inputs teach it to pull the mean back.
OFFSET = 0.035  # as a share of the measurement noise. With a third of this, a model of KS still drifts
RIDGE = 1e-9  # of the rows times the variance of the noise
STRETCH = 2500  # rows that are cleaned as one job
SETTLING = 100  # rows before a stretch, in which a filter finds the orbit


class CleaningRounds:
    """Fits at once. A `quick` fit, for validation, stops before the costly rounds."""

    readout: np.ndarray

    def __init__(self, regression: Regression, ridge: float | None, *, quick: bool = False) -> None:
        self.regression = self._noisy = regression
        data, d = regression.data, regression.reservoir.variables
        self._y, self._measured = regression.inputs[:, :d], ~np.isnan(data.targets)
        self._cleaned = np.concatenate([denoised(self._y[first:end]) for first, end in data.spans()])
        deviation = noise_in(self._y, self._cleaned, self._measured)
        self.noise, level = NoiseModel(deviation, regression.recipe.model_error or MODEL_ERROR), float(deviation.mean())
        self.beta = RIDGE * regression.rows * level**2 if ridge is None else ridge
        cheap = max(self.beta, 1.2 * regression.least_ridge(Gram))  # only the last round gains by a smaller ridge
        shares = np.geomspace(FIRST_NOISE, LAST_NOISE, 1 + NUDGED_ROUNDS + SMOOTHED_ROUNDS)
        shares = shares[: 1 + QUICK_ROUNDS] if quick else shares
        with progress.task("Fitting through the noise", len(shares)) as advance, progress.muted():
            for index, share in enumerate(shares):
                if index:
                    self._clean(smooth=index > NUDGED_ROUNDS)
                is_last = index == len(shares) - 1
                offset = OFFSET * level if is_last and regression.recipe.local else 0.0
                self.regression = regression.on(self._cleaned, share * level, offset)
                beta = self.beta if is_last else cheap
                refitted = self.regression.fit([beta])[beta].readout
                if index and not is_last:
                    refitted = self.readout + OVERRELAXATION * (refitted - self.readout)
                self.readout = refitted
                advance(1)

    @property
    def network(self) -> Network:
        return self.network_with(self.readout)

    def network_with(self, readout: np.ndarray) -> Network:
        return self.regression.guarded(
            replace(self.regression.network(readout, self.beta, "ensemble"), noise=self.noise)
        )

    def readouts_without(self, blocks: np.ndarray) -> list[np.ndarray]:
        """For each block of rows, the readout that the cleaned rows of the others give."""
        regression = self.regression
        for kind in regression.kinds_for(self.beta):
            by_block = regression.factors(kind, [blocks == block for block in range(blocks.max() + 1)])
            others = ([factors for factors in by_block if factors is not left_out] for left_out in by_block)
            with suppress(IllConditionedError):
                return [regression.readout(merged(parts), self.beta) for parts in others]
        raise AssertionError("QR takes any ridge")

    def _clean(self, smooth: bool) -> None:
        regression = self._noisy
        reservoir, washout = regression.reservoir, max(1, regression.recipe.washout, regression.recipe.span)
        spans = [span for span in regression.data.spans() if span[1] - span[0] > 2 * washout]
        stretches = [
            (max(first, at - SETTLING - washout), at, min(end, at + STRETCH))
            for first, end in spans
            for at in range(first, end, STRETCH)
        ]
        cleaned = self._cleaned.copy()

        def clean(begin: int, first: int, end: int) -> None:
            rows, y, measured = regression.inputs[begin:end], self._y[begin:end], self._measured[begin:end]
            if smooth:
                orbit = ensemble_kalman.smoothed(reservoir, self.readout, self.noise, rows, measured, washout)
            else:
                orbit = ensemble_kalman.nudged(reservoir, self.readout, rows, measured, washout)
            if (kept := ensemble_kalman.kept_track(orbit, y, measured, self.noise.deviation)).any():
                orbit = orbit if smooth else orbit + denoised(np.where(kept & measured, y - orbit, 0))
                cleaned[first:end] = np.where(kept, orbit[first - begin :], cleaned[first:end])

        in_parallel([partial(clean, *stretch) for stretch in stretches])
        self._cleaned = cleaned
        self.noise = replace(self.noise, deviation=noise_in(self._y, cleaned, self._measured))
