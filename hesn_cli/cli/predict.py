import logging
from pathlib import Path
from typing import Annotated

import typer

from hesn_cli.cli.common import Json, Out, RunOrConfig, Settings, boundary
from hesn_cli.errors import InputError

log = logging.getLogger(__name__)


def predict(
    target: RunOrConfig,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Length of each forecast.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="New data to read, and to continue.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Also write the forecasts as CSV.")] = None,
    settings: Settings = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Forecast from a stored model."""
    with boundary(as_json) as reply:
        from hesn_cli.experiment import folder, new_data
        from hesn_cli.experiment import predict as experiment
        from hesn_cli.experiment.layout import Destination
        from hesn_cli.report import export as csv
        from hesn_cli.report import scores

        if export:
            csv.check_name(export)
        draft, home = experiment.draft_of(target)
        if home and out and out.resolve() != home.resolve():
            raise InputError(f"--out names the run folder, and so does {target}. To write elsewhere, use --export.")
        if data and not home:  # with --data, options for data.* say how to read the new file
            choosing = [option for option in settings or [] if not option.lower().startswith("data.")]
            with (draft := draft.with_options(choosing)).blamed():
                draft, home = experiment.draft_of(str(experiment.find_run(draft.validated(), Destination(out))))
        draft = (new_data.with_file(draft, data) if data else draft).with_options(settings or [])
        config = draft.changed({"forecast.steps": steps} if steps else {}, "--steps").validated()
        with draft.blamed():
            home = home or experiment.find_run(config, Destination(out))
            forecast = new_data.predict_file(home, config, steps) if data else experiment.predict(home, config)
        if export:
            csv.check_destination(export, [forecast.series.checksum, folder.stored_identity(home).checksum])
            csv.write_forecasts(export, forecast.series, forecast.predictions)
        reply(forecast.metrics, scores.render(forecast.metrics), "")
        log.info("The forecasts are in %s", f"{forecast.file} and {export}" if export else forecast.file)
