"""Fit the readout: drive the reservoir with the training rows, and stream its features into a ridge factor."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from hesn_cli import progress
from hesn_cli.config.schema import Fit, Ridge, Training
from hesn_cli.config.sizes import check_fit
from hesn_cli.data.series import Samples
from hesn_cli.errors import InputError
from hesn_cli.network import ridge, selection, weights
from hesn_cli.network.coding import Coding
from hesn_cli.network.member import REFINED, Member
from hesn_cli.network.model import Model
from hesn_cli.network.reading import CHUNK, Reader
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.streams import Stream

CLEANING_GAIN = 0.1
NOISE_PER_ROUND = 1.35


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
            members.append({beta: _through_noise(lesson, samples.inputs, training, beta) for beta in ridges})
        else:
            members.append(lesson(training).members(ridges))
    return {beta: Model(tuple(own[beta] for own in members)) for beta in members[0]}


def _through_noise(lesson: Callable[..., "Lesson"], noisy: np.ndarray, training: Training, beta: Ridge) -> Member:
    """Rounds of cleaning the rows and learning from them.

    The first round has only a linear filter. Each later one runs the last model along the rows and
    filters what it misses, which leaves less noise, so that it needs less regularising noise too.
    """
    from hesn_cli.data.denoising import denoised

    cleaned = denoised(noisy)
    for remaining in reversed(range(training.denoise)):
        stronger = training.model_copy(update={"noise": training.noise * NOISE_PER_ROUND**remaining})
        member = lesson(stronger, cleaned=cleaned).members([beta])[beta]
        if remaining and not member.coding.differenced.any():
            followed = member.filtered(noisy, CLEANING_GAIN, training.washout or 1)
            if (noisy - followed).var() < 4 * (noisy - cleaned).var():  # or else the model lost track of the rows
                cleaned = followed + denoised(noisy - followed)
    return member


class Lesson:
    """A reservoir, and the rows to teach it, in its own units."""

    def __init__(
        self,
        reservoir: Reservoir,
        samples: Samples,
        training: Training,
        lead: int | None,
        seed: int = 0,
        *,
        shared: bool = False,
        cleaned: np.ndarray | None = None,
    ) -> None:
        self.reservoir, self.samples, self.washout, self.runs_free = reservoir, samples, training.washout or 0, not lead
        if cleaned is not None:  # learnt in their place, while `ridge: auto` still validates on the real ones
            samples = Samples(cleaned, np.where(np.isnan(samples.targets), np.nan, cleaned), samples.own)
        self.coding = Coding.of(samples, training, lead or 1, pooled=shared)
        self.regressions = 1 if shared else reservoir.windows
        self.outputs = samples.targets.shape[1] // reservoir.windows
        self.inputs, self.wanted = self.coding.read(samples.inputs), self.coding.wanted(samples)
        times, self.stride = np.arange(len(self.wanted)), training.stride
        self.usable = ~np.isnan(self.wanted.sum(axis=1)) & (times >= self.washout) & (times % self.stride == 0)
        if not self.usable.any():
            raise InputError("no training row after the washout has a value for every target.", "training.washout")
        if training.noise:
            size = training.noise * self.coding.inputs.spread / self.coding.inputs.scale
            self.inputs += size * Stream.TRAINING_NOISE.of(seed).standard_normal(self.inputs.shape)

    def members(self, ridges: Sequence[Ridge]) -> dict[Ridge, Member]:
        fixed = sorted({beta for beta in ridges if beta != "auto"})
        models = self._at(fixed)
        models |= self._at([beta for beta in fixed if beta not in models], ridge.Triangle)
        return models | ({"auto": self._choosing_ridge()} if "auto" in ridges else {})

    def _at(self, betas: list[float], kind: type[ridge.Factor] | None = None) -> dict[Ridge, Member]:
        """Leaves out any β for which the normal equations turn out not to be accurate."""
        if not betas:
            return {}
        nodes, served = self.reservoir.nodes, dict[ridge.Factors, list[float]]()
        with progress.task("Fitting", self._count) as advance:
            for rows in self._rows(self._reader(), len(self.wanted)):
                if not served:
                    energy = ridge.energy_of(rows[:, :nodes]) * self._count / (len(rows) * self.regressions)
                    kinds = {beta: kind or ridge.factor_for(beta, energy) for beta in betas}
                    served = {self._factors(own): list(some) for own, some in groupby(betas, kinds.__getitem__)}
                for factor in served:
                    factor.add(rows)
                advance(len(rows))
        models: dict[Ridge, Member] = {}
        for factor, its_betas in served.items():
            for beta in its_betas:
                with suppress(ridge.IllConditionedError):
                    models[beta] = self._final(factor, beta, last=beta == its_betas[-1])
        return models

    def _choosing_ridge(self) -> Member:
        """Pause before the last rows, to try each β on them. Then they join the same factor."""
        end, reader = len(self.wanted), self._reader()
        pause = end - selection.validation_rows(end - self.washout)
        factor = self._factors(ridge.Triangle)
        with progress.task("Fitting", self._count) as advance:

            def learn(until: int) -> None:
                for rows in self._rows(reader, until):
                    factor.add(rows)
                    advance(len(rows))

            learn(pause)
            held_out = selection.Validation(self.samples, pause + self.coding.lead, self.washout, self.runs_free)
            beta = held_out.best_ridge(lambda beta: self._model(factor, beta), factor.energy)
            learn(end)
        return self._final(factor, beta, last=True)

    @property
    def _count(self) -> int:
        return int(self.usable.sum()) * self.reservoir.windows

    def _factors(self, kind: type[ridge.Factor]) -> ridge.Factors:
        return ridge.Factors(kind, self.reservoir.nodes, self.outputs, self.regressions)

    def _reader(self) -> Reader:
        return Reader(
            self.reservoir,
            self.inputs,
            self.outputs,
            max(CHUNK * (1 + (self.reservoir.nodes > 800)), 256 * self.regressions),
            self.stride,
        )

    def _rows(self, reader: Reader, end: int) -> Iterator[np.ndarray]:
        """Chunks of rows [features, wanted outputs]."""
        for times, rows in reader.until(end):
            rows[:, self.reservoir.nodes :] = self.wanted[times].reshape(len(rows), -1)
            if (usable := self.usable[times].repeat(self.reservoir.windows)).any():
                yield rows if usable.all() else rows[usable]

    def _final(self, factor: ridge.Factors, beta: float, *, last: bool) -> Member:
        """Where rounding limits the fit, a second pass fits what the first left over (iterative refinement)."""
        worth_refining, first = factor.limited_by_rounding(beta), self._model(factor, beta, last=last)
        if not worth_refining:
            return first
        nodes, again = self.reservoir.nodes, ridge.Triangle(self.reservoir.nodes, self.outputs)
        again.origin = first.readout
        for rows in self._rows(self._reader(), len(self.wanted)):
            rows[:, nodes:] -= np.dot(rows[:, :nodes], first.readout.T.astype(np.longdouble))
            again.add(rows)
        return replace(first, readout=first.readout + again.solve(beta, last=True), solver=REFINED)

    def _model(self, factor: ridge.Factors, beta: float, *, last: bool = False) -> Member:
        return Member(self.reservoir, self.coding, factor.solve(beta, last=last), beta, factor.name)
