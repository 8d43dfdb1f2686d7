"""The Python calls reach all that the commands do, and DataFrames keep their names and index."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import dataset, plain

import hesn_cli as hesn

SMALL = plain(units=60), {"ridge": 1e-8}


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 615),
        pd.Index(np.arange(610) / 4, name="t"),
        pd.date_range("2020-03-01", periods=610, freq="D", tz="Europe/Oslo"),
        pd.DatetimeIndex(pd.bdate_range("2020-01-01", periods=610).to_numpy()),
        pd.period_range("1950-01", periods=610, freq="M"),
    ],
    ids=["range", "numbers", "zoned", "working days", "periods"],
)
def test_a_dataframe_is_matched_by_name_and_its_index_continued(lorenz, index, tmp_path):
    frame = pd.DataFrame(lorenz[:610], index, list("xyz"))
    model = hesn.fit(frame[:600], *SMALL)
    hesn.save(model, tmp_path / "m.h5")
    for same in model, hesn.load(tmp_path / "m.h5"), pickle.loads(pickle.dumps(model)):
        forecast = same.forecast(frame[:600].assign(other=1)[["z", "other", "x", "y"]], 10)
        pd.testing.assert_frame_equal(forecast, frame[600:], atol=0.01, check_freq=False)
    bands = model.quantiles(frame[:600], 10, [0.1, 0.9])
    assert (bands.loc[0.1] < bands.loc[0.9]).all(axis=None) and bands.loc[0.9].index.equals(index[600:])
    assert model.states(frame).index.equals(index) and list(model.predict(frame)) == list("xyz")
    with pytest.raises(hesn.InputError, match="'y'"):
        model.forecast(frame[["x", "z"]], 3)


def test_a_series_and_lists_are_answered_in_kind(lorenz):
    x = pd.Series(lorenz[:600, 0], name="x")
    model = hesn.fit([x[:250], x[250:]], plain(units=30, delays=3), {"ridge": 1e-6})
    assert model.forecast(x, 4).name == "x" and model.forecast(x.to_numpy(), 4).shape == (4,)
    several = model.forecast([lorenz[:50, :1], lorenz[:70, :1]], 4)
    np.testing.assert_allclose(several, [model.forecast(lorenz[:rows, :1], 4) for rows in (50, 70)], atol=1e-9)
    assert model.quantiles(lorenz[:100, :1].reshape(2, 50, 1), 4, [0.1, 0.5, 0.9]).shape == (3, 2, 4, 1)


def test_score_and_train_agree_with_the_command(cli):
    metrics = cli("train small.yaml --json").json
    assert hesn.train("small.yaml") == metrics | {"folder": "runs/small"}
    u, model = dataset("runs/small/data.h5", "u"), hesn.load("runs/small")
    scores = hesn.score(model, u[800:], steps=200, starts=4)
    assert (
        scores["valid_steps_by_start"] == metrics["valid_steps_by_start"] and scores["coverage"] == metrics["coverage"]
    )
    np.testing.assert_allclose(model.states(u[:1000]), dataset("runs/small/states.h5", "states"))


def test_exponents_of_a_model(lorenz):
    report = hesn.lyapunov(hesn.fit(lorenz[:3000], *SMALL), length=0.2, dt=0.02)
    assert report["model"][0] == pytest.approx(0.9056, rel=0.03) and report["system"] is None


def test_sweep_and_tune_take_arrays_and_resume(cli, lorenz):
    settings = {"model.units": 30, "model.spectral_radius": 0, "forecast.steps": 50}
    table = hesn.sweep([lorenz[:700], lorenz[900:1500]], {"theta": np.array([0, 1.0])}, 2, settings)
    assert (
        table.groupby("model.theta").valid_steps.median().index.tolist() == [0, 1] and table.valid_steps.iloc[0] == 50
    )
    assert "no fair estimate" in " ".join(table.attrs["summary"]["remarks"])
    tuning = hesn.tune(pd.DataFrame(lorenz[:900], columns=list("xyz")), {"input_scale": (0.01, 1)}, 4, settings)
    assert len(tuning.trials) >= 8 and tuning.config["model"]["units"] == 30
    hesn.fit(lorenz[:900], tuning.config["model"], tuning.config["training"])
