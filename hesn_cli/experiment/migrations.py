"""Turn the contents of older model files into those of today's format. Today's pass through unchanged."""

import json
from typing import Any

import numpy as np

from hesn_cli.network.weights import node_features

Contents = dict[str, Any]

USUAL_WASHOUT = 200  # a saved model of format 1 does not record its own


def model(stored: Contents) -> Contents:
    if stored["format_version"] > 1:
        return stored
    washout = json.loads(stored["run"]).get("config", {}).get("training", {}).get("washout", USUAL_WASHOUT)
    return {"by_median": False, "washout": washout, "names": "null", "description": ""} | stored


def network(stored: Contents) -> Contents:
    """In format 1, the features were the nodes; there were no covariates; and a range was a distance from the mean."""
    if "features" in stored:
        return stored
    nodes = int(stored["layer_bounds"][-1])
    scalings = {}
    for side in "inputs", "outputs":
        old = stored[side]
        scalings[side] = {
            **{name: old[name] for name in ("offset", "scale", "mean")},
            "deviation": old["spread"],
            "low": old["mean"] - old["reach"],
            "high": old["mean"] + old["reach"],
        }
    return (
        stored
        | scalings
        | {
            "covariates": {name: np.empty(0) for name in scalings["inputs"]},
            "features": node_features(np.arange(nodes), stored["square"], nodes + len(stored["reads"])),
            "log_unit": np.zeros(len(stored["differenced"])),
            "leads": 1,
            "delay_line": False,
            "guard": {},
        }
    )
