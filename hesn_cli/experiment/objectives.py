"""The scores that `forecast.score` asks for, which studies then rank by."""

from typing import Any

from hesn_cli.data.recordings import Recordings
from hesn_cli.experiment import long_runs, memory
from hesn_cli.network.ensemble import Ensemble

# For each value of forecast.score, its key in metrics.json.
KEYS = {
    "climate": "climate_distance",
    "density": "density_distance",
    "spectrum": "spectrum_distance",
    "memory_capacity": "memory_capacity",
}


def measure(score: str, model: Ensemble, observed: Recordings, clean: Recordings | None = None) -> dict[str, Any]:
    if score == "memory_capacity":
        return {"memory_capacity": float(memory.memory_by_delay(model.fed_back or model.first).sum())}
    return long_runs.beside(model, observed, clean).as_dict()
