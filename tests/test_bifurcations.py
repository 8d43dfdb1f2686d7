"""Bifurcation diagrams, against values that are known exactly or published."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hesn_cli as hesn

LOGISTIC = """\
data:
  equations: logistic.py:step
  discrete: true
  initial: [0.3]
  names: [x]
  vary: {r: [3.6, 3.7, 3.8, 3.9]}
  held_out: 200
model: {units: 0, polynomial: 3}
training: {steps: 300, ridge: 1e-20}
forecast: {steps: 20}
"""


def values_of(transitions):
    return {transition["kind"]: transition["value"] for transition in transitions}


def test_the_logistic_map_doubles_and_escapes_where_it_is_known_to(cli):
    Path("logistic.py").write_text("def step(t, u, r):\n    return [r * u[0] * (1 - u[0])]")
    Path("logistic.yaml").write_text(LOGISTIC)
    found = cli("bifurcation logistic.yaml --values 2.903:4.1:0.01 --steps 2000 --json").json
    known = {"period 1 to 2": 3, "period 2 to 4": 1 + 6**0.5, "period 4 to 8": 3.5441, "onset of chaos": 3.5699}
    for side in "system", "model":
        assert values_of(found[side]) == pytest.approx(known | {"tipping point": 4}, abs=0.0051)
    points = pd.read_csv("runs/logistic/figures/bifurcation.csv").query("source == 'model' and value == 2.903")
    assert points["point"].tolist() == pytest.approx([1 - 1 / 2.903])
    cli("train logistic.yaml --force --out runs/logistic --set seed=1")  # the diagram goes with its model
    assert not Path("runs/logistic/figures").exists()


def test_cycles_of_rossler_give_the_cascade_into_chaos(cli):
    model = hesn.load(hesn.train("rossler_cascade", {"output.states": "off", "forecast.interval": 0})["folder"])
    found = values_of(
        hesn.bifurcation(model, [*np.arange(2.75, 2.9, 0.03), *np.arange(3.7, 4.35, 0.02)], steps=10_000).model
    )
    known = {"period 1 to 2": 2.832, "period 2 to 4": 3.837, "period 4 to 8": 4.124, "onset of chaos": 4.2}
    assert {kind: found[kind] for kind in known} == pytest.approx(known, rel=0.02)


def test_the_food_chain_collapses_at_its_published_crisis(cli):
    model = hesn.load(hesn.train("food_chain", {"output.states": "off", "forecast.interval": 0})["folder"])
    found = hesn.bifurcation(model, np.arange(0.998, 1.002, 0.0002), variable="P", steps=10_000)
    assert values_of(found.model)["tipping point"] == pytest.approx(0.99976, abs=0.05 * (0.99976 - 0.99))
    assert found.system is None and len(found.figure(width="single").axes) == 1


def test_a_model_with_no_parameter_is_refused(cli):
    assert "knows of no parameter" in cli("bifurcation small.yaml", code=2).err
