import numpy as np
import pytest
from conftest import network_of, plain
from plain import NETWORKS, Plain, matrices, ridge_by_svd

import hesn_cli as hesn
from hesn_cli.network.workspace import Workspace


def drawn(variables, seed=0, **settings):
    """A model of nothing in particular, for its weights."""
    u = np.random.default_rng(0).normal(size=(30, variables))
    return hesn.fit(u, plain(spectral_radius=0.4) | settings, {"ridge": 1, "difference": False}, seed)


each_network = pytest.mark.parametrize("settings", NETWORKS.values(), ids=NETWORKS)


@each_network
def test_states_readout_and_forecast_follow_the_formulas(settings, lorenz):
    u = lorenz[:1300]
    model = hesn.fit(u, model=settings, training={"washout": 50, "ridge": 1e-4})
    scaled = (u - u.mean(0)) / u.std(0)
    formulas, states, features = Plain(model, settings), [], []
    for row in scaled:
        states.append(formulas.step(row))
        features.append(formulas.features())
    np.testing.assert_allclose(model.states(u), states, atol=1e-12)
    expected = ridge_by_svd(np.array(features[50:-1]), scaled[51:], 1e-4)
    np.testing.assert_allclose(network_of(model).readout, expected, atol=1e-6 * abs(expected).max())
    outputs = []
    for _ in range(20):
        outputs.append(network_of(model).readout @ formulas.features())
        formulas.step(outputs[-1])
    np.testing.assert_allclose(model.forecast(u, 20), outputs * u.std(0) + u.mean(0), atol=1e-8)


@each_network
def test_the_first_predicted_sample_is_the_first_unseen_one(settings):
    wave = np.sin(0.2 * np.arange(1050))
    forecast = hesn.fit(wave[:1000], model=settings).forecast(wave[:1000], 50)
    assert forecast.shape == (50,)
    np.testing.assert_allclose(forecast, wave[1000:], atol=1e-3)


@pytest.mark.parametrize("starts", [1, 2, 8, 9, 20, 41])
def test_a_batch_equals_its_forecasts_one_by_one(starts, lorenz):
    model = hesn.fit(lorenz[:1000], model=NETWORKS["maf-desn"], training={"ridge": 1e-4})
    histories = np.stack([lorenz[start : start + 100] for start in range(0, 50 * starts, 50)])
    batch = model.forecast(histories, 15)
    np.testing.assert_allclose(batch, [model.forecast(history, 15) for history in histories], atol=1e-8)
    np.testing.assert_array_equal(batch, model.forecast(histories, 15))


def test_tanh_is_within_three_ulp_and_keeps_nan():
    reservoir = network_of(drawn(1, units=1, spectral_radius=0, bias_scale=0)).reservoir
    reservoir.weights.matrix.data[:] = 1
    random = np.random.default_rng(0)
    p = np.concatenate([random.uniform(-25, 25, 50_000), 10 ** random.uniform(-300, 1, 50_000), [0, 1e300, -1e300]])
    state = Workspace(reservoir, len(p) + 1)
    state.drive(np.append(p, np.nan)[None, None])
    exact = np.tanh(p.astype(np.longdouble))
    assert (abs(state.x[0, :-1, 0] - exact) <= 3 * np.spacing(abs(exact).astype(float))).all()
    assert np.isnan(state.x[0, -1, 0])


@pytest.mark.parametrize(
    ("units", "degree"), [(1, 6), (2, 1), (10, 1), (33, 2), (40, 40), (300, 1), (300, 2), (300, 6), (700, 3)]
)
def test_the_spectral_radius_is_the_one_asked_for(units, degree):
    for seed in range(6 if units < 500 else 2):
        ((a, _, _),) = matrices(drawn(2, seed, units=units, degree=degree, spectral_radius=1.3))
        assert abs(np.linalg.eigvals(a)).max() == pytest.approx(1.3, rel=1e-7)
        assert ((a != 0).sum(axis=1) == min(degree, units)).all()


def test_input_weights_and_bias_are_as_configured():
    ((_, w_in, bias),) = matrices(drawn(3, input_weights="sparse", input_scale=0.5, bias=0.3, bias_scale=0))
    assert ((w_in != 0).sum(axis=1) == 1).all() and ((w_in != 0).sum(axis=0) == 100).all()
    assert 0.48 < abs(w_in).max() <= 0.5 and (bias == 0.3).all()
    ((_, w_in, bias),) = matrices(drawn(3, bias_scale=2))
    assert w_in.all() and -2 <= bias.min() < -1.9 and 1.9 < bias.max() <= 2


def test_without_bias_or_squares_the_network_is_odd(lorenz):
    model = hesn.fit(lorenz[:1000], plain(units=50, bias_scale=0, square=False), {"scale": "none", "ridge": 1.0})
    np.testing.assert_array_equal(model.forecast(-lorenz[:200], 10), -model.forecast(lorenz[:200], 10))


@pytest.mark.parametrize(
    "settings", [{"theta": 1, "spectral_radius": 1.5}, {"activations": {"relu": 1}, "spectral_radius": 2}]
)
def test_a_blow_up_is_reported_with_its_step_while_still_finite(settings, lorenz):
    with pytest.raises(hesn.DivergedError) as caught:
        hesn.fit(lorenz[:150], plain(**settings), {"difference": False})
    formulas = Plain(drawn(3, **settings), settings)
    sizes = [abs(formulas.step(row)).max() for row in (lorenz[:150] - lorenz[:150].mean(0)) / lorenz[:150].std(0)]
    assert 1e6 < sizes[caught.value.step - 1] < 1e8


def test_a_diverged_forecast_is_nan_from_then_on(caplog):
    growth = 1.01 ** np.arange(300)
    model = hesn.fit(growth, plain(units=20, theta=1, square=False), {"ridge": 1e-10, "difference": False})
    forecast = model.forecast(growth, 1000)
    step, limit = np.isnan(forecast).argmax(), growth.mean() + 3 * (growth[-1] - growth.mean())
    assert 1.01 ** (299 + step) < limit < 1.01 ** (300 + step) and np.isnan(forecast[step:]).all()
    assert f"step {step + 1}" in caplog.text


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (128, 3), (0, 1e-12)])
def test_defaults_do_not_depend_on_the_units(offset, scale, lorenz):
    u = np.column_stack([offset + scale * lorenz[:2050], np.full(2050, 0.1)])
    forecast = hesn.fit(u[:2000], {"units": 100}).forecast(u[:2000], 50)
    assert (abs(forecast - u[2000:]).max(axis=0) < [0.1 * scale] * 3 + [1e-9]).all()


def test_training_noise_is_seeded_and_regularises(lorenz):
    def fit(noise):
        return hesn.fit(lorenz[:1000], plain(units=100, spectral_radius=0.01), {"ridge": 0, "noise": noise})

    np.testing.assert_array_equal(*(network_of(fit(0.05)).readout for _ in range(2)))
    clean = lorenz[1000:4000].reshape(30, 100, 3)
    noisy = clean[:, :-1] + np.random.default_rng(0).normal(0, 0.4, (30, 99, 3))
    errors = [abs(fit(noise).forecast(noisy, 1)[:, 0] - clean[:, -1]).mean() for noise in (0, 0.05)]
    assert errors[1] < errors[0] / 1.5


def test_states_are_exact_where_the_reservoir_forgets_only_at_first(lorenz):
    u = lorenz * np.where(np.arange(len(lorenz)) < 400, 100, 1)[:, None]
    settings = {"units": 60, "spectral_radius": 1.1, "bias_scale": 0, "input_scale": 1, "square": False}
    model = hesn.fit(u, settings, {"ridge": 1e-2, "difference": False})
    one_by_one = model.states(u) @ network_of(model).readout.T * u.std(0) + u.mean(0)
    np.testing.assert_allclose(model.predict(u), one_by_one, atol=1e-7)
