"""The defaults that depend on the data. They were chosen on the systems in docs/results.md."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

ADAPTIVE = ("units", "spectral_radius", "leak", "input_scale")


@dataclass(frozen=True)
class Probe:
    """How far one row settles the next. It does so in a system that is observed whole and cleanly."""

    unexplained: float  # the share of the step between two rows that a function of the first misses
    input_scale: float | None = None  # at which it missed least


SETTLED, UNSETTLED = Probe(0.0), Probe(1.0)


@dataclass(frozen=True)
class Traits:
    inputs: int
    probe: Callable[[], Probe]
    homogeneous: bool = False
    halo: int | None = None  # for a built-in spatial system, how far a variable's influence reaches in one sample


def filled_in(given: dict[str, Any], traits: Traits) -> dict[str, Any]:
    """A `model` section's own values, with the adaptive ones that it leaves out."""
    model = dict(given)
    if traits.halo and not any(key in model for key in ("units", "layers", "local")):
        size = next(size for size in (4, 3, 2, 1) if traits.inputs % size == 0)
        model["local"] = {"size": size, "halo": traits.halo}
    if (local := model.get("local")) and local.get("shared") is None:
        model["local"] = local = local | {"shared": traits.homogeneous and local.get("periodic", True)}
    model.setdefault("units", 1000 if local else 300 if traits.inputs <= 16 else 2000)
    inputs = local["size"] + 2 * local["halo"] if local else traits.inputs
    scale = _input_scale(model, inputs)
    if "spectral_radius" not in model:
        probe = traits.probe()
        linked = any(layer.get("degree", 6) != 6 for layer in [model, *model.get("layers", [])])
        if probe.unexplained < 0.003 and not linked:  # memory would only add ways to go wrong
            model["spectral_radius"] = 0.0
            scale = scale if local else probe.input_scale or scale / 2
        elif probe.unexplained < 0.1:
            model["spectral_radius"] = 0.2
        else:
            model["spectral_radius"] = 0.9
            model.setdefault("leak", 1.0 if model.get("activations") else 0.7)
    model.setdefault("leak", 1.0)
    if "input_scale" not in model:
        model["input_scale"] = scale
        for below, layer in zip(model.get("layers") or [], (model.get("layers") or [])[1:], strict=False):
            layer.setdefault("input_scale", _input_scale(model | layer, below.get("units", model["units"])))
    return model


def for_local(rows: int, nodes: int) -> dict[str, Any]:
    """`training` for a local network: a trace of noise against the instability of the seams, and enough rows."""
    return {"noise": 3e-6, "stride": max(1, rows // (60 * nodes))}


def _input_scale(layer: dict[str, Any], inputs: int) -> float:
    """So that a node is driven about as hard however many inputs it reads."""
    return float(f"{0.35 / math.sqrt(1 if layer.get('input_weights') == 'sparse' else inputs):.2g}")
