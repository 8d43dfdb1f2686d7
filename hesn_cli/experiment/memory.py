"""The memory capacity of a fitted network's reservoir."""

import numpy as np

from hesn_cli.analysis.memory import memory_curve
from hesn_cli.network.driving import Driver
from hesn_cli.network.network import Network
from hesn_cli.streams import Stream

ROWS_PER_NODE = 20  # half of them fit the readouts
MIN_ROWS, MAX_ROWS = 6000, 40_000
WASHOUT = 500
MAX_DELAYS = 1000


def memory_by_delay(network: Network) -> np.ndarray:
    """MC_k for k = 1, 2 and so on. Their sum is the memory capacity.

    Every input reads the same uniform white noise, with the mean and variance that it had in the training rows, and
    covariates stay at their means. Of a local network, one window is measured.
    """
    reservoir, preprocessor = network.reservoir, network.preprocessor
    delays = min(MAX_DELAYS, 2 * reservoir.nodes + 20)
    rows = WASHOUT + delays + int(np.clip(ROWS_PER_NODE * reservoir.nodes, MIN_ROWS, MAX_ROWS))
    noise = Stream.PROBES.of(0).uniform(-np.sqrt(3), np.sqrt(3), rows)  # of unit variance
    inputs, covariates = preprocessor.inputs, preprocessor.covariates
    read = np.hstack(
        [
            inputs.transform(inputs.mean + noise[:, None] * inputs.deviation),
            np.tile(covariates.transform(covariates.mean), (rows, 1)),
        ]
    )
    states = np.empty((rows, reservoir.nodes))
    for times, record in Driver(reservoir, read, np.arange(rows) == 0, nodes_only=True).chunks():
        states[times] = record[:: reservoir.windows]
    return memory_curve(noise[WASHOUT:], states[WASHOUT:], delays)
