"""Lyapunov spectra."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hesn_cli.report.figures.canvas import BLUE, GREY, ORANGE, blank, styled


@styled
def figure(report: dict[str, Any]) -> Figure:
    result, (axes,) = blank(3.2)
    axes.axhline(0, color=GREY, linewidth=0.5)
    for side, style in (
        ("system", {"fmt": "o-", "color": "black", "mfc": "white", "ms": 8}),
        ("model", {"fmt": "s--", "color": ORANGE}),
    ):
        if exponents := report[side]:
            label = f"{side}: Λ1 = {exponents[0]:.3g}"
            axes.errorbar(np.arange(len(exponents)) + 1, exponents, report[f"{side}_errors"], label=label, **style)
    if (largest := report["from_forecast"]) is not None:
        label = f"from the forecast alone: {largest:.3g}" + (
            "" if report["from_forecast_converged"] else " (not converged)"
        )
        axes.errorbar(1.08, largest, report["from_forecast_error"], fmt="^", color=BLUE, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="index", ylabel="Lyapunov exponent, per unit time")
    axes.legend(loc="lower left")
    return result
