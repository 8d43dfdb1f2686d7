"""An LSTM for one-step tasks, given the same inputs, preprocessing and validation rows as the reservoirs."""

import copy
import itertools
from dataclasses import dataclass

import numpy as np
import torch

WINDOW, BURN_IN, BATCH = 64, 16, 32
CHECK_EVERY, PATIENCE, MAX_UPDATES = 50, 4, 4000


@dataclass(frozen=True)
class Settings:
    hidden: int
    learning_rate: float
    absolute_loss: bool


CANDIDATES = [Settings(*values) for values in itertools.product((24, 64), (3e-3, 1e-2), (False, True))]


class Network(torch.nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.memory, self.readout = torch.nn.LSTM(inputs, hidden, batch_first=True), torch.nn.Linear(hidden, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.readout(self.memory(x)[0])

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self(torch.tensor(inputs[None], dtype=torch.float32))[0].numpy().astype(float)


def train(inputs: np.ndarray, wanted: np.ndarray, settings: Settings, seed: int) -> tuple[Network, float]:
    """Adam on random windows of the first three quarters. The MAE on the rest cuts the rate, and is returned."""
    torch.manual_seed(seed)
    split = len(wanted) * 3 // 4
    x, y = (torch.tensor(values, dtype=torch.float32) for values in (inputs, wanted))
    network = Network(x.shape[1], settings.hidden, y.shape[1])
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.3, patience=PATIENCE)
    best = (np.inf, network.state_dict())
    for update in range(1, MAX_UPDATES + 1):
        rows = torch.randint(split - WINDOW, (BATCH, 1)) + torch.arange(WINDOW)
        errors = (network(x[rows]) - y[rows])[:, BURN_IN:]
        errors = errors[~errors.isnan()]
        optimiser.zero_grad()
        (errors.abs() if settings.absolute_loss else errors**2).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        if update % CHECK_EVERY == 0:
            error = float(np.nanmean(np.abs(network.outputs(inputs[split - 100 : len(wanted)])[100:] - wanted[split:])))
            best = (error, copy.deepcopy(network.state_dict())) if error < best[0] else best
            schedule.step(error)
            if optimiser.param_groups[0]["lr"] < settings.learning_rate / 30:
                break
    network.load_state_dict(best[1])
    return network, best[0]
