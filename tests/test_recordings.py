"""Several recordings: nothing is learnt, validated or scored across their boundaries."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import dataset, network_of, plain
from plain import NETWORKS, Plain, ridge_by_svd

import hesn_cli as hesn


def valid_steps(model, seed=99, steps=2000):
    return hesn.score(model, hesn.generate("lorenz", 9000, seed=seed), steps=steps, starts=16, interval=0)[
        "valid_steps"
    ]


@pytest.mark.parametrize("count", [3, 40])
def test_the_fit_is_the_ridge_solution_over_each_recording_from_rest(lorenz, count):
    settings, edges = NETWORKS["esn"], np.sort(np.random.default_rng(0).choice(np.arange(15, 3000, 15), count, False))
    recordings = [piece[::-1] if index % 2 else piece for index, piece in enumerate(np.split(lorenz[:3000], edges))]
    model = hesn.fit(recordings, settings, {"washout": 10, "ridge": 1e-4})
    mean, deviation, x, y = lorenz[:3000].mean(0), lorenz[:3000].std(0), [], []
    for u, states in zip(recordings, model.states(recordings), strict=True):
        formulas = Plain(model, settings)
        steps = [(formulas.step(row), formulas.features()) for row in (u - mean) / deviation]
        np.testing.assert_allclose(states, [state for state, _ in steps], atol=1e-12)
        x += [features for _, features in steps[10:-1]]
        y += list((u[11:] - mean) / deviation)
    expected = ridge_by_svd(np.array(x), np.array(y), 1e-4)
    np.testing.assert_allclose(network_of(model).readout, expected, atol=1e-6 * abs(expected).max())


def test_thirty_short_recordings_are_nearly_as_good_as_one_series():
    pieces = np.array([hesn.generate("lorenz", 200, seed=seed) for seed in range(30)])
    assert valid_steps(hesn.fit(pieces)) > 0.85 * valid_steps(hesn.fit(hesn.generate("lorenz", 6000, seed=30)))


def test_dropped_rows_end_a_recording_and_cost_nothing(cli, lorenz):
    found = []
    for gaps in [], [1000, 2200]:
        frame = pd.DataFrame(lorenz[:4000], columns=list("xyz"))
        frame.loc[gaps, "y"] = np.nan
        frame.to_csv("d.csv", index=False)
        Path("d.yaml").write_text("data: {file: d.csv, fill: drop}")
        cli("train d.yaml --out run --force")
        found.append(valid_steps(hesn.load("run")))
    assert dataset("run/data.h5", "recordings").tolist() == [0, 1000, 2199] and found[1] > 0.9 * found[0]


@pytest.fixture
def runs(cli):
    frames = [pd.DataFrame(hesn.generate("lorenz", 400, seed=seed), columns=list("xyz")) for seed in range(10)]
    for index, frame in enumerate(frames):
        frame.to_csv(f"run{index + 1}.csv", index=False)
    pd.concat([frame.assign(trial=f"t{index}") for index, frame in enumerate(frames)]).to_csv("all.csv", index=False)
    model = "model: {units: 100, spectral_radius: 0.1, input_scale: 0.1}\nforecast: {steps: 150}"
    Path("files.yaml").write_text(f"data: {{file: 'run*.csv'}}\n{model}")
    Path("column.yaml").write_text(f"data: {{file: all.csv, recording: trial}}\n{model}")
    return frames


def test_files_a_column_and_python_give_the_same_model(cli, runs):
    for name in "files", "column":
        assert cli(f"train {name}.yaml --json").json["valid_steps"] == 150
    model = hesn.fit(runs[:8], plain(units=100, spectral_radius=0.1, input_scale=0.1), horizon=150)
    for name in "files", "column":
        np.testing.assert_allclose(
            hesn.load(f"runs/{name}").forecast(runs[9], 50), model.forecast(runs[9], 50), atol=1e-6
        )
    starts = dataset("runs/files/predictions.h5", "start")
    assert starts.min() >= 3200 and ((starts % 400 >= 80) & (starts % 400 <= 250)).all()
    cli("plot runs/files")
    cli("predict runs/files --export out.csv")
    assert set(pd.read_csv("out.csv").recording) == {"run9.csv", "run10.csv"}
    cli("predict runs/column --data all.csv --steps 5 --export out.csv")
    assert len(pd.read_csv("out.csv").groupby("recording")) == 10
    assert "overwrite data" in cli("predict runs/files --export run3.csv --force", code=2).err


def test_recordings_are_split_by_count_or_each_at_its_end(cli, runs):
    cli("train files.yaml --set training.recordings=3 --out a")
    cli("train files.yaml --set training.split=each --set forecast.steps=60 --out b")
    assert dataset("a/predictions.h5", "start").min() // 400 == 3
    starts = dataset("b/predictions.h5", "start")
    assert len(set(starts // 400)) == 10 and (starts % 400 >= 320).all()
    estimates = cli("train files.yaml --set training.split=each --set forecast.mode=one_step --json").json
    assert estimates["steps"] == 800 and min(estimates["r2"]) > 0.9999


def test_sweeps_and_searches_respect_the_boundaries(cli, runs):
    assert hesn.sweep("files.yaml", {"theta": [0, 0.1]}, 1).valid_steps.tolist() == [150, 150]
    assert hesn.tune("files.yaml", {"theta": None}, 2, seeds=1).trials.valid_steps.min() > 140


def test_a_washout_that_leaves_nothing_is_refused(runs):
    with pytest.raises(hesn.InputError, match="longest recording has 400 rows"):
        hesn.fit(runs, training={"washout": 400})
