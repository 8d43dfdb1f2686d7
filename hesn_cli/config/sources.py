"""The `data` section: one class for each place that a series can come from."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from hesn_cli.config.base import AnyCase, ColumnName, Count, Positive, Source, either, lowered
from hesn_cli.config.file_format import FileFormat
from hesn_cli.config.systems import DT, KuramotoSivashinsky, Lorenz, Lorenz96, MackeyGlass, Rossler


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
    dt: Positive | None = Field(None, description=DT)
    lyapunov_exponent: Positive | None = Field(None, description="per unit time, to give valid times in its units")


SOURCES: dict[str, type[Source]] = {
    "lorenz": Lorenz,
    "rossler": Rossler,
    "lorenz96": Lorenz96,
    "mackey_glass": MackeyGlass,
    "kuramoto_sivashinsky": KuramotoSivashinsky,
    "data file": DataFile,
}


def source_name(data: Any) -> str | None:
    """Which of SOURCES a `data` section asks for."""
    keys = vars(data) if isinstance(data, Source) else data if isinstance(data, dict) else {}
    if sum(keys.get(key) is not None for key in ("system", "file", "dataset")) != 1:
        return None
    return "data file" if keys.get("system") is None else str(lowered(keys["system"]))


Data = Annotated[
    Annotated[Lorenz, Tag("lorenz")]
    | Annotated[Rossler, Tag("rossler")]
    | Annotated[Lorenz96, Tag("lorenz96")]
    | Annotated[MackeyGlass, Tag("mackey_glass")]
    | Annotated[KuramotoSivashinsky, Tag("kuramoto_sivashinsky")]
    | Annotated[DataFile, Tag("data file")],
    Discriminator(source_name),
]
