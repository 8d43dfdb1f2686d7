from typing import Annotated

import typer

from hesn_cli.cli.common import Force, Json, Out, RunOrConfig, Settings, boundary


def lyapunov(
    target: RunOrConfig,
    count: Annotated[
        int | None, typer.Option("--exponents", min=1, metavar="K", help="How many. By default 3, or 7 for KS.")
    ] = None,
    length: Annotated[
        float, typer.Option(metavar="FACTOR", help="Run this many times longer, for smaller error bars.")
    ] = 1.0,
    settings: Settings = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Lyapunov exponents of the system and of the trained model. A config is trained first if need be."""
    with boundary(as_json) as reply:
        from hesn_cli.api import analysis
        from hesn_cli.report import exponents

        report = analysis.lyapunov(target, count, length, settings=settings, out=out, force=force)
        reply(report, exponents.render(report))
