import numpy as np

INPUT = np.random.default_rng(0).uniform(0, 0.5, 100_000)


def step(t, y):
    """NARMA-10 (Atiya and Parlos 2000). The state is the last ten outputs, newest first.

    The recurrence can blow up after a run of large inputs, so the output is capped at 1.
    """
    now = round(t) % len(INPUT)
    output = 0.3 * y[0] + 0.05 * y[0] * y.sum() + 1.5 * INPUT[now] * INPUT[now - 9] + 0.1
    return np.append(min(output, 1.0), y[:-1])


def observe(t, y):
    """The input beside the output that it has just caused."""
    return {"s": INPUT[(round(t) - 1) % len(INPUT)], "y": y[0]}
