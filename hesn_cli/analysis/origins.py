"""Where forecasts begin. An origin is the first row that a forecast estimates."""

import numpy as np


def spread_origins(stretches: list[tuple[int, int]], count: int, steps: int) -> np.ndarray:
    """Up to `count` distinct origins, evenly spread over the stretches of rows (first, end).

    Each has room for all `steps` steps within its stretch. If no stretch is that long, they are the first rows of
    the longest ones.
    """
    longest = max(end - first for first, end in stretches)
    if longest >= steps:
        possible = np.concatenate([np.arange(first, end - steps + 1) for first, end in stretches])
    else:
        possible = np.array([first for first, end in stretches if 2 * (end - first) >= longest])
    return possible[np.linspace(0, len(possible) - 1, min(count, len(possible))).round().astype(int)]


def independent_groups(origins: np.ndarray, length: float) -> np.ndarray:
    """A group for each origin, such that the groups begin at least `length` rows apart.

    Forecasts that overlap are judged on the same rows, so together they count as one piece of evidence.
    """
    groups, begun = np.zeros(len(origins), int), origins[0]
    for index, origin in enumerate(origins[1:], start=1):
        is_new = origin - begun >= length
        groups[index], begun = groups[index - 1] + is_new, origin if is_new else begun
    return groups
