"""Learning and forecasting through measurement noise."""

import numpy as np
import pytest
from conftest import network_of, plain

import hesn_cli as hesn
from hesn_cli.data.denoising import denoised
from hesn_cli.network.smoothing import smoothed


def test_denoising_removes_most_of_the_noise_and_spares_a_clean_series():
    u = np.sin(np.outer(np.arange(5000), [0.05, 0.13, 0.2]))
    assert (denoised(u + np.random.default_rng(0).normal(0, 0.1, u.shape)) - u).var() < 0.1**2 / 8
    assert (denoised(u) - u).std() < 1e-3


def test_nudging_follows_its_formula_and_gives_a_better_start(lorenz):
    settings = plain(units=100, spectral_radius=0)
    model = hesn.fit(lorenz[:3000], settings, {"ridge": 1e-8, "noise": 1e-3})
    clean = lorenz[3000:7800].reshape(40, 120, 3)
    noisy = clean[:, :100] + np.random.default_rng(0).normal(0, 0.1, (40, 100, 3))
    estimate = noisy[0, 49]
    for observed in noisy[0, 50:]:
        estimate = 0.2 * observed + 0.8 * model.forecast([estimate], 1)[0]
    np.testing.assert_allclose(model.forecast(noisy[0], 3, gain=0.2), model.forecast([estimate], 3), atol=1e-8)
    raw, nudged = (abs(model.forecast(noisy, 20, gain=gain) - clean[:, 100:]).mean() for gain in (1, 0.2))
    assert nudged < raw / 1.5


def test_denoising_gives_a_better_model():
    u = hesn.generate("lorenz", 12_000, dt=0.005)
    noisy = u[:10_000] + np.random.default_rng(0).normal(0, 0.2, (10_000, 3))
    tests = u[10_000:].reshape(20, 100, 3)

    def error(rounds):
        model = hesn.fit(noisy, plain(units=60, spectral_radius=0), {"ridge": 1e-6, "denoise": rounds})
        return abs(model.forecast(tests[:, :1], 99) - tests[:, 1:]).mean()

    assert error(0) > 4 * max(error(1), error(4))


@pytest.mark.parametrize("radius", [0, 0.3])
def test_the_smoother_beats_the_linear_filter_and_gives_a_better_start(radius):
    u = hesn.generate("lorenz", 9000, dt=0.01)
    model = hesn.fit(u[:5000], plain(units=100, spectral_radius=radius), {"ridge": 1e-10, "noise": 1e-3})
    truth = u[5000:]
    noisy = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    orbit = smoothed(network_of(model), noisy, np.full(3, 0.2), 50, np.random.default_rng(1))
    assert (orbit - truth)[100:].std() < 0.6 * (denoised(noisy) - truth).std()

    histories, future = noisy.reshape(16, 250, 3)[:, :200], truth.reshape(16, 250, 3)[:, 200:]
    raw, kalman = (abs(model.forecast(histories, 50, gain=gain) - future).mean() for gain in (1, "kalman"))
    assert kalman < raw / 2
    with pytest.raises(hesn.InputError, match="50 rows"):
        model.forecast(noisy[:10], 5, gain="kalman")


def test_smoothing_rounds_run_from_a_config_and_need_a_first_model(cli):
    noisy = "train small.yaml --set data.noise=0.2 --set training.smooth=1 --set forecast.gain=Kalman --json"
    assert "training.denoise" in cli(noisy, code=2).err
    raw = cli("train small.yaml --set data.noise=0.2 --json").json
    assert cli(noisy, "--set", "training.denoise=2").json["valid_steps"] > raw["valid_steps"]


def test_a_clean_variable_does_not_stop_the_kalman_filter():
    u = np.column_stack([hesn.generate("lorenz", 6000, dt=0.01), np.exp(0.05j * np.arange(6000))[:, None].view(float)])
    model = hesn.fit(u[:4000], plain(units=200, spectral_radius=0), {"ridge": 1e-8, "noise": 1e-3})
    truth = u[4000:].reshape(8, 250, 5)
    noisy = truth[:, :200] + np.random.default_rng(0).normal(size=(8, 200, 5)) * [0.2, 0.2, 0.2, 0, 0]
    raw, kalman = (abs(model.forecast(noisy, 50, gain=gain) - truth[:, 200:]).mean() for gain in (1, "kalman"))
    assert kalman < 0.7 * raw
    with pytest.raises(hesn.InputError, match=r"training\.difference"):
        hesn.fit(u, {"units": 20}, {"denoise": 1, "smooth": 1, "difference": True})
