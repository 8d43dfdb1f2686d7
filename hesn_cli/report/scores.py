"""A run's metrics, for the terminal."""

import math
from statistics import median
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hesn_cli.report.terminal import console, number, table

Metrics = dict[str, Any]

MAX_VARIABLES = 8  # with more, a table pools them
MAX_HORIZONS = 4
_RIVALS = {"mean": "the mean", "persistence": "persistence", "autoregression": "a linear autoregression"}


def render(metrics: Metrics) -> RenderableType:
    if metrics["mode"] == "one_step":
        task, parts = f"{metrics['steps']:,} estimates, {metrics['lead']} ahead", _one_step(metrics)
    elif metrics["mode"] == "estimates":
        return Text(f"{metrics['name']}: {metrics['steps']:,} estimates from {metrics['rows']:,} rows.")
    elif "valid_steps" in metrics:
        task, parts = f"{metrics['starts']} x {metrics['steps']:,} steps", _free_run(metrics)
    else:
        trust = f". The members agree for the first {metrics['trusted_steps']:,}" if "trusted_steps" in metrics else ""
        return Text(f"{metrics['name']}: {metrics['steps']:,} steps past the last of {metrics['rows']:,} rows{trust}.")
    copies = "".join(f"{count} {key} x " for key in ("members", "windows") if (count := metrics.get(key, 1)) > 1)
    network = f"{copies}{metrics['nodes']:,} nodes, ridge {metrics['ridge']:g}, " if "nodes" in metrics else ""
    if metrics.get("differenced"):
        parts.append(
            f"The network learnt the changes of {_listed(metrics['differenced'])}; the scores are for the levels."
        )
    return Group(Text(f"{metrics['name']}: {network}{task}", style="bold"), "", *parts)


def _free_run(metrics: Metrics) -> list[RenderableType]:
    notes: list[RenderableType] = [_no_better(metrics["not_beaten"])] if metrics["not_beaten"] else []
    if still_valid := metrics["still_valid_starts"]:
        notes.append(
            f"{still_valid} of {metrics['starts']} forecasts are still valid at their last step, and may last longer."
        )
    if "trusted_steps" in metrics:
        notes.append(
            f"The {metrics['members']} members agree for a median of {number(metrics['trusted_steps'])} steps. "
            f"{metrics['trust_held']:.0%} of the forecasts were valid for as long as they did."
        )
    if metrics["reason"]:
        notes.append(Text(f"{metrics['reason']}.", style="yellow"))
    return [_valid_time(metrics), "", _by_horizon(metrics), *[""] * bool(notes), *notes]


def _valid_time(metrics: Metrics) -> Table:
    result = table(f"Valid time (error ≤ {metrics['threshold']:g})", "median", "quartiles")
    for key, unit in ("valid_steps", "steps"), ("valid_time", "time units"), ("valid_lyapunov_times", "Lyapunov times"):
        if metrics[key] is not None and not (key == "valid_time" and metrics["dt"] == 1):
            result.add_row(unit, number(metrics[key]), " to ".join(map(number, metrics[f"{key}_quartiles"])))
    for name, rival in metrics["baselines"].items():
        result.add_row(f"steps by {name}", number(rival["valid_steps"]), style="dim")
    return result


def _by_horizon(metrics: Metrics) -> Table:
    room = max(1, min(MAX_HORIZONS, (console().width - 32) // 12))
    horizons, names = metrics["horizons"][-room:], metrics["variables"]
    result = table("Variable", "effective\nsteps", *(f"RMSE to\nstep {horizon:,}" for horizon in horizons))

    def pooled(scores: Metrics) -> list[str]:
        rmse = (None if None in row else math.hypot(*row) / math.sqrt(len(row)) for row in scores["rmse"][-room:])
        return [number(median(scores["effective_steps"])), *map(number, rmse)]

    if len(names) <= MAX_VARIABLES:
        for name, *values in zip(names, metrics["effective_steps"], *metrics["rmse"][-room:], strict=True):
            result.add_row(name, *map(number, values))
    if len(names) > 1:
        result.add_row(f"all {len(names)}", *pooled(metrics))
    for name, rival in metrics["baselines"].items():
        result.add_row(f"  by {name}", *pooled(rival), style="dim")
    return result


def _one_step(metrics: Metrics) -> list[RenderableType]:
    result, names = table("Target", "by", "MAE", "RMSE", "R²", left=2), metrics["variables"]
    for index, name in enumerate(names[: 2 * MAX_VARIABLES]):
        for method, scores in ({"the network": metrics} | metrics["baselines"]).items():
            mae, rmse, r2 = (scores[key][index] for key in ("mae", "rmse", "r2"))
            cells = [f"{value:.4g}" if value is not None else "-" for value in (mae, rmse)]
            ours = scores is metrics
            result.add_row(
                name * ours, method, *cells, "-" if r2 is None else f"{r2:.4f}", style=None if ours else "dim"
            )
    notes: list[RenderableType] = ["metrics.json has the other targets."] * (len(names) > 2 * MAX_VARIABLES)
    verdicts: dict[tuple[str, ...], list[str]] = {}
    for name, rivals, mae in zip(names, metrics["not_beaten"], metrics["mae"], strict=True):
        if mae is not None:
            verdicts.setdefault(tuple(rivals), []).append(name)
    for rivals, own in verdicts.items():
        notes.append(_no_better(rivals, own) if rivals else f"For {_listed(own)}, the network beats every baseline.")
    return [result, "", *notes]


def _no_better(rivals: list[str] | tuple[str, ...], names: list[str] | None = None) -> Text:
    subject = f"For {_listed(names)}, the" if names else "The"
    return Text(f"{subject} network is no better than {' or '.join(_RIVALS[name] for name in rivals)}.", style="yellow")


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= MAX_VARIABLES else f"{len(names)} variables"
