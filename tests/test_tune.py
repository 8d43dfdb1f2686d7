"""The search for better settings."""

from pathlib import Path

import numpy as np
from conftest import stored_trials


def test_tune_improves_a_poor_config_resumes_and_never_sees_held_out_rows(cli, lorenz):
    poor = "model: {units: 50, input_scale: 2, spectral_radius: 1.3}\ntraining: {steps: 1600}\nforecast: {steps: 500}\n"
    for name, held_out in ("a", lorenz[1600:3000]), ("b", lorenz[5000:6400][::-1]):
        np.save(f"{name}.npy", np.vstack([lorenz[:1600], held_out]))
        Path(f"{name}.yaml").write_text(f"data: {{file: {name}.npy}}\n{poor}")
    cli("tune a.yaml --trials 8")
    before = stored_trials("runs/a-tune")
    found = cli("tune a.yaml --trials 20 --json").json
    assert found["improved"] and found["best"]["median"] > 3 * found["start"]["median"]
    assert (
        before.items() <= stored_trials("runs/a-tune").items()
        and cli("tune a.yaml --trials 20 --json").json["ran"] == 0
    )
    assert cli("tune b.yaml --trials 20 --jobs 1 --json").json["best"]["settings"] == found["best"]["settings"]
    assert cli("train runs/a-tune/best.yaml --json").json["valid_steps"] > 2 * found["start"]["median"]


def test_tune_searches_only_the_named_keys(cli):
    found = cli("tune small.yaml --param units --range 10:40 --param theta --range default --trials 4 --json").json
    assert list(found["best"]["settings"]) == ["model.units", "model.theta"]
    assert "changes the task" in cli("tune small.yaml --param dt", code=2).err
