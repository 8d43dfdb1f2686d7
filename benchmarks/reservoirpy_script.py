"""What a reservoirpy user runs in place of `hesn train configs/lorenz.yaml`, at one ridge and storing nothing."""

import numpy as np
from reservoirpy.datasets import lorenz

from benchmarks import peers

u = lorenz(11_000, h=0.02)[1000:]
u = (u - u[:5000].mean(axis=0)) / u[:5000].std(axis=0)
starts = np.linspace(5000, len(u) - 1500, 20).astype(int)
histories = np.stack([u[start - 200 : start] for start in starts])
forecasts = peers.reservoirpy(peers.WORKLOADS["Lorenz"], u[:5000], histories, seed=0, steps=1500)
errors = np.sqrt(((forecasts - np.stack([u[start : start + 1500] for start in starts])) ** 2).mean(axis=2))
print(np.median(np.cumprod(errors <= 0.4, axis=1).sum(axis=1)))
