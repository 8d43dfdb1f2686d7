"""How to read a data file, for when the file itself does not settle it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from hesn_cli.settings import Natural, Number, OneOrMore, Section, either

Text = Annotated[str, Field(min_length=1)]
Parts = Annotated[str | Annotated[tuple[str, ...], Field(min_length=1)], either("a name, or a list of names")]

_KINDS = {
    "Excel": (".xlsx", ".xlsm"),
    "NumPy": (".npy",),
    "NumPy archive": (".npz",),
    "MATLAB": (".mat",),
    "HDF5": (".h5", ".hdf5", ".hdf", ".he5"),
    "NetCDF": (".nc", ".nc4", ".cdf", ".netcdf"),
    "Parquet": (".parquet", ".pq"),
}
_CONTAINERS = ("NumPy archive", "MATLAB", "HDF5")
# The kinds of file that a setting applies to. Those not listed apply to all.
APPLIES_TO = {
    "separator": ("text",),
    "encoding": ("text",),
    "header": ("text", "Excel"),
    "footer": ("text", "Excel"),
    "comment": ("text", "Excel"),
    "decimal": ("text", "Excel"),
    "part": ("Excel", "NetCDF", *_CONTAINERS),
    "grid": ("NumPy", *_CONTAINERS),
    "transpose": ("text", "Excel", "NumPy", *_CONTAINERS),
}


def kind_of(path: Path) -> str:
    """The kind of a file, by its extension."""
    return next((kind for kind, suffixes in _KINDS.items() if path.suffix.lower() in suffixes), "text")


class FileFormat(Section):
    part: Parts | None = Field(
        None, description="the sheet, or the array in a container; in a list, each is a recording"
    )
    header: Natural | None = Field(None, description="the line that holds the names, from 1; 0 if there is none")
    footer: Natural | None = Field(None, description="how many rows at the end are not samples")
    comment: Annotated[Literal[False] | Text, either("the text that starts a comment, or false")] | None = Field(
        None, description="what a line of comment starts with, or false if there are none"
    )
    separator: Text | None = Field(None, description="between cells; ' ' for blanks")
    decimal: Literal[".", ","] | None = Field(None, description="the decimal mark")
    date_format: str | None = Field(None, description="such as %d/%m/%Y")
    encoding: str | None = Field(None, description="of a text file; by default UTF-8")
    transpose: bool | None = Field(None, description="whether each row of the file is a variable")
    grid: bool | None = Field(None, description="whether an array is a field (time, y, x), and not recordings")
    months_across: bool | None = Field(None, description="whether each row is a year, and holds its twelve months")
    missing: Annotated[tuple[Number | str, ...], OneOrMore] | None = Field(
        None, description="codes that mean no value, such as -999"
    )

    @property
    def parts(self) -> tuple[str, ...]:
        return (self.part,) if isinstance(self.part, str) else self.part or ()
