"""Climate records with a row for each year and a column for each month."""

import numpy as np
import pandas as pd

from hesn_cli.data.findings import Findings
from hesn_cli.data.tables.dates import MONTHS
from hesn_cli.data.tables.table import numeric
from hesn_cli.errors import InputError


def unfolded(frame: pd.DataFrame, setting: bool | None, findings: Findings) -> pd.DataFrame:
    """As one monthly series, if data.months_across or the names of the columns say that it is one."""
    years, months = frame.iloc[:, 0], frame.iloc[:, 1:13]  # an annual mean may follow
    fits = len(numeric(frame.iloc[:, :13])) == 13 and years.isin(range(1000, 3000)).all()
    if setting and not fits:
        raise InputError("data.months_across needs a column of years, then twelve of numbers.", "data.months_across")
    if setting is False or not fits:
        return frame
    if not setting and tuple(name[:3].lower() for name in months) != MONTHS:
        if frame.shape[1] > 14 or (np.abs(np.diff(years)) != 1).any():
            return frame
        raise InputError(
            "each row has a year and then twelve or more numbers. If they are its months, set data.months_across: "
            "true. If they are yearly variables, set data.months_across: false.",
            "data.months_across",
        )
    findings.notes.append("Each row holds the months of a year, and they are read as one monthly series.")
    if faults := [findings.faults[name] for name in months if name in findings.faults]:
        raise InputError(faults[0])
    dates = (12 * (years.to_numpy(int)[:, None] - 1970) + np.arange(12)).astype("datetime64[M]")
    columns = {"month": dates.ravel().astype("datetime64[us]"), "value": months.to_numpy().ravel()}
    series = pd.DataFrame(columns, frame.index.repeat(12)).sort_values("month")
    measured = np.flatnonzero(series.value.notna())  # the first and last years may be incomplete
    return series.iloc[measured[0] : measured[-1] + 1]
