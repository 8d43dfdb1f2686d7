from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hesn_cli.cli.common import Json, boundary
from hesn_cli.errors import InputError


class Format(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


def plot(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run or a sweep.")],
    formats: Annotated[
        list[Format] | None, typer.Option("--format", case_sensitive=False, help="By default png. Repeatable.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the figures go. By default RUN/figures.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Draw the figures of a run or a sweep."""
    with boundary(as_json) as reply:
        if not run.is_dir():
            raise InputError(f"{run} is not a folder. Give one that train or sweep made, such as runs/lorenz.")

        from hesn_cli.experiment import ownership
        from hesn_cli.experiment.layout import FIGURES
        from hesn_cli.report.figures import canvas, gallery

        drawn = {
            (out or run / FIGURES) / f"{name}.{extension}": figure
            for name, figure in gallery.figures(run)
            for extension in formats or [Format.PNG]
        }
        ownership.check_writable(paths := list(drawn))
        for path, figure in drawn.items():
            canvas.save(figure, path)
        reply({"status": "ok", "figures": list(map(str, paths))}, *map(str, paths))
