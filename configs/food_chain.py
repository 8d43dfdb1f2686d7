def rhs(t, u, K, xc=0.4, yc=2.009, xp=0.08, yp=2.876, R0=0.16129, C0=0.5):
    """A resource R with carrying capacity K, its consumer C and their predator P (McCann and Yodzis 1994)."""
    resource, consumer, predator = u
    grazing = xc * yc * consumer * resource / (resource + R0)
    predation = xp * yp * predator * consumer / (consumer + C0)
    return [resource * (1 - resource / K) - grazing, grazing - xc * consumer - predation, predation - xp * predator]
