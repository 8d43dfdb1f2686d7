"""What a model is, in one plain sentence."""

from hesn_cli.config.network import Settings
from hesn_cli.config.recipe import Recipe


def describe(networks: list[Settings], ensemble: int = 1) -> str:
    best = _network(Recipe.of(networks[0]))
    if len(networks) > 1:
        return f"The model is the median of {len(networks) * ensemble} networks, of which the best is {best}."
    return f"The model is the mean of {ensemble} networks, each {best}." if ensemble > 1 else f"The model is {best}."


def _network(recipe: Recipe) -> str:
    if not recipe.layers:
        kind = "a linear model" if recipe.polynomial == 1 else f"a polynomial of degree {recipe.polynomial} (NG-RC)"
    elif recipe.is_recurrent:
        kind = f"a recurrent network of {recipe.units:,} nodes"
    else:
        kind = f"a network of {recipe.units:,} nodes with no recurrence"
    if recipe.local:
        kind += f" for each window of {recipe.local.size} variables"
    clauses = []
    if recipe.spacing > 1:
        clauses.append(f"reads {recipe.delays} rows that are {recipe.spacing} apart")
    elif recipe.delays > 1 or not recipe.is_recurrent:
        clauses.append(f"reads the last {recipe.delays} rows" if recipe.delays > 1 else "reads the last row")
    if recipe.difference or recipe.log:
        parts = {"changes": recipe.difference, "logarithms": recipe.log}
        clauses.append("learns " + " of ".join(name for name, used in parts.items() if used))
    if recipe.direct > 1:
        clauses.append(f"reads out {recipe.direct} steps at once")
    if recipe.denoise:
        clauses.append("filters the noise out of each history")
    if not clauses:
        return kind
    *others, last = clauses
    return f"{kind}, which {', '.join(others)} and {last}" if others else f"{kind}, which {last}"
