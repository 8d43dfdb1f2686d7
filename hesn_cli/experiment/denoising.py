"""Clean a run's series, or another, with the run's model."""

from dataclasses import replace
from typing import Any

import numpy as np

from hesn_cli.config.tasks import FreeRun
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment.stored import Run
from hesn_cli.fitting import fit


def denoise(run: Run, series: Series | None = None) -> tuple[Series, dict[str, Any]]:
    """The series with its inputs cleaned, and a report of the noise that was taken out of each."""
    if not isinstance(run.config.task, FreeRun):
        raise InputError("denoising needs a model that runs free. Train with forecast.mode: free_run.")
    data = series.recordings(series.inputs) if series else run.experiment.observed
    series = series or run.series
    cleaned = fit.noise_filter(replace(run.model, training=run.experiment.training)).denoise(data)
    u = series.u.copy()
    u[:, series.inputs] = cleaned
    noise = np.nanstd(data.targets - cleaned, axis=0).tolist()
    return replace(series, u=u), {"status": "ok", "rows": len(u), "variables": series.target_names, "noise": noise}
