"""Which rows to keep where values are missing, and which missing values to refuse."""

import numpy as np

from hesn_cli.config.data_file import DataFile
from hesn_cli.data.tables import Table
from hesn_cli.data.variables import Roles
from hesn_cli.errors import InputError

# Rows before a column's first value are dropped if they are few: at most so many, and a tenth of the training rows.
SHORT_START = 100
LARGEST = 1e150  # squares must not overflow


class MissingValueError(InputError):
    def __init__(self, message: str, whole_rows: bool) -> None:
        super().__init__(message, "data.fill")
        self.whole_rows = whole_rows  # as on holidays


def _lacking(table: Table, roles: Roles, applying: bool) -> np.ndarray:
    """(column, row), for `roles.used`: where a value is needed and missing.

    A model that is being applied needs no targets, and no inputs in the last rows, which give the covariates' future.
    """
    lacking = np.array([table.columns[index].missing for index in roles.used])
    if not applying:
        return lacking
    is_input, is_covariate = np.isin(roles.used, roles.inputs), np.isin(roles.used, roles.covariates)
    lacking[~is_input & ~is_covariate] = False
    if roles.covariates:
        for recording in np.split(lacking, table.starts[1:], axis=1):
            if len(measured := np.flatnonzero(~recording[is_input].all(axis=0))):
                recording[is_input, measured[-1] + 1 :] = False
    return lacking


def kept_rows(table: Table, roles: Roles, source: DataFile, judged: int, applying: bool) -> np.ndarray:
    lacking = _lacking(table, roles, applying)
    dropped = np.zeros(len(table), bool)
    if source.fill == "drop":
        dropped[:] = lacking.any(axis=0)
    if source.fill == "previous":
        for start, recording in zip(table.starts, np.split(lacking, table.starts[1:], axis=1), strict=True):
            first_values = np.where(recording.all(axis=1), recording.shape[1], recording.argmin(axis=1))
            soon = first_values <= first_values.min() + min(SHORT_START, judged // 10)
            dropped[start : start + first_values[soon].max()] = True
    if not len(rows := np.flatnonzero(~dropped)[: source.rows]):
        raise InputError("no row has a value for every column. Leave the empty ones out of data.columns.")
    if count := np.count_nonzero(dropped[: rows[-1] if source.rows else None]):
        table.notes.append(f"Dropped {count:,} rows with missing values.")
    if source.fill == "previous" and (count := np.count_nonzero(lacking[:, rows])):
        table.notes.append(f"Filled {count:,} missing values. Filled targets are neither learnt nor scored.")
    return rows


def check(table: Table, roles: Roles, fill: str, applying: bool) -> None:
    """Refuse cells that could not be read, infinite ones, and empty ones unless data.fill says what to do."""
    columns = [table.columns[index] for index in roles.used]
    for column in columns:
        if column.fault:
            raise InputError(column.fault)
        if column.kind == "number" and (huge := np.abs(column.values) > LARGEST).any():
            place, value = table.place(huge.argmax()), column.values[huge.argmax()]
            raise InputError(f"{place}, column {column.name} is {value}. Mend it, or put it in data.missing.")
    if fill == "none" and (lacking := _lacking(table, roles, applying)).any():
        row, index = np.argwhere(lacking.T)[0]
        raise MissingValueError(
            f"{table.place(row)}, column {columns[index].name} has no value ({lacking.sum():,} missing in all). "
            "Set data.fill to previous, to repeat the last known value, or to drop, to leave such rows out.",
            whole_rows=bool(lacking.all(axis=0).sum() > lacking.any(axis=0).sum() / 2),
        )
