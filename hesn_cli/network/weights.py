"""Draw a reservoir's random weights. They depend on the seed and the shapes, and scale with the settings."""

from functools import lru_cache

import numpy as np

from hesn_cli.config.network import Layer, Local, Network
from hesn_cli.errors import InputError
from hesn_cli.network.kernels import MIX_COLUMNS
from hesn_cli.network.lanes import packed
from hesn_cli.network.radius import spectral_radius
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.streams import Stream

TAPER = 1 / 3  # the width of a local window's input weights, as a share of its half-width

Block = tuple[np.ndarray, np.ndarray]  # columns and weights, each (node, link)


def draw(network: Network, variables: int, seed: int) -> Reservoir:
    stack, reads = network.stack, windows_on(variables, network.local)
    inputs = len(reads)
    bounds = np.cumsum([0, *(layer.units for layer in stack)])
    nodes = int(bounds[-1])
    source = range(nodes, nodes + inputs)  # the rows of the state that this layer reads
    columns, weights, counts = [], [], [np.zeros(1, int)]
    for depth, layer in enumerate(stack):
        own = range(bounds[depth], bounds[depth + 1])
        blocks = [
            _recurrent(layer, own, seed, depth),
            _incoming(layer, source, Stream.INPUT_WEIGHTS.of(seed, depth), None if depth else network.local),
            _bias(layer, nodes + inputs, Stream.BIAS.of(seed, depth)),
        ]
        present = [block for block in blocks if block]
        columns.append(np.hstack([block[0] for block in present]).ravel())
        weights.append(np.hstack([block[1] for block in present]).ravel())
        counts.append(np.full(layer.units, len(columns[-1]) // layer.units))
        source = own
    links = packed(np.concatenate(counts).cumsum(), np.concatenate(columns), np.concatenate(weights))
    mixes = [{"previous": 1 - layer.leak} | layer.mix for layer in stack]
    mix = np.array([[mix.get(name, 0.0) for name in MIX_COLUMNS] for mix in mixes])
    return Reservoir(links, bounds, mix, reads, network.square)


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


def _recurrent(layer: Layer, own: range, seed: int, depth: int) -> Block | None:
    if not layer.spectral_radius:
        return None
    columns, weights = _unit_matrix(layer.units, min(layer.degree, layer.units), seed, depth)
    return columns + own.start, weights * layer.spectral_radius


@lru_cache(maxsize=16)
def _unit_matrix(units: int, degree: int, seed: int, depth: int) -> Block:
    """A with spectral radius 1. Every node has a link, so the graph has a cycle and the radius is never 0."""
    random = Stream.LINKS.of(seed, depth)
    columns = np.sort(random.integers(0, units - degree + 1, (units, degree))) + np.arange(degree)  # distinct
    weights = random.uniform(-1, 1, (units, degree)) * np.sqrt(3 / degree)
    return columns, weights / spectral_radius(packed(np.arange(units + 1) * degree, columns, weights), random)


def _incoming(layer: Layer, source: range, random: np.random.Generator, local: Local | None) -> Block:
    if layer.input_weights == "dense":
        columns = np.tile(np.arange(len(source)), (layer.units, 1))
    else:  # neighbouring nodes share an input, so that each input has both plain and squared nodes
        columns = np.arange(layer.units)[:, None] * len(source) // layer.units
    weights = random.uniform(-1, 1, columns.shape) * layer.input_scale
    if local:  # near neighbours matter most, so the nodes' nonlinearity is spent on them
        distance = (columns - (len(source) - 1) / 2) / (len(source) / 2)
        weights *= np.exp(-0.5 * (distance / TAPER) ** 2)
    return columns + source.start, weights


def _bias(layer: Layer, constant_row: int, random: np.random.Generator) -> Block | None:
    if not (layer.bias or layer.bias_scale):
        return None
    shape = (layer.units, 1)
    return np.full(shape, constant_row), layer.bias + random.uniform(-1, 1, shape) * layer.bias_scale
