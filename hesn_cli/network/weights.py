"""Draw a reservoir's random weights. They depend on the seed and the shapes, and scale with the settings."""

from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from hesn_cli.config.recipe import Layer, Local, Recipe
from hesn_cli.errors import InputError
from hesn_cli.network.kernels import MIX_COLUMNS, Weights
from hesn_cli.network.lanes import csr_matrix
from hesn_cli.network.radius import spectral_radius
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.streams import Stream

TAPER = 1 / 3  # the width of a local window's input weights, as a share of its half-width

Block = tuple[np.ndarray, np.ndarray]  # columns and weights, each (node, link)


def draw(recipe: Recipe, variables: int, covariates: int, seed: int) -> Reservoir:
    """The reservoir that `recipe` describes, for data with this many inputs and covariates."""
    reads = windows_on(variables, recipe.local)
    inputs = len(reads) + covariates
    has_delay_line = recipe.delays > 1 or recipe.linear or recipe.polynomial > 1 or not recipe.layers
    sizes = [inputs * recipe.span] if has_delay_line else []
    bounds = np.cumsum([0, *sizes, *(layer.units for layer in recipe.layers)])
    nodes = int(bounds[-1])
    constant = nodes + inputs  # the row of the state that holds 1

    layers: list[list[Block]] = []
    mixes: list[dict[str, float]] = []
    taps = np.arange(nodes, nodes + inputs)  # the rows of the state that make up the delay vector
    if has_delay_line:
        differenced = np.append(np.isin(reads[:, 0], recipe.difference), np.zeros(covariates, bool))
        layers.append([_delay_line(taps, recipe.span, differenced)])
        mixes.append({"identity": 1.0})
        taps = np.arange(sizes[0]).reshape(recipe.span, inputs)[:: recipe.spacing].ravel()

    sources = taps
    emphasis = np.tile(
        np.append(_taper(len(reads), recipe.local), [recipe.covariate_scale] * covariates), recipe.delays
    )
    for depth, (layer, first) in enumerate(zip(recipe.layers, bounds[len(sizes) :], strict=False)):
        blocks = [
            _recurrent(layer, first, seed, depth),
            _incoming(layer, sources, emphasis, Stream.INPUT_WEIGHTS.of(seed, depth)),
            _bias(layer, constant, Stream.BIAS.of(seed, depth)),
        ]
        layers.append([block for block in blocks if block])
        mixes.append({"previous": 1 - layer.leak, **dict(layer.mix)})
        sources, emphasis = np.arange(first, first + layer.units), np.ones(layer.units)

    columns, values = ([np.hstack([block[part] for block in blocks]) for blocks in layers] for part in (0, 1))
    counts = np.concatenate([[0], *(np.full(len(block), block.shape[1]) for block in columns)])
    matrix = csr_matrix(counts.cumsum(), np.concatenate(columns, axis=None), np.concatenate(values, axis=None))
    mix = np.array([[mix.get(name, 0.0) for name in MIX_COLUMNS] for mix in mixes])
    units = np.arange(nodes - recipe.units, nodes)
    return Reservoir(
        Weights(matrix, bounds, mix), reads, _features(recipe, units, taps, constant), covariates, has_delay_line
    )


def windows_on(variables: int, local: Local | None) -> np.ndarray:
    """(input, window): the variables that each window reads. Past an open end, the last one is repeated."""
    if local is None:
        return np.arange(variables)[:, None]
    if variables % local.size:
        sizes = ", ".join(str(size) for size in range(1, 17) if variables % size == 0)
        raise InputError(
            f"model.local.size should divide the {variables} variables, as {sizes} do.", "model.local.size"
        )
    reads = np.arange(-local.halo, local.size + local.halo)[:, None] + np.arange(0, variables, local.size)
    return reads % variables if local.periodic else reads.clip(0, variables - 1)


def node_features(units: np.ndarray, square: bool, constant: int) -> np.ndarray:
    """The factors (feature, 2) of the reservoir's nodes: each times 1 or, for every second one, times itself."""
    factors = np.column_stack([units, np.full(len(units), constant)])
    if square:
        factors[1::2, 1] = units[1::2]
    return factors


def _features(recipe: Recipe, units: np.ndarray, taps: np.ndarray, constant: int) -> np.ndarray:
    """The factors of the nodes, the delay vector, its products and the intercept, in that order."""
    groups = [node_features(units, recipe.square, constant)]
    if recipe.linear:
        groups.append(taps[:, None])
    for degree in range(2, recipe.polynomial + 1):
        groups.append(np.array(list(combinations_with_replacement(taps.tolist(), degree))))
    if recipe.intercept:
        groups.append(np.array([[constant]]))
    factors = np.full((sum(map(len, groups)), max(2, recipe.polynomial)), constant)
    if not len(factors):
        raise InputError("with 0 units, the readout needs model.linear or model.polynomial.", "model.units")
    first = 0
    for group in groups:
        factors[first : first + len(group), : group.shape[1]] = group
        first += len(group)
    return factors


def _delay_line(inputs: np.ndarray, span: int, differenced: np.ndarray) -> Block:
    """Node (k, i) holds input i as it was k rows ago.

    For an input that is read as changes, it holds their sum since then, u[t] - u[t - k - 1], which keeps the
    shape of the recent past.
    """
    columns = np.concatenate([inputs, np.arange((span - 1) * len(inputs))])[:, None]
    if not differenced.any():
        return columns, np.ones(columns.shape)
    added = np.concatenate([np.zeros(len(inputs)), np.tile(differenced, span - 1)])
    return np.column_stack([columns, np.tile(inputs, span)]), np.column_stack([np.ones(len(columns)), added])


def _taper(inputs: int, local: Local | None) -> np.ndarray:
    """Near neighbours matter most to a window, so the nodes' nonlinearity is spent on them."""
    if not local:
        return np.ones(inputs)
    distance = (np.arange(inputs) - (inputs - 1) / 2) / (inputs / 2)
    return np.exp(-0.5 * (distance / TAPER) ** 2)


def _recurrent(layer: Layer, first: int, seed: int, depth: int) -> Block | None:
    if not layer.spectral_radius:
        return None
    columns, weights = _unit_matrix(layer.units, min(layer.degree, layer.units), seed, depth)
    return columns + first, weights * layer.spectral_radius


@lru_cache(maxsize=16)
def _unit_matrix(units: int, degree: int, seed: int, depth: int) -> Block:
    """A with spectral radius 1. Every node has a link, so the graph has a cycle and the radius is never 0."""
    random = Stream.LINKS.of(seed, depth)
    columns = np.sort(random.integers(0, units - degree + 1, (units, degree))) + np.arange(degree)  # distinct
    weights = random.uniform(-1, 1, (units, degree)) * np.sqrt(3 / degree)
    return columns, weights / spectral_radius(csr_matrix(np.arange(units + 1) * degree, columns, weights), random)


def _incoming(layer: Layer, sources: np.ndarray, emphasis: np.ndarray, random: np.random.Generator) -> Block:
    if layer.input_weights == "dense":
        chosen = np.tile(np.arange(len(sources)), (layer.units, 1))
    else:  # neighbouring nodes share an input, so that each input has both plain and squared nodes
        chosen = np.arange(layer.units)[:, None] * len(sources) // layer.units
    return sources[chosen], random.uniform(-1, 1, chosen.shape) * layer.input_scale * emphasis[chosen]


def _bias(layer: Layer, constant: int, random: np.random.Generator) -> Block | None:
    if not (layer.bias or layer.bias_scale):
        return None
    shape = (layer.units, 1)
    return np.full(shape, constant), layer.bias + random.uniform(-1, 1, shape) * layer.bias_scale
