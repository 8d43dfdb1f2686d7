"""The fit through noise as a candidate: when to try it, which networks, and how it does in the folds."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from hesn_cli import progress
from hesn_cli.config.network import Settings
from hesn_cli.config.recipe import Recipe
from hesn_cli.data.recordings import Recordings
from hesn_cli.data.series import standard_deviation
from hesn_cli.errors import InputError
from hesn_cli.fitting.candidates import Candidates
from hesn_cli.fitting.cleaning import CleaningRounds
from hesn_cli.fitting.folds import Folds
from hesn_cli.fitting.regression import Regression
from hesn_cli.fitting.through_noise import NoisyFit
from hesn_cli.fitting.validation import Scored, forecasts_in
from hesn_cli.linalg.threads import in_parallel
from hesn_cli.network.smoother import DelayMap

FLAT = 3.0  # by no more than this may the power of white noise seem to differ between two bands


def fit_through_noise(
    settings: Settings, data: Recordings, seed: int, *, quick: bool = False
) -> NoisyFit | CleaningRounds:
    """By the exact method if the network allows it, and otherwise in rounds."""
    recipe = Recipe.of(settings)
    if recipe.difference or recipe.direct > 1:
        raise InputError(
            "training.denoise needs a network that reads levels, and feeds each step back.", "training.denoise"
        )
    regression, ridge = Regression(recipe, data, 1, seed), settings.get("ridge", "auto")
    ridge = None if ridge == "auto" else ridge
    if DelayMap.suits(regression.reservoir):
        return NoisyFit(regression, ridge)
    return CleaningRounds(regression, ridge, quick=quick)


def score(settings: Settings, folds: Folds, seed: int, fit: NoisyFit | CleaningRounds | None = None) -> Scored:
    """A block is left out of the last step alone, which spares a whole fit for each. `fit` may be at hand already."""
    fit = fit or fit_through_noise(settings, folds.data, seed, quick=True)
    readouts = fit.readouts_without(folds.block)
    network = fit.network
    forecasts = [forecasts_in(fold, folds, network, [readouts[fold.block]])[0] for fold in folds.folds]
    pairs = list(zip(folds.folds, forecasts, strict=True))
    first_step = float(np.median([folds.errors(*pair)[0] for pair in pairs]))
    losses = [float(folds.loss(*pair)) for pair in pairs]
    return Scored(
        {"ridge": "auto"} | settings,
        losses,
        forecasts,
        first_step,
        network=network if isinstance(fit, NoisyFit) else None,
    )


def work_of(fit: NoisyFit) -> float:
    """Roughly the seconds of one core that it took."""
    rows, delay_map = len(fit.rows.inputs), fit.map
    d, band = delay_map.variables, delay_map.variables * (delay_map.span + 1)
    return (
        fit.passes
        * rows
        * (4e-9 * delay_map.features + 1.5e-9 * d * band**2 + 6e-12 * d * (d * delay_map.features) ** 2)
    )


def has_noise_floor(data: Recordings) -> bool:
    """Whether most variables have the flat spectrum of white noise at their highest frequencies."""
    longest = data.lengths.argmax()
    u = data.inputs[data.bounds[longest] : data.bounds[longest + 1]][:8192]
    if len(u) < 64:
        return True
    u = (u - u.mean(axis=0)) / standard_deviation(u)
    power = np.abs(np.fft.rfft(u * np.blackman(len(u))[:, None] ** 2, axis=0)) ** 2
    lower, upper = (np.median(band, axis=0) for band in np.array_split(power[len(power) * 3 // 5 :], 2))
    return bool(np.mean(lower < FLAT * upper) >= 0.3)


def likeliest(
    candidates: Candidates, first: list[Settings], data: Recordings, seed: int, budget: float
) -> Iterator[tuple[Settings, NoisyFit]]:
    """The best of the `first` candidates, and then the best after climbing through its neighbours.

    They are ranked by their evidence, which uses every row, and so varies far less than a few forecasts do.
    """
    ranked: list[tuple[float, Settings, NoisyFit]] = []
    tried: list[Settings] = []

    def attempt(some: Iterable[Settings]) -> float:
        batch: list[tuple[Settings, Settings]] = []
        for candidate in some:
            if (
                len(batch) < 2
                and (settings := candidates.settings(candidate))
                and settings not in tried
                and candidates.is_exact(settings)
            ):
                tried.append(settings)
                batch.append((candidate, settings))
        fits: dict[int, NoisyFit] = {}

        def fit(index: int, settings: Settings) -> None:
            with progress.muted(), suppress(InputError, np.linalg.LinAlgError):
                fitted = fit_through_noise(settings, data, seed)
                if isinstance(fitted, NoisyFit) and np.isfinite(fitted.evidence):
                    fits[index] = fitted

        in_parallel([partial(fit, index, settings) for index, (_, settings) in enumerate(batch)])
        ranked.extend((fits[index].evidence, batch[index][0], fits[index]) for index in sorted(fits))
        ranked.sort(key=lambda entry: -entry[0])
        del ranked[1:]
        return sum(map(work_of, fits.values())) + 1e-3 * len(batch)

    work = attempt(first)
    if not ranked:
        return
    yield ranked[0][1:]
    before = ranked[0]
    while work < budget and (spent := attempt([*first, *candidates.noisy_neighbours(ranked[0][1])])):
        work += spent
    if ranked[0] is not before:
        yield ranked[0][1:]
