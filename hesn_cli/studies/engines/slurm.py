"""Slurm. Tasks store their own results, so nobody has to wait for them."""

import logging
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from hesn_cli.errors import InputError
from hesn_cli.experiment.layout import SLURM
from hesn_cli.progress import Advance
from hesn_cli.studies import trials
from hesn_cli.studies.engines import Cluster, slurm_arrays, slurm_logs, slurm_queue
from hesn_cli.studies.engines.slurm_queue import Task
from hesn_cli.studies.engines.watch import report, watch
from hesn_cli.studies.store import Store
from hesn_cli.studies.trials import Group

log = logging.getLogger(__name__)

PATIENCE = 5  # seconds that Slurm's scheduler is given to look at a new job
_PROVISIONAL = ("None", "PartitionConfig")  # the reasons until then; the second stands for any limit of the partition
_ORDINARY = (None, "None", "Priority", "Resources", "Dependency", "JobArrayTaskLimit", "BeginTime", "Prolog")
_FORMS = {
    "partition": (r"[\w.,@+-]+", "a partition's name"),
    "account": (r"[\w.@+-]+", "an account's name"),
    "time": (r"(\d+-)?\d+(:\d+){0,2}", "minutes, or hours:minutes:seconds"),
    "memory": (r"(?i)\d+([KMGT]B?)?", "a whole number with a unit, such as 4G"),
}


class Slurm(AbstractContextManager["Slurm"]):
    def __init__(self, options: Cluster) -> None:
        for name, (pattern, form) in _FORMS.items():  # they go into a job script
            if (value := getattr(options, name)) is not None and not re.fullmatch(pattern, value):
                raise InputError(f"--{name} {value!r} should be {form}.")
        if not all(map(shutil.which, ("sbatch", "squeue", "scancel", "scontrol", "srun"))):
            raise InputError("--cluster slurm needs Slurm's sbatch, squeue and srun. Run it on a login node.")
        self.options = options
        self.shown: set[str | None] = set(_ORDINARY)  # reasons for waiting that need no further word

    def __exit__(self, *exception: object) -> None:
        """Jobs outlive the command."""

    def run(self, groups: Sequence[Group], store: Store, advance: Advance) -> None:
        store = replace(store, folder=store.folder.resolve())
        if re.search(r"[%\\\n]", str(folder := store.folder / SLURM)):
            raise InputError(f"Slurm cannot write its logs to a path with % or \\ in it ({folder}). Use --out.")
        folder.mkdir(exist_ok=True)
        wanted = {trial.key for group in groups for trial in group}
        self._submit_missing(groups, store, folder)
        self._look(folder, wanted)
        if self.options.detach:
            return
        began = time.monotonic()
        log.info("Waiting for Slurm. You may press Ctrl-C and log out: the same command collects the results.")

        def still_running() -> bool:
            time.sleep(min(30, 1 + (time.monotonic() - began) / 20))  # go easy on the controller
            return bool(self._look(folder, wanted))

        watch(groups, store, advance, still_running)
        report(slurm_logs.causes(folder, wanted - store.done()))

    def _submit_missing(self, groups: Sequence[Group], store: Store, folder: Path) -> None:
        if stuck := slurm_queue.cancel_stuck(tasks := slurm_queue.tasks(folder)):
            log.warning("Cancelled job %s, which could never start (%s).", stuck[0].job, stuck[0].reason)
            tasks = slurm_queue.tasks(folder)
        queued = {key for task in tasks for key in task.keys}
        taken = queued | store.done()  # in this order, so that a task that ends in between is in one of them
        if waiting := sum(trial.key in queued for group in groups for trial in group):
            log.info("%d trials are already in Slurm's queue.", waiting)
        if new := [trial for group in groups for trial in group if trial.key not in taken]:
            report(slurm_logs.causes(folder, {trial.key for trial in new}), "Last time, trials were left to run")
            slurm_arrays.submit(trials.grouped(new), store, folder, self.options)
            for _ in range(PATIENCE):
                if not any(task.reason in _PROVISIONAL for task in slurm_queue.tasks(folder)):
                    break
                time.sleep(1)

    def _look(self, folder: Path, wanted: set[str]) -> list[Task]:
        """The tasks that hold any of these trials. It says why they wait, and gives up if they always would."""
        tasks = [task for task in slurm_queue.tasks(folder) if not wanted.isdisjoint(task.keys)]
        if stuck := slurm_queue.cancel_stuck(tasks):
            job, reason, remedy = stuck[0].job, stuck[0].reason, stuck[0].remedy
            raise InputError(f"job {job} can never start, so it was cancelled. Slurm's reason is {reason}. {remedy}")
        for reason in {task.reason for task in tasks} - self.shown:
            self.shown.add(reason)
            jobs = " ".join(sorted({task.job for task in tasks if task.reason}))
            log.info("Slurm's reason for the wait is %s. To ask for something else, first: scancel %s", reason, jobs)
        return tasks
