"""Free runs that are kept to the range of the data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import plain

import hesn_cli as hesn


@pytest.mark.parametrize("local", [None, {"size": 2, "halo": 2}])
def test_a_bounded_forecast_feeds_back_its_clipped_values(ring, local):
    model = hesn.fit(ring, plain(units=40, spectral_radius=0.5, local=local), {"ridge": 1e-4})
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
    Path("d.yaml").write_text("data: {file: d.csv}\nmodel: {units: 20, theta: 1, spectral_radius: 0, input_scale: 0.2}")
    cli("train d.yaml")
    for bounded in True, False:
        for source in [], ["--data", "d.csv"]:
            cli(f"predict runs/d --set forecast.bounded={bounded} --export out.csv", *source)
            assert (pd.read_csv("out.csv")["x"].max() < spiral.real[:800].max() + 1e-9) == bounded
