import numpy as np


def force(t, gamma):
    """Three tones whose periods have no common multiple, so that the force never repeats."""
    return gamma * (np.cos(t) + np.cos(0.618034 * t) + np.cos(1.732051 * t))


def rhs(t, u, delta, gamma):
    """The forced Duffing oscillator:  x'' + δ x' + x + x³ = force."""
    x, v = u
    return [v, force(t, gamma) - delta * v - x - x**3]


def observe(t, u, gamma):
    return {"x": u[0], "force": force(t, gamma)}
