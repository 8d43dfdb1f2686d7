from typing import Annotated

import typer

from hesn_cli.cli.common import Force, Json, Out, RunOrConfig, Settings, boundary
from hesn_cli.errors import HesnError, InputError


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
        from hesn_cli.experiment import claims, predict, run, stored
        from hesn_cli.report import exponents

        if not 0.01 <= length <= 100:
            raise InputError(f"--length is {length}, but should be from 0.01 to 100.")
        draft, home = predict.draft_of(target)
        if home is None or settings or out or force:
            draft = draft.with_options(settings or []).checked()
            with draft.blamed():
                outcome = run.train(draft.validated(), claims.Destination(out, force))
            if not outcome.has_model:
                raise HesnError(outcome.metrics["reason"])
            home = outcome.folder
        report = stored.Run.open(home).measure_exponents(count, length)
        reply(report, exponents.render(report))
