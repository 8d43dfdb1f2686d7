"""Learn from noisy rows, in rounds: each model cleans the rows for the next."""

from dataclasses import replace

import numpy as np

from hesn_cli.config.recipe import Recipe
from hesn_cli.data.recordings import Recordings
from hesn_cli.errors import InputError
from hesn_cli.fitting.regression import Regression
from hesn_cli.network.network import Network
from hesn_cli.network.smoothing import followed, smoothed
from hesn_cli.streams import Stream

GAIN = 0.1
NOISE_PER_ROUND = 1.35  # cleaner rows need less regularising noise


def through_noise(recipe: Recipe, data: Recordings, beta: float, seed: int) -> Network:
    """The first round has only a linear filter. Later ones run the last model along the rows and filter what it misses.

    The `smooth` rounds at the end clean best, but they trust the model, and so cannot mend a poor one.
    """
    from hesn_cli.data.denoising import denoised, noise_in

    noisy, washout, random = data.inputs, max(1, recipe.washout), Stream.SMOOTHING.of(seed)
    if recipe.smooth and recipe.difference:
        raise InputError("smoothing needs levels, not changes. Set training.difference to false.", "training.smooth")
    cleaned = np.concatenate([denoised(noisy[first:end]) for first, end in data.spans()])
    for remaining in reversed(range(recipe.denoise + recipe.smooth)):
        stronger = replace(recipe, noise=recipe.noise * NOISE_PER_ROUND**remaining)
        rows = replace(data, inputs=cleaned, targets=np.where(np.isnan(data.targets), np.nan, cleaned))
        network = Regression(stronger, rows, 1, seed).fit([beta])[beta]
        if not remaining or recipe.difference:
            continue
        noise, smooths = noise_in(noisy, cleaned), remaining <= recipe.smooth
        for first, end in data.spans():
            u = noisy[first:end]
            orbit = smoothed(network, u, noise, washout, random) if smooths else _nudged(network, u, washout)
            if (kept := followed(orbit, u, noise)).any():
                cleaned[first:end] = np.where(
                    kept, orbit if smooths else orbit + denoised(u - orbit), cleaned[first:end]
                )
    return network


def _nudged(network: Network, u: np.ndarray, washout: int) -> np.ndarray:
    """The rows, drawn toward the model's own dynamics after the first `washout`."""
    scaling = network.preprocessor.inputs
    workspace = network.synchronised(Recordings.of(u).histories(np.array([washout]), washout, 1))
    outputs = workspace.nudge(network.readout, scaling.transform(u[washout:])[:, :, None], GAIN)
    return np.vstack([u[:washout], scaling.inverse_transform(outputs[:, :, 0])])
