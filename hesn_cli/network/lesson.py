"""Fit one readout: drive the reservoir with the training rows, and stream its features into a ridge factor."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from hesn_cli import progress
from hesn_cli.config.schema import Ridge, Training
from hesn_cli.data.series import Samples
from hesn_cli.errors import InputError
from hesn_cli.linalg import factors as ridge
from hesn_cli.linalg import gram
from hesn_cli.linalg.threads import prefetched
from hesn_cli.network import selection
from hesn_cli.network.coding import Coding
from hesn_cli.network.member import REFINED, Member
from hesn_cli.network.reading import CHUNK, Reader
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.streams import Stream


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
            small = self.reservoir.nodes <= 1000
            beta = held_out.best_ridge(partial(self._model, factor), factor.energy, side_by_side=small)
            learn(end)
        return self._final(factor, beta, last=True)

    @property
    def _count(self) -> int:
        return int(self.usable.sum()) * self.reservoir.windows

    def _factors(self, kind: type[ridge.Factor]) -> ridge.Factors:
        return ridge.Factors(kind, self.reservoir.nodes, self.outputs, self.regressions)

    def _reader(self) -> Reader:
        rows = max(CHUNK * (1 if self._overlaps else 2), 256 * self.regressions)  # each costs a pass over the factor
        return Reader(self.reservoir, self.inputs, self.outputs, rows, self.stride, buffers=1 + self._overlaps)

    @property
    def _overlaps(self) -> bool:
        """Whether one chunk is driven while the last is learnt. For a large network, learning takes every core."""
        return self.reservoir.nodes < gram.LARGE

    def _rows(self, reader: Reader, end: int) -> Iterator[np.ndarray]:
        """Chunks of rows [features, wanted outputs]."""
        for times, rows in prefetched(reader.until(end)) if self._overlaps else reader.until(end):
            rows[:, self.reservoir.nodes :] = self.wanted[times].reshape(len(rows), -1)
            usable = self.usable[times].repeat(self.reservoir.windows)
            if usable.mean() > 0.75:  # a row of zeros teaches nothing, and spares a copy
                rows[~usable] = 0
                yield rows
            elif usable.any():
                yield rows[usable]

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
