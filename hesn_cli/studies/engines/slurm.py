"""Slurm job arrays, through submitit. Tasks store their own results, so nobody has to wait for them."""

import json
import logging
import math
import re
import shutil
import signal
import subprocess
import time
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError

from hesn_cli import machine
from hesn_cli.errors import HesnError, InputError
from hesn_cli.experiment import atomic
from hesn_cli.experiment.layout import SLURM
from hesn_cli.progress import Advance
from hesn_cli.studies import trials
from hesn_cli.studies.engines import Cluster
from hesn_cli.studies.engines.watch import watch
from hesn_cli.studies.store import Store
from hesn_cli.studies.trials import Batch, Group

log = logging.getLogger(__name__)

TRIALS_PER_TASK = 50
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
        if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
            raise InputError("--cluster slurm needs Slurm's sbatch, squeue and srun. Run it on a login node.")
        self.options = options

    def __exit__(self, *exception: object) -> None:
        """Jobs outlive the command."""

    def run(self, groups: Sequence[Group], store: Store, advance: Advance) -> None:
        store = replace(store, folder=store.folder.resolve())
        if re.search(r"[%\\\n]", str(folder := store.folder / SLURM)):
            raise InputError(f"Slurm cannot write its logs to a path with % or \\ in it ({folder}). Use --out.")
        folder.mkdir(exist_ok=True)
        queued = _queued(folder)
        taken = queued | store.done()  # in this order, so that a task that ends in between is in one of them
        if waiting := sum(trial.key in queued for group in groups for trial in group):
            log.info("%d trials are already in Slurm's queue.", waiting)
        if new := trials.grouped(trial for group in groups for trial in group if trial.key not in taken):
            self._submit(new, store, folder)
        if self.options.detach:
            return
        log.info("Waiting for Slurm. You may press Ctrl-C and log out: the same command collects the results.")
        began = time.monotonic()

        def still_running() -> bool:
            time.sleep(min(30, 1 + (time.monotonic() - began) / 20))  # go easy on the controller
            return bool(_queued(folder))

        watch(groups, store, advance, still_running)

    def _submit(self, groups: list[Group], store: Store, folder: Path) -> None:
        options = self.options
        batches = trials.batched(groups, options.trials_per_task or TRIALS_PER_TASK)
        megabytes = math.ceil(1.25 * max(group[0].point.memory for group in groups) / 2**20)
        executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
        executor.update_parameters(
            partition=options.partition,
            account=options.account,
            mem=options.memory or f"{megabytes}M",
            additional_parameters={"time": options.time or "60"},
            cpus_per_task=1,
            array_parallelism=options.jobs or len(batches),
            stderr_to_stdout=True,
            use_srun=False,
        )
        size = _max_array_size()
        for first in range(0, len(batches), size):
            array, name = batches[first : first + size], f"hesn-{uuid.uuid4().hex[:12]}"
            # Recorded first, and found again by name, so that no job is lost track of if this process dies.
            keys = [[trial.key for group in batch for trial in group] for batch in array]
            atomic.write_text(folder / f"{name}.json", json.dumps(keys))
            executor.update_parameters(job_name=name)
            try:
                jobs = executor.map_array(_task, array, [store] * len(array))
            except FailedJobError as error:
                raise InputError(f"Slurm refused the job: {str(error).strip()}") from None
            job = jobs[0].job_id.partition("_")[0]
            log.info("Submitted job %s: %d trials in %d tasks.", job, sum(map(len, keys)), len(array))
            if options.jobs:  # the cap is for each array, so they take turns
                executor.update_parameters(dependency=f"afterany:{job}")


def _task(batch: Batch, store: Store) -> None:
    from hesn_cli import blas
    from hesn_cli.studies import worker

    # Undo submitit's handlers: work until the limit, and stop when cancelled. Results are already stored.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    blas.limit_threads(machine.cores())
    worker.run_batch(batch, store)


def _queued(folder: Path) -> set[str]:
    """The keys of the trials in tasks that are pending or running. It asks squeue, as sacct may be absent."""
    records = {path.stem: path for path in folder.glob("hesn-*.json")}
    if not records:
        return set()
    lines = _ask("squeue", "--noheader", "--array", "--all", "--format=%j %K", f"--name={','.join(records)}")
    tasks = [line.split() for line in lines.splitlines()]
    keys = {name: json.loads(records[name].read_bytes()) for name in {name for name, _ in tasks}}
    return {key for name, index in tasks for key in keys[name][int(index) if index.isdecimal() else 0]}


def _max_array_size() -> int:
    settings = _ask("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize\s*=|max_array_tasks=)\s*(\d+)", settings)
    return max(1, min(map(int, limits), default=1001))


def _ask(*command: str) -> str:
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise HesnError(f"{command[0]} failed: {answer.stderr.strip()}. Run the same command when Slurm answers again.")
    return answer.stdout
