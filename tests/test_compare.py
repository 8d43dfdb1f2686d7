"""`hesn compare` is fair, resumes, and writes tables that hold users' text as text."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import contents

import hesn_cli as hesn
from hesn_cli.config import loader
from hesn_cli.report import escapes
from hesn_cli.studies.comparison import Standing
from hesn_cli.studies.contenders import PAPERS, Contenders

COMMAND = "compare data.yaml --cluster threads --units 30 --trials 3 --json"
AWKWARD = r"[50% r&d_#1 $x^2$ ~é|θ 中 {a}"


@pytest.fixture
def data(cli, lorenz):
    pd.DataFrame(lorenz[:700], columns=list("xyz")).to_csv("data.csv", index=False)
    Path("data.yaml").write_text("data: {file: data.csv}\nforecast: {steps: 60, starts: 3}")


def test_every_model_has_the_same_size_budget_and_common_settings():
    field = Contenders(loader.read("lorenz"), units=100, trials=12, inputs=3)
    variants = {name: field.variant(name) for name in (*PAPERS, "ng-rc")}
    assert {len(variant.choices) for variant in variants.values()} == {12}
    for name in PAPERS:
        model = field.shared.changed(variants[name].settings, "").validated().model
        assert sum(layer.units for layer in model.layers or [model]) == 100
        pairs = zip(variants["esn"].choices, variants[name].choices, strict=True)
        assert all(common.items() <= choice.items() for common, choice in pairs)
    for choice in variants["ng-rc"].choices:
        assert (choice["model.polynomial"], choice["model.delays"]) in [(2, 1), (2, 2), (2, 3), (2, 4), (3, 1), (3, 2)]


def test_a_lead_is_judged_seed_by_seed():
    def standing(scores):
        return Standing(
            "", {}, 1, [{"metrics": {"mode": "free_run", "status": "ok", "valid_steps": s}} for s in scores]
        )

    series = 100 * np.arange(1, 9)  # differ far more than the models do
    assert standing(series + 5).lead_over(standing(series)).is_clear
    assert not standing(series + [5, -5] * 4).lead_over(standing(series)).is_clear
    assert not standing(series[:5] + 5).lead_over(standing(series[:5])).is_clear


def test_a_comparison_finds_the_better_model_resumes_and_compiles(cli, data):
    Path("linear.yaml").write_text(f"name: '{AWKWARD}'\nmodel: {{units: 0, delays: 1, polynomial: 1}}")
    found = cli(COMMAND, "--models=esn,linear.yaml", "--seeds=6").json
    assert found["verdict"].startswith("ESN has the best") and f"is better than {AWKWARD}" in found["verdict"]
    folder = Path(found["folder"])
    trials = pd.read_csv(folder / "results.csv").query("model == 'ESN'")
    again = cli("train --json", folder / "sweeps/esn-scores-sweep/config.yaml").json
    assert again["valid_steps"] == trials["valid_steps"].iloc[0]
    assert found["models"][0]["median"] == trials["valid_steps"].median()

    before = contents(folder)
    table = hesn.compare("data.yaml", ["esn", "linear.yaml"], 6, units=30, trials=3)
    assert contents(folder) == before and table.loc[AWKWARD, "clearly_behind"]
    if shutil.which("pdflatex"):
        Path("paper.tex").write_text(
            rf"\documentclass{{article}}\begin{{document}}\input{{{folder}/table}}\end{{document}}"
        )
        assert not subprocess.run(
            ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, input=b""
        ).returncode


def test_tuning_never_sees_the_held_out_rows_and_force_replaces_only_hesns_files(cli, data):
    command = COMMAND, "--models=h-esn,ng-rc", "--seeds=1", "--out=out"
    first = cli(*command).json
    rows = pd.read_csv("data.csv")
    rows[560:] = rows[560:].to_numpy()[::-1]
    rows.to_csv("data.csv", index=False)
    assert "data.file has changed" in cli(*command, code=2).err
    assert "a comparison" in cli("train small.yaml --out out", code=2).err
    Path("out/notes.txt").write_text("mine")
    second = cli(*command, "--force").json
    assert [model["tuned"] for model in first["models"]] == [model["tuned"] for model in second["models"]]
    assert first["models"] != second["models"] and len(list(Path("out/sweeps").iterdir())) == 4
    cli("train small.yaml --out out --force")
    assert Path("out/notes.txt").exists() and not [*Path("out").glob("table.*"), *Path("out").glob("sweeps")]


@pytest.mark.parametrize("options", ["--models=esn", "--models=esn,ESN", "--models=esn,hesn", "--set=model.theta=0.2"])
def test_a_comparison_that_cannot_be_is_refused(cli, data, options):
    cli(COMMAND, options, code=2)
    assert not Path("runs").exists()


def test_text_stays_text():
    assert escapes.latex(r"\input{a}_Λé") == r"\textbackslash{}input\{a\}\_$\Lambda$\'{e}"
    assert escapes.markdown("a|b *c* <d> e_f") == r"a\|b \*c\* \<d\> e_f"
