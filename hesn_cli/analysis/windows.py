"""Where forecasts begin in a series, what they may see, and what they are compared with."""

from dataclasses import dataclass

import numpy as np


def warm_up(washout: int) -> int:
    """The rows that a reservoir reads before it is scored."""
    return max(washout, 100)


@dataclass(frozen=True, eq=False)
class Windows:
    starts: np.ndarray  # the first row that each forecast predicts
    steps: int
    warm_up: int  # rows of history before each start

    @classmethod
    def spread(cls, first: int, end: int, count: int, steps: int, washout: int) -> "Windows":
        """Up to `count` distinct windows, evenly spread from row `first` so that the last ends at row `end`."""
        last = max(first, end - steps)
        starts = np.linspace(first, last, min(count, last - first + 1)).round().astype(np.int64)
        return cls(starts, steps, min(first, warm_up(washout)))

    def histories(self, u: np.ndarray) -> np.ndarray:
        return np.stack([u[start - self.warm_up : start] for start in self.starts])

    def truth(self, u: np.ndarray) -> np.ndarray:
        """(start, step, variable); NaN past the end of the series."""
        truth = np.full((len(self.starts), self.steps, u.shape[1]), np.nan)
        for window, start in zip(truth, self.starts, strict=True):
            window[: len(u) - start] = u[start : start + self.steps]
        return truth
