"""From settings and training rows to a model: draw each member's reservoir, and give it its lesson."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hesn_cli.analysis.windows import warm_up
from hesn_cli.config.schema import Fit, Ridge
from hesn_cli.config.sizes import check_fit
from hesn_cli.data.series import Samples
from hesn_cli.errors import InputError
from hesn_cli.network import weights
from hesn_cli.network.cleaning import through_noise
from hesn_cli.network.lesson import Lesson
from hesn_cli.network.model import Model
from hesn_cli.streams import Stream


def fit(samples: Samples, settings: Fit, lead: int | None = None) -> Model:
    """Learn the targets `lead` rows ahead or, with no lead, to run free."""
    return fit_each(samples, settings, lead, [settings.training.ridge])[settings.training.ridge]


def fit_each(samples: Samples, settings: Fit, lead: int | None, ridges: Sequence[Ridge]) -> dict[Ridge, Model]:
    """A model for each β, the very one that `fit` would give, with the passes and factors shared."""
    check_fit(settings.model, samples.inputs.shape[1])
    training = settings.training.resolved(len(samples), lead or 1)
    variables, local, members = samples.inputs.shape[1], settings.model.local, []
    if local and not np.array_equal(samples.own, np.arange(variables)):
        raise InputError("a local network predicts all of its inputs. Leave out data.targets.", "model.local")
    if training.denoise and lead:
        raise InputError(
            "training.denoise is for free runs: a one-step model must read the rows as they are.", "training.denoise"
        )
    for index in range(settings.model.ensemble):
        seed = int(Stream.MEMBERS.of(settings.seed, index).integers(2**63)) if index else settings.seed
        reservoir, shared = weights.draw(settings.model, variables, seed), bool(local and local.shared)
        lesson = partial(Lesson, reservoir, samples, lead=lead, seed=seed, shared=shared)
        if training.denoise:
            members.append({beta: through_noise(lesson, samples.inputs, training, beta, seed) for beta in ridges})
        else:
            members.append(lesson(training).members(ridges))
    washout = training.washout or 0
    last_rows = samples.inputs[-warm_up(washout) :].copy()
    return {beta: Model(tuple(own[beta] for own in members), washout, last_rows) for beta in members[0]}
