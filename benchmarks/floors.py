"""Work that no peer does, beside the least it could take. A case gives both times, and the floor's name."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.linalg import blas

import hesn_cli as hesn
from benchmarks.speed import HESN, command, seconds

Timing = tuple[float, float, str]


def fit(system: str, rows: int, model: dict[str, Any], ridge: float | str, flops: int = 1, **training: Any) -> Timing:
    """The floor is dsyrk on as many rows; QR takes twice its operations."""
    u = hesn.generate(system, rows)
    hesn.fit(u[:500], {"units": 20})
    fitted: list[hesn.Model] = []
    ours = seconds(lambda: fitted.append(hesn.fit(u, model, {"ridge": ridge, **training})))
    nodes, count = fitted[0].reservoir.nodes, rows * fitted[0].reservoir.windows / training.get("stride", 1)
    block, gram = np.random.default_rng(0).random((2048, nodes)), np.zeros((nodes, nodes), order="F")
    once = min(seconds(partial(blas.dsyrk, 1.0, block.T, beta=1.0, c=gram, overwrite_c=True)) for _ in range(4))
    return ours, flops * once * count / len(block), "dsyrk" if flops == 1 else "2 x dsyrk"


def single_forecast() -> Timing:
    u = hesn.generate("lorenz", 5000)
    model = hesn.fit(u, {"spectral_radius": 0.4}, {"ridge": 1e-8})
    batch = min(seconds(partial(model.forecast, [u[-100:]] * 24, 10_000)) for _ in range(3))
    return min(seconds(partial(model.forecast, u[-100:], 10_000)) for _ in range(3)), batch / 24, "its share of a batch"


def large_file() -> Timing:
    import pandas as pd

    with tempfile.TemporaryDirectory() as folder:
        path, config = Path(folder, "large.csv"), Path(folder, "large.yaml")
        pd.DataFrame(hesn.generate("lorenz96", 10**6, points=10, solver_step=0.01)).add_prefix("x").to_csv(
            path, index=False
        )
        config.write_text(json.dumps({"data": {"file": path.name}}))
        return (
            command(*HESN, "train", config, "--out", Path(folder, "run")),
            seconds(partial(pd.read_csv, path)),
            "read_csv",
        )


def first_run() -> Timing:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        cold = command(*HESN, "train", "lorenz", "--out", Path(folder, "run"))
    return cold, command(sys.executable, "-c", "import numba, scipy.linalg, h5py, pydantic, typer, rich"), "imports"


KS = "kuramoto_sivashinsky"
CASES: dict[str, Callable[[], Timing]] = {
    "Fit: KS, 5,000 nodes, 40,000 rows": partial(
        fit, KS, 40_000, {"units": 5000, "degree": 3, "spectral_radius": 0.4, "input_weights": "sparse"}, 1e-5
    ),
    "Fit: KS, 3,000 nodes, dense inputs": partial(fit, KS, 20_000, {"units": 3000, "spectral_radius": 0.4}, 1e-5),
    "Fit by QR: Lorenz, 3,000 nodes, 20,000 rows": partial(fit, "lorenz", 20_000, {"units": 3000}, 1e-16, 2),
    "Fit by QR: Lorenz, 300 nodes, 50,000 rows": partial(fit, "lorenz", 50_000, {}, 1e-16, 2),
    "Fit with ridge auto: Lorenz, 300 nodes, 5,000 rows": partial(fit, "lorenz", 5000, {}, "auto", 2),
    "Fit: deep, 3 x 300 nodes, 50,000 rows": partial(fit, "lorenz", 50_000, {"layers": [{}] * 3}, 1e-5),
    "Fit by QR: local, KS, 2,000 nodes": partial(
        fit, KS, 20_000, {"units": 2000, "spectral_radius": 0, "local": {"shared": True}}, 1e-13, 2, stride=5
    ),
    "One forecast of 10,000 steps, 300 nodes": single_forecast,
    "hesn train, CSV of 1,000,000 x 10": large_file,
    "hesn train lorenz, first run, compiling": first_run,
}
