"""Fit the readout: drive the reservoir with the training rows, and stream its features into a ridge factor."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from hesn_cli import progress
from hesn_cli.config.schema import Fit, Ridge
from hesn_cli.config.sizes import check_fit
from hesn_cli.errors import DivergedError
from hesn_cli.network import ridge, weights
from hesn_cli.network.model import CHUNK, Model
from hesn_cli.network.reservoir import GROWTH_LIMIT, Reservoir, State
from hesn_cli.network.scaling import Scaling
from hesn_cli.network.selection import choose_ridge, validation_rows
from hesn_cli.streams import Stream


def fit(u: np.ndarray, settings: Fit) -> Model:
    """Learn to predict each row of `u` (time, variable) from those before it."""
    return fit_each(u, settings, [settings.training.ridge])[settings.training.ridge]


def fit_each(u: np.ndarray, settings: Fit, ridges: Sequence[Ridge]) -> dict[Ridge, Model]:
    """A model for each β, the very one that `fit` would give, with the passes and factors shared."""
    training = settings.training.resolved(len(u))
    assert training.steps == len(u) and training.washout is not None
    check_fit(settings.model, u.shape[1])
    scaling = Scaling.of(u, training.scale == "standard")
    reservoir = weights.draw(settings.model, u.shape[1], settings.seed)
    lesson = _Lesson(reservoir, scaling, u, training.washout, training.noise, settings.seed)
    fixed = sorted({beta for beta in ridges if beta != "auto"})
    models = _fit_at(lesson, fixed)
    models |= _fit_at(lesson, [beta for beta in fixed if beta not in models], ridge.Triangle)
    return models | ({"auto": _fit_choosing_ridge(lesson)} if "auto" in ridges else {})


@dataclass(frozen=True)
class _Lesson:
    reservoir: Reservoir
    scaling: Scaling
    u: np.ndarray
    washout: int
    noise: float
    seed: int

    def chunks(self, pause: int = 0) -> Iterator[tuple[int, np.ndarray]]:
        """Rows [features after u[t], u[t + 1]] past the washout, in a reused buffer, and the t that comes next.

        One chunk ends at t = `pause`.
        """
        u, nodes, end = self.u, self.reservoir.nodes, len(self.u) - 1
        state, random = State(self.reservoir), Stream.TRAINING_NOISE.of(self.seed)
        buffer = np.empty((min(CHUNK, end), nodes + u.shape[1]))
        largest_input = np.max(
            (np.abs(self.scaling.mean - self.scaling.offset) + self.scaling.reach) / self.scaling.scale
        )
        limit = GROWTH_LIMIT * max(1.0, largest_input)
        edges = sorted({*range(0, self.washout, CHUNK), *range(self.washout, end, CHUNK), pause, end})
        with progress.task("Fitting", end) as advance:
            for first, last in pairwise(edges):
                inputs, rows = u[first:last], buffer[: last - first]
                if self.noise:
                    inputs = inputs + random.standard_normal(inputs.shape) * (self.noise * self.scaling.spread)
                state.drive(self.scaling.inward(inputs)[:, :, None], rows)
                if not np.abs(state.x).max() < limit:
                    sound = np.abs(rows[:-1, :nodes:2]).max(axis=1) < limit  # these nodes are never squared
                    raise DivergedError(first + 1 + int(np.append(sound, False).argmin()))
                if first >= self.washout:
                    rows[:, nodes:] = self.scaling.inward(u[first + 1 : last + 1])
                    yield last, rows
                advance(last - first)

    def model(self, factor: ridge.Factor, beta: float, *, last: bool = False) -> Model:
        return Model(self.reservoir, self.scaling, factor.solve(beta, last=last), beta, factor.name)


def _fit_at(lesson: _Lesson, betas: list[float], kind: type[ridge.Factor] | None = None) -> dict[Ridge, Model]:
    """Leaves out any β for which the normal equations turn out not to be accurate."""
    nodes, served = lesson.reservoir.nodes, dict[ridge.Factor, list[float]]()
    for _, rows in lesson.chunks() if betas else []:
        if not served:
            energy = ridge.energy_of(rows[:, :nodes]) * (len(lesson.u) - lesson.washout) / len(rows)
            kinds = {beta: kind or ridge.factor_for(beta, energy) for beta in betas}
            served = {own(nodes, lesson.u.shape[1]): list(group) for own, group in groupby(betas, kinds.__getitem__)}
        for factor in served:
            factor.add(rows)
    models: dict[Ridge, Model] = {}
    for factor, its_betas in served.items():
        for beta in its_betas:
            with suppress(ridge.IllConditionedError):
                models[beta] = lesson.model(factor, beta, last=beta == its_betas[-1])
    return models


def _fit_choosing_ridge(lesson: _Lesson) -> Model:
    """Pause before the last rows, to try each β on them. Then they join the same factor."""
    split = len(lesson.u) - validation_rows(len(lesson.u) - lesson.washout)
    factor, beta = ridge.Triangle(lesson.reservoir.nodes, lesson.u.shape[1]), 0.0
    for last, rows in lesson.chunks(pause=split - 1):
        factor.add(rows)
        if last == split - 1:
            beta = choose_ridge(lambda beta: lesson.model(factor, beta), factor.energy, lesson.u, split, lesson.washout)
    return lesson.model(factor, beta, last=True)
