"""The `data` section for a user's files."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from hesn_cli.config.file_format import FileFormat
from hesn_cli.settings import AnyCase, ColumnName, Count, Positive, Source, either


class DataFile(FileFormat, Source):
    file: Path | None = Field(None, description="the series, relative to the config file")
    dataset: Annotated[Literal["laser", "exchange_rates", "beijing_pm25"], AnyCase] | None = Field(
        None, description="instead of a file: a public data set, downloaded once"
    )
    time: Annotated[Literal[False] | ColumnName, either("a column's name or number, or false")] | None = Field(
        None, description="the time column, or false to take the rows as they come; by default it is recognised"
    )
    fill: Annotated[Literal["none", "previous", "drop"], AnyCase] = Field(
        "none", description="for missing values: refuse them, repeat the last known value, or drop their rows"
    )
    rows: Count | None = Field(None, description="use only this many rows, from the first")
    dt: Positive | None = Field(None, description="time between samples")
    lyapunov_exponent: Positive | None = Field(None, description="per unit time, to give valid times in its units")
