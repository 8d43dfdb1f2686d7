"""Results as CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hesn_cli.data import timing
from hesn_cli.data.series import Series, Times
from hesn_cli.experiment import ownership
from hesn_cli.experiment.ownership import Kind
from hesn_cli.experiment.stages import Predictions


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], kind: Kind = Kind.WORK) -> None:
    with ownership.writing(path, kind) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_text, header))
        writer.writerows(rows)


def write_forecasts(path: Path, series: Series, predictions: Predictions) -> None:
    """A row for each step, with its time; and with its start and step if there are several. NaN is left empty."""
    starts, (_, steps, _) = predictions.start.tolist(), predictions.predicted.shape
    name, times = _times(series, max(starts) + steps)
    several, names, table = len(starts) > 1, series.target_names, predictions.predicted
    if predictions.spread is not None:
        names, table = names + [f"{own} spread" for own in names], np.dstack([table, predictions.spread])
    rows = (
        [*[start, step + 1] * several, times[start + step], *(value if value == value else "" for value in values)]
        for start, forecast in zip(starts, table, strict=True)
        for step, values in enumerate(forecast.tolist())
    )
    write_csv(path, [*["start", "step"] * several, name, *names], rows, Kind.EXPORT)


def _times(series: Series, rows: int) -> tuple[str, list[str]]:
    """The file's own time column, continued past its end; or else time from zero."""
    times = series.times or Times("time", series.dt * np.arange(len(series.u)))
    values = np.concatenate([times.values, timing.continued(times, max(0, rows - len(series.u)), series.dt)])
    if values.dtype.kind != "M":
        return times.name, [
            f"{time:.0f}" if time.is_integer() else f"{time:.15g}" for time in values.astype(float).tolist()
        ]
    unit: Any = next(
        unit for unit in ("D", "s", "ms", "us")[times.utc :] if (values.astype(f"datetime64[{unit}]") == values).all()
    )
    return times.name, [
        text.replace("T", " ") for text in np.datetime_as_string(values, unit, "UTC" if times.utc else "naive").tolist()
    ]
