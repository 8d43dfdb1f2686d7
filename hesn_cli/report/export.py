"""Results as CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from hesn_cli.data.series import Series
from hesn_cli.experiment.atomic import replacing
from hesn_cli.experiment.stages import Predictions


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_text, header))
        writer.writerows(rows)


def write_forecasts(path: Path, series: Series, predictions: Predictions) -> None:
    """One row for each start and step. A diverged forecast's cells are empty."""
    rows = (
        [
            start,
            step + 1,
            float(f"{(start + step) * series.dt:.15g}"),
            *(value if value == value else "" for value in values),
        ]
        for start, forecast in zip(predictions.start.tolist(), predictions.predicted, strict=True)
        for step, values in enumerate(forecast.tolist())
    )
    write_csv(path, ["start", "step", "time", *series.names], rows)
