"""Where recordings begin and end: at each value of a column, and at gaps."""

import re

import numpy as np
import pandas as pd

from hesn_cli.data.findings import Findings
from hesn_cli.data.series import find_columns
from hesn_cli.data.tables.table import place, starts
from hesn_cli.errors import InputError

_RECORDING = re.compile(r"(recording|run|trial|traj(ectory)?|episode|experiment)([\s_]?(id|no|nr|number))?", re.I)
MIN_ROWS = 5  # a column that changes more often than this is not taken to label recordings


def is_in_blocks(column: pd.Series) -> bool:
    """Whether each value fills one unbroken stretch of rows, as the label of a recording does."""
    blocks = (column != column.shift()).sum()
    return blocks * MIN_ROWS <= len(column) and blocks == column.nunique()


def label_column(table: pd.DataFrame, setting: int | str | bool | None, judged: int, required: bool) -> str | None:
    """The column that tells the recordings apart. A history to forecast from may be one recording, and lack it."""
    if setting is None:
        return next((name for name in table if _RECORDING.fullmatch(name) and is_in_blocks(table[name][:judged])), None)
    if setting is False or not (required or str(setting).casefold() in map(str.casefold, table)):
        return None
    return table.columns[find_columns([setting], list(table), "data.recording")[0]]


def grouped(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """With a recording for each value of the column, in the order in which they first appear."""
    if (empty := table[name].isna() | table[name].isin([np.inf])).any():
        raise InputError(f"{place(table, empty.argmax())} has no valid {name}, so it is in no recording.")
    values = table[name].astype(str).str.removesuffix(".0").to_numpy(object)
    labels = pd.Index(table.index.get_level_values("recording").to_numpy(object) + " " + values).str.strip()
    index = pd.MultiIndex.from_arrays([labels, table.index.get_level_values("line")], names=table.index.names)
    return table.set_axis(index).iloc[np.argsort(labels.factorize()[0], kind="stable")]


def boundaries(table: pd.DataFrame, gaps: np.ndarray, findings: Findings) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Series.breaks and Series.labels. `gaps` marks the rows that follow a gap."""
    if len(inside := np.flatnonzero(gaps & ~starts(table))):
        first = place(table, inside[0])
        findings.notes.append(f"A new recording starts after each gap: {len(inside):,} in all, the first at {first}.")
    firsts = np.flatnonzero(gaps | starts(table))
    if len(firsts) == 1:
        return (), ()
    origins = pd.Series(table.index[firsts].get_level_values("recording"))
    parts = origins + " part " + (origins.groupby(origins).cumcount() + 1).astype(str)
    return tuple(firsts[1:].tolist()), tuple(origins.mask(origins.duplicated(keep=False), parts).str.strip())
