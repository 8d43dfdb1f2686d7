"""Search the settings with Optuna's TPE, inside the training rows; then check the winner on the held-out ones.

The sampler is seeded and asks for a fixed number of points at a time. So a search that is started
again asks the same questions, and finds their answers stored.
"""

import json
import logging
import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import optuna

from hesn_cli import progress
from hesn_cli.analysis.statistics import beats
from hesn_cli.config import yaml_text
from hesn_cli.config.loader import Draft
from hesn_cli.errors import HesnError
from hesn_cli.experiment import ownership
from hesn_cli.experiment.claims import Destination
from hesn_cli.experiment.identity import Identity
from hesn_cli.experiment.layout import BEST, CHECK
from hesn_cli.studies import grid, summary
from hesn_cli.studies.engines import Cluster, Engine
from hesn_cli.studies.grid import Settings
from hesn_cli.studies.space import Range, current
from hesn_cli.studies.store import Store
from hesn_cli.studies.sweep import complete
from hesn_cli.studies.trials import Result, Trial, distinct
from hesn_cli.studies.validation import within_training_rows

log = logging.getLogger(__name__)

USUAL_TRIALS = 64
RANDOM_TRIALS = 16  # before the sampler has enough to learn from
MIN_BATCHES = 3
FINALISTS = 5
FRESH_SEED, FRESH_SEEDS = 1_000_000, 10  # far from any that the search uses


@dataclass(frozen=True)
class Budget:
    trials: int
    seeds: int
    batch: int

    @classmethod
    def of(cls, trials: int | None, seeds: int, batch: int) -> "Budget":
        """The sampler learns only between batches, so a search needs several of them."""
        trials = trials or max(USUAL_TRIALS, MIN_BATCHES * batch)
        if trials > RANDOM_TRIALS and batch > (largest := math.ceil(trials / MIN_BATCHES)):
            log.info("Trying %d settings at once, so that the search can learn. More --trials allow more.", largest)
            batch = largest
        return cls(trials, seeds, batch)


@dataclass(frozen=True)
class Tuned:
    store: Store
    results: list[Result]  # of the search, from this command or earlier ones
    ran: int
    start: summary.Row  # both on fresh seeds and held-out rows
    best: summary.Row
    metric: str

    @property
    def best_file(self) -> Path:
        return self.store.folder / BEST

    @property
    def improved(self) -> bool:
        sign = 1 if self.metric == "valid_steps" else -1
        return beats(*(sign * np.array(list(row.scores.values())) for row in (self.best, self.start)))


@dataclass(frozen=True)
class _Bench:
    """Scores settings on one config, and remembers the scores."""

    draft: Draft
    store: Store
    engine: Engine
    here: bool

    def run(self, choices: Sequence[Settings], seeds: range) -> list[list[Result]]:
        trials = [
            [Trial(point, seed) for seed in seeds] for point in grid.points(self.draft, choices, fit_here=self.here)
        ]
        with progress.muted():
            _, missing = complete(distinct(trial for own in trials for trial in own), self.store, self.engine)
        if missing:
            raise HesnError(f"{missing} trials did not finish. The same command continues the search.")
        return [[result for trial in own if (result := self.store.get(trial.key))] for own in trials]


def tune(draft: Draft, space: dict[str, Range], budget: Budget, cluster: Cluster, destination: Destination) -> Tuned:
    resolved = grid.points(draft, [{}], fit_here=cluster.is_local)[0].config
    settled = {key: resolved.as_dict()[key] for key in ("model", "training")}  # no default may shift with the rows
    draft = draft.changed(settled, draft.origin)
    config, keys = draft.validated(), list(space)
    inner, start = within_training_rows(draft), current(resolved, keys)
    ends = [{key: own.setting(getattr(own, end)) for key, own in space.items()} for end in ("low", "high")]
    grid.check_effect(inner, ends)
    checksum = grid.points(inner, [start, *ends], fit_here=cluster.is_local)[0].identity.checksum
    if cluster.address == "slurm":  # a task for each setting, so that a batch runs side by side
        cluster = replace(cluster, trials_per_task=cluster.trials_per_task or budget.seeds)
    with cluster.start() as engine:
        store = Store.claim(
            f"{config.name}-tune", destination, Identity(inner.validated(), checksum), keys, search=True
        )
        store.discard(failed=False)
        bench, before = _Bench(inner, store, engine, cluster.is_local), len(store.done())
        _search(bench, space, start, budget, config.seed)
        tried = _ranked(store, range(config.seed, config.seed + budget.seeds))
        with progress.task("Comparing the finalists on more seeds"):  # the best of many is partly the luckiest
            finalists = [start, *tried[:FINALISTS]]
            losses = map(summary.loss_of, bench.run(finalists, range(config.seed, config.seed + 3 * budget.seeds)))
            best = finalists[int(np.argmin(list(losses)))]
        winner = draft.changed(best | {"name": f"{config.name}-best"}, "").validated()
        ownership.write_text(store.folder / BEST, yaml_text.dump(winner.as_dict()))
        with progress.task("Scoring on fresh seeds and held-out rows"):
            check = Store.claim("held-out", Destination(root=store.folder / CHECK), Identity(config, checksum), keys)
            fresh = range(config.seed + FRESH_SEED, config.seed + FRESH_SEED + FRESH_SEEDS)
            scored = [
                summary.summarise(own, keys)
                for own in _Bench(draft, check, engine, cluster.is_local).run([start, best], fresh)
            ]
    store = store.completed()
    results = summary.in_order(store.results().values(), store.keys)
    return Tuned(store, results, len(results) - before, scored[0].rows[0], scored[1].rows[0], scored[0].metric)


def _search(bench: _Bench, space: dict[str, Range], start: Settings, budget: Budget, seed: int) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.TPESampler(
            seed=seed % 2**32, n_startup_trials=RANDOM_TRIALS, multivariate=True, constant_liar=True
        )
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial({key: space[key].draw(value) for key, value in start.items() if summary.is_number(value)})
    distributions = {key: own.distribution for key, own in space.items()}
    with progress.task(f"Trying {budget.trials} settings", budget.trials) as advance:
        for done in range(0, budget.trials, budget.batch):
            asked = [study.ask(distributions) for _ in range(min(budget.batch, budget.trials - done))]
            choices = [{key: own.setting(trial.params[key]) for key, own in space.items()} for trial in asked]
            for trial, results in zip(asked, bench.run(choices, range(seed, seed + budget.seeds)), strict=True):
                study.tell(trial, summary.loss_of(results))
            advance(len(asked))


def _ranked(store: Store, seeds: range) -> list[Settings]:
    """Every point that the folder holds for these seeds, best first, so that a shorter search loses no winner."""
    by_point = defaultdict(list)
    for result in store.results().values():
        if result["seed"] in seeds:
            by_point[json.dumps(result["settings"], sort_keys=True)].append(result)
    whole = sorted((own for own in by_point.values() if len(own) == len(seeds)), key=summary.loss_of)
    return [{key: own[0]["settings"][key] for key in store.keys} for own in whole]
