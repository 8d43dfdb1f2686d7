import logging
from pathlib import Path
from typing import Annotated

import typer

from hesn_cli.cli.common import Json, Out, RunOrConfig, Settings, boundary

log = logging.getLogger(__name__)


def predict(
    target: RunOrConfig,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Length of each forecast.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Also write the forecasts as CSV.")] = None,
    settings: Settings = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Forecast from a stored model."""
    with boundary(as_json) as reply:
        from hesn_cli.experiment import predict as experiment
        from hesn_cli.experiment.layout import Destination
        from hesn_cli.report import export as csv
        from hesn_cli.report import scores

        draft, home = experiment.draft_of(target)
        draft = draft.with_options(settings or [])
        if steps:
            draft = draft.changed({"forecast.steps": steps}, "--steps")
        config = draft.validated()
        with draft.blamed():
            forecast = experiment.predict(home or experiment.find_run(config, Destination(out)), config)
        if export:
            csv.write_forecasts(export, forecast.series, forecast.predictions)
        reply(forecast.metrics, scores.render(forecast.metrics), "")
        log.info("The forecasts are in %s", f"{forecast.file} and {export}" if export else forecast.file)
