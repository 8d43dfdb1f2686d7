"""The look that all figures share. It leaves matplotlib's global settings as it found them."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from hesn_cli.experiment import ownership

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")

BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555"  # safe for colour blindness
COLOURS = [BLUE, ORANGE, GREEN, PINK, "#e69f00", "#56b4e9", GREY]
WIDTH = 7.0  # inches: a journal's full column

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "savefig.dpi": 160,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}


def styled(function: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    @wraps(function)
    def in_style(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Drawn:
        with matplotlib.rc_context(_STYLE):
            return function(*arguments, **keywords)

    return in_style


def blank(height: float, rows: int = 1, columns: int = 1, **shared: Any) -> tuple[Figure, Any]:
    """A figure, and its axes in a flat array."""
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared).ravel()


def band(axes: Any, x: Sequence[float], intervals: np.ndarray, **style: Any) -> None:
    """A line through medians, shaded over their intervals. Each row of `intervals` is median, low, high."""
    (line,) = axes.plot(x, intervals[:, 0], "o-", **style)
    axes.fill_between(x, intervals[:, 1], intervals[:, 2], color=line.get_color(), alpha=0.2, linewidth=0)


def literal(text: str) -> str:
    """Users' text, safe from being read as a formula."""
    return text.replace("$", r"\$")


@styled
def save(figure: Figure, path: Path) -> None:
    with ownership.writing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:])
