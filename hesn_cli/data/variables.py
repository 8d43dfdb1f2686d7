"""Choose a table's inputs, targets and covariates, and turn them into the variables of a series."""

import reprlib
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from hesn_cli.config.data_file import DataFile
from hesn_cli.data import clocks
from hesn_cli.data.series import Series, find_columns
from hesn_cli.data.tables import Column, Table
from hesn_cli.errors import InputError

MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Roles:
    """Indices of a table's columns."""

    inputs: list[int]
    targets: list[int]
    covariates: list[int]

    @property
    def used(self) -> list[int]:
        return list(dict.fromkeys(self.inputs + self.targets + self.covariates))


def named(table: Table, source: DataFile, like: Series | None) -> list[int]:
    """The columns that the config, or else the model, asks for by name."""
    if like:
        return [index for index, name in enumerate(table.names) if name in like.names]
    return [index for key in ("columns", "targets", "covariates") for index in _given(table, source, key)]


def _given(table: Table, source: DataFile, key: str) -> list[int]:
    return find_columns(getattr(source, key) or (), table.names, f"data.{key}")


def _numeric(table: Table, left_out: dict[int, str]) -> list[int]:
    return [index for index, column in enumerate(table.columns) if column.kind == "number" and index not in left_out]


def chosen(table: Table, left_out: dict[int, str], source: DataFile, judged: int, same_row: bool) -> Roles:
    targets, covariates = _given(table, source, "targets"), _given(table, source, "covariates")
    if both := [table.names[index] for index in covariates if index in targets]:
        raise InputError(f"{both[0]} cannot be a target and a covariate, which is known in advance.", "data.covariates")
    default = [index for index in _numeric(table, left_out) if not (same_row and index in targets)]
    inputs = [index for index in _given(table, source, "columns") or default if index not in covariates]
    targets = targets or [index for index in inputs if table.columns[index].kind == "number"]
    if not (targets and (inputs or covariates)):
        raise InputError(f"no column of numbers to forecast among {listed(table.names)}.", "data.columns")
    roles = Roles(inputs, targets, covariates)
    for index in roles.used:
        column = table.columns[index]
        if column.kind != "number" and (column.kind != "text" or index in targets):
            role = "target" if index in targets else "input"
            raise InputError(f"column {column.name} holds {column.kind}, and can be no {role}.")
        if column.missing[:judged].all() and not column.fault:
            raise InputError(f"column {column.name} has no value in the training rows. Leave it out.")
    return roles


def matching(table: Table, left_out: dict[int, str], like: Series) -> tuple[Table, Roles]:
    """The columns of a model's variables, and the table with the model's names for them."""
    text_column = {f"{name}={value}": name for name, values in like.categories.items() for value in values}
    inputs, covariates = (
        list(dict.fromkeys(text_column.get(like.names[index], like.names[index]) for index in indices))
        for indices in (like.inputs, like.covariates)
    )
    needed, names, numeric = inputs + covariates, table.names, _numeric(table, left_out)
    nameless = not table.named or names == [str(index) for index in range(len(names))]  # as pandas numbers them
    if nameless and not set(needed) <= set(names) and len(numeric) == len(needed):
        by_position = dict(zip(numeric, needed, strict=True))
        names = [by_position.get(index, "") for index in range(len(names))]
        table.notes.append(f"The file has no names, so its columns are taken to be {listed(needed)}, in that order.")
    targets = [name for name in like.target_names if name.casefold() in map(str.casefold, names)]
    roles = Roles(
        find_columns(inputs, names, "the model's input"),
        find_columns(targets, names, "the model's target"),
        find_columns(covariates, names, "the model's covariate"),
    )
    columns = list(table.columns)
    for index, name in zip(roles.inputs + roles.targets + roles.covariates, inputs + targets + covariates, strict=True):
        if columns[index].kind != ("text" if name in like.categories else "number"):
            raise InputError(f"column {name} holds {columns[index].kind}, unlike the model's.")
        columns[index] = replace(columns[index], name=name)
    return replace(table, columns=columns), roles


def encoded(table: Table, roles: Roles, rows: np.ndarray, training_steps: int, like: Series | None) -> Series:
    """The series of `rows`, with missing values filled and a variable "column=category" for each category of text."""
    variables: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # the values, and where they were not measured
    names_of, categories = {}, {}
    kept = slice(None) if len(rows) == len(table) else rows  # a slice copies nothing
    for index in roles.used:
        column = table.columns[index]
        values = _filled(table, column)[kept]
        encoding = {column.name: values}
        if column.kind == "text":
            known = like.categories[column.name] if like else sorted(set(values[:training_steps]))
            _check_categories(table, column.name, values, known)
            categories[column.name] = known
            encoding = {f"{column.name}={category}": values == category for category in known}
        missing = column.missing[kept]
        variables |= {name: (variable, missing) for name, variable in encoding.items()}
        names_of[index] = list(encoding)
    names = like.names if like else tuple(variables)
    absent = np.zeros(len(rows)), np.ones(len(rows), bool)
    u = np.array([variables.get(name, absent)[0] for name in names], dtype=float).T.copy()
    unmeasured = np.array([variables.get(name, absent)[1] for name in names])
    filled = unmeasured.T.copy() if unmeasured.any() else None
    if like:
        inputs, targets, covariates = like.inputs, like.targets, like.covariates
    else:
        position = {name: index for index, name in enumerate(names)}
        inputs, targets, covariates = (
            [position[name] for index in indices for name in names_of[index]]
            for indices in (roles.inputs, roles.targets, roles.covariates)
        )
    return Series(u, 1.0, names, inputs, targets, categories, filled, covariates=covariates)


def _filled(table: Table, column: Column) -> np.ndarray:
    """Each missing value is the last known one of its recording, or failing that the column's first."""
    missing = column.missing
    if not missing.any():
        return column.values
    last_known = np.maximum.accumulate(np.where(missing, -1, np.arange(len(table))))
    in_same_recording = last_known >= np.array(table.starts)[table.recording]
    return column.values[np.where(in_same_recording, last_known, missing.argmin())]


def _check_categories(table: Table, name: str, values: np.ndarray, known: list[str]) -> None:
    if len(known) > MAX_CATEGORIES:
        raise InputError(f"column {name} is text with over {MAX_CATEGORIES} different values. Leave it out.")
    if unseen := Counter(value for value in values if value not in known):
        counts = ", ".join(f"{value!r} x {count:,}" for value, count in unseen.most_common(5))
        table.warnings.append(f"Column {name} has values that the training rows lack, read as no category: {counts}.")


def note_unused(table: Table, roles: Roles, left_out: dict[int, str]) -> None:
    used = set(roles.used)
    unused = [(index, column) for index, column in enumerate(table.columns) if index not in used]
    if reasons := [f"{column.name} ({left_out.get(index) or _why_unused(column)})" for index, column in unused]:
        table.notes.insert(0, f"Left out: {listed(reasons)}.")


def _why_unused(column: Column) -> str:
    if column.kind != "text":
        return "not chosen"
    example = reprlib.repr(next(filter(None, column.values), ""))
    if clocks.TIME.fullmatch(column.name):
        return f"text such as {example}, so the order of the rows is not checked; for dates, set data.date_format"
    return f"text such as {example}; list it in data.columns to use it one-hot"


def listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 14 else [*names[:6], f"... {names[-1]} ({len(names):,} in all)"])
