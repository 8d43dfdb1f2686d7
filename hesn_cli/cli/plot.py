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


Formats = Annotated[
    list[Format] | None, typer.Option("--format", case_sensitive=False, help="By default png. Repeatable.")
]
Width = Annotated[
    str | None, typer.Option("--width", metavar="SIZE", help="single or double, in columns; or a length such as 86mm.")
]
Height = Annotated[str | None, typer.Option("--height", metavar="SIZE", help="By default, what the panels need.")]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="NAME=TEXT", help="The text of an axis, as in 'x=$x$ (m)'. Repeatable."),
]
FontSize = Annotated[float | None, typer.Option("--font-size", metavar="POINTS", help="By default 9, or 7 if narrow.")]
Dpi = Annotated[int | None, typer.Option("--dpi", metavar="N", help="Dots per inch. By default 160.")]


def plot(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run or a sweep.")],
    formats: Formats = None,
    width: Width = None,
    height: Height = None,
    variables: Annotated[str | None, typer.Option(metavar="LIST", help="Those to draw, such as x,z.")] = None,
    labels: Labels = None,
    font_size: FontSize = None,
    dpi: Dpi = None,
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
        from hesn_cli.report.figures.look import Look

        with Look.of(width, height, variables, labels, font_size, dpi).applied():
            drawn = {
                (out or run / FIGURES) / f"{name}.{extension}": figure
                for name, figure in gallery.figures(run)
                for extension in formats or [Format.PNG]
            }
            ownership.check_writable(paths := list(drawn))
            for path, figure in drawn.items():
                canvas.save(figure, path)
        reply({"status": "ok", "figures": list(map(str, paths))}, *map(str, paths))
