import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hesn_cli as hesn
from hesn_cli.analysis.exponents import system_spectrum
from hesn_cli.data.simulation import generate
from hesn_cli.systems.kuramoto_sivashinsky import KuramotoSivashinsky
from hesn_cli.systems.lorenz import Lorenz
from hesn_cli.systems.lorenz96 import Lorenz96
from hesn_cli.systems.mackey_glass import MackeyGlass
from hesn_cli.systems.rossler import Rossler


def solve(system, state, rows):
    samples = np.empty((rows, system.variables))
    system.make_solver().advance(np.array(state, dtype=float), samples)
    return samples


def order(errors):
    """Of convergence, from the errors at steps that halve."""
    return np.log2(errors[0] / errors[-1]) / (len(errors) - 1)


def test_lorenz_matches_scipy_at_order_four():
    def field(t, u):
        return 12 * (u[1] - u[0]), u[0] * (30 - u[2]) - u[1], u[0] * u[1] - 2.5 * u[2]

    exact = solve_ivp(field, (0, 1), [1, 2, 20], "DOP853", 0.02 * np.arange(1, 51), rtol=1e-13, atol=1e-13).y.T
    errors = [
        abs(solve(Lorenz(system="lorenz", sigma=12, rho=30, beta=2.5, solver_step=h), [1, 2, 20], 50) - exact).max()
        for h in (2e-3, 1e-3, 5e-4)
    ]
    assert errors[1] < 1e-6 and order(errors) == pytest.approx(4, abs=0.3)


def method_of_steps(tau, intervals):
    """Mackey-Glass from a constant past, one delay at a time, as a function of time."""
    pieces = [lambda t: [1.2]]
    for k in range(intervals):

        def field(t, x, past=pieces[-1]):
            return 0.2 * past(t - tau)[0] / (1 + past(t - tau)[0] ** 10) - 0.1 * x

        span = (k * tau, (k + 1) * tau)
        pieces.append(
            solve_ivp(field, span, pieces[-1](span[0]), "DOP853", dense_output=True, rtol=1e-13, atol=1e-13).sol
        )
    return np.vectorize(lambda t: pieces[int(t // tau) + 1](t)[0])


@pytest.mark.parametrize("tau", [17, 17.37])
def test_mackey_glass_matches_the_method_of_steps_for_any_step_and_delay(tau):
    exact, begin = method_of_steps(tau, 8), 100  # by then the kink at t = 0 has been smoothed away

    def error(solver, h):
        system = MackeyGlass(system="mackey_glass", tau=tau, solver=solver, solver_step=h)
        past = exact(begin - h * np.arange(system.make_solver().size)[::-1])
        return abs(solve(system, past, 30)[:, 0] - exact(begin + np.arange(1, 31))).max()

    assert error("rk4", 1) < 1e-3 and error("rk4", 0.1) < 1e-7
    assert order([error("rk4", h) for h in (0.5, 0.25, 0.125, 0.0625)]) == pytest.approx(4, abs=0.3)
    assert order([error("euler", h) for h in (0.1, 0.05, 0.025)]) == pytest.approx(1, abs=0.05)


def test_mackey_glass_by_euler_is_the_papers_recurrence():
    x = [1.2] * 171
    for _ in range(2000):
        x.append(x[-1] + 0.1 * (0.2 * x[-171] / (1 + x[-171] ** 10) - 0.1 * x[-1]))
    system = MackeyGlass(system="mackey_glass", solver="euler")
    np.testing.assert_allclose(
        solve(system, np.full(system.make_solver().size, 1.2), 200)[:, 0], x[180::10], atol=1e-11
    )


# The stiffer the grid, the finer the step at which ETDRK4 reaches its full order.
@pytest.mark.parametrize(
    ("points", "length", "mu", "fine"), [(48, 22, 0, 1 / 256), (45, 22, 0.3, 1 / 256), (192, 100, 0.2, 1 / 16)]
)
def test_kuramoto_sivashinsky_matches_an_implicit_solver_at_order_four(points, length, mu, fine):
    x, k = np.arange(points) * length / points, 2 * np.pi * np.fft.fftfreq(points, length / points)
    d1, d2, d4 = (
        np.fft.ifft((1j * k[:, None]) ** n * np.fft.fft(np.eye(points), axis=0), axis=0).real for n in (1, 2, 4)
    )
    linear = -(1 + mu * np.cos(2 * np.pi * x / (length / 2)))[:, None] * d2 - d4
    start = np.cos(2 * np.pi * x / length) * (1 + np.sin(4 * np.pi * x / length))
    exact = solve_ivp(
        lambda t, y: linear @ y - d1 @ y**2 / 2,
        (0, 4),
        start,
        "Radau",
        jac=lambda t, y: linear - d1 * y,
        rtol=1e-12,
        atol=1e-13,
    ).y[:, -1]

    def error(h):
        system = KuramotoSivashinsky(
            system="kuramoto_sivashinsky", points=points, length=length, mu=mu, wavelength=length / 2, solver_step=h
        )
        return abs(solve(system, system.make_solver().state_of(start), 16)[-1] - exact).max()

    assert error(1 / 16) < 1e-4
    assert order([error(fine), error(fine / 2)]) == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("system", ["lorenz", "mackey_glass", "kuramoto_sivashinsky"])
def test_a_longer_series_begins_with_the_shorter_one(system):
    longer = hesn.generate(system, 2700, noise=0.1)
    np.testing.assert_array_equal(longer[:900], hesn.generate(system, 900, noise=0.1))
    assert (longer - hesn.generate(system, 2700)).std() == pytest.approx(0.1, rel=0.05)
    assert not np.allclose(longer[:900], hesn.generate(system, 900, seed=1, noise=0.1))


def test_a_solver_that_blows_up_names_the_setting():
    with pytest.raises(hesn.InputError, match=r"data\.solver_step"):
        generate(Lorenz(system="lorenz", dt=0.5, solver_step=0.5), 100, 0)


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
