"""Bifurcation diagrams."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hesn_cli.analysis.bifurcations import Diagram
from hesn_cli.experiment.bifurcations import Diagrams
from hesn_cli.report.bifurcations import MAX_POINTS
from hesn_cli.report.figures.canvas import BLUE, GREY, ORANGE, blank, labelled, legend_above, styled


@styled
def figure(diagrams: Diagrams) -> Figure:
    """A panel for the equations, if they are known, and one for the model."""
    sides = diagrams.sides
    result, panels = blank(0.9 + 1.9 * max(len(sides), 1.3), len(sides), sharex=True, sharey=True)
    for axes, (side, diagram) in zip(panels, sides.items(), strict=True):
        _draw(axes, diagram, "black" if side == "system" else ORANGE)
        name = labelled(diagrams.variable)
        axes.set(title="equations" if side == "system" else "model")
        axes.set(ylabel=name if diagrams.discrete else f"maxima of {name}")
    panels[-1].set_xlabel(labelled(diagrams.parameter))
    legend_above(result, panels)
    return result


def _draw(axes: Any, diagram: Diagram, colour: str) -> None:
    """Where a run went after it tipped is not drawn: a model cannot know that, and it would squeeze the rest."""
    kept = np.flatnonzero(~diagram.tipped)
    points = [diagram.attractors[index].points[-MAX_POINTS:] for index in kept]
    values = diagram.values[kept].repeat([len(some) for some in points])
    dots = {"markersize": 1.2, "markeredgewidth": 0, "alpha": 0.7, "rasterized": True}
    axes.plot(values, np.concatenate([[], *points]), "o", color=colour, **dots)
    for value in diagram.trained:
        axes.axvline(value, color=BLUE, linestyle="--", linewidth=0.8, label="training values")
    if diagram.tipped.any():
        edges = np.concatenate(
            [diagram.values[:1], (diagram.values[1:] + diagram.values[:-1]) / 2, diagram.values[-1:]]
        )
        shade = {"color": GREY, "alpha": 0.2, "linewidth": 0, "transform": axes.get_xaxis_transform()}
        axes.fill_between(edges, np.append(diagram.tipped, 0), step="post", label="tipped or diverged", **shade)
    axes.margins(x=0.01)
