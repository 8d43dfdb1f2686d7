"""Every setting and its default. Those that depend on the data are filled in by `resolved`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hesn_cli.config.defaults import ADAPTIVE, Traits, filled_in, for_local
from hesn_cli.config.network import Network
from hesn_cli.config.sources import Data
from hesn_cli.config.systems import System
from hesn_cli.errors import InputError
from hesn_cli.settings import AnyCase, Count, Natural, NonNegative, Positive, Rate, Section, either

MAX_TRAINING_ROWS = 20_000_000

Ridge = Annotated[NonNegative | Annotated[Literal["auto"], AnyCase], either("auto or a number, 0 or more")]
Gain = Annotated[Rate | Annotated[Literal["kalman"], AnyCase], either("kalman or a number above 0 and at most 1")]


class Training(Section):
    steps: Annotated[Count, Field(le=MAX_TRAINING_ROWS)] | None = Field(
        None, description="the first rows of the series, washout included"
    )
    washout: Natural | None = Field(None, description="rows that only warm the reservoir up")
    stride: Count = Field(
        1, description="learn from every n-th row only: close rows say much the same, and each one costs"
    )
    ridge: Ridge = Field("auto", description="β, or auto to choose it on the end of the training rows")
    noise: NonNegative = Field(0.0, description="regularising noise on the input, in standard deviations")
    denoise: Annotated[int, Field(ge=0, le=30)] = Field(
        0, description="rounds of filtering white measurement noise out of the training rows"
    )
    smooth: Annotated[int, Field(ge=0, le=30)] = Field(
        0, description="further rounds after those of denoise, by a Kalman smoother: slower, and cleaner"
    )
    scale: Annotated[Literal["standard", "none"], AnyCase] = Field(
        "standard", description="standard: zero mean and unit variance; none: the data's own units"
    )

    difference: Annotated[bool | Annotated[Literal["auto"], AnyCase], either("auto, true or false")] = Field(
        "auto", description="learn each variable's changes instead of its level; auto: those that wander or trend"
    )

    @model_validator(mode="after")
    def _smoothing_needs_a_model(self) -> Self:
        if self.smooth and not self.denoise:
            raise InputError("follows the rounds of training.denoise. Set that too", "smooth")
        return self

    def resolved(self, rows: int, lead: int = 1) -> "Training":
        """With `steps` and `washout` filled in, where `rows` is the default for the former."""
        steps = self.steps or rows
        washout = min(200, steps // 10) if self.washout is None else self.washout
        if steps < (fewest := washout + lead + (19 if self.ridge == "auto" else 2)):
            raise InputError(
                f"{steps} training rows are too few: with a washout of {washout} and ridge {self.ridge}, "
                f"at least {fewest} are needed.",
                "training.steps" if self.steps else "training.washout",
            )
        return self.model_copy(update={"steps": steps, "washout": washout})


class Forecast(Section):
    mode: Annotated[Literal["free_run", "one_step"], AnyCase] | None = Field(
        None, description="free_run feeds predictions back; one_step reads the data, and is the default given targets"
    )
    lead: Count = Field(1, description="for one_step: how many samples ahead")
    steps: Count | None = Field(None, description="length of each forecast")
    starts: Count = Field(20, description="number of forecasts, spread over the held-out rows")
    gain: Gain = Field(
        1.0, description="for a noisy history: below 1, blend it with the model's predictions; kalman, filter it"
    )
    bounded: bool = Field(False, description="keep a free run within the range of the training rows")
    threshold: Positive = Field(0.4, description="the error, in standard deviations, that ends the valid time")
    horizons: list[Count] | None = Field(None, description="steps over which to report MSE and RMSE")
    exponent: bool = Field(False, description="also measure the model's largest Lyapunov exponent, which takes longer")


class Output(Section):
    states: Annotated[
        Literal["thinned", "whole", "off"], AnyCase, BeforeValidator(lambda value: "off" if value is False else value)
    ] = Field("thinned", description="states.h5: thinned to under 256 MB, whole, or off")


class Fit(Section):
    """The arguments of `hesn.fit`."""

    seed: Natural = Field(0, description="fixes the series, the noise and the weights")
    model: Network = Field(default_factory=lambda: Network.model_validate({}))
    training: Training = Field(default_factory=lambda: Training.model_validate({}))

    def suited_to(self, traits: Traits, rows: int) -> Self:
        """With the defaults filled in that depend on the `rows` training rows."""
        model = Network.model_validate(filled_in(self.model.as_dict(), traits))
        windows = traits.inputs // model.local.size if model.local and model.local.shared else 1
        local = for_local(rows * windows, model.nodes) if model.local else {"noise": 0.0, "stride": 1}
        unset = {key: value for key, value in local.items() if key not in self.training.model_fields_set}
        return self.model_copy(update={"model": model, "training": self.training.model_copy(update=unset)})


class Config(Fit):
    name: str = Field("run", description="the run folder is runs/<name>; by default the config file's name")
    data: Data
    forecast: Forecast = Field(default_factory=lambda: Forecast.model_validate({}))
    output: Output = Field(default_factory=lambda: Output.model_validate({}))

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if re.search(r"[/\\\x00-\x1f]", name) or not name.strip(". ") or len(name.encode()) > 200:
            raise ValueError("should be a folder's name, short and with no slash. For another place, use --out")
        return name

    @model_validator(mode="after")
    def _lead_needs_one_step(self) -> Self:
        if self.forecast.mode == "free_run" and self.forecast.lead != 1:
            raise InputError("is for forecast.mode one_step. A free run is as long as forecast.steps", "forecast.lead")
        return self

    @classmethod
    def json_schema(cls) -> dict[str, Any]:
        """With no default where the data decide it, and with the sources of data told apart by their keys."""
        schema = cls.model_json_schema()
        kinds = schema["$defs"]
        for key in ADAPTIVE:
            del kinds["Layer"]["properties"][key]["default"], kinds["Network"]["properties"][key]["default"]
        kinds["DataFile"]["oneOf"] = [{"required": ["file"]}, {"required": ["dataset"]}]
        return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema

    @property
    def runs_free(self) -> bool:
        if self.forecast.mode:
            return self.forecast.mode == "free_run"
        return self.forecast.lead == 1 and self.data.targets in (None, self.data.columns)

    def resolved(self, rows: int = 0, traits: Traits | None = None) -> "Config":
        """With the defaults that depend on the data filled in. `rows` and `traits` are a data file's."""
        if isinstance(self.data, System):
            traits = self.data.traits(self.runs_free)
            training = self.training.resolved(self.data.training_steps, self.forecast.lead)
            steps = self.forecast.steps or (self.data.forecast_steps if self.runs_free else self.data.held_out - 1)
        else:
            training = self.training.resolved(rows * 4 // 5, self.forecast.lead)
            held_out = rows - (training.steps or 0)
            if held_out < 1:
                raise InputError(
                    f"training.steps is {training.steps}, which leaves none of the {rows} rows to test on. "
                    f"Lower it, or leave it out to train on four fifths.",
                    "training.steps",
                )
            steps = self.forecast.steps or (max(1, min(1000, held_out // 2)) if self.runs_free else held_out)
        forecast = self.forecast.model_copy(
            update={"steps": steps, "mode": "free_run" if self.runs_free else "one_step"}
        )
        config = self.model_copy(update={"training": training, "forecast": forecast})
        return config.suited_to(traits, config.training_rows) if traits else config

    @property
    def training_rows(self) -> int:
        assert self.training.steps is not None, "resolve the config first"
        return self.training.steps

    @property
    def forecast_rows(self) -> int:
        assert self.forecast.steps is not None, "resolve the config first"
        return self.forecast.steps

    @property
    def starts(self) -> int:
        return self.forecast.starts if self.runs_free else 1

    @property
    def series_rows(self) -> int:
        """How many samples to generate. Only a forecast that would not fit makes the series longer."""
        assert isinstance(self.data, System)
        return self.training_rows + max(self.data.held_out, self.forecast_rows + self.starts)

    def as_dict(self) -> dict[str, Any]:
        """Plain values that validate to an equal config."""
        values = self.model_dump(mode="json", exclude_none=True) | {"model": self.model.as_dict()}
        for key in {"noise", "stride"} - self.training.model_fields_set:
            del values["training"][key]
        values["data"] = {
            key: values["data"][key] for key in ("system", "file", "dataset") if key in values["data"]
        } | values["data"]
        return {key: values[key] for key in ("name", "seed", "data")} | values
