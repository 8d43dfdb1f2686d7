import numpy as np
import pytest
from conftest import history_of, network_of, plain
from plain import FUNCTIONS, NETWORKS, Plain, matrices

import hesn_cli as hesn
from hesn_cli.analysis import lyapunov, neighbours
from hesn_cli.analysis.exponents import largest, system_spectrum
from hesn_cli.data.recordings import Recordings
from hesn_cli.network import tangents
from hesn_cli.systems.kuramoto_sivashinsky import KuramotoSivashinsky
from hesn_cli.systems.lorenz import Lorenz
from hesn_cli.systems.mackey_glass import MackeyGlass

SINGLES = {name: plain(units=30, leak=0.8, activations={name: 0.7}) for name in FUNCTIONS}


def test_a_linear_map_gives_its_exact_exponents():
    basis = np.random.default_rng(0).normal(size=(4, 4))
    matrix = basis @ np.diag([1.5, -0.9, 0.5, 0.01]) @ np.linalg.inv(basis)
    found = lyapunov.spectrum(lambda v, steps: np.linalg.matrix_power(matrix, steps) @ v, np.eye(4), 2000, 0.5, "")
    np.testing.assert_allclose(found.exponents, np.log([1.5, 0.9, 0.5, 0.01]) / 0.5, atol=1e-7)
    assert found.converged and found.dimension == pytest.approx(2 + np.log(1.5 * 0.9) / np.log(2))


@pytest.mark.parametrize("settings", (NETWORKS | SINGLES).values(), ids=NETWORKS | SINGLES)
@pytest.mark.parametrize("vectors", [1, 3])
def test_tangents_match_finite_differences_of_the_formulas(settings, vectors, lorenz):
    model = hesn.fit(lorenz[:800], settings, {"ridge": 1e-2})
    orbit = tangents.Orbit(network_of(model), history_of(lorenz[:200]), vectors)
    start, directions = orbit.workspace.x[:, 0, 0].copy(), orbit.random_tangents()

    def five_steps(x):
        formulas = Plain(model, settings)
        formulas.x = np.split(x, network_of(model).reservoir.weights.bounds[1:-1])
        return [formulas.step(network_of(model).readout @ formulas.features()) for _ in range(5)][-1]

    expected = np.transpose(
        [(five_steps(start + 1e-6 * v) - five_steps(start - 1e-6 * v)) / 2e-6 for v in directions.T]
    )
    np.testing.assert_allclose(orbit.run_free(directions, 5), expected, atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize("dt", [0.02, 0.25])
def test_lorenz_has_its_known_spectrum_at_any_sampling(dt):
    found = system_spectrum(Lorenz(system="lorenz", dt=dt), 3, 4000)
    assert found.exponents[0] == pytest.approx(0.9056, rel=0.01) and abs(found.exponents[1]) < 0.005
    assert found.exponents.sum() == pytest.approx(-41 / 3, rel=1e-5) and found.dimension == pytest.approx(
        2.062, abs=0.002
    )


def test_mackey_glass_and_ks_have_their_known_exponents():
    found = system_spectrum(MackeyGlass(system="mackey_glass"), 3, 400_000)
    assert 0.005 < found.exponents[0] < 0.0062 and found.exponents[2] == pytest.approx(-0.039, rel=0.05)
    found = system_spectrum(KuramotoSivashinsky(system="kuramoto_sivashinsky", solver_step=0.25), 1, 60_000)
    assert 0.043 < found.exponents[0] < 0.052


def test_a_short_run_is_not_called_converged():
    assert not system_spectrum(Lorenz(system="lorenz"), 3, 20).converged


def test_lyapunov_times_use_the_exponent_of_the_actual_parameters(cli):
    changed = "--set data.sigma=16 --set data.rho=45.92 --set data.beta=4"
    assert cli(f"train small.yaml --json {changed}").json["lyapunov_exponent"] == pytest.approx(
        1.50, rel=0.02
    )  # Wolf et al.
    assert largest(Lorenz(system="lorenz", dt=0.05)) == 0.9056
    assert largest(Lorenz(system="lorenz", rho=350)) is None  # a limit cycle


@pytest.mark.parametrize(("system", "dt", "exponent"), [("lorenz", 0.02, 0.9056), ("mackey_glass", 1, 0.0051)])
def test_the_exponent_from_a_series_alone(system, dt, exponent):
    estimate = neighbours.largest_exponent(hesn.generate(system, 200_000)[:, :1], dt)
    assert estimate.converged and estimate.exponent == pytest.approx(exponent, rel=0.1)


def test_the_logistic_map_from_its_series_and_a_series_too_short():
    x = [0.3]
    for _ in range(20_000):
        x.append(4 * x[-1] * (1 - x[-1]))
    assert neighbours.largest_exponent(np.array(x)[:, None], 1).exponent == pytest.approx(np.log(2), rel=0.1)
    assert neighbours.largest_exponent(np.array(x)[:100, None], 1) is None


def test_the_echo_state_property_of_a_linear_reservoir(lorenz):
    model = hesn.fit(lorenz[:4000], plain(units=100, theta=1, spectral_radius=0.8), {"ridge": 1})
    ((a, _, _),) = matrices(model)
    bounds = tangents.layer_bounds(network_of(model).reservoir)
    assert bounds[0].lipschitz == pytest.approx(np.linalg.norm(a, 2)) and not tangents.contracts_as_a_whole(bounds)
    assert tangents.driven_spectrum(network_of(model), Recordings.of(lorenz), 0.02).exponents[0] == pytest.approx(
        np.log(0.8) / 0.02, rel=0.01
    )


@pytest.mark.parametrize(("input_scale", "holds"), [(0.01, True), (1, False)])
def test_the_condition_for_stacks_counts_the_coupling(input_scale, holds, lorenz):
    settings = {"spectral_radius": 0.2, "input_scale": input_scale, "layers": [{"units": 20}] * 2}
    bounds = tangents.layer_bounds(network_of(hesn.fit(lorenz[:500], settings)).reservoir)
    assert all(bound.lipschitz < 1 for bound in bounds) and tangents.contracts_as_a_whole(bounds) == holds


def test_the_command_sets_model_and_series_beside_the_system(cli):
    report = cli("lyapunov lorenz --length 0.4 --json").json
    assert report["model"][0] == pytest.approx(report["system"][0], rel=0.02)
    assert report["from_forecast"] == pytest.approx(0.9056, rel=0.1) and report["echo_state"]["driven_exponent"] < 0
    assert "Kaplan-Yorke" in cli("lyapunov runs/lorenz --length 0.4").out
    assert "Not converged" in cli("lyapunov runs/lorenz --length 0.01").out
