"""Chaotic flows from dysts, as .npy files. One set of 20 chose hesn's defaults; the other is only for testing."""

import itertools
import json
import random
from importlib import resources
from pathlib import Path
from typing import Any

import numba
import numpy as np
from dysts import flows
from numba.extending import is_jitted
from numba.np.unsafe.ndarray import to_fixed_tuple

FOLDER = Path("runs/flows")
SAMPLES_PER_PERIOD, ROWS = 50, 25_000


def split() -> tuple[list[str], list[str]]:
    """Bounded, autonomous, dissipative, chaotic flows of three or four variables, shuffled once."""
    catalogue = json.loads((resources.files("dysts") / "data/chaotic_attractors.json").read_text())
    names = [
        name
        for name, about in sorted(catalogue.items())
        if not any(about[key] for key in ("delay", "nonautonomous", "hamiltonian", "unbounded_indices"))
        and len(about["initial_conditions"]) in (3, 4)
        and name not in ("Lorenz", "Rossler")
        and is_jitted(getattr(flows, name)._rhs)
    ]
    random.Random(0).shuffle(names)
    chaotic = list(itertools.islice((name for name in names if len(np.load(series(name)))), 40))
    return sorted(chaotic[:20]), sorted(chaotic[20:])


def series(name: str) -> Path:
    """The array is empty unless the flow is chaotic to the end: two close trajectories of its last half must part."""
    if not (path := FOLDER / f"{name}.npy").exists():
        flow = getattr(flows, name)()
        rhs, dt = flow._rhs, flow.period / SAMPLES_PER_PERIOD
        substeps = max(40, int(dt / flow.dt))

        def solve(start: np.ndarray, rows: int) -> np.ndarray:
            return _integrate(rhs, tuple(flow.param_list), start, dt / substeps, substeps, rows, (0.0,) * len(start))

        u = solve(flow.ic.astype(float), ROWS + 1000)[1000:]
        parted = np.abs(solve(u[ROWS // 2 - 1] * (1 + 1e-6), ROWS // 2) - u[ROWS // 2 :])[-2000:] / u.std(axis=0)
        FOLDER.mkdir(parents=True, exist_ok=True)
        np.save(path, u if parted.mean() > 0.3 else u[:0])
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
