"""Networks whose forecasts are averaged."""

from pathlib import Path

import numpy as np
from conftest import dataset, history_of

import hesn_cli as hesn


def test_an_ensemble_is_the_mean_of_its_members_and_knows_when_to_doubt(cli):
    metrics = cli(
        "train small.yaml --json --set model.ensemble=4 --set forecast.steps=700 --set forecast.starts=20"
    ).json
    model, history = hesn.load("runs/small"), dataset("runs/small/data.h5", "u")[900:1000]
    each = [network.forecast(history_of(history, 50), 50)[0] for network in model.ensemble.networks]
    np.testing.assert_allclose(model.forecast(history, 50), np.mean(each, axis=0))
    np.testing.assert_allclose(
        dataset("runs/small/predictions.h5", "spread")[0, :50], np.std(each, axis=0, ddof=1), rtol=1e-3
    )
    assert metrics["trust_held"] >= 0.9 and metrics["trusted_steps"] > metrics["valid_steps"] / 2
    cli("predict runs/small --export out.csv")
    assert Path("out.csv").read_text().startswith("start,step,time,x,y,z,x spread")
