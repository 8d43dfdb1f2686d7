"""Local networks, ensembles, noise and tuning."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import dataset, stored_trials
from plain import Plain, ridge_by_svd
from scipy.integrate import solve_ivp
from test_systems import order, solve

import hesn_cli as hesn
from hesn_cli.config import loader
from hesn_cli.config.systems import Lorenz96, Rossler
from hesn_cli.data.denoising import denoised
from hesn_cli.data.probing import probe
from hesn_cli.experiment.exponents import system_spectrum
from hesn_cli.network import stability
from hesn_cli.network.smoothing import smoothed

RING = "data: {system: lorenz96, points: 12, held_out: 1000}\ntraining: {steps: 1500, ridge: 1e-6}\n"


@pytest.fixture(scope="module")
def ring():
    return hesn.generate("lorenz96", 700, points=12)


@pytest.mark.parametrize(
    ("kind", "field", "start"),
    [
        (Rossler, lambda t, u: (-u[1] - u[2], u[0] + 0.2 * u[1], 0.2 + u[2] * (u[0] - 5.7)), [6, 1, 2]),
        (Lorenz96, lambda t, u: (np.roll(u, -1) - np.roll(u, 2)) * np.roll(u, 1) - u + 8, 3 * np.sin(np.arange(40))),
    ],
)
def test_the_other_flows_match_scipy_and_their_exponents(kind, field, start):
    exact, name = solve_ivp(field, (0, 1), start, "DOP853", rtol=1e-13, atol=1e-13).y[:, -1], kind.__name__.lower()
    errors = [abs(solve(kind(system=name, dt=1, solver_step=h), start, 1)[0] - exact).max() for h in (0.01, 0.005)]
    assert errors[1] < 1e-4 and order(errors) == pytest.approx(4, abs=0.3)
    system = kind(system=name)
    assert system_spectrum(system, 1, system.lyapunov_duration).exponents[0] == pytest.approx(
        kind.standard_exponent, rel=0.04
    )


@pytest.mark.parametrize(
    ("shared", "periodic", "radius", "stride"), [(True, True, 0.5, 1), (False, False, 0.5, 2), (True, True, 0, 3)]
)
def test_a_local_network_is_one_plain_network_for_each_window(ring, shared, periodic, radius, stride):
    local = {"size": 3, "halo": 2, "shared": shared, "periodic": periodic}
    settings = {"units": 31, "spectral_radius": radius, "theta": 0.2, "local": local}
    model = hesn.fit(ring, settings, {"ridge": 1e-3, "washout": 30, "scale": "none", "noise": 0, "stride": stride})
    windows = [Plain(model.reservoir, settings) for _ in range(4)]

    def step(row):
        padded = np.pad(row, 2, "wrap" if periodic else "edge")
        return [(window.step(padded[3 * k : 3 * k + 7]), window.features())[1] for k, window in enumerate(windows)]

    features = np.array([step(row) for row in ring])
    x, y = features[30:-1:stride], ring[31::stride].reshape(-1, 4, 3)
    apart = [ridge_by_svd(x[:, k], y[:, k], 1e-3) for k in range(4)]
    readouts = np.array([ridge_by_svd(x.reshape(-1, 31), y.reshape(-1, 3), 1e-3)] * 4 if shared else apart)
    np.testing.assert_allclose(
        model.predict(ring), np.einsum("kon,tkn->tko", readouts, features).reshape(-1, 12), atol=1e-6
    )
    expected, now = [], features[-1]
    for _ in range(5):
        expected.append(np.einsum("kon,kn->ko", readouts, now).ravel())
        now = step(expected[-1])
    np.testing.assert_allclose(model.forecast([ring] * 3, 5), [expected] * 3, atol=1e-5)


@pytest.mark.parametrize("shared", [True, False])
def test_local_tangents_match_finite_differences(ring, shared):
    settings = {"units": 20, "spectral_radius": 0.5, "local": {"size": 4, "halo": 2, "shared": shared}}
    (member,) = hesn.fit(ring, settings, {"ridge": 1e-2}).members
    orbit = stability.Orbit(member, ring, 2)
    tangents = orbit.random_tangents()

    def moved(shift):
        state = member.synchronised(ring[None])
        state.x[:, 0] += shift.reshape(20, 3)
        state.run_free(member.readout, 4)
        return state.x.ravel()

    expected = np.transpose([(moved(1e-6 * v) - moved(-1e-6 * v)) / 2e-6 for v in tangents.T])
    np.testing.assert_allclose(orbit.run_free(tangents, 4), expected, atol=1e-6 * abs(expected).max())


def test_local_networks_work_with_every_command(cli):
    Path("ring.yaml").write_text(RING + "model: {units: 200, local: {size: 1, halo: 4}}\nforecast: {steps: 100}")
    metrics = cli("train ring.yaml --json").json
    assert metrics["valid_steps"] > 25 and dataset("runs/ring/model.h5", "W_out").shape == (1, 200)
    assert cli("predict runs/ring --json").json == metrics
    assert cli("lyapunov runs/ring --length 0.01 --json").json["echo_state"]["driven_exponent"] < 0
    cli("plot runs/ring")
    assert (
        cli("sweep ring.yaml --param model.local.halo --values 0,4 --seeds 1 --json").json["best"]["median"]
        == metrics["valid_steps"]
    )
    assert "as 1, 2, 3, 4, 6, 12 do" in cli("train ring.yaml --set model.local.size=5", code=2).err


def test_weights_are_shared_only_in_a_homogeneous_system():
    def shared(*options):
        return loader.read("ks_best").with_options(options).validated().resolved().model.local.shared

    assert shared() and not shared("data.mu=0.1")


def test_an_ensemble_is_the_mean_of_its_members_and_knows_when_to_doubt(cli):
    metrics = cli(
        "train small.yaml --json --set model.ensemble=4 --set forecast.steps=700 --set forecast.starts=20"
    ).json
    model, history = hesn.load("runs/small"), dataset("runs/small/data.h5", "u")[900:1000]
    each = [member.run_free(history[None], 50)[0] for member in model.members]
    np.testing.assert_allclose(model.forecast(history, 50), np.mean(each, axis=0))
    np.testing.assert_allclose(
        dataset("runs/small/predictions.h5", "spread")[0, :50], np.std(each, axis=0, ddof=1), rtol=1e-3
    )
    assert metrics["trust_held"] >= 0.9 and metrics["trusted_steps"] > metrics["valid_steps"] / 2
    cli("predict runs/small --export out.csv")
    assert Path("out.csv").read_text().startswith("start,step,time,x,y,z,x spread")


def test_denoising_removes_most_of_the_noise_and_spares_a_clean_series():
    u = np.sin(np.outer(np.arange(5000), [0.05, 0.13, 0.2]))
    assert (denoised(u + np.random.default_rng(0).normal(0, 0.1, u.shape)) - u).var() < 0.1**2 / 8
    assert (denoised(u) - u).std() < 1e-3


def test_nudging_follows_its_formula_and_gives_a_better_start(lorenz):
    settings = {"units": 100, "spectral_radius": 0}
    model = hesn.fit(lorenz[:3000], settings, {"ridge": 1e-8, "noise": 1e-3})
    clean = lorenz[3000:7800].reshape(40, 120, 3)
    noisy = clean[:, :100] + np.random.default_rng(0).normal(0, 0.1, (40, 100, 3))
    estimate = noisy[0, 49]
    for observed in noisy[0, 50:]:
        estimate = 0.2 * observed + 0.8 * model.forecast([estimate], 1)[0]
    np.testing.assert_allclose(model.forecast(noisy[0], 3, gain=0.2), model.forecast([estimate], 3), atol=1e-8)
    raw, nudged = (abs(model.forecast(noisy, 20, gain=gain) - clean[:, 100:]).mean() for gain in (1, 0.2))
    assert nudged < raw / 1.5


def test_the_defaults_give_memory_only_where_the_data_need_it(lorenz):
    noisy = lorenz + np.random.default_rng(0).normal(0, 0.3, lorenz.shape)
    leaks = [1 - hesn.fit(u[:2000], {"units": 20}).reservoir.mix[0, 0] for u in (lorenz, lorenz[:, 0], noisy)]
    assert leaks == pytest.approx([1, 0.7, 0.7])
    memoryless = [hesn.fit(u[:2000], {"units": 20}).reservoir.is_memoryless for u in (lorenz, lorenz[:, :2])]
    assert memoryless == [True, False]


def test_the_probe_gives_a_sharp_map_a_larger_input_scale_than_a_smooth_flow(lorenz):
    x = [0.3]
    for _ in range(2000):
        x.append(np.cos(9 * np.arccos(x[-1])) * 0.999)
    assert probe(np.array(x)[:, None]).input_scale > 4 * probe(lorenz).input_scale


def test_the_best_lorenz_config_nears_the_limit_of_rounding(cli):
    runs = [cli(f"train lorenz_best --json --set seed={seed} --set output.states=off").json for seed in range(3)]
    assert np.median([run["valid_lyapunov_times"] for run in runs]) > 26 and runs[0]["solver"] == "refined qr"


def test_tune_improves_a_poor_config_resumes_and_never_sees_held_out_rows(cli, lorenz):
    poor = "model: {units: 50, input_scale: 2, spectral_radius: 1.3}\ntraining: {steps: 1600}\nforecast: {steps: 500}\n"
    for name, held_out in ("a", lorenz[1600:3000]), ("b", lorenz[5000:6400][::-1]):
        np.save(f"{name}.npy", np.vstack([lorenz[:1600], held_out]))
        Path(f"{name}.yaml").write_text(f"data: {{file: {name}.npy}}\n{poor}")
    cli("tune a.yaml --trials 8")
    before = stored_trials("runs/a-tune")
    found = cli("tune a.yaml --trials 20 --json").json
    assert found["improved"] and found["best"]["median"] > 3 * found["start"]["median"]
    assert (
        before.items() <= stored_trials("runs/a-tune").items()
        and cli("tune a.yaml --trials 20 --json").json["ran"] == 0
    )
    assert cli("tune b.yaml --trials 20 --jobs 1 --json").json["best"]["settings"] == found["best"]["settings"]
    assert cli("train runs/a-tune/best.yaml --json").json["valid_steps"] > 2 * found["start"]["median"]


def test_tune_searches_only_the_named_keys(cli):
    found = cli("tune small.yaml --param units --range 10:40 --param theta --range default --trials 4 --json").json
    assert list(found["best"]["settings"]) == ["model.units", "model.theta"]
    assert "changes the task" in cli("tune small.yaml --param dt", code=2).err


def test_denoising_gives_a_better_model():
    u = hesn.generate("lorenz", 12_000, dt=0.005)
    noisy = u[:10_000] + np.random.default_rng(0).normal(0, 0.2, (10_000, 3))
    tests = u[10_000:].reshape(20, 100, 3)

    def error(rounds):
        model = hesn.fit(noisy, {"units": 60, "spectral_radius": 0}, {"ridge": 1e-6, "denoise": rounds})
        return abs(model.forecast(tests[:, :1], 99) - tests[:, 1:]).mean()

    assert error(0) > 4 * max(error(1), error(4))


@pytest.mark.parametrize("radius", [0, 0.3])
def test_the_smoother_beats_the_linear_filter_and_gives_a_better_start(radius):
    u = hesn.generate("lorenz", 9000, dt=0.01)
    model = hesn.fit(u[:5000], {"units": 100, "spectral_radius": radius}, {"ridge": 1e-10, "noise": 1e-3})
    truth = u[5000:]
    noisy = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    orbit = smoothed(model.members[0], noisy, np.full(3, 0.2), 50, np.random.default_rng(1))
    assert (orbit - truth)[100:].std() < 0.6 * (denoised(noisy) - truth).std()

    histories, future = noisy.reshape(16, 250, 3)[:, :200], truth.reshape(16, 250, 3)[:, 200:]
    plain, kalman = (abs(model.forecast(histories, 50, gain=gain) - future).mean() for gain in (1, "kalman"))
    assert kalman < plain / 2
    with pytest.raises(hesn.InputError, match="50 rows"):
        model.forecast(noisy[:10], 5, gain="kalman")


def test_smoothing_rounds_run_from_a_config_and_need_a_first_model(cli):
    noisy = "train small.yaml --set data.noise=0.2 --set training.smooth=1 --set forecast.gain=Kalman --json"
    assert "training.denoise" in cli(noisy, code=2).err
    plain = cli("train small.yaml --set data.noise=0.2 --json").json
    assert cli(noisy, "--set", "training.denoise=2").json["valid_steps"] > plain["valid_steps"]


@pytest.mark.parametrize("local", [None, {"size": 2, "halo": 2}])
def test_a_bounded_forecast_feeds_back_its_clipped_values(ring, local):
    model = hesn.fit(ring, {"units": 40, "spectral_radius": 0.5, "local": local}, {"ridge": 1e-4})
    low, high = np.quantile(ring, [0.3, 0.7], axis=0)
    history = ring[-100:]
    for _ in range(10):
        history = np.vstack([history, model.forecast(history, 1).clip(low, high)])
    bounded = model.forecast([ring[-100:]] * 3, 10, within=[low, high])
    np.testing.assert_allclose(bounded, [history[100:]] * 3, atol=1e-8)
    assert not np.allclose(bounded[0], model.forecast(ring[-100:], 10).clip(low, high))


def test_a_stored_run_can_forecast_within_its_training_range(cli):
    spiral = np.exp((0.002 + 0.3j) * np.arange(1000))
    pd.DataFrame({"x": spiral.real, "y": spiral.imag}).to_csv("d.csv", index=False)
    Path("d.yaml").write_text("data: {file: d.csv}\nmodel: {units: 20, theta: 1}")
    cli("train d.yaml")
    for bounded in True, False:
        for source in [], ["--data", "d.csv"]:
            cli(f"predict runs/d --set forecast.bounded={bounded} --export out.csv", *source)
            assert (pd.read_csv("out.csv")["x"].max() < spiral.real[:800].max() + 1e-9) == bounded


def test_a_clean_variable_does_not_stop_the_kalman_filter():
    u = np.column_stack([hesn.generate("lorenz", 6000, dt=0.01), np.exp(0.05j * np.arange(6000))[:, None].view(float)])
    model = hesn.fit(u[:4000], {"units": 200, "spectral_radius": 0}, {"ridge": 1e-8, "noise": 1e-3})
    truth = u[4000:].reshape(8, 250, 5)
    noisy = truth[:, :200] + np.random.default_rng(0).normal(size=(8, 200, 5)) * [0.2, 0.2, 0.2, 0, 0]
    plain, kalman = (abs(model.forecast(noisy, 50, gain=gain) - truth[:, 200:]).mean() for gain in (1, "kalman"))
    assert kalman < 0.7 * plain
    with pytest.raises(hesn.InputError, match=r"training\.difference"):
        hesn.fit(u, {"units": 20}, {"denoise": 1, "smooth": 1, "difference": True})
