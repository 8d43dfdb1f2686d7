import logging
from typing import Annotated

import typer

from hesn_cli.cli.common import Force, Json, Out, RunOrConfig, Settings, boundary
from hesn_cli.cli.plot import Dpi, FontSize, Format, Formats, Height, Labels, Width

log = logging.getLogger(__name__)


def bifurcation(
    target: RunOrConfig,
    values: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="start:stop:step or a,b,c. By default, twice the training values' range."),
    ] = None,
    parameter: Annotated[
        str | None, typer.Option("--param", metavar="NAME", help="The covariate to vary, if there are several.")
    ] = None,
    variable: Annotated[str | None, typer.Option(metavar="NAME", help="The one to draw. By default the first.")] = None,
    steps: Annotated[int, typer.Option(metavar="N", help="Of each run. The first half is left out.")] = 20_000,
    discrete: Annotated[
        bool, typer.Option("--discrete", help="The data file holds a map: draw its values, and not their maxima.")
    ] = False,
    formats: Formats = None,
    width: Width = None,
    height: Height = None,
    labels: Labels = None,
    font_size: FontSize = None,
    dpi: Dpi = None,
    settings: Settings = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Draw the bifurcation diagram of a model that knows a parameter. A config is trained first if need be."""
    with boundary(as_json) as reply:
        from hesn_cli.api import evidence
        from hesn_cli.report import bifurcations
        from hesn_cli.report.figures.look import Look
        from hesn_cli.studies.grid import parse_values

        look = Look.of(width, height, None, labels, font_size, dpi)
        grid = parse_values(values) if values else None
        options = {"parameter": parameter, "variable": variable, "steps": steps, "discrete": discrete}
        found = evidence.bifurcation_of_run(target, grid, options, settings, out, force, formats or [Format.PNG], look)
        summary = bifurcations.as_dict(found.diagrams)
        reply({"status": "ok", "files": list(map(str, found.files))} | summary, bifurcations.render(summary), "")
        log.info("Wrote %s", " and ".join(map(str, found.files)))
