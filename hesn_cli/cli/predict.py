import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hesn_cli.cli.common import Json, Out, RunOrConfig, Settings, boundary
from hesn_cli.errors import InputError

if TYPE_CHECKING:
    from hesn_cli.experiment.predict import Forecast

log = logging.getLogger(__name__)


def predict(
    target: RunOrConfig,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Length of each forecast.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="New data to read, and to continue.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Also write the forecasts as CSV.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Let --export replace a file that is no export.")] = False,
    settings: Settings = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Forecast from a stored model."""
    with boundary(as_json) as reply:
        from hesn_cli.experiment import exports, hdf5, new_data
        from hesn_cli.report import export as csv
        from hesn_cli.report import scores

        if hdf5.is_saved_model(Path(target)):
            if out:
                raise InputError(f"--out names a run folder, but {target} is a saved model. Use --export.")
            if export:
                exports.check(export, force, [data], None)
            forecast = new_data.predict_saved(Path(target), data, settings or [], steps)
        else:
            forecast = _from_run(target, steps, data, settings or [], out, export, force)
        if export:
            csv.write_forecasts(export, forecast.series, forecast.predictions)
        reply(forecast.metrics, scores.render(forecast.metrics), "")
        if places := [str(place) for place in (forecast.file, export) if place]:
            log.info("The forecasts are in %s", " and ".join(places))
        else:
            log.info("To keep the forecast, add --export FILE.csv")


def _from_run(
    target: str,
    steps: int | None,
    data: Path | None,
    settings: list[str],
    out: Path | None,
    export: Path | None,
    force: bool,
) -> "Forecast":
    from hesn_cli.experiment import exports, new_data
    from hesn_cli.experiment import predict as experiment
    from hesn_cli.experiment.claims import Destination

    draft, home = experiment.draft_of(target)
    if home and out and out.resolve() != home.resolve():
        raise InputError(f"--out names the run folder, and so does {target}. To write elsewhere, use --export.")
    data_files = [getattr(draft.validated().data, "file", None)]
    if data and not home:  # with --data, options for data.* say how to read the new file
        choosing = [option for option in settings if not option.lower().startswith("data.")]
        with (draft := draft.with_options(choosing)).blamed():
            draft, home = experiment.draft_of(str(experiment.find_run(draft.validated(), Destination(out))))
    elif data:
        new_data.check_options(settings)
    draft = (new_data.with_file(draft, data) if data else draft).with_options(settings)
    config = draft.changed({"forecast.steps": steps} if steps else {}, "--steps").checked().validated()
    with draft.blamed():
        home = home or experiment.find_run(config, Destination(out))
        if export:
            exports.check(export, force, [*data_files, getattr(config.data, "file", None)], home)
        return new_data.predict_file(home, config, steps) if data else experiment.predict(home, config)
