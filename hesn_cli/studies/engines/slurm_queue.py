"""A sweep's tasks in Slurm's queue.

Each array has a random name, and a record of that name in the sweep's slurm/ folder lists the trials of each of its
tasks. Only jobs with such a record are ever seen or cancelled. It asks squeue, as sacct may be absent.
"""

import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hesn_cli.experiment import atomic
from hesn_cli.studies.engines import slurm_commands
from hesn_cli.studies.trials import Batch

# Slurm's reasons that no amount of waiting cures, and what does. A limit for each user or group is not among them:
# it lifts as other jobs end.
_REMEDIES = {
    r"PartitionTimeLimit|(Assoc|QOS)Max(WallDuration|\w+Minutes)PerJob\w*": "Lower --time, or change --partition.",
    r"MaxMemPerLimit|(Assoc|QOS)MaxMem(ory)?Per(Job|Node)": "Lower --memory, or change --partition.",
    r"AccountNotAllowed|InvalidAccount": "Change --account or --partition.",
    r"QOSNotAllowed|InvalidQOS|QOSMin\w+": "Change SBATCH_QOS or --partition.",
    r"Partition(Config|NodeLimit)|BadConstraints|(Assoc|QOS)Max\w+Per(Job|Node)\w*": (
        "Change --partition, --time, --memory or the SBATCH_* variables."
    ),
    r"DependencyNeverSatisfied|JobHoldMaxRequeue|.*requeued.held": "Run the same command again.",
}


@dataclass(frozen=True)
class Task:
    job: str  # the number of its array
    keys: list[str]  # of its trials
    reason: str | None  # why it is pending, if it is
    partitions: list[str]
    after: set[str]  # the jobs that it waits for

    @property
    def remedy(self) -> str | None:
        """What the user has to change, if it can never start."""
        if self.reason is None or len(self.partitions) > 1:  # the reason may hold for only one of them
            return None
        return next((remedy for pattern, remedy in _REMEDIES.items() if re.fullmatch(pattern, self.reason)), None)


def record(folder: Path, array: Sequence[Batch]) -> Path:
    """Written before the array is submitted, so that no job is lost track of if this process dies."""
    path = folder / f"hesn-{uuid.uuid4().hex[:12]}.json"
    atomic.write_text(path, json.dumps([[trial.key for group in batch for trial in group] for batch in array]))
    return path


def recorded(folder: Path, name: str) -> list[list[str]]:
    """The keys of the trials in each task of an array."""
    keys: list[list[str]] = json.loads((folder / f"{name}.json").read_bytes())
    return keys


def tasks(folder: Path) -> list[Task]:
    """Those that are pending or running."""
    if not (names := {path.stem for path in folder.glob(f"hesn-{'[0-9a-f]' * 12}.json")}):
        return []
    options = "--noheader", "--array", "--all", "--format=%j|%F|%K|%T|%P|%E|%r", f"--name={','.join(names)}"
    rows = [line.split("|", 6) for line in slurm_commands.ask("squeue", *options).splitlines() if "|" in line]
    keys = {name: recorded(folder, name) for name in {row[0] for row in rows}}
    return [
        Task(
            job,
            keys[name][int(index) if index.isdecimal() else 0],
            reason if state == "PENDING" else None,
            partitions.split(","),
            set(re.findall(r"afterany:(\d+)", dependency)),
        )
        for name, job, index, state, partitions, dependency, reason in rows
    ]


def cancel_stuck(queued: Sequence[Task]) -> list[Task]:
    """Cancel the tasks that can never start, and return them."""
    stuck = [task for task in queued if task.remedy]
    if any(task.reason == "InvalidAccount" for task in stuck) and not slurm_commands.enforces_accounts():
        stuck = [task for task in stuck if task.reason != "InvalidAccount"]  # then it stops no job from starting
    jobs = {task.job for task in stuck}
    for task in sorted(queued, key=lambda task: int(task.job)):
        if task.after & jobs:  # an array that waits its turn asks for the same, and would be stuck next
            jobs.add(task.job)
    if jobs:
        slurm_commands.ask("scancel", "--quiet", "--state=PENDING", *sorted(jobs, key=int, reverse=True))
    return stuck
