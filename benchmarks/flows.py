"""Chaotic flows from dysts, as .npy files. One set of 20 chose hesn's defaults; the other is only for testing."""

import json
import random
from importlib import resources
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

FOLDER = Path("runs/flows")
SAMPLES_PER_PERIOD, ROWS = 50, 25_000


def split() -> tuple[list[str], list[str]]:
    """Bounded, autonomous, dissipative flows of three or four variables, shuffled once."""
    catalogue = json.loads((resources.files("dysts") / "data/chaotic_attractors.json").read_text())
    names = [
        name
        for name, about in sorted(catalogue.items())
        if not any(about[key] for key in ("delay", "nonautonomous", "hamiltonian", "unbounded_indices"))
        and len(about["initial_conditions"]) in (3, 4)
        and name not in ("Lorenz", "Rossler")
    ]
    random.Random(0).shuffle(names)
    return sorted(names[:20]), sorted(names[20:40])


def series(name: str) -> Path:
    if not (path := FOLDER / f"{name}.npy").exists():
        from dysts import flows

        flow = getattr(flows, name)()
        dt = flow.period / SAMPLES_PER_PERIOD
        substeps = max(40, int(dt / flow.dt))
        FOLDER.mkdir(parents=True, exist_ok=True)
        u = _integrate(
            flow._rhs,
            tuple(flow.param_list),
            flow.ic.astype(float),
            dt / substeps,
            substeps,
            ROWS + 1000,
            (0.0,) * flow.dimension,
        )
        np.save(path, u[1000:])
    return path


@numba.njit
def _integrate(rhs: Any, parameters: Any, u: np.ndarray, h: float, substeps: int, rows: int, shape: Any) -> np.ndarray:
    """Runge-Kutta at a fixed step, so that each sample is a smooth function of the last."""

    def slope(v: np.ndarray) -> np.ndarray:
        values = rhs(*to_fixed_tuple(v, len(shape)), 0.0, *parameters)
        return np.array(values)

    samples = np.empty((rows, len(u)))
    for row in range(rows):
        for _ in range(substeps):
            k1 = slope(u)
            k2 = slope(u + h / 2 * k1)
            k3 = slope(u + h / 2 * k2)
            u = u + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(u + h * k3))
        samples[row] = u
    return samples
