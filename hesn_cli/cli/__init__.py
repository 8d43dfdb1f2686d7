"""The `hesn` command. Each command imports its work inside its function, so that --help is quick."""

import io
import json
import os
import sys
from typing import Annotated

import typer

from hesn_cli.cli import (
    bifurcation,
    climate,
    compare,
    denoise,
    generate,
    init,
    lyapunov,
    paper,
    plot,
    predict,
    schema,
    sweep,
    train,
    tune,
)
from hesn_cli.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    init.init,
    generate.generate,
    train.train,
    predict.predict,
    denoise.denoise,
    sweep.sweep,
    tune.tune,
    compare.compare,
    lyapunov.lyapunov,
    climate.climate,
    bifurcation.bifurcation,
    plot.plot,
    paper.paper,
    schema.schema,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hesn {__version__}")
        raise typer.Exit


@app.callback()
def hesn(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Forecast chaotic time series with echo state networks. To begin: hesn train lorenz"""


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # no other name could be opened or stored
        os.execve(sys.executable, [sys.executable, "-m", "hesn_cli", *sys.argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has θ
    try:
        app(prog_name="hesn")
    except SystemExit as ending:
        if ending.code == 2 and "--json" in sys.argv and not isinstance(ending.__context__, typer.Exit):
            print(json.dumps({"status": "error", "error": str(ending.__context__)}))  # typer refused the options
        raise
