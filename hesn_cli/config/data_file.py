"""The `data` section for a user's files."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from hesn_cli.config.file_format import APPLIES_TO, FileFormat, kind_of
from hesn_cli.settings import AnyCase, ColumnName, Count, Positive, Source, either

Paths = Annotated[Path | Annotated[tuple[Path, ...], Field(min_length=1)], either("a path, or a list of paths")]
ColumnOrFalse = Annotated[Literal[False] | ColumnName, either("a column's name or number, or false")]


class DataFile(FileFormat, Source):
    file: Paths | None = Field(None, description="a file, a pattern or a list of them, relative to the config file")
    dataset: Annotated[Literal["laser", "exchange_rates", "beijing_pm25"], AnyCase] | None = Field(
        None, description="instead of a file: a public data set, downloaded once"
    )
    time: ColumnOrFalse | None = Field(
        None, description="the time column, or false to take the rows as they come; by default it is recognised"
    )
    recording: ColumnOrFalse | None = Field(
        None, description="the column that tells the recordings of one file apart, or false if none does"
    )
    fill: Annotated[Literal["none", "previous", "drop"], AnyCase] = Field(
        "none", description="for missing values: refuse them, repeat the last known value, or drop their rows"
    )
    rows: Count | None = Field(None, description="use only this many rows, from the first")
    dt: Positive | None = Field(None, description="time between samples")
    lyapunov_exponent: Positive | None = Field(None, description="per unit time, to give valid times in its units")

    @property
    def paths(self) -> tuple[Path, ...]:
        """The entries of `file` as they are written, so each may be a pattern. A `dataset` has none."""
        return (self.file,) if isinstance(self.file, Path) else self.file or ()

    def unused_keys(self) -> dict[str, str]:
        """The settings that are given but cannot apply, each with the reason."""
        kinds = {kind_of(path) for path in self.paths} or {"NumPy" if self.dataset == "laser" else "text"}
        reasons = {}
        if not any("*" in path.suffix or path.name.endswith("*") for path in self.paths):  # which may match any kind
            reason = f"{' and '.join(sorted(kinds))} files have no such thing"
            reasons = {key: reason for key, fitting in APPLIES_TO.items() if kinds.isdisjoint(fitting)}
        if self.time is False:
            reasons["date_format"] = "data.time is false"
        return {key: reason for key, reason in reasons.items() if getattr(self, key) is not None}
