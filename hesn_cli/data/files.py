"""Find the data files, and read them as a series."""

import glob
import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path

from hesn_cli.config.data_file import DataFile
from hesn_cli.data.findings import Findings, listed
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError

log = logging.getLogger(__name__)

MAX_REMARKS = 20  # a thousand files or columns may each have one


def locate(source: DataFile) -> list[Path]:
    """The files, with each pattern's matches in natural order: run2 comes before run10."""
    if source.dataset:
        from hesn_cli.data import datasets

        return [datasets.fetch(source.dataset)]
    paths = [match for path in source.paths for match in _matches(path)]
    if len(set(paths)) < len(paths):
        repeated = next(path for path in paths if paths.count(path) > 1)
        raise InputError(f"data.file gives {repeated} twice.", "data.file")
    return paths


def _matches(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    folder = next((parent for parent in path.parents if parent.is_dir()), Path())  # its name may hold brackets
    names = glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207, skips hidden files
    names.sort(key=lambda name: [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)])
    if found := [folder / name for name in names if (folder / name).is_file()]:
        return found
    problem = "matches no file" if "*" in str(path) else "is not a file"
    raise InputError(f"{path} {problem}. A relative data.file starts at the config's folder.", "data.file")


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read(
    source: DataFile, training_steps: int | None = None, like: Series | None = None, *, same_row: bool = False
) -> Series:
    """The series in the files of `source`. What was read, and what was left out, is logged.

    training_steps: only so many rows, the first in time, decide the columns, the categories and dt. By default 4/5.
    like: take the variables of this series, by name or else by position. Targets that are absent are left empty.
    same_row: the targets are estimated from the inputs of their own row, so by default they are not inputs.
    """
    series, findings = read_quietly(source, training_steps, like, same_row=same_row)
    report(findings)
    return series


def read_quietly(
    source: DataFile, training_steps: int | None = None, like: Series | None = None, *, same_row: bool = False
) -> tuple[Series, Findings]:
    """As `read`, but what was found is returned, and not logged."""
    from hesn_cli.data import assembly, tables  # they import pandas, which a run on a built-in system does without

    paths, findings = locate(source), Findings()
    table = tables.read_table(paths, source, findings)
    name = paths[0].name if len(paths) == 1 else f"{paths[0].name} to {paths[-1].name}"
    try:
        series = assembly.series_of(table, source, findings, training_steps, like, same_row)
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    count = f" in {len(series.breaks) + 1:,} recordings" if series.breaks else ""
    summary = f"Read {name}: {len(series.u):,} rows{count}, dt = {series.dt:g}. Columns: {listed(series.names)}."
    findings.notes.insert(0, summary)
    checksums = [checksum_of(path) for path in paths]
    checksum = checksums[0] if len(paths) == 1 else hashlib.sha256(" ".join(checksums).encode()).hexdigest()
    return replace(series, checksum=checksum), findings


def report(findings: Findings) -> None:
    for note in list(dict.fromkeys(findings.notes))[:MAX_REMARKS]:
        log.info("%s", note)
    for warning in list(dict.fromkeys(findings.warnings))[:MAX_REMARKS]:
        log.warning("%s", warning)
