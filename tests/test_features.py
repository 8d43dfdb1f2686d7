"""Delay lines, the linear path, the intercept and products, against their formulas."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from conftest import history_of, network_of, plain
from plain import ridge_by_svd

import hesn_cli as hesn
from hesn_cli.network import tangents


def delay_vectors(u, delays, spacing):
    return np.hstack([np.roll(u, lag * spacing, axis=0) for lag in range(delays)])


@pytest.mark.parametrize(("delays", "spacing", "degree"), [(1, 1, 2), (2, 1, 2), (3, 4, 3)])
def test_ng_rc_is_ridge_regression_of_the_increment_on_monomials(lorenz, delays, spacing, degree):
    u, settings = lorenz[:600], {"units": 0, "delays": delays, "spacing": spacing, "polynomial": degree}
    model = hesn.fit(u, settings, {"ridge": 1e-3, "washout": 20})
    scaled = (u - u.mean(0)) / u.std(0)

    def features(rows):
        z = delay_vectors(rows, delays, spacing)
        products = [
            np.prod(some, axis=0) for n in range(2, degree + 1) for some in combinations_with_replacement(z.T, n)
        ]
        return np.column_stack([z, *products, np.ones(len(z))])

    weights = ridge_by_svd(features(scaled)[20:-1], np.diff(scaled, axis=0)[20:], 1e-3)
    rows = scaled[-20:]
    for _ in range(10):
        rows = np.vstack([rows, rows[-1] + weights @ features(rows)[-1]])
    np.testing.assert_allclose(model.forecast(u, 10), rows[20:] * u.std(0) + u.mean(0), atol=1e-5)
    assert model.history_rows == (delays - 1) * spacing + 1


def test_nodes_read_the_delay_vector(lorenz):
    model = hesn.fit(lorenz[:500], plain(units=7, delays=3, spacing=2), {"ridge": 1})
    (weights,) = model.weights
    line = delay_vectors((lorenz[:500] - lorenz[:500].mean(0)) / lorenz[:500].std(0), 5, 1)
    expected = np.tanh(line @ weights["W_in"][0].T + weights["bias"][0])
    np.testing.assert_allclose(model.states(lorenz[:500])[4:], expected[4:], atol=1e-13)
    assert weights["W_in"][0].nnz == 7 * 9


def test_a_direct_readout_is_a_regression_for_each_lead(lorenz):
    u = lorenz[:800, :1]
    model = hesn.fit(u, {"units": 0, "delays": 4, "direct": 5}, {"ridge": 1e-3})
    scaled = (u - u.mean()) / u.std()
    x = np.column_stack([delay_vectors(scaled, 4, 1), np.ones(800)])
    weights = ridge_by_svd(x[3:-5], np.hstack([scaled[3 + lead : 795 + lead] for lead in range(1, 6)]), 1e-3)
    forecast = model.forecast(u, 12)
    np.testing.assert_allclose(forecast[:5, 0], weights @ x[-1] * u.std() + u.mean(), atol=1e-6)
    np.testing.assert_allclose(forecast[5:], model.forecast(np.vstack([u, forecast[:5]]), 7), atol=1e-9)


def test_logarithms_and_changes_make_growth_linear():
    t = np.arange(400)
    u = np.exp(0.005 * t + 0.3 * np.sin(0.5 * t))
    model = hesn.fit(u[:300], {"units": 0, "delays": 8}, {"log": True, "difference": True})
    np.testing.assert_allclose(model.forecast(u[:300], 100), u[300:], rtol=2e-3)


def test_the_absolute_loss_discounts_outliers():
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    y = 2 * x + np.where(random.random(2000) < 0.1, 30, 0)

    def error(loss):
        model = hesn.fit(x, {"units": 0}, {"loss": loss, "ridge": 1e-6}, targets=y, lead=0)
        return abs(model.predict(x)[:, 0] - 2 * x).mean()

    assert error("absolute") < error("squared") / 4


@pytest.mark.parametrize(
    "settings",
    [{"units": 0, "delays": 2, "polynomial": 3}, plain(units=20, delays=3, spacing=2, linear=True, intercept=True)],
)
def test_tangents_match_finite_differences(lorenz, settings):
    network = network_of(hesn.fit(lorenz[:800], settings, {"ridge": 1e-2}))
    orbit = tangents.Orbit(network, history_of(lorenz[:200]), 3)
    directions = orbit.random_tangents()

    def moved(shift):
        workspace = network.synchronised(history_of(lorenz[:200]))
        workspace.x[:, 0, 0] += shift
        workspace.run_free(network.readout, np.empty((5, 0, 1)))
        return workspace.x.ravel()

    expected = np.transpose([(moved(1e-6 * v) - moved(-1e-6 * v)) / 2e-6 for v in directions.T])
    np.testing.assert_allclose(orbit.run_free(directions, 5), expected, atol=1e-6 * abs(expected).max())


def test_every_command_works_on_ng_rc(cli):
    assert cli("train ng_rc --json").json["valid_lyapunov_times"] > 4
    assert cli("lyapunov ng_rc --length 0.2 --json").json["model"][0] == pytest.approx(0.9056, rel=0.05)
    cli("plot runs/ng_rc")
    cli("predict ng_rc --steps 10")
    assert len(hesn.sweep("ng_rc", {"delays": [2, 3]}, 1)) == 2
    assert "no reservoir" in cli("sweep ng_rc --param theta", code=2).err
