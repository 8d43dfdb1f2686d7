"""The reservoir step and the loops around it, compiled.

The state is one array z of shape (row, lane). Its rows are the nodes of every layer, then the
inputs, then a constant 1. Its lanes are independent forecasts, or one state and its tangent
vectors. A single sparse matrix W holds A, W_in and the bias, so that layer after layer

    p = W z                              on the layer's own rows
    x = (1 - α) x + Σ_j m_j f_j(p)

Nothing here checks bounds: `Reservoir` and `Model` validate what they pass in.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from hesn_cli.compiled import helper, inlined, kernel

MIX_COLUMNS = ("previous", "identity", "tanh", "sigmoid", "relu", "sin")


class Links(NamedTuple):
    """A matrix in compressed sparse row form. Unsigned indices spare numba its wrap-around checks."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


class Wiring(NamedTuple):
    links: Links
    bounds: np.ndarray  # (layer + 1): the rows at which the layers begin and end
    mix: np.ndarray  # (layer, MIX_COLUMNS): 1 - α, then each m_j


# Eight lanes as one SIMD value. LLVM does not find this form of the sparse product by itself.

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _Pack(types.Type):
    pass


_PACK = _Pack("hesn.pack")
register_model(_Pack)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    first = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [offset]), _VECTOR.as_pointer())


@intrinsic
def _zeros(typing: Any) -> Any:
    return _PACK(), lambda *_: ir.Constant(_VECTOR, [0.0] * WIDTH)


@intrinsic
def _add_scaled(typing: Any, total: Any, weight: Any, array: Any, offset: Any) -> Any:
    """total + weight * array.flat[offset : offset + WIDTH]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        weights = ir.Constant(_VECTOR, None)
        for lane in range(WIDTH):
            weights = builder.insert_element(weights, values[1], cgutils.int32_t(lane))
        lanes = builder.load(_address(context, builder, array, *values[2:]), align=8)
        return builder.fadd(values[0], builder.fmul(weights, lanes, flags=["contract"]), flags=["contract"])

    return _PACK(total, weight, array, offset), emit


@intrinsic
def _store(typing: Any, pack: Any, array: Any, offset: Any) -> Any:
    """array.flat[offset : offset + WIDTH] = pack"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], _address(context, builder, array, *values[1:]), align=8)

    return types.void(pack, array, offset), emit


@helper
def _multiply(links: Links, first: int, z: np.ndarray, out: np.ndarray) -> None:
    """out = W[first : first + len(out)] z"""
    indptr, indices, data = links.indptr[first:], links.indices, links.data
    lanes = z.shape[1]
    packed = lanes - lanes % WIDTH
    for lane in range(0, packed, WIDTH):
        for row in range(len(out)):
            pack = _zeros()
            for link in range(indptr[row], indptr[row + 1]):
                pack = _add_scaled(pack, data[link], z, indices[link] * lanes + lane)
            _store(pack, out, row * lanes + lane)
    for lane in range(packed, lanes):
        for row in range(len(out)):
            total = 0.0
            for link in range(indptr[row], indptr[row + 1]):
                total += data[link] * z[indices[link], lane]
            out[row, lane] = total


# Each activation gives its value and its slope. The compiler drops whichever is not used.

_ROUNDER = 1.5 * 2.0**52  # adding this leaves the nearest integer in the low bits
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, 1, -1))


@inlined
def _tanh(p: float) -> tuple[float, float]:
    """tanh |p| = e / (e + 2) with e = exp(2|p|) - 1, free of branches and within 3 ulp."""
    y = 2 * abs(p)
    y = 40.0 if y > 40.0 else y  # keeps NaN
    rounded = y * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = y - k * _LN2_HIGH - k * _LN2_LOW
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    two_to_k = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    e = two_to_k * (r + r * r * series) + (two_to_k - 1)
    value = math.copysign(e / (e + 2), p)
    return value, 1 - value * value


@inlined
def _sigmoid(p: float) -> tuple[float, float]:
    value, slope = _tanh(p / 2)
    return (1 + value) / 2, slope / 4


@inlined
def _relu(p: float) -> tuple[float, float]:
    return (0.0, 0.0) if p <= 0 else (p, 1.0)


@inlined
def _sin(p: float) -> tuple[float, float]:
    return math.sin(p), math.cos(p)


@inlined
def _activate(
    f: Callable[[float], tuple[float, float]], weight: float, p: np.ndarray, x: np.ndarray, tangents: int
) -> None:
    """x += weight f(p); or, in the lanes that are tangents to lane 0, x += weight f'(p_0) p."""
    if weight and tangents:
        for node in range(len(x)):
            value, slope = f(p[node, 0])
            x[node, 0] += weight * value
            for lane in range(1, 1 + tangents):
                x[node, lane] += weight * slope * p[node, lane]
    elif weight:
        flat_p, flat_x = p.ravel(), x.ravel()
        for i in range(len(flat_x)):
            flat_x[i] += weight * f(flat_p[i])[0]


@helper
def _step(wiring: Wiring, z: np.ndarray, scratch: np.ndarray, tangents: int) -> None:
    """Advance every lane of z by one sample, in place."""
    for layer in range(len(wiring.mix)):
        first, end = wiring.bounds[layer], wiring.bounds[layer + 1]
        mix, x, p = wiring.mix[layer], z[first:end], scratch[first:end]
        _multiply(wiring.links, first, z, p)
        previous, identity, flat_p, flat_x = mix[0], mix[1], p.ravel(), x.ravel()
        for i in range(len(flat_x)):
            flat_x[i] = previous * flat_x[i] + identity * flat_p[i]
        _activate(_tanh, mix[2], p, x, tangents)
        _activate(_sigmoid, mix[3], p, x, tangents)
        _activate(_relu, mix[4], p, x, tangents)
        _activate(_sin, mix[5], p, x, tangents)


@helper
def _features(z: np.ndarray, square: bool, tangents: int, out: np.ndarray) -> None:
    """What the readout sees: the nodes, with every second one squared if `square`."""
    flat_z, flat_out = z.ravel(), out.ravel()
    for i in range(len(flat_out)):
        flat_out[i] = flat_z[i]
    if square and tangents:
        for node in range(1, len(out), 2):
            out[node, 0] *= z[node, 0]
            for lane in range(1, 1 + tangents):
                out[node, lane] *= 2 * z[node, 0]
    elif square:
        for node in range(1, len(out), 2):
            for lane in range(out.shape[1]):
                out[node, lane] *= out[node, lane]


@kernel
def drive(
    wiring: Wiring,
    z: np.ndarray,
    scratch: np.ndarray,
    tangents: int,
    inputs: np.ndarray,
    square: bool,
    record: np.ndarray,
) -> None:
    """Read `inputs` (time, input, lane). Unless `record` is empty, its row t begins with the features."""
    nodes, lanes = scratch.shape
    for t in range(len(inputs)):
        for variable in range(inputs.shape[1]):
            for lane in range(lanes):
                z[nodes + variable, lane] = inputs[t, variable, lane]
        _step(wiring, z, scratch, tangents)
        if len(record):
            _features(z, square, tangents, record[t, :nodes])


@kernel
def run_free(
    wiring: Wiring,
    z: np.ndarray,
    scratch: np.ndarray,
    tangents: int,
    readout: np.ndarray,
    square: bool,
    outputs: np.ndarray,
) -> None:
    """Fill `outputs` (time, output, lane), reading each one back as the next input."""
    nodes, lanes = scratch.shape
    for t in range(len(outputs)):
        _features(z, square, tangents, scratch)
        np.dot(readout, scratch, outputs[t])
        for variable in range(len(readout)):
            for lane in range(lanes):
                z[nodes + variable, lane] = outputs[t, variable, lane]
        _step(wiring, z, scratch, tangents)


@kernel
def apply_power(links: Links, z: np.ndarray, scratch: np.ndarray, half_power: int) -> None:
    """z = W^(2 half_power) z, for a square W."""
    for _ in range(half_power):
        _multiply(links, 0, z, scratch)
        _multiply(links, 0, scratch, z)
