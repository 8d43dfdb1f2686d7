"""What every section of a config shares."""

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    StrictStr,
    ValidationError,
    WrapValidator,
    model_validator,
)


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _whole(value: Any) -> Any:
    """Let 5e3 stand for 5000, also where it arrives as text."""
    return float(value) if isinstance(value, str) and value.lower().replace("e", "", 1).isdigit() else value


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def either(choices: str) -> WrapValidator:
    """One message for a setting that takes several types, in place of one for each type."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"should be {choices}") from None

    return WrapValidator(validate)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


OneOrMore = BeforeValidator(_listed, json_schema_input_type=list[float | str] | float | str)
AnyCase = BeforeValidator(lowered)
_NUMBER, _WHOLE = BeforeValidator(_not_boolean), BeforeValidator(_whole)

Number = Annotated[float, _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]
NonNegative = Annotated[float, Field(ge=0), _NUMBER]
Share = Annotated[float, Field(ge=0, le=1), _NUMBER]
Rate = Annotated[float, Field(gt=0, le=1), _NUMBER]
Count = Annotated[int, Field(ge=1, le=10**12), _WHOLE, _NUMBER]
Natural = Annotated[int, Field(ge=0, le=2**63 - 1), _WHOLE, _NUMBER]


class Section(BaseModel):
    """Frozen, with no unknown keys and no NaN."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _allow_empty(cls, values: Any) -> Any:
        """A heading with everything under it commented out is an empty section."""
        return {} if values is None else values


ColumnName = Annotated[Annotated[StrictInt, Field(ge=1)] | StrictStr, either("a column's name, or its number from 1")]
Columns = Annotated[tuple[ColumnName, ...], Field(min_length=1), OneOrMore]


class Source(Section):
    """What every kind of `data` section has."""

    columns: Columns | None = Field(
        None, description="the inputs, by name or number; by default every numeric variable"
    )
    targets: Columns | None = Field(None, description="what to forecast; by default all of `columns`")
    covariates: Columns | None = Field(None, description="inputs that are known in advance, and never predicted")
    noise: NonNegative = Field(0.0, description="standard deviation of measurement noise, in the data's units")
