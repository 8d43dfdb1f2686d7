"""One random stream per purpose, so that changing one setting never reshuffles the rest."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    INITIAL_STATE = 0
    MEASUREMENT_NOISE = 1
    TRAINING_NOISE = 2
    LINKS = 3
    INPUT_WEIGHTS = 4
    BIAS = 5
    PROBES = 6
    MEMBERS = 7
    SMOOTHING = 8

    def of(self, seed: int, *parts: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self.value, *parts)))
