"""Climate records with a row for each year and a column for each month."""

from dataclasses import replace

import numpy as np

from hesn_cli.data.tables.dates import month_number
from hesn_cli.data.tables.table import Column, Table
from hesn_cli.errors import InputError


def unfolded(table: Table, setting: bool | None) -> Table:
    """As one monthly series, if data.months_across or the names of the columns say that it is one."""
    years, months = table.columns[0], table.columns[1:13]  # an annual mean may follow
    fits = len(months) == 12 and all(column.kind == "number" for column in [years, *months])
    fits = fits and bool(np.isin(years.values, range(1000, 3000)).all())
    if setting and not fits:
        raise InputError("data.months_across needs a column of years, then twelve of numbers.", "data.months_across")
    if setting is False or not fits:
        return table
    if not setting and [month_number(column.name) for column in months] != list(range(1, 13)):
        if len(table.columns) > 14 or (np.abs(np.diff(years.values)) != 1).any():
            return table
        raise InputError(
            "each row has a year and then twelve or more numbers. If they are its months, set data.months_across: "
            "true. If they are yearly variables, set data.months_across: false.",
            "data.months_across",
        )
    if years.values[0] > years.values[-1]:
        return unfolded(table.take(slice(None, None, -1)), True)
    values = np.column_stack([column.values for column in months]).ravel()
    dates = (12 * (years.values.astype(int)[:, None] - 1970) + np.arange(12)).ravel().astype("datetime64[M]")
    fault = next((column.fault for column in months if column.fault), None)
    columns = [Column("month", "date", dates.astype("datetime64[us]")), Column("value", "number", values, fault)]
    table.notes.append("Each row holds the months of a year, and they are read as one monthly series.")
    measured = np.flatnonzero(~np.isnan(values))  # the first and last years may be incomplete
    return replace(table, columns=columns, lines=table.lines.repeat(12)).take(slice(measured[0], measured[-1] + 1))
