def step(t, u, a, b):
    """The Hénon map (Hénon 1976)."""
    x, y = u
    return [1 - a * x**2 + y, b * x]
