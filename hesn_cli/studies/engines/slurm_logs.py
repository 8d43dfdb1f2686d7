"""Why tasks ended before their trials were done. Their logs say so long after Slurm has forgotten them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hesn_cli.studies.engines import slurm_queue

FAULT = "hesn: "  # starts a line on which a task names a fault of its machine
_SLURM_SAYS = {
    r"DUE TO TIME LIMIT": "a task reached its time limit. Raise --time, or lower --trials-per-task.",
    r"oom.kill|[Ee]xceeded (job )?memory limit": "a task ran out of memory. Raise --memory.",
    r"DUE TO PREEMPTION": "a task was preempted.",
    r"DUE TO NODE FAILURE": "a task's node failed.",
    r"CANCELLED AT": "a task was cancelled.",
}


def causes(folder: Path, missing: set[str]) -> list[str]:
    """What stopped the latest attempt at each of these trials."""
    found, unexplained = list[str](), set(missing)
    for log, keys in _attempts(folder):
        if not unexplained:
            break
        if not unexplained.isdisjoint(keys):
            unexplained.difference_update(keys)
            with suppress(OSError):  # a task that never started has no log
                found += _causes_in(log.read_text(encoding="utf-8", errors="replace"))
    return found


def _attempts(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """The log and the trials of every task, newest first. A job's script ties its number to its name."""
    for script in sorted(folder.glob("*_submission.sh"), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        job = script.name.partition("_")[0]
        if name := re.search(r"--job-name=(hesn-\w+)", script.read_text(encoding="utf-8", errors="replace")):
            with suppress(FileNotFoundError):
                array = slurm_queue.recorded(folder, name[1])
                for index, keys in enumerate(array):
                    yield folder / (f"{job}_{index}_0_log.out" if len(array) > 1 else f"{job}_0_log.out"), keys


def _causes_in(log: str) -> list[str]:
    lines = log.strip().splitlines()
    faults = [line.removeprefix(FAULT) for line in lines if line.startswith(FAULT)]
    ending = [cause for pattern, cause in _SLURM_SAYS.items() if re.search(pattern, log)][:1]
    return faults + ending or [f"a task's log ends with: {line}" for line in lines[-1:]]
