"""Learn from noisy rows, in rounds: each model cleans the rows for the next."""

from collections.abc import Callable

import numpy as np

from hesn_cli.config.schema import Ridge, Training
from hesn_cli.errors import InputError
from hesn_cli.network.lesson import Lesson
from hesn_cli.network.member import Member
from hesn_cli.network.smoothing import followed, smoothed
from hesn_cli.streams import Stream

GAIN = 0.1
NOISE_PER_ROUND = 1.35  # cleaner rows need less regularising noise


def through_noise(
    lesson: Callable[..., Lesson], noisy: np.ndarray, training: Training, beta: Ridge, seed: int
) -> Member:
    """The first round has only a linear filter. Later ones run the last model along the rows and filter what it misses.

    The `smooth` rounds at the end clean best, but they trust the model, and so cannot mend a poor one.
    """
    from hesn_cli.data.denoising import denoised, noise_in

    cleaned, washout, random = denoised(noisy), training.washout or 1, Stream.SMOOTHING.of(seed)
    for remaining in reversed(range(training.denoise + training.smooth)):
        stronger = training.model_copy(update={"noise": training.noise * NOISE_PER_ROUND**remaining})
        member = lesson(stronger, cleaned=cleaned).members([beta])[beta]
        if training.smooth and member.coding.differenced.any():
            raise InputError(
                "smoothing needs levels, not changes. Set training.difference to false.", "training.smooth"
            )
        if not remaining or member.coding.differenced.any():
            continue
        noise = noise_in(noisy, cleaned)
        smooths = remaining <= training.smooth
        orbit = smoothed(member, noisy, noise, washout, random) if smooths else _nudged(member, noisy, washout)
        if (kept := followed(orbit, noisy, noise)).any():
            cleaned = np.where(kept, orbit if smooths else orbit + denoised(noisy - orbit), cleaned)
    return member


def _nudged(member: Member, u: np.ndarray, washout: int) -> np.ndarray:
    """The rows, drawn toward the model's own dynamics after the first `washout`."""
    state = member.synchronised(u[None, :washout])
    outputs = state.nudge(member.readout, member.coding.read(u[washout:])[:, :, None], GAIN)
    return np.vstack([u[:washout], member.coding.outputs.outward(outputs)[0]])
