"""Fit one readout: drive the reservoir with the training rows, and stream its features into ridge factors.

    minimise  Σ_t w_t ‖W φ_t - y_t‖² + β ‖W - W_0‖²

φ_t are the features after row t, y_t the targets and w_t the rows' weights. W_0 is zero, except where a
network with a linear path runs free: then W_0 repeats the last row, so that what is learnt is the increment.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from hesn_cli import progress
from hesn_cli.config.recipe import Recipe
from hesn_cli.config.sizes import check_fit
from hesn_cli.data.recordings import Recordings
from hesn_cli.errors import InputError
from hesn_cli.linalg import gram
from hesn_cli.linalg.factors import (
    CONDITION_LIMIT,
    EPSILON,
    LOST,
    Factor,
    Gram,
    IllConditionedError,
    QRFactor,
    RotatedGram,
    rounded_part,
    squared_norm_of,
)
from hesn_cli.linalg.rotation import Rotation
from hesn_cli.linalg.threads import prefetched
from hesn_cli.network import weights
from hesn_cli.network.driving import CHUNK, Driver
from hesn_cli.network.guard import Guard
from hesn_cli.network.network import REFINED, Network
from hesn_cli.network.preprocessing import Preprocessor
from hesn_cli.streams import Stream

SAMPLE = 256  # rows of features that are kept, to tell their size and how well they were fitted
DIRECTIONS = 96  # that a rotation gathers. Each costs as much as four more features
DETERMINISTIC = 0.1  # a network has learnt the dynamics if it misses less than this share of a step
MOSTLY_MEASURED = 0.9  # targets that are measured in this share of the rows are fitted together
MAX_GROUPS = 8
PILOT_RIDGE = 1e-6  # of ‖X‖², for the fit whose errors give the rows their weights

KINDS: tuple[type[Factor], ...] = (Gram, RotatedGram, QRFactor)  # from the cheapest to the most accurate

Factors = list[Factor]  # one for each window with a readout of its own, or for each group of targets


class Regression:
    """A reservoir, and the rows to teach it, in its own units."""

    def __init__(self, recipe: Recipe, data: Recordings, lead: int, seed: int) -> None:
        variables, covariates = data.inputs.shape[1], data.covariates.shape[1]
        check_fit(recipe, variables, covariates)
        if recipe.local and not np.array_equal(data.target_index, np.arange(variables)):
            raise InputError("a local network predicts all of its inputs. Leave out data.targets.", "model.local")
        self.recipe, self.data, self.leads = recipe, data, max(1, recipe.direct)
        self.reservoir = weights.draw(recipe, variables, covariates, seed)
        self.preprocessor = Preprocessor.fit(data, recipe, lead)
        self.inputs = self.preprocessor.transform(data)
        if recipe.noise:
            size = recipe.noise * self.preprocessor.inputs.deviation / self.preprocessor.inputs.scale
            self.inputs[:, :variables] += size * Stream.TRAINING_NOISE.of(seed).standard_normal(data.inputs.shape)

        targets, windows = self.preprocessor.targets(data, self.leads), self.reservoir.windows
        washout = max(recipe.washout, recipe.span - 1)  # until then, a delay line is not full
        learnt = (data.age >= washout) & (np.arange(len(data)) % recipe.stride == 0)
        self._groups = _groups(~np.isnan(targets).any(axis=1) & learnt[:, None], together=windows > 1)
        self._usable = np.any([rows for rows, _ in self._groups], axis=0)
        if not all(rows.any() for rows, _ in self._groups):
            raise InputError("no training row after the washout has a value for every target.", "training.washout")
        by_window = targets.reshape(len(data), self.leads, windows, -1).swapaxes(1, 2)
        self.targets = np.nan_to_num(by_window.reshape(len(data), windows, -1), copy=False)  # (row, window, output)
        self._separate = windows if recipe.local and not recipe.local.shared else 1
        self._weights: np.ndarray | None = None
        if recipe.loss == "absolute":
            self._weights = self._toward_absolute_errors()

    def on(self, rows: np.ndarray, noise: float, offset: float = 0.0) -> Regression:
        """The same free-run regression on other `rows` (row, variable), which are in the network's units.

        Two Gaussian draws are added to the inputs. One is for each value, with standard deviation `noise`.
        The other is for each row, shared by its variables, with standard deviation `offset`.
        """
        other, windows, random = copy.copy(self), self.reservoir.windows, Stream.TRAINING_NOISE.of(0)
        other.inputs = self.inputs.copy()
        other.inputs[:, : rows.shape[1]] = rows + noise * random.standard_normal(rows.shape)
        other.inputs[:, : rows.shape[1]] += offset * random.standard_normal((len(rows), 1))
        other.targets = self.data.shifted(rows, 1).reshape(len(rows), windows, -1)
        return other

    @cached_property
    def origin(self) -> np.ndarray:
        """W_0 (output, feature)."""
        recipe, origin = self.recipe, np.zeros((self.targets.shape[2], self.reservoir.features))
        if recipe.linear and self.leads == 1 and self.preprocessor.can_run_free:
            levels = np.flatnonzero(~self.preprocessor.differenced[: len(origin)])
            origin[levels, recipe.units + (recipe.local.halo if recipe.local else 0) + levels] = 1
        return origin

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Some usable times, and their features."""
        usable, windows = np.flatnonzero(self._usable), self.reservoir.windows
        times = usable[: max(8, SAMPLE // windows)]
        if self.reservoir.memory == 1:  # the rows between them need not be read
            driver = Driver(self.reservoir, self.inputs[times], np.ones(len(times), bool))
            return times, np.concatenate([chunk.copy() for _, chunk in driver.chunks(in_order=True)])
        times = times[times < times[0] + SAMPLE]
        first = max(0, times[0] - (self.reservoir.memory or self.recipe.washout))
        rows = slice(first, times[-1] + 1)
        driver = Driver(self.reservoir, self.inputs[rows], self.data.age[rows] == 0)
        features = np.concatenate([chunk.copy() for _, chunk in driver.chunks(in_order=True)])
        return times, features.reshape(-1, windows, features.shape[1])[times - first].reshape(-1, features.shape[1])

    @cached_property
    def squared_norm(self) -> float:
        """An estimate of ‖X‖², which says how small a ridge is."""
        features = self._sample[1]
        return max(1e-200, squared_norm_of(features) * self.rows / (len(features) * self._separate))

    @property
    def rows(self) -> int:
        return int(self._usable.sum()) * self.reservoir.windows

    @cached_property
    def _rotation(self) -> tuple[Rotation, float] | None:
        """A rotation from a sample of the rows, and an estimate of the squared norm that it leaves to round."""
        features, windows = self.reservoir.features, self.reservoir.windows
        directions = min(DIRECTIONS, features // 3)
        parts = []
        for times, rows in self._rows(max(1, self.rows // CHUNK)):
            usable = np.flatnonzero(self._usable[times].repeat(windows))
            parts.append(rows[Stream.PROBES.of(0).permutation(usable)[: 3 * directions]])
            if sum(map(len, parts)) >= 3 * directions:
                break
        sample = np.concatenate(parts)
        if not 0 < 2 * directions <= len(sample):
            return None
        rotation, others = Rotation(sample, features, directions), sample[directions:]
        rotation.apply(others)
        squares = (others[:, :features] ** 2).sum(axis=0) * self.rows / (len(others) * self._separate)
        return rotation, rounded_part(squares, directions)

    def least_ridge(self, kind: type[Factor]) -> float:
        """An estimate of the smallest β at which this kind of factor is accurate."""
        if kind is RotatedGram:
            return self._rotation[1] / CONDITION_LIMIT if self._rotation else math.inf
        return self.squared_norm / CONDITION_LIMIT if kind is Gram else 0.0

    def kinds_for(self, beta: float) -> Iterator[type[Factor]]:
        """The kinds of factor that should be accurate at this β, the cheapest first. The last one always is."""
        return (kind for kind in KINDS if beta >= self.least_ridge(kind))

    def fit(self, ridges: Sequence[float]) -> dict[float, Network]:
        """A network for each β. Those that need the same kind of factor share it, and one pass through the rows."""
        networks: dict[float, Network] = {}
        for kind in KINDS:
            if some := [beta for beta in ridges if beta not in networks and beta >= self.least_ridge(kind)]:
                (factors,) = self.factors(kind)
                for beta in some:
                    with suppress(IllConditionedError):
                        networks[beta] = self.final(factors, beta, last=beta == some[-1])
        return networks

    def factors(self, kind: type[Factor], subsets: Sequence[np.ndarray] = ()) -> list[Factors]:
        """The factors of all the rows, or else of each of the `subsets` (row) of them."""
        windows, subsets = self.reservoir.windows, subsets or [self._usable]
        found = [[self._factor(kind) for _ in range(self._separate * len(self._groups))] for _ in subsets]
        with progress.task("Fitting", len(self.data)) as advance:
            for times, rows in self._rows():
                if isinstance(first := found[0][0], RotatedGram):
                    first.rotation.apply(rows)
                rows[~self._usable[times].repeat(windows)] = 0  # such a row teaches nothing, so it can stay in place
                for subset, factors in zip(subsets, found, strict=True):
                    for group, (usable, _) in enumerate(self._groups):
                        chosen = usable[times] & subset[times]
                        own = factors[group * self._separate :][: self._separate]
                        if chosen.mean() > 0.75 and np.array_equal(chosen, self._usable[times]):
                            _add(own, rows)
                        elif chosen.any():
                            _add(own, rows[chosen.repeat(windows)])
                advance(len(times))
        return found

    def _factor(self, kind: type[Factor]) -> Factor:
        if kind is RotatedGram and self._rotation:
            return RotatedGram(self._rotation[0])
        return kind(self.reservoir.features, self.targets.shape[2])

    def readout(self, factors: Factors, beta: float, *, last: bool = False) -> np.ndarray:
        """W (output, feature). The `last` solve uses the factors up."""
        solutions = [factor.solve(beta, last=last) + self.origin for factor in factors]
        if len(self._groups) == 1:
            return np.vstack(solutions)
        for (_, members), solution in zip(self._groups, solutions, strict=True):
            outputs = np.tile(members, self.leads)
            solutions[0][outputs] = solution[outputs]
        return solutions[0]

    def network(self, readout: np.ndarray, beta: float, solver: str = "") -> Network:
        return Network(self.reservoir, self.preprocessor, readout, beta, solver, self.leads, Guard(self.recipe.clip))

    def _rows(self, sparser: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Chunks of times, and of rows [features, targets] for each time and window.

        For a sample, of which only the first chunks will be taken, the rows may be that many times `sparser`.
        """
        features, stride = self.reservoir.features, self.recipe.stride * max(1, sparser)
        # For a large network, learning takes every core.
        overlap = features < gram.LARGE and self.rows > 2 * CHUNK and not sparser
        size = max(CHUNK * (1 if overlap or sparser else 2), 256 * self._separate)  # each costs a pass over the factor
        driver = Driver(self.reservoir, self.inputs, self.data.age == 0)
        chunks = driver.chunks(self.targets.shape[2], size, stride, buffers=1 + overlap)
        repeated, source = np.nonzero(self.origin)
        for times, rows in prefetched(chunks) if overlap else chunks:
            rows[:, features:] = self.targets[times].reshape(len(rows), -1)
            rows[:, features + repeated] -= rows[:, source]
            if self._weights is not None:
                rows *= self._weights[times].repeat(self.reservoir.windows)[:, None]
            yield times, rows

    def _toward_absolute_errors(self) -> np.ndarray:
        """√w for one step of reweighted least squares: w = 1 / |error|, but no more than at the median error."""
        beta = PILOT_RIDGE * self.squared_norm
        pilot = self.network(self.readout(self.factors(Gram)[0], beta), beta)
        errors = np.zeros(len(self.data))
        for times, features in Driver(self.reservoir, self.inputs, self.data.age == 0).chunks():
            errors[times] = np.abs(self._errors(pilot, times, features)).mean(axis=1)
        floor = np.median(errors[self._usable]) + 1e-300
        return np.sqrt(floor / np.maximum(errors, floor))

    def _errors(self, network: Network, times: np.ndarray, features: np.ndarray) -> np.ndarray:
        outputs = network.read_out(features).reshape(len(times), self.leads, self.reservoir.windows, -1)
        return (outputs.swapaxes(1, 2).reshape(self.targets[times].shape) - self.targets[times]).reshape(len(times), -1)

    def final(self, factors: Factors, beta: float, *, last: bool) -> Network:
        """The network, from the factors of all the rows. The `last` call uses them up."""
        refine = len(factors) == 1 and _limited_by_rounding(factors[0], beta)
        readout = self.readout(factors, beta, last=last)
        network = self.network(
            self._refined(readout, beta) if refine else readout, beta, REFINED if refine else factors[0].name
        )
        return self.guarded(network) if self._is_deterministic(network) else network

    def guarded(self, network: Network, cleaned: np.ndarray | None = None) -> Network:
        """For a network that has learnt the dynamics: its free runs fail if they freeze.

        A covariate may rightly calm them. Noise hides how calm the rows can be, so `cleaned` ones stand in for them.
        """
        if self.reservoir.covariates or not self.recipe.layers:
            return network
        u = (self.inputs if cleaned is None else cleaned)[: 50 * CHUNK]
        return replace(
            network, guard=Guard.against_freezing(self.recipe.clip, u, min(len(u), self.data.typical_length))
        )

    def _refined(self, readout: np.ndarray, beta: float) -> np.ndarray:
        """Where rounding limits the fit, a second pass fits what the first left over (iterative refinement)."""
        features, again = self.reservoir.features, QRFactor(self.reservoir.features, len(readout))
        again.origin = readout - self.origin
        for times, rows in self._rows():
            rows[:, features:] -= np.dot(rows[:, :features], again.origin.T.astype(np.longdouble))
            rows[~self._usable[times].repeat(self.reservoir.windows)] = 0
            again.add(rows)
        return readout + again.solve(beta, last=True)

    def _is_deterministic(self, network: Network) -> bool:
        """The best forecast of a random series dies away to its mean. That of a deterministic one must not."""
        if not (self.recipe.layers and self.preprocessor.can_run_free) or self.leads > 1 or self.reservoir.covariates:
            return False
        times, features = self._sample
        steps = self.targets[times].reshape(len(times), -1) - np.where(
            self.preprocessor.differenced, 0, self.inputs[times]
        )
        return bool(np.linalg.norm(self._errors(network, times, features)) < DETERMINISTIC * np.linalg.norm(steps))


def merged(parts: list[Factors]) -> Factors:
    """The factors of the rows of all the parts together."""
    total = [factor.copy() for factor in parts[0]] if len(parts) > 1 else parts[0]
    for part in parts[1:]:
        for factor, other in zip(total, part, strict=True):
            factor.merge(other)
    return total


def _add(factors: Factors, rows: np.ndarray) -> None:
    """The rows of separate windows come in turn."""
    for window, factor in enumerate(factors):
        factor.add(rows[window :: len(factors)])


def _groups(measured: np.ndarray, together: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows to learn from, and the targets that they serve, given which are `measured` (row, target).

    A target that is often missing is fitted apart, so that it does not cost the others their rows.
    """
    counts = measured.sum(axis=0)
    rare = np.flatnonzero(counts < MOSTLY_MEASURED * counts.max())
    group = np.zeros(len(counts), int)
    if not together:
        group[rare] = np.minimum(1 + np.arange(len(rare)), MAX_GROUPS - 1)
    return [(np.asarray(measured[:, group == index].all(axis=1)), group == index) for index in range(group.max() + 1)]


def _limited_by_rounding(factor: Factor, beta: float) -> bool:
    """Whether the fit is so good that the factorisation's own rounding is a large part of its error."""
    exact = isinstance(factor, QRFactor) and factor.unexplained < 1e-12
    return exact and LOST < beta / max(factor.squared_norm, 1e-300) < 1e3 * EPSILON**2
