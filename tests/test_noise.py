"""Learning and forecasting through measurement noise."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import network_of, plain
from scipy.signal import lfilter

import hesn_cli as hesn
from hesn_cli.data.denoising import denoised
from hesn_cli.fitting import cleaning
from hesn_cli.linalg import banded
from hesn_cli.network import ensemble_kalman
from hesn_cli.network.smoother import DelayMap, NoiseModel

SMALL = plain(units=60, input_scale=0.3, linear=True, intercept=True)


def noisy(u, share, seed=0):
    return u + share * u.std(axis=0) * np.random.default_rng(seed).normal(size=u.shape)


def valid_steps(model, u, share, history=200):
    """From noisy histories, against the clean series."""
    starts = np.arange(history, len(u) - 400, 200)
    forecasts = model.forecast(np.stack([noisy(u, share, 1)[start - history : start] for start in starts]), 400)
    errors = (forecasts - np.stack([u[start : start + 400] for start in starts])) / u.std(axis=0)
    return np.median(np.cumprod(np.sqrt((errors**2).mean(axis=2)) <= 0.4, axis=1).sum(axis=1))


@pytest.mark.parametrize(("d", "span"), [(1, 4), (3, 1), (2, 3)])
def test_the_banded_algebra_is_the_dense_one(d, span):
    random, steps, width = np.random.default_rng(0), 9, d * (span + 1)
    band, q = random.normal(size=(steps * d, width)), random.uniform(0.1, 1, steps * d)
    r, v = random.uniform(0.5, 2, (steps + span) * d), random.normal(size=steps * d)
    columns = np.arange(steps * d)[:, None] // d * d + np.arange(width)
    j = np.zeros((steps * d, len(r)))
    np.put_along_axis(j, columns, band, axis=1)
    c = j * r @ j.T + np.diag(q)
    factor, whitened = banded.cholesky(band, r, q, d), v[:, None].copy()
    banded.whiten(factor, whitened, 0)
    np.testing.assert_allclose(whitened[:, 0], np.linalg.solve(np.linalg.cholesky(c), v))
    np.testing.assert_allclose(
        banded.correction(factor, band, r, whitened[:, 0].copy(), d), r * (j.T @ np.linalg.solve(c, v))
    )
    slopes = np.take_along_axis(np.linalg.solve(c, j * r), columns, axis=1)
    np.testing.assert_allclose(banded.log_determinant_slopes(factor, band, r, d), slopes, atol=1e-10)


@pytest.mark.parametrize(
    "settings", [SMALL | {"delays": 3, "spacing": 2}, plain(units=9, activations={"sin": 1, "sigmoid": 2})]
)
def test_the_delay_map_is_the_networks_own_step(lorenz, settings):
    u, force = lorenz[:300, :2], lorenz[:300, 2]
    model = hesn.fit(u, settings, {"ridge": 1e-3, "difference": False}, covariates=force)
    network = network_of(model)
    delay_map, rows = DelayMap(network.reservoir), network.preprocessor.transform(model.recordings(u, force)[1])
    ((_, features, slopes),) = delay_map.evaluate(rows)
    outputs = features @ network.readout.T
    np.testing.assert_allclose(
        outputs * u.std(0) + u.mean(0), model.predict(u, force)[delay_map.span - 1 : -1], atol=1e-9
    )
    rows[delay_map.span - 1, 1] += 1e-7
    moved = next(delay_map.evaluate(rows))[1][0] @ network.readout.T
    np.testing.assert_allclose(
        (moved - outputs[0]) / 1e-7, delay_map.derivatives(network.readout, slopes)[0, :, 1], atol=1e-5
    )


def test_a_linear_process_is_found_without_the_bias_of_least_squares():
    x = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=8000))
    y = x + 2 * np.random.default_rng(1).normal(size=8000)

    def slope(model):
        return model.weights[0]["W_out"][0, 0]

    model = hesn.fit(y, {"units": 0}, {"denoise": True})
    assert slope(hesn.fit(y, {"units": 0}, {"ridge": 1e-6})) < 0.6 and slope(model) == pytest.approx(0.9, abs=0.03)
    assert model.noise[0] == pytest.approx(2, rel=0.1)


def test_the_fit_finds_the_noise_cleans_the_rows_and_doubles_the_valid_time(lorenz):
    y = noisy(lorenz[:3000], 0.05)
    model = hesn.fit([y[:1700], y[1700:]], SMALL, {"denoise": True})
    np.testing.assert_allclose(model.noise, 0.05 * lorenz[:3000].std(axis=0), rtol=0.05)
    assert (model.denoise(y) - lorenz[:3000]).std() < (y - lorenz[:3000]).std() / 5
    assert valid_steps(model, lorenz[3000:], 0.05) > 2 * valid_steps(
        hesn.fit(y, SMALL, {"denoise": False}), lorenz[3000:], 0.05
    )
    assert hesn.lyapunov(model, 1, 0.2, dt=0.02)["model"][0] == pytest.approx(0.9056, rel=0.05)
    y[500:505] = np.nan
    np.testing.assert_allclose(model.denoise(y)[500:505], lorenz[500:505], atol=0.3)


def test_one_noisy_variable_is_learnt_through_with_no_settings():
    x = hesn.generate("rossler", 6000, dt=0.15, columns=["x"])
    model = hesn.fit(noisy(x[:2000], 0.05))
    assert "filters the noise" in model.description and valid_steps(model, x[2000:], 0.05) > 250


def test_clean_data_is_left_alone(lorenz):
    assert hesn.fit(lorenz[:1500]).noise is None


def test_the_wiener_filter_removes_most_of_the_noise_and_spares_a_clean_series():
    u = np.sin(np.outer(np.arange(5000), [0.05, 0.13, 0.2]))
    assert (denoised(u + np.random.default_rng(0).normal(0, 0.1, u.shape)) - u).var() < 0.1**2 / 8
    assert (denoised(u) - u).std() < 1e-3


@pytest.mark.parametrize("radius", [0, 0.3])
def test_the_ensemble_smoother_beats_the_linear_filter(radius):
    u = hesn.generate("lorenz", 7000, dt=0.01)
    network = network_of(hesn.fit(u[:5000], plain(units=100, spectral_radius=radius), {"ridge": 1e-10, "noise": 1e-3}))
    truth = network.preprocessor.inputs.transform(u[5000:])
    y = truth + np.random.default_rng(0).normal(0, 0.025, truth.shape)
    noise, measured = NoiseModel(np.full(3, 0.025), 0.0016), np.ones(y.shape, bool)
    orbit = ensemble_kalman.smoothed(network.reservoir, network.readout, noise, y, measured, 50)
    assert (orbit - truth)[100:].std() < 0.6 * (denoised(y) - truth).std()
    y[500:530], measured[500:530] = y[499], False
    orbit = ensemble_kalman.smoothed(network.reservoir, network.readout, noise, y, measured, 50)
    np.testing.assert_allclose(orbit[500:530], truth[500:530], atol=0.05)


def test_a_network_that_the_exact_method_cannot_take_is_fitted_in_rounds():
    u = hesn.generate("lorenz", 6000, dt=0.01)
    y, settings = noisy(u[:3000], 0.02), plain(units=60, spectral_radius=0.1)
    model = hesn.fit(y, settings, {"denoise": True})
    assert network_of(model).solver == "ensemble"
    assert valid_steps(model, u[3000:], 0.02) > 1.3 * valid_steps(hesn.fit(y, settings), u[3000:], 0.02)


def test_offsets_teach_a_local_network_to_restore_a_conserved_mean(monkeypatch):
    u = hesn.generate("kuramoto_sivashinsky", 2500, length=22, points=24, dt=0.25)
    y = u[:2000] + np.random.default_rng(0).normal(0, 0.01, u[:2000].shape)
    settings = plain(units=100, input_scale=0.1, linear=True, local={"size": 4, "halo": 10, "shared": True})
    histories = np.stack([u[start - 20 : start] for start in range(2100, 2500, 50)])

    def shift_left_after_three_steps():
        model = hesn.fit(y, settings, {"denoise": True})
        shift = model.forecast(histories + 0.01, 3) - model.forecast(histories, 3)
        return np.median(np.abs(shift[:, -1].mean(axis=1)))

    with_offsets = shift_left_after_three_steps()
    monkeypatch.setattr(cleaning, "OFFSET", 0)
    assert with_offsets < 0.5 * shift_left_after_three_steps()


def test_the_command_exports_the_clean_series(cli, lorenz):
    frame = pd.DataFrame(noisy(lorenz[:2000], 0.05), columns=list("xyz")).assign(t=np.arange(2000) / 50)
    frame[:1500].to_csv("d.csv", index=False)
    frame[1500:].to_csv("new.csv", index=False)
    Path("d.yaml").write_text("data: {file: d.csv}\nmodel: {units: 50, spectral_radius: 0, input_scale: 0.3}")
    report = cli("denoise d.yaml --export out.csv --json").json
    np.testing.assert_allclose(report["noise"], 0.05 * lorenz[:2000].std(axis=0), rtol=0.1)
    assert "noise is estimated" in cli("train d.yaml").out
    cli("denoise runs/d --data new.csv --export out.csv")
    cleaned = pd.read_csv("out.csv")
    assert cleaned.t.tolist() == pytest.approx(frame.t[1500:].tolist())
    assert (cleaned[list("xyz")] - lorenz[1500:2000]).to_numpy().std() < 0.12
    assert "overwrite data" in cli("denoise runs/d --export d.csv --force", code=2).err
    assert cli("train runs/d/config.yaml --out again --json").json == cli("train d.yaml --json").json


def test_the_settings_that_are_gone_say_what_to_do(cli):
    assert "filters noise by itself" in cli("train small.yaml --set forecast.gain=kalman", code=2).err
