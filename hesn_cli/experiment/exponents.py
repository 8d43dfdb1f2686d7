"""The exponents of a system, and those of a model beside them."""

import math
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from hesn_cli.analysis import lyapunov
from hesn_cli.analysis.lyapunov import Spectrum
from hesn_cli.config.schema import Config
from hesn_cli.config.systems import System
from hesn_cli.data import systems
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment import stages
from hesn_cli.network.model import Model
from hesn_cli.streams import Stream

MAX_EXPONENTS = 500
MODEL_STEPS = 400_000
_MODEL_WORK = 1.2e9  # nodes x steps, which shortens the run of a large network


def system_spectrum(system: System, count: int, duration: float, seed: int = 0) -> Spectrum:
    step = system.dt / system.substeps
    solver = systems.solver_for(system.model_copy(update={"dt": step}))  # a sample at each step, whatever dt is
    state = solver.initial_state(Stream.INITIAL_STATE.of(seed))

    def move(state: np.ndarray, steps: int) -> None:
        solver.advance(state, np.empty((steps, system.variables)))

    move(state, math.ceil(system.transient / step))
    tangents = Stream.PROBES.of(seed).standard_normal((solver.size, min(count, solver.size)))
    return lyapunov.spectrum(lyapunov.by_differences(move, state), tangents, round(duration / step), step, "the system")


@lru_cache(maxsize=64)
def largest(system: System) -> float | None:
    """The exponent that turns time into Lyapunov times. It is measured unless the parameters are the standard ones."""
    if system.is_standard:
        return system.standard_exponent
    spectrum = system_spectrum(system, 1, system.lyapunov_duration / 4)
    return float(spectrum.exponents[0]) if spectrum.chaotic else None


def analyse(config: Config, series: Series, model: Model, count: int | None, length: float = 1.0) -> dict[str, Any]:
    """What `hesn lyapunov` reports. `length` multiplies the default length of each run."""
    from hesn_cli.network import stability

    system = config.data if isinstance(config.data, System) else None
    count = count or (system.default_exponents if system else 3)
    if count > MAX_EXPONENTS:
        raise InputError(f"--exponents is {count}, but the limit is {MAX_EXPONENTS}.")
    truth = system_spectrum(system, count, length * system.lyapunov_duration, config.seed) if system else None
    report = _entries("system", truth) | of_model(config, series, model, count, length)
    if truth and not truth.converged:
        report["remarks"].append(_unsettled("the system's largest exponent"))
    bounds = stability.layer_bounds(model.reservoir)
    driven = stability.driven_spectrum(model.members[0], stages.training_samples(config, series).inputs, series.dt)
    report["echo_state"] = {
        "layers": [asdict(bound) for bound in bounds],
        "each_layer_contracts": all(bound.gain < 1 for bound in bounds),
        "sufficient_condition": stability.contracts_as_a_whole(bounds),
        "driven_exponent": float(driven.exponents[0]),
        "driven_exponent_error": float(driven.errors[0]),
    }
    return report


def of_model(config: Config, series: Series, model: Model, count: int, length: float = 1.0) -> dict[str, Any]:
    from hesn_cli.analysis import neighbours
    from hesn_cli.network import stability

    steps = round(
        length * min(MODEL_STEPS, max(_MODEL_WORK / (model.reservoir.nodes * model.reservoir.windows), 10_000))
    )
    history = stages.training_samples(config, series).inputs[-2000:]
    spectrum, estimate, remarks = None, None, []
    try:
        if not model.coding.is_closed:
            raise stability.RunawayError("it cannot run free, as it does not predict all of its inputs one step ahead")
        spectrum, forecast = stability.free_spectrum(model.members[0], history, count, steps, series.dt)
    except stability.RunawayError as error:
        remarks.append(f"The model has no exponents: {error}.")
    else:
        estimate = neighbours.largest_exponent(forecast, series.dt) if spectrum.chaotic else None
        if not spectrum.converged:
            remarks.append(_unsettled("the model's largest exponent"))
        if not spectrum.chaotic:
            remarks.append("The model's free run is not measurably chaotic, so there is no estimate from its series.")
        elif not (estimate and estimate.converged):
            remarks.append(
                _unsettled("the estimate from the predicted series")
                + " It needs close returns, which are rare in many dimensions."
            )
    return _entries("model", spectrum) | {
        "from_forecast": estimate and estimate.exponent,
        "from_forecast_error": estimate and estimate.error,
        "from_forecast_converged": bool(estimate and estimate.converged),
        "remarks": remarks,
    }


def _entries(name: str, spectrum: Spectrum | None) -> dict[str, Any]:
    return {
        name: spectrum and spectrum.exponents.tolist(),
        f"{name}_errors": spectrum and spectrum.errors.tolist(),
        f"{name}_dimension": spectrum and spectrum.dimension,
        f"{name}_duration": spectrum and spectrum.duration,
        f"{name}_converged": spectrum and spectrum.converged,
    }


def _unsettled(what: str) -> str:
    return f"Not converged: {what}. A longer run (--length) may settle it."
