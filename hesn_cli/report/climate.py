"""Climate scores, for the terminal."""

from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from hesn_cli.report.terminal import number, table


def render(scores: dict[str, Any]) -> RenderableType:
    result = table("Climate (Hellinger distance)", "model to data", "data to data")
    for key, name in ("density", "density in state space"), ("spectrum", "power spectrum"):
        result.add_row(name, number(scores[f"{key}_distance"]), number(scores[f"{key}_reference"]))
    if step := scores["climate_diverged_step"]:
        verdict = f"The long free run diverged at step {step:,}."
    else:
        has = "has" if scores["climate_matches"] else "does not have"
        verdict = f"A free run of {scores['climate_rows']:,} steps {has} the climate of the data."
    return Group(result, Text(verdict, style="" if scores["climate_matches"] else "yellow"))
