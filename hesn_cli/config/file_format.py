"""How to read a data file, for when the file itself does not settle it."""

from typing import Annotated, Literal

from pydantic import Field

from hesn_cli.settings import Natural, Number, OneOrMore, Section


class FileFormat(Section):
    part: str | None = Field(None, description="the sheet of a workbook, or the array in a .npz, .mat or HDF5 file")
    header: Natural | None = Field(None, description="the line that holds the names, from 1; 0 if there is none")
    separator: Annotated[str, Field(min_length=1)] | None = Field(None, description="between cells; ' ' for blanks")
    decimal: Literal[".", ","] | None = Field(None, description="the decimal mark")
    date_format: str | None = Field(None, description="such as %d/%m/%Y")
    encoding: str | None = Field(None, description="of a text file; by default UTF-8")
    transpose: bool | None = Field(None, description="whether each row of the file is a variable")
    missing: Annotated[tuple[Number | str, ...], OneOrMore] | None = Field(
        None, description="codes that mean no value, such as -999"
    )
