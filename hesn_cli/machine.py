"""What this job may use of the machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from hesn_cli.errors import InputError


def require_memory(needed: float, purpose: str, key: str) -> None:
    """Refuse work that cannot fit, before any of it is done."""
    if needed > memory_limit():
        raise InputError(
            f"{purpose} would need {needed / 1e9:,.1f} GB of memory, "
            f"and this job may use {memory_limit() / 1e9:,.1f} GB. Lower {key}.",
            key,
        )


@cache
def memory_limit() -> int:
    """The tightest, in bytes, of the machine's memory and the limits of Slurm, ulimit and cgroups."""
    return min(psutil.virtual_memory().total, *_slurm_limits(), *_ulimits(), *_cgroup_limits(), sys.maxsize)


def _slurm_limits() -> Iterator[int]:
    def setting(name: str) -> int:
        return int(os.environ.get(name) or 0)

    per_cpu = setting("SLURM_MEM_PER_CPU") * max(1, setting("SLURM_CPUS_ON_NODE"))
    if megabytes := setting("SLURM_MEM_PER_NODE") or per_cpu:
        yield megabytes * 2**20


def _ulimits() -> Iterator[int]:
    if sys.platform == "linux":
        for kind in psutil.RLIMIT_AS, psutil.RLIMIT_DATA:
            if (limit := psutil.Process().rlimit(kind)[0]) > 0:
                yield limit


def _cgroup_limits(membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")) -> Iterator[int]:
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        file = "memory.limit_in_bytes" if controller else "memory.max"  # cgroups v1 and v2
        for ancestor in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((root / controller / ancestor / file).read_text())
