"""Between the data's units and the network's."""

from dataclasses import dataclass

import numpy as np

from hesn_cli.data.series import spread

# A forecast has diverged once it is this many times further from the mean than any training row.
EXCURSION_LIMIT = 100.0


@dataclass(frozen=True, eq=False)
class Scaling:
    """One entry for each variable, all taken from the training rows."""

    offset: np.ndarray
    scale: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    reach: np.ndarray  # the greatest distance from the mean

    @classmethod
    def of(cls, u: np.ndarray, standardise: bool, pooled: bool = False) -> "Scaling":
        """`pooled` scales all variables alike, for windows that share their weights."""
        if pooled:
            return cls(*(array.repeat(u.shape[1]) for array in vars(cls.of(u.reshape(-1, 1), standardise)).values()))
        variables = np.ascontiguousarray(u.T)
        mean, deviation = variables.mean(axis=1), spread(u)
        reach = np.max([variables.max(axis=1) - mean, mean - variables.min(axis=1), deviation], axis=0)
        if standardise:
            return cls(mean, deviation, mean, deviation, reach)
        return cls(np.zeros_like(mean), np.ones_like(mean), mean, deviation, reach)

    def inward(self, u: np.ndarray) -> np.ndarray:
        return (u - self.offset) / self.scale

    def outward(self, outputs: np.ndarray) -> np.ndarray:
        """Forecasts (start, step, variable) from `outputs` (step, variable, start); NaN from where they diverge."""
        with np.errstate(over="ignore", invalid="ignore"):
            v = outputs * self.scale[:, None] + self.offset[:, None]
            sound = np.abs(v - self.mean[:, None]) <= EXCURSION_LIMIT * self.reach[:, None]
        forecasts = np.ascontiguousarray(v.transpose(2, 0, 1))
        if not sound.all():
            forecasts[~np.logical_and.accumulate(sound.all(axis=1)).T] = np.nan
        return forecasts
