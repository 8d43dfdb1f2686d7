"""Inputs whose future is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import plain
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import hesn_cli as hesn


def duffing(seed, rows):
    """x, and a force of random tones."""
    random = np.random.default_rng(seed)
    frequencies, phases = random.uniform(0.2, 2, 12), random.uniform(0, 7, 12)

    def force(t):
        return 0.25 * np.cos(np.multiply.outer(t, frequencies) + phases).sum(axis=-1)

    t = 0.1 * np.arange(rows)
    field = lambda t, u: (u[1], force(t) - 0.5 * u[1] - u[0] - u[0] ** 3)  # noqa: E731
    return solve_ivp(field, t[[0, -1]], [0, 0], "DOP853", t, rtol=1e-9, atol=1e-9).y[0], force(t)


@pytest.fixture(scope="module")
def filtered():
    """y[t] = 0.5 y[t - 1] + c[t], so an estimate needs the covariate of its own row."""
    c = np.random.default_rng(0).normal(size=700)
    return lfilter([1], [1, -0.5], c), c


def test_a_duffing_oscillator_measured_in_x_follows_a_new_force():
    (x, force), (new_x, new_force) = duffing(0, 3000), duffing(1, 1050)
    forecast = hesn.fit(x, covariates=force).forecast(new_x[:50], 1000, covariates=new_force)
    assert np.sqrt(np.mean((forecast - new_x[50:]) ** 2)) < 0.01 * new_x.std()


def test_a_parameter_aware_network_forecasts_at_values_that_it_never_saw():
    values = [28, 32, 36, 40]
    recordings = [hesn.generate("lorenz", 2500, seed=rho, rho=rho) for rho in values]
    model = hesn.fit(recordings, covariates=[np.full(2500, rho) for rho in values])
    for rho, steps in (34, 500), (42, 350):
        u = hesn.generate("lorenz", 6000, rho=rho)
        assert hesn.score(model, u, np.full(6000, rho), steps=1000, interval=0)["valid_steps"] >= steps


@pytest.mark.parametrize(
    "model", [{"units": 0}, {"units": 0, "delays": 3}, plain(units=9, theta=1, spectral_radius=0.1)]
)
def test_an_estimate_reads_the_covariates_up_to_its_own_row(filtered, model):
    y, c = filtered
    fitted = hesn.fit(y[:500], model | {"intercept": True, "linear": True}, {"ridge": 1e-12}, covariates=c[:500])
    np.testing.assert_allclose(fitted.forecast(y[500:600], 100, covariates=c[500:]), y[600:], atol=1e-6)
    np.testing.assert_allclose(fitted.predict(y, c)[100:-1, 0], y[101:], atol=1e-6)
    changed = np.where(np.arange(700) < 650, c, 0)
    np.testing.assert_allclose(fitted.forecast(y[500:600], 100, covariates=changed[500:])[:50], y[600:650], atol=1e-6)
    for covariates, message in (None, "Pass them"), (c[500:600], r"needs \(200, 1\)"):
        with pytest.raises(hesn.InputError, match=message):
            fitted.forecast(y[500:600], 100, covariates=covariates)


def test_the_commands_read_the_future_of_a_covariate_from_the_file(cli, filtered):
    frame = pd.DataFrame({"y": filtered[0], "F": filtered[1]})
    frame[:600].to_csv("d.csv", index=False)
    Path("d.yaml").write_text("data: {file: d.csv, covariates: [F]}\nmodel: {units: 0}")
    metrics = cli("train d.yaml --json").json
    assert metrics["valid_steps"] == metrics["baselines"]["autoregression"]["valid_steps"] == metrics["steps"]
    frame.assign(y=frame.y.where(frame.index < 670)).to_csv("new.csv", index=False)
    cli("predict runs/d --data new.csv --export out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").y, frame.y[670:], atol=1e-6)
    assert "future of F" in cli("predict runs/d --data new.csv --steps 31", code=2).err
    hesn.save(hesn.load("runs/d"), "m.h5")
    cli("predict m.h5 --data new.csv --export out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").y, frame.y[670:], atol=1e-6)
    Path("e.yaml").write_text("data: {file: d.csv, columns: [y, F], targets: [y]}\nforecast: {mode: free_run}")
    assert "data.covariates" in cli("train e.yaml", code=2).err


def test_an_observer_reads_the_row_of_its_target(cli, lorenz):
    pd.DataFrame({"x": lorenz[:1000, 0], "y": lorenz[:1000, 0] ** 2}).to_csv("d.csv", index=False)
    Path("d.yaml").write_text(
        "data: {file: d.csv, targets: [y]}\nforecast: {lead: 0}\nmodel: {units: 0, polynomial: 2}"
    )
    assert cli("train d.yaml --json").json["mae"][0] < 1e-8
    assert "lead of 0" in cli("train d.yaml --set", "data.columns=[x, y]", code=2).err
    model = hesn.fit(lorenz[:1000, 0], {"units": 0, "polynomial": 2}, targets=lorenz[:1000, 0] ** 2, lead=0)
    np.testing.assert_allclose(model.predict([1.0, 2.0, 3.0])[:, 0], [1, 4, 9], atol=1e-6)


def test_a_varied_parameter_gives_a_recording_for_each_value(cli):
    cli("train small.yaml --set", "data.vary={rho: [28, 35]}")
    assert hesn.load("runs/small").ensemble.names.covariates == ("rho",)
    assert "parameters are sigma" in cli("train small.yaml --set", "data.vary={r: [1]}", code=2).err
