"""Climate scores, the exponents that depend on them, and memory capacity."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import network_of, plain
from scipy.integrate import solve_ivp
from scipy.signal import welch

import hesn_cli as hesn
from hesn_cli.analysis import climate, maxima
from hesn_cli.data.recordings import Recordings

FORCED_DUFFING = """
import numpy as np

def rhs(t, u):
    return [u[1], 0.5 * np.cos(1.2 * t) - 0.3 * u[1] + u[0] - u[0] ** 3]
"""


def small_model(u):
    return hesn.fit(u, plain(units=80), {"ridge": 1e-10})


@pytest.fixture(scope="module")
def good(lorenz):
    return small_model(lorenz)


def test_the_distance_between_two_gaussians_follows_its_formula():
    data, run = np.random.default_rng(0).normal(size=(2, 40_000, 2))
    scores = hesn.climate(run + np.array([1, 0]), data)
    assert scores["density_distance"] == pytest.approx(np.sqrt(1 - np.exp(-1 / 8)), abs=0.02)
    assert scores["spectrum_distance"] == pytest.approx(scores["spectrum_reference"], rel=0.1)


def test_the_spectrum_is_welchs(lorenz):
    frequencies, power = climate.power_spectrum(lorenz[None], 0.02)
    expected = welch(lorenz.T, 50, nperseg=climate.MAX_SEGMENT)
    np.testing.assert_allclose(frequencies, expected[0][1:])
    np.testing.assert_allclose(power[:, :-1], expected[1][:, 1:-1], rtol=1e-5)


def test_maxima_between_samples_are_found():
    np.testing.assert_allclose(maxima.maxima(2 * np.sin(0.13 * np.arange(1000))), 2, rtol=1e-4)


@pytest.mark.parametrize("variables", [slice(None), slice(1)], ids=["xyz", "x"])
def test_a_good_model_is_told_from_a_frozen_one_a_periodic_one_and_one_stuck_on_a_wing(good, lorenz, variables):
    def run_of(u):
        return small_model(u).forecast(u, len(lorenz))

    # The shortest periodic orbit takes 1.55865 time units, or 78 steps.
    def field(t, u):
        return [10 * (u[1] - u[0]), u[0] * (28 - u[2]) - u[1], u[0] * u[1] - 8 / 3 * u[2]]

    loop = solve_ivp(field, (0, 1.56), [-13.76361, -19.57875, 27], dense_output=True, rtol=1e-8).sol
    run = good.forecast(lorenz, len(lorenz))
    runs = {
        "good": run,
        "frozen": np.tile([72**0.5, 72**0.5, 27], (len(run), 1)),
        "periodic": run_of(
            loop(0.02 * np.arange(3000) % 1.55865).T + 1e-3 * np.sin(np.arange(9000) ** 2).reshape(-1, 3)
        ),
        "one wing": np.column_stack([run[:, :2] * np.sign(run[:, :1]), run[:, 2]]),
    }
    scores = {name: hesn.climate(series[:, variables], lorenz[:, variables]) for name, series in runs.items()}
    assert {name for name in scores if scores[name]["climate_matches"]} == {"good"}
    assert all(one["climate_diverged_step"] is None for one in scores.values())
    assert all(scores[name]["climate_distance"] > 2 * scores["good"]["climate_distance"] for name in list(runs)[1:])
    assert scores["frozen"]["spectrum_distance"] == 1
    assert scores["one wing"]["density_distance"] > 2 * scores["one wing"]["density_reference"]


def test_an_ensemble_has_the_climate_of_a_member(lorenz):
    assert hesn.climate(hesn.fit(lorenz, plain(units=80, ensemble=4), {"ridge": 1e-10}))["climate_matches"]


def test_too_few_rows_have_no_climate(good, lorenz):
    with pytest.raises(hesn.InputError, match="a climate needs"):
        hesn.climate(good, lorenz[:300])


def test_exponents_are_withheld_from_a_run_with_another_climate(good, lorenz):
    assert hesn.lyapunov(good, 1, 0.05, dt=0.02)["climate"]["climate_matches"]
    one_wing = np.column_stack([lorenz[:, :2] * np.sign(lorenz[:, :1]), lorenz[:, 2]])
    report = hesn.lyapunov(hesn.Model(replace(good.ensemble, training=Recordings.of(one_wing))), 1, 0.05, dt=0.02)
    assert report["model"] is None and "climate" in report["remarks"][0]


def test_the_amplitude_of_a_force_is_left_out_of_the_dimension(tmp_path):
    (tmp_path / "duffing.py").write_text(FORCED_DUFFING)
    u = hesn.generate(f"{tmp_path}/duffing.py:rhs", 4000, initial=[1, 0], dt=0.2, transient=200)
    phase = 1.2 * (200 + 0.2 * np.arange(len(u)))
    model = hesn.fit(np.column_stack([u, np.cos(phase), np.sin(phase)]), plain(units=200), {"ridge": 1e-14})
    report = hesn.lyapunov(model, None, 0.15, dt=0.2)
    assert report["model_spurious"] == [False, False, True, False]
    assert report["model"][0] + report["model"][3] == pytest.approx(-0.3, abs=0.005)  # minus the damping
    assert report["model_dimension"] == pytest.approx(2.26, abs=0.04)


def test_a_system_with_several_negative_exponents_keeps_them(cli):
    """Those of Mackey-Glass are close together, so its attractor is thick along more than one of their vectors."""
    report = cli("lyapunov mackey_glass --set model.units=500 --length 0.06 --json").json
    assert report["model"][2] == pytest.approx(report["system"][2], rel=0.15)
    assert not any(report["model_spurious"])


def test_the_exponents_of_a_slow_reservoir_are_marked(lorenz):
    model = hesn.fit(lorenz, plain(units=80, leak=0.1, spectral_radius=1e-3), {"ridge": 1e-14, "noise": 1e-6})
    report = hesn.lyapunov(model, 4, 0.04, dt=0.02)
    assert report["echo_state"]["driven_exponent"] == pytest.approx(np.log(0.9) / 0.02, rel=0.01)
    assert report["model_spurious"][:2] == [False, False] and report["model_spurious"][3]


def test_memory_capacity_has_its_known_values(lorenz):
    def model(**settings):
        return hesn.fit(lorenz[:500, :1], settings, {"ridge": 1.0})

    np.testing.assert_allclose(hesn.memory_capacity(model(units=0, delays=6), by_delay=True)[:7], [1] * 5 + [0] * 2)
    assert hesn.memory_capacity(model(**plain(units=20))) == 0
    # One linear node, x' = a x + u, has MC_k = (1 - a²) a^2k.
    leaky = hesn.memory_capacity(model(**plain(units=1, theta=1, leak=0.2)), by_delay=True)
    np.testing.assert_allclose(leaky[:4], 0.36 * 0.64 ** np.arange(1, 5), atol=0.03)
    # A linear reservoir of N nodes holds N values in all, of which the present one is no memory (Jaeger 2002).
    linear = model(**plain(units=10, theta=1, spectral_radius=0.8))
    assert network_of(linear).reservoir.nodes == 10 and hesn.memory_capacity(linear) == pytest.approx(9, abs=0.3)


def test_a_sweep_ranks_by_memory_or_by_climate(cli):
    reservoir = {"model.units": 20, "model.spectral_radius": 0.8, "model.input_scale": 1}
    table = hesn.sweep("small.yaml", {"theta": [0, 1]}, 1, reservoir | {"forecast.score": "memory_capacity"})
    assert table.attrs["summary"]["best"]["settings"] == {"model.theta": 1} and table["memory_capacity"][1] > 15
    command = "sweep small.yaml --cluster threads --seeds 1 --param ridge --values 1e-8,1e4 --json"
    found = cli(command, "--set=forecast.score=climate").json
    assert found["metric"] == "climate_distance" and found["best"]["settings"] == {"training.ridge": 1e-8}
    assert "climate_distance" in pd.read_csv(Path(found["folder"], "results.csv"))


def test_a_search_can_aim_at_the_climate(cli):
    settings = {"forecast.score": "density", "model.units": 30, "training.steps": 600, "forecast.starts": 1}
    found = hesn.tune("small.yaml", {"input_scale": (0.01, 1)}, 2, settings, seeds=1)
    assert found.trials["density_distance"].between(0, 1).all() and 0 < found.best["median"] <= 1


def test_the_command_and_the_figure_give_the_same_climate(cli):
    scores = cli("climate small.yaml --json").json
    figures = hesn.plot("runs/small", width="86mm", variables="z", labels={"z": "$z$ (m)"})
    assert f"density {scores['density_distance']:.2f}" in figures["climate"].get_supxlabel()
    assert figures["climate"].get_figwidth() == pytest.approx(86 / 25.4)
    assert [axes.get_title("left") for axes in figures["climate"].axes] == ["(a)", "(b)", "(c)", "(d)", "(e)"]
    assert [axes.get_ylabel() for axes in figures["forecast"].axes] == ["$z$ (m)"]
    for option in "--width=3furlongs", "--variables=w", "--label=w=m", r"--label=x=$\nothing$", "--dpi=1":
        cli("plot runs/small", option, code=2)
    assert "has a climate" in cli("train small.yaml --set forecast.lead=2 --set forecast.score=climate", code=2).err
