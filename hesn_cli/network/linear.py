"""A linear autoregression, as the simplest reservoir there is: a delay line and a constant."""

import numpy as np

from hesn_cli.config.schema import Training
from hesn_cli.data.series import Samples
from hesn_cli.network.kernels import MIX_COLUMNS
from hesn_cli.network.lanes import packed
from hesn_cli.network.lesson import Lesson
from hesn_cli.network.member import Member
from hesn_cli.network.reservoir import Reservoir

MAX_ORDER = 20
MAX_FEATURES = 200
MAX_INPUTS = 1000  # its cost is cubic in them


def autoregression(samples: Samples, training: Training, lead: int | None) -> Member:
    """Least squares on the last few rows of every input, coded as the network's are."""
    inputs = samples.inputs.shape[1]
    order = max(1, min(MAX_ORDER, MAX_FEATURES // inputs, len(samples) // (20 * inputs)))
    nodes = order * inputs + 1
    sources = np.concatenate([nodes + np.arange(inputs), np.arange(nodes - 1 - inputs), [nodes + inputs]])
    mix = np.array([[float(name == "identity") for name in MIX_COLUMNS]])
    line = Reservoir(
        packed(np.arange(nodes + 1), sources, np.ones(nodes)),
        np.array([0, nodes]),
        mix,
        np.arange(inputs)[:, None],
        False,
    )
    washout = max(training.washout or 0, order - 1)
    plain = Training.model_validate({"washout": washout, "difference": training.difference})
    beta = 1e-10 * len(samples)  # just enough for inputs that are collinear
    return Lesson(line, samples, plain, lead).members([beta])[beta]
