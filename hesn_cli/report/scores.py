"""A run's metrics, for the terminal."""

from statistics import fmean, median
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hesn_cli.report.terminal import number, table

MAX_VARIABLES = 8  # with more, the table shows one row for them all
MAX_HORIZONS = 4


def render(metrics: dict[str, Any]) -> RenderableType:
    starts, steps = metrics["starts"], metrics["steps"]
    title = f"{metrics['name']}: {metrics['nodes']:,} nodes, ridge {metrics['ridge']:g}, {starts} x {steps:,} steps"
    parts: list[RenderableType] = [Text(title, style="bold"), "", _valid_time(metrics), "", _by_variable(metrics)]
    if still_valid := metrics["still_valid_starts"]:
        parts += [
            "",
            f"{still_valid} of {starts} forecasts are still valid at their last step, and may last longer.",
        ]
    if metrics["reason"]:
        parts += ["", Text(f"{metrics['reason']}.", style="yellow")]
    return Group(*parts)


def _valid_time(metrics: dict[str, Any]) -> Table:
    result = table(f"Valid time (error ≤ {metrics['threshold']:g})", "median", "quartiles")
    for key, unit in ("valid_steps", "steps"), ("valid_time", "time units"), ("valid_lyapunov_times", "Lyapunov times"):
        if metrics[key] is not None and not (key == "valid_time" and metrics["dt"] == 1):
            result.add_row(unit, number(metrics[key]), " to ".join(map(number, metrics[f"{key}_quartiles"])))
    return result


def _by_variable(metrics: dict[str, Any]) -> Table:
    horizons = metrics["horizons"][-MAX_HORIZONS:]
    columns = [metrics["effective_steps"], *metrics["rmse"][-MAX_HORIZONS:]]
    result = table("Variable", "effective\nsteps", *(f"RMSE to\nstep {horizon:,}" for horizon in horizons))
    if len(names := metrics["variables"]) > MAX_VARIABLES:
        pooled = (None if None in column else fmean(value**2 for value in column) ** 0.5 for column in columns[1:])
        result.add_row(f"all {len(names)}", number(median(columns[0])), *map(number, pooled))
    else:
        for name, *values in zip(names, *columns, strict=True):
            result.add_row(name, *map(number, values))
    return result
