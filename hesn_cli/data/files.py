"""From data files to a series: stack their recordings, put them in time order, choose columns and deal with gaps."""

import glob
import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hesn_cli.config.data_file import DataFile
from hesn_cli.data import clocks, missing, stacking, suspicious, timing, variables
from hesn_cli.data.series import Series
from hesn_cli.data.tables import Table, read_tables
from hesn_cli.errors import InputError

log = logging.getLogger(__name__)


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
    series, table = read_quietly(source, training_steps, like, same_row=same_row)
    report(table)
    return series


def read_quietly(
    source: DataFile, training_steps: int | None = None, like: Series | None = None, *, same_row: bool = False
) -> tuple[Series, Table]:
    """As `read`, but the notes and warnings are returned in the table, with the layout that was found."""
    paths = locate(source)
    table = stacking.stacked({path: read_tables(path, source) for path in paths})
    name = paths[0].name if len(paths) == 1 else f"{paths[0].name} to {paths[-1].name}"
    try:
        series, table = _series(table, source, training_steps, like, same_row)
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    count = f" in {len(series.breaks) + 1:,} recordings" if series.breaks else ""
    columns = variables.listed(list(series.names))
    table.notes.insert(0, f"Read {name}: {len(series.u):,} rows{count}, dt = {series.dt:g}. Columns: {columns}.")
    checksums = [checksum_of(path) for path in paths]
    checksum = checksums[0] if len(paths) == 1 else hashlib.sha256(" ".join(checksums).encode()).hexdigest()
    return replace(series, checksum=checksum), table


def report(table: Table) -> None:
    for note in table.notes:
        log.info("%s", note)
    for warning in table.warnings:
        log.warning("%s", warning)


def _series(
    table: Table, source: DataFile, training_steps: int | None, like: Series | None, same_row: bool
) -> tuple[Series, Table]:
    if source.date_format and not (like or any(column.kind == "date" for column in table.columns)):
        raise InputError("data.date_format cannot apply: no column holds dates of that form.", "data.date_format")
    judged = training_steps or _four_fifths(min(source.rows or len(table), len(table)))
    table, left_out = stacking.told_apart(table, source.recording, judged, required=like is None)
    table, time, left_out = clocks.in_time_order(
        table, source.time, variables.named(table, source, like), left_out, judged
    )
    if like:
        table, roles = variables.matching(table, left_out, like)
    else:
        roles = variables.chosen(table, left_out, source, judged, same_row)
    variables.note_unused(table, roles, left_out)

    rows = missing.kept_rows(table, roles, source, judged, applying=like is not None)
    if source.rows:  # the rows after them need not be sound
        table = table.head(rows[-1] + 1)
    suspicious.check_codes(table, roles.used, source, 0 if like else judged)
    if not (like or source.columns):
        suspicious.check_variables(table.head(judged), roles.inputs, has_time=time is not None or source.time is False)
    time = time and time.take(slice(len(table)))
    gaps = timing.find_gaps(table, time, judged, source.dt is not None) if time else np.zeros(len(table), bool)
    missing.check(table, roles, source.fill, applying=like is not None)
    breaks, labels = stacking.boundaries(table, rows, gaps, time, judged)

    training_steps = training_steps or _four_fifths(len(rows))
    series = variables.encoded(table, roles, rows, training_steps, like)
    dt = source.dt
    if not dt and time and time.kind == "number":  # dates count in samples
        dt = timing.typical_step(table.head(judged).steps(time.values[:judged]))
    times = timing.times_of(time.take(rows)) if time else None
    return replace(series, dt=dt or 1.0, times=times, breaks=breaks, labels=labels), table


def _four_fifths(rows: int) -> int:
    return max(1, rows * 4 // 5)
