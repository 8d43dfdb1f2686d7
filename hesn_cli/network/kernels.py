"""The reservoir step and the loops around it, compiled.

The state is one array z of shape (row, lane). Its rows are the nodes of every layer, then the
inputs, then a constant 1. Its lanes are forecasts, the windows of a local network, or tangent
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

from hesn_cli.compiled import inlined, kernel, lean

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


class Machine(NamedTuple):
    wiring: Wiring
    z: np.ndarray  # (row, lane)
    scratch: np.ndarray  # (node, lane)
    squared: np.ndarray  # (node x lane): which entries the readout sees squared
    bases: int  # if not 0, only this many lanes are states, and lane l is tangent to lane l mod bases


# A pack is WIDTH lanes as one SIMD value. LLVM does not find this form of the sparse product by itself.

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
    return _PACK(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def _add_scaled(typing: Any, total: Any, weight: Any, array: Any, offset: Any) -> Any:
    """total + weight * array[offset : offset + WIDTH]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        weights = ir.Constant(_VECTOR, None)
        for lane in range(WIDTH):
            weights = builder.insert_element(weights, values[1], cgutils.int32_t(lane))
        lanes = builder.load(_address(context, builder, array, *values[2:]), align=8)
        return builder.fadd(values[0], builder.fmul(weights, lanes, flags=["contract"]), flags=["contract"])

    return _PACK(total, weight, array, offset), emit


@intrinsic
def _store(typing: Any, pack: Any, array: Any, offset: Any) -> Any:
    """array[offset : offset + WIDTH] = pack"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], _address(context, builder, array, *values[1:]), align=8)

    return types.void(pack, array, offset), emit


# The helpers take arrays flattened: entry (row, lane) is at row * lanes + lane.


@inlined
def _multiply_packs(packs: int, lane: int, links: Links, z: np.ndarray, lanes: int, out: np.ndarray) -> None:
    """Up to three packs from `lane` on share the loads of each link. `packs` is a constant, so no test remains."""
    indptr, indices, data = links
    for row in range(len(out) // lanes):
        first = second = third = _zeros()
        for link in range(indptr[row], indptr[row + 1]):
            weight, source = data[link], indices[link] * lanes + lane
            first = _add_scaled(first, weight, z, source)
            if packs > 1:
                second = _add_scaled(second, weight, z, source + WIDTH)
            if packs > 2:
                third = _add_scaled(third, weight, z, source + 2 * WIDTH)
        _store(first, out, row * lanes + lane)
        if packs > 1:
            _store(second, out, row * lanes + lane + WIDTH)
        if packs > 2:
            _store(third, out, row * lanes + lane + 2 * WIDTH)


@lean
def _multiply(links: Links, z: np.ndarray, lanes: int, out: np.ndarray) -> None:
    """out = W z, for as many rows of W as `out` has."""
    indptr, indices, data = links
    packed = lanes - lanes % WIDTH
    for lane in range(0, packed, 3 * WIDTH):
        if packed - lane >= 3 * WIDTH:
            _multiply_packs(3, lane, links, z, lanes, out)
        elif packed - lane == 2 * WIDTH:
            _multiply_packs(2, lane, links, z, lanes, out)
        else:
            _multiply_packs(1, lane, links, z, lanes, out)
    for lane in range(packed, lanes):
        column, result = z[lane::lanes], out[lane::lanes]
        for row in range(len(result)):
            total = 0.0
            for link in range(indptr[row], indptr[row + 1]):
                total += data[link] * column[indices[link]]
            result[row] = total


# Each activation gives its value and its slope. The compiler drops whichever is not used.

_ROUNDER = 1.5 * 2.0**52  # adding this leaves the nearest integer in the low bits
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple((1 / math.factorial(power), 1 / math.factorial(power + 1)) for power in range(12, 1, -2))


@inlined
def _tanh(p: float) -> tuple[float, float]:
    """tanh |p| = e / (e + 2) with e = exp(2|p|) - 1, free of branches and within 3 ulp."""
    y = 2 * abs(p)
    y = 40.0 if y > 40.0 else y  # keeps NaN
    rounded = y * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = y - k * _LN2_HIGH - k * _LN2_LOW
    series = _TAYLOR[0][0] + _TAYLOR[0][1] * r
    for even, odd in _TAYLOR[1:]:  # two terms at a time halves the chain of dependent operations
        series = series * (r * r) + (even + odd * r)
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
def _blend(
    f: Callable[[float], tuple[float, float]],
    weights: tuple[float, float, float],
    p: np.ndarray,
    x: np.ndarray,
    lanes: int,
    bases: int,
) -> None:
    """x = a x + b p + c f(p). In a lane that is tangent to another, f(p) becomes that one's slope times p."""
    a, b, c = weights
    if bases:
        for row in range(0, len(x), lanes):
            for base in range(row, row + bases):
                value, slope = f(p[base])
                x[base] = a * x[base] + b * p[base] + c * value
                for i in range(base + bases, row + lanes, bases):
                    x[i] = a * x[i] + (b + c * slope) * p[i]
    else:
        for i in range(len(x)):
            x[i] = a * x[i] + b * p[i] + c * f(p[i])[0]


@lean
def _step(wiring: Wiring, z: np.ndarray, scratch: np.ndarray, lanes: int, bases: int) -> None:
    """Advance every lane of z by one sample, in place."""
    indptr, indices, data = wiring.links
    for layer in range(len(wiring.mix)):
        first, end, mix = wiring.bounds[layer], wiring.bounds[layer + 1], wiring.mix[layer]
        x, p = z[first * lanes : end * lanes], scratch[: (end - first) * lanes]
        _multiply(Links(indptr[first:], indices, data), z, lanes, p)
        _blend(_tanh, (mix[0], mix[1], mix[2]), p, x, lanes, bases)
        if mix[3]:
            _blend(_sigmoid, (1.0, 0.0, mix[3]), p, x, lanes, bases)
        if mix[4]:
            _blend(_relu, (1.0, 0.0, mix[4]), p, x, lanes, bases)
        if mix[5]:
            _blend(_sin, (1.0, 0.0, mix[5]), p, x, lanes, bases)


@lean
def _gather(source: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(places)):
        out[i] = source[places[i]]


@lean
def _features(x: np.ndarray, squared: np.ndarray, lanes: int, bases: int, out: np.ndarray) -> None:
    """What the readout sees: the nodes, and the squares of those marked in `squared`."""
    for i in range(len(x)):
        out[i] = x[i] * x[i] if squared[i] else x[i]
    for row in range(0, len(x) if bases else 0, lanes):
        for base in range(row, row + bases if squared[row] else row):
            for i in range(base + bases, row + lanes, bases):
                out[i] = 2 * x[base] * x[i]


@lean
def _transpose(features: np.ndarray, rows: np.ndarray) -> None:
    """In blocks of nodes, so that the cache lines of one lane are still there for the next."""
    for first in range(0, len(features), 128):
        block = features[first : first + 128]
        for lane in range(len(rows)):
            row = rows[lane, first:]
            for node in range(len(block)):
                row[node] = block[node, lane]


@lean
def _read_out_apart(readout: np.ndarray, features: np.ndarray, out: np.ndarray) -> None:
    """Add to `out` (output, lane), where each window has its own readout (output, node, window)."""
    outputs, nodes, windows = readout.shape
    for first in range(0, out.shape[1] - windows + 1, windows):
        for output in range(outputs):
            total = out[output, first:]
            for node in range(nodes):
                weights, values = readout[output, node], features[node, first:]
                for window in range(windows):
                    total[window] += weights[window] * values[window]


@lean
def _read_out_exactly(readout: np.ndarray, features: np.ndarray, carry: np.ndarray, out: np.ndarray) -> None:
    """Add to `out` by Kahan's summation. Large weights cancel, and plain rounding would be most of the error."""
    carry[:] = 0.0
    for node in range(len(features)):
        for output in range(len(out)):
            weight, values, total, lost = readout[output, node], features[node], out[output], carry[output]
            for lane in range(len(values)):
                term = weight * values[lane] - lost[lane]
                grown = total[lane] + term
                total[lane], lost[lane] = grown, (grown - total[lane]) - term


@kernel
def drive(machine: Machine, samples: np.ndarray, places: np.ndarray, record: np.ndarray) -> None:
    """Read each row of `samples`. Its share of the rows of `record`, if any, begin with one lane's features each."""
    wiring, z, scratch, squared, bases = machine
    lanes, flat, spare = z.shape[1], z.ravel(), scratch.ravel()
    x, entry, share = flat[: len(spare)], flat[len(spare) :], len(record) // max(1, len(samples))
    for t in range(len(samples)):
        _gather(samples[t], places, entry)
        _step(wiring, flat, spare, lanes, bases)
        if share:
            _features(x, squared, lanes, bases, spare)
            _transpose(scratch, record[t * share : (t + 1) * share])


@kernel
def run_free(
    machine: Machine,
    readout: np.ndarray,
    exact: bool,
    places: np.ndarray,
    gain: float,
    limits: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Predict each row of `outputs` (time, output, lane), blend in `gain` of what it held, and read it.

    `limits`, unless empty, are the least and the greatest row that may be read.
    """
    wiring, z, scratch, squared, bases = machine
    lanes, flat, spare = z.shape[1], z.ravel(), scratch.ravel()
    x, entry, samples = flat[: len(spare)], flat[len(spare) :], outputs.reshape(len(outputs), -1)
    shared, prediction = readout.reshape(len(readout), -1), np.zeros(outputs.shape[1:])
    predicted, carry = prediction.ravel(), np.zeros(outputs.shape[1:])
    for sample in samples:
        _features(x, squared, lanes, bases, spare)
        if readout.shape[2] > 1:
            _read_out_apart(readout, scratch, prediction)
        elif exact:
            _read_out_exactly(shared, scratch, carry, prediction)
        else:
            np.dot(shared, scratch, prediction)
        for i in range(len(sample)):
            sample[i], predicted[i] = gain * sample[i] + (1 - gain) * predicted[i], 0.0
        for i in range(limits.shape[1]):
            low, high = limits[0, i], limits[1, i]
            sample[i] = low if sample[i] < low else high if sample[i] > high else sample[i]  # keeps NaN
        _gather(sample, places, entry)
        _step(wiring, flat, spare, lanes, bases)


@kernel
def apply_power(links: Links, z: np.ndarray, scratch: np.ndarray, half_power: int) -> None:
    """z = W^(2 half_power) z, for a square W."""
    lanes, flat, spare = z.shape[1], z.ravel(), scratch.ravel()
    for _ in range(half_power):
        _multiply(links, flat, lanes, spare)
        _multiply(links, spare, lanes, flat)
