"""From a data file's columns to a series: choose them, put them in time order, fill gaps and encode text."""

import hashlib
import logging
import reprlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from hesn_cli.config.data_file import DataFile
from hesn_cli.data import timing
from hesn_cli.data.series import Series, Times, find_columns
from hesn_cli.data.tables import Column, Table, read_table
from hesn_cli.errors import InputError

log = logging.getLogger(__name__)

MAX_CATEGORIES = 100


class MissingValueError(InputError):
    def __init__(self, message: str, whole_rows: bool) -> None:
        super().__init__(message, "data.fill")
        self.whole_rows = whole_rows  # as on holidays


def locate(source: DataFile) -> Path:
    if source.dataset:
        from hesn_cli.data import datasets

        return datasets.fetch(source.dataset)
    assert source.file
    if not source.file.is_file():
        raise InputError(
            f"{source.file} is not a file. A relative data.file starts at the config's folder.", "data.file"
        )
    return source.file


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read(source: DataFile, training_steps: int | None = None, like: Series | None = None) -> Series:
    """With `like`, the variables are those of that series, matched by name; targets that are absent are left empty."""
    path = locate(source)
    checksum = checksum_of(path)
    table = read_table(path, source)
    with _naming(path):
        if source.date_format and not (like or any(column.kind == "date" for column in table.columns)):
            raise InputError("data.date_format cannot apply: no column holds dates of that form.", "data.date_format")
        table, clocks = _in_time_order(table, source, training_steps)
        inputs, targets = _matching(table, clocks, like) if like else _chosen(table, clocks, source)
        columns = {index: table.columns[index] for index in dict.fromkeys(inputs + targets)}
        gaps = np.array([column.gaps for column in columns.values()]).T
        rows = _kept_rows(gaps, source)
        end = rows[-1] + 1 if source.rows else len(gaps)  # rows that are not used need not be sound
        _check_values(list(columns.values()), gaps[:end], table.lines, source.fill)
        if times := _at(clocks.times, slice(end)):
            table.notes.extend(timing.check_steps(times, table.lines, source.dt is not None))
        training_steps = training_steps or len(rows) * 4 // 5
        series = _encoded(columns, inputs, targets, gaps, rows, training_steps, like)
    dt = source.dt or timing.step_of(_at(clocks.times, slice(training_steps))) or 1.0
    series = replace(series, dt=dt, times=_at(clocks.times, rows), checksum=checksum)
    _say_what_was_read(path, table, clocks, columns, series, len(table.lines) - len(rows) if not source.rows else 0)
    return series


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{path.name}: {error}",)
        raise


def _at(times: Times | None, rows: slice | np.ndarray) -> Times | None:
    return times and replace(times, values=times.values[rows])


def _in_time_order(table: Table, source: DataFile, training_steps: int | None) -> tuple[Table, timing.Clocks]:
    judged = min(training_steps or min(source.rows or len(table.lines), len(table.lines)) * 4 // 5, 10_000)
    clocks = timing.find_clocks(table, source.time, judged)
    if clocks.times is None or not timing.runs_backwards(clocks.times):
        return table, clocks
    note = f"{clocks.times.name} is descending, so the rows are read from the last to the first."
    columns = [replace(column, values=column.values[::-1]) for column in table.columns]
    turned = replace(table, columns=columns, lines=table.lines[::-1], notes=[*table.notes, note])
    return turned, replace(clocks, times=_at(clocks.times, slice(None, None, -1)))


def _numeric(table: Table, clocks: timing.Clocks) -> list[int]:
    return [i for i, column in enumerate(table.columns) if column.kind == "number" and i not in clocks.left_out]


def _chosen(table: Table, clocks: timing.Clocks, source: DataFile) -> tuple[list[int], list[int]]:
    names = [column.name for column in table.columns]
    inputs = find_columns(source.columns, names, "data.columns") if source.columns else _numeric(table, clocks)
    numbers = [index for index in inputs if table.columns[index].kind == "number"]
    targets = find_columns(source.targets, names, "data.targets") if source.targets else numbers
    if not (inputs and targets):
        raise InputError(f"no column of numbers to forecast among {', '.join(names[:30])}.", "data.columns")
    for index in inputs + targets:
        kind = table.columns[index].kind
        if kind == "date" or (kind == "text" and index in targets):
            raise InputError(
                f"column {names[index]} holds {kind}, and can be no {'target' if index in targets else 'input'}."
            )
    return inputs, targets


def _matching(table: Table, clocks: timing.Clocks, like: Series) -> tuple[list[int], list[int]]:
    owner = {f"{name}={value}": name for name, values in like.categories.items() for value in values}
    wanted = list(dict.fromkeys(owner.get(like.names[index], like.names[index]) for index in like.inputs))
    names = [column.name for column in table.columns]
    nameless = not table.named or names == [str(index) for index in range(len(names))]  # as pandas numbers them
    if nameless and not set(wanted) <= set(names) and len(numeric := _numeric(table, clocks)) == len(wanted):
        names = [dict(zip(numeric, wanted, strict=True)).get(index, "") for index in range(len(names))]  # by position
    inputs = find_columns(wanted, names, "the model's input")
    present = [name for name in like.target_names if name.casefold() in map(str.casefold, names)]
    targets = find_columns(present, names, "")
    for index, name in zip(inputs + targets, wanted + present, strict=True):
        if (table.columns[index].kind == "text") != (name in like.categories) or table.columns[index].kind == "date":
            raise InputError(f"column {name} holds {table.columns[index].kind}, unlike the model's.")
        table.columns[index] = replace(table.columns[index], name=name)
    return inputs, targets


def _check_values(columns: list[Column], gaps: np.ndarray, lines: np.ndarray, fill: str) -> None:
    """Over the rows of `gaps` (row, column), which says where a value is missing."""
    for column in columns:
        if column.fault:
            raise InputError(column.fault)
        if column.kind == "number" and (huge := np.abs(column.values[: len(gaps)]) > 1e150).any():
            value = column.values[huge.argmax()]
            raise InputError(
                f"line {lines[huge.argmax()]}, column {column.name} is {value}. Mend it, or put it in data.missing."
            )
    if fill == "none" and gaps.any():
        row, index = np.argwhere(gaps)[0]
        raise MissingValueError(
            f"line {lines[row]}, column {columns[index].name} has no value ({gaps.sum():,} missing in all). "
            "Set data.fill to previous, to repeat the last known value, or to drop, to leave such rows out.",
            whole_rows=len(columns) > 1 and bool((gaps.any(axis=1) == gaps.all(axis=1)).all()),
        )


def _kept_rows(gaps: np.ndarray, source: DataFile) -> np.ndarray:
    """Rows before a column's first value go too, as only the future could fill them."""
    known = ~gaps if source.fill == "drop" else np.logical_or.accumulate(~gaps)
    if not len(rows := np.flatnonzero(known.all(axis=1))):
        raise InputError("no row has a value for every column. Leave the empty ones out of data.columns.")
    return rows[: source.rows]


def _encoded(
    columns: dict[int, Column],
    inputs: list[int],
    targets: list[int],
    gaps: np.ndarray,
    rows: np.ndarray,
    training_steps: int,
    like: Series | None,
) -> Series:
    variables: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # values, and where they were filled
    owned, categories = {}, {}
    for (index, column), missing in zip(columns.items(), gaps.T, strict=True):
        last_known = np.maximum.accumulate(np.where(missing, 0, np.arange(len(missing))))
        values = column.values[last_known[rows]]
        own = {column.name: values}
        if column.kind == "text":
            categories[column.name] = like.categories[column.name] if like else sorted(set(values[:training_steps]))
            if len(categories[column.name]) > MAX_CATEGORIES:
                raise InputError(
                    f"column {column.name} is text with over {MAX_CATEGORIES} different values. Leave it out."
                )
            if unseen := Counter(value for value in values if value not in categories[column.name]):
                counts = ", ".join(f"{value!r} x {count:,}" for value, count in unseen.most_common(5))
                log.warning(
                    "Column %s has values that the training rows lack, read as no category: %s.", column.name, counts
                )
            own = {f"{column.name}={category}": values == category for category in categories[column.name]}
        variables |= {name: (values, missing[rows]) for name, values in own.items()}
        owned[index] = list(own)
    names = like.names if like else tuple(variables)
    u, filled = np.zeros((len(rows), len(names))), np.ones((len(rows), len(names)), bool)
    for position, name in enumerate(names):
        if name in variables:
            u[:, position], filled[:, position] = variables.pop(name)
    place = {name: position for position, name in enumerate(names)}
    chosen = (
        [like.inputs, like.targets]
        if like
        else [[place[n] for i in own for n in owned[i]] for own in (inputs, targets)]
    )
    return Series(u, 1.0, names, chosen[0], chosen[1], categories, filled if filled.any() else None)


def _say_what_was_read(
    path: Path, table: Table, clocks: timing.Clocks, used: dict[int, Column], series: Series, dropped: int
) -> None:
    def listed(names: list[str]) -> str:
        return ", ".join(names if len(names) <= 14 else [*names[:6], f"... {names[-1]} ({len(names)} in all)"])

    unused = [
        f"{c.name} ({clocks.left_out.get(i) or _why_unused(c)})" for i, c in enumerate(table.columns) if i not in used
    ]
    log.info(
        "Read %s: %s rows, dt = %g. Columns: %s.",
        path.name,
        f"{len(series.u):,}",
        series.dt,
        listed([c.name for c in used.values()]),
    )
    notes = [f"Left out: {listed(unused)}."] * bool(unused) + table.notes
    notes += [f"Dropped {dropped:,} rows with missing values."] * bool(dropped)
    if series.filled is not None and (count := series.filled[:, series.inputs].sum()):
        notes.append(f"Filled {count:,} values from the past. Filled targets are neither learnt nor scored.")
    for note in notes:
        log.info("%s", note)


def _why_unused(column: Column) -> str:
    if column.kind != "text":
        return "not chosen"
    example = reprlib.repr(next(filter(None, column.values), ""))
    if timing.named_like_time(column):
        return f"text such as {example}, so the order of the rows is not checked; for dates, set data.date_format"
    return f"text such as {example}; list it in data.columns to use it one-hot"
