"""Options for where trials run."""

from typing import Annotated

import typer

Address = Annotated[
    str, typer.Option("--cluster", metavar="WHERE", help="local, slurm, or a Dask scheduler's tcp://host:port.")
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", min=1, metavar="N", help="Most workers or Slurm tasks at once. By default, all there are."),
]
Partition = Annotated[str | None, typer.Option("--partition", metavar="NAME", help="Slurm partition.")]
Time = Annotated[
    str | None, typer.Option("--time", metavar="LIMIT", help="Slurm time for each task. By default 60 minutes.")
]
Memory = Annotated[
    str | None,
    typer.Option(
        "--memory", "--mem", metavar="SIZE", help="Slurm memory for each task, such as 4G. By default, estimated."
    ),
]
Account = Annotated[str | None, typer.Option("--account", metavar="NAME", help="Slurm account.")]
TrialsPerTask = Annotated[
    int | None,
    typer.Option(
        "--trials-per-task",
        min=1,
        metavar="N",
        help="Trials in each Slurm task. By default 50, or --seeds when tuning.",
    ),
]
Detach = Annotated[bool, typer.Option("--detach", help="Submit to Slurm and return. The same command collects later.")]
