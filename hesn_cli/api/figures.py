"""The figures of a run or a sweep."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from hesn_cli.errors import InputError
from hesn_cli.report.figures import gallery
from hesn_cli.report.figures.look import Look


def plot(
    folder: str | PathLike[str],
    *,
    width: str | float | None = None,
    height: str | float | None = None,
    variables: str | Sequence[str] | None = None,
    labels: Mapping[str, str] | Sequence[str] | None = None,
    font_size: float | None = None,
) -> dict[str, Figure]:
    """The figures that `hesn plot` draws, by name. Nothing is written: change them as you like, and call `savefig`.

    Parameters
    ----------
    folder : that of a run or a sweep
    width, height : in inches, or with a unit, such as "86mm". The width may also be "single" or "double", in columns
    variables : the names of those to draw
    labels : the text of axes, by the name of a variable, a swept key or "time". It may hold a formula: "$x$ (m)"
    font_size : in points
    """
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Give one that train or sweep made, such as runs/lorenz.")
    with Look.of(width, height, variables, labels, font_size).applied():
        return dict(gallery.figures(Path(folder)))
