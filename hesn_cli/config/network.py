"""The `model` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hesn_cli.config.defaults import ADAPTIVE
from hesn_cli.errors import InputError
from hesn_cli.settings import AnyCase, Count, Natural, NonNegative, Number, Positive, Rate, Section, Share

Activation = Annotated[Literal["tanh", "identity", "sigmoid", "relu", "sin"], AnyCase]


class Layer(Section):
    """The defaults of the ADAPTIVE keys are placeholders: `Fit.suited_to` chooses them to suit the data."""

    units: Count = Field(300, description="Dr, the number of nodes")
    spectral_radius: NonNegative = Field(0.4, description="ρ, the largest modulus of an eigenvalue of A")
    degree: Count = Field(6, description="d, links into each node; at most `units`")
    leak: Rate = Field(1.0, description="α, the share of the state that each step replaces")
    theta: Share | None = Field(None, description="θ in (1 - θ) tanh x + θx; by default 0")
    activations: Annotated[dict[Activation, Number], Field(min_length=1)] | None = Field(
        None, description="instead of theta: the weight λ of each function, not multiplied by α"
    )
    input_scale: Positive = Field(0.3, description="input weights are uniform within ± this")
    input_weights: Annotated[Literal["dense", "sparse"], AnyCase] = Field(
        "dense", description="dense: a node reads every input; sparse: it reads one"
    )
    bias: Number = Field(0.0, description="ξ, the same for every node")
    bias_scale: NonNegative = Field(0.6, description="a random bias for each node, uniform within ± this")

    @model_validator(mode="after")
    def _one_kind_of_activation(self) -> Self:
        if self.theta is not None and self.activations is not None:
            raise InputError(
                "cannot be combined with activations. Keep one, and remove the other or set it to null", "theta"
            )
        return self

    @property
    def mix(self) -> dict[str, float]:
        """The m_j in x' = (1 - α) x + Σ m_j f_j(p)."""
        if self.activations:
            return {str(name): weight for name, weight in self.activations.items()}
        theta = self.theta or 0.0
        return {"tanh": self.leak * (1 - theta), "identity": self.leak * theta}


class Local(Section):
    size: Count = Field(4, description="neighbouring variables that each window predicts")
    halo: Natural = Field(20, description="further variables that it reads on each side")
    periodic: bool = Field(True, description="whether the last variable lies next to the first")
    shared: bool | None = Field(
        None, description="one readout for all windows; by default, if the system is homogeneous"
    )


class Network(Layer):
    local: Local | None = Field(None, description="a reservoir for each window on a row of variables")
    ensemble: Annotated[Count, Field(le=1000)] = Field(
        1, description="networks with other weights, whose forecasts are averaged"
    )
    square: bool = Field(True, description="the readout sees every second node squared")
    layers: Annotated[list[Layer], Field(min_length=1)] | None = Field(
        None, description="a deep network; a layer inherits the keys that it leaves out"
    )

    @field_validator("layers")
    @classmethod
    def _not_too_deep(cls, layers: list[Layer] | None) -> list[Layer] | None:
        if layers and len(layers) > 1000:
            raise ValueError("should have at most 1000 entries")
        return layers

    @property
    def stack(self) -> list[Layer]:
        """The layers, each with what it inherits."""
        return [self._inherited_by(layer) for layer in self.layers] if self.layers else [self]

    @property
    def nodes(self) -> int:
        return sum(layer.units for layer in self.stack)

    def as_dict(self) -> dict[str, Any]:
        """Without the adaptive defaults unless they are set. Layers keep only their own keys, so that they inherit."""
        values = self.model_dump(mode="json", exclude_none=True, exclude=set(ADAPTIVE) - self.model_fields_set)
        return values | (
            {"layers": [layer.model_dump(exclude_unset=True) for layer in self.layers]} if self.layers else {}
        )

    def _inherited_by(self, layer: Layer) -> Layer:
        own = layer.model_dump(exclude_unset=True)
        shared = self.model_dump(include=set(Layer.model_fields))
        if layer.theta is not None or layer.activations:
            del shared["theta"], shared["activations"]
        return Layer(**shared | own)
