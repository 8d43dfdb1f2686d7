import logging
from pathlib import Path
from typing import Annotated

import typer

from hesn_cli.cli.common import Json, Out, RunOrConfig, Settings, boundary

log = logging.getLogger(__name__)


def denoise(
    target: RunOrConfig,
    export: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where the clean series goes.")],
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Other data to clean. By default the run's.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Let --export replace a file that is no export.")] = False,
    settings: Settings = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Write the clean series that best explains noisy data. A config is trained first if need be."""
    with boundary(as_json) as reply:
        from hesn_cli.api.analysis import trained
        from hesn_cli.experiment import denoising, exports, new_data
        from hesn_cli.experiment.identity import data_files
        from hesn_cli.report import export as csv
        from hesn_cli.report.terminal import number

        exports.check(export, force, [data], None)
        # With --data, options for data.* say how to read the new file.
        reading = [option for option in settings or [] if data and option.lower().startswith("data.")]
        run, config = trained(target, [option for option in settings or [] if option not in reading], out, False)
        exports.check(export, force, data_files(config), run.folder)
        series = None
        if data:
            new_data.check_options(draft := new_data.with_file(run, data).with_options(reading))
            series = new_data.read_like(run, draft.checked().validated())
        cleaned, report = denoising.denoise(run, series)
        csv.write_series(export, cleaned)
        levels = list(zip(report["variables"], report["noise"], strict=True))
        each = ", ".join(f"{name} {number(level)}" for name, level in levels[:8]) + (", ..." if len(levels) > 8 else "")
        reply(report | {"file": str(export)}, f"Took out noise with a standard deviation of {each}.")
        log.info("The clean series is in %s", export)
