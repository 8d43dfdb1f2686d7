"""What a series asks of a network, found by fitting a small random function from each row to the next."""

import numpy as np

from hesn_cli.config.defaults import UNSETTLED, Probe
from hesn_cli.data.series import spread
from hesn_cli.linalg.threads import one_thread
from hesn_cli.streams import Stream

_ROWS = 1000
_SCALES = (0.025, 0.1, 0.2, 0.4, 0.8)  # a smooth flow wants nodes that are nearly linear; a kink does not


def probe(u: np.ndarray) -> Probe:
    """Learn the step to the next row on three quarters of `u` at each input scale, and try it on the rest."""
    if len(u) < 500 or u.shape[1] > 16:
        return UNSETTLED
    rows = np.linspace(0, len(u) - 2, min(len(u) - 1, _ROWS)).astype(int)
    now, step = (u[rows] - u[rows].mean(axis=0)) / (deviation := spread(u[rows])), (u[rows + 1] - u[rows]) / deviation
    random, cut = Stream.PROBES.of(0), len(rows) * 3 // 4
    units = max(100, 25 * u.shape[1])
    weights, bias = random.uniform(-1, 1, (u.shape[1], units)), random.uniform(-0.6, 0.6, units)

    def misses(scale: float) -> np.ndarray:
        nodes = np.tanh(scale * now @ weights + bias)
        nodes[:, 1::2] **= 2
        return np.linalg.norm(nodes[cut:] @ np.linalg.lstsq(nodes[:cut], step[:cut], 1e-11)[0] - step[cut:], axis=1)

    with one_thread():
        scale, missed = min(((scale, misses(scale)) for scale in _SCALES), key=lambda pair: pair[1] @ pair[1])
    usual = np.median(np.linalg.norm(step, axis=1))
    return Probe(float(np.median(missed) / usual), scale) if usual else UNSETTLED
