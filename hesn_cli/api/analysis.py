"""Scores and Lyapunov exponents."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hesn_cli.api.arrays import Data
from hesn_cli.api.configs import Settings, Source, draft_of
from hesn_cli.api.model import Model
from hesn_cli.config.schema import Forecast
from hesn_cli.config.tasks import FreeRun, OneStep, Task
from hesn_cli.config.validation import validate
from hesn_cli.data.recordings import Recordings
from hesn_cli.data.series import standard_deviation
from hesn_cli.errors import HesnError, InputError
from hesn_cli.experiment import metrics, predict, run, stability
from hesn_cli.experiment.claims import Destination
from hesn_cli.experiment.evaluation import Test
from hesn_cli.experiment.split import MAX_DEFAULT_STEPS
from hesn_cli.experiment.stored import Run


def score(
    model: Model, u: Data, covariates: Data = None, *, targets: Data = None, dt: float = 1.0, **forecast: Any
) -> dict[str, Any]:
    """The scores that `hesn train` gives, with the baselines, on rows that the model has not learnt from.

    Parameters
    ----------
    u : (time, variable), or recordings. The first rows of each serve only as history
    covariates, targets : row by row with `u`, for a model that was fitted with them
    dt : the time between rows
    forecast : keys of a config's `forecast` section, such as steps, starts and threshold

    Returns
    -------
    The contents of metrics.json: `valid_steps`, `mae`, `rmse`, `coverage`, `baselines` and so on.
    """
    settings, ensemble = validate(Forecast, forecast), model.ensemble
    preprocessor, data = ensemble.first.preprocessor, model.recordings(u, covariates, targets)[1]
    if np.isnan(data.targets).all():
        raise InputError("this model estimates other variables than it reads. Pass their values as targets.")
    runs_free = settings.mode == FreeRun.mode or (preprocessor.can_run_free and not settings.mode)
    task: Task = FreeRun() if runs_free else OneStep(preprocessor.lead)
    training = ensemble.training or data
    sigma = np.array([standard_deviation(column[~np.isnan(column), None])[0] for column in training.targets.T])
    longest = int(data.lengths.max())
    steps = settings.steps or (max(1, min(MAX_DEFAULT_STEPS, len(data) // 2, longest)) if runs_free else longest)
    names = list(ensemble.named.targets)
    test = Test(
        task, settings, training, data, data, 0 * data.lengths, list(range(len(names))), sigma, names, steps, dt
    )
    return metrics.measure("model", test, ensemble, test.predictions(ensemble), baselines=ensemble.training is not None)


def lyapunov(
    target: Model | Source,
    exponents: int | None = None,
    length: float = 1.0,
    *,
    dt: float | None = None,
    settings: Settings = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Lyapunov exponents per unit time, by the QR method: λ_k = lim (1 / T) Σ_t log |R_kk(t)|.

    Parameters
    ----------
    target : a model; a run folder; or a config, which is trained first if need be
    exponents : how many; 3 by default
    length : multiplies the length of each run, for smaller error bars
    dt : for a model: the time between its rows, 1 by default
    settings, out, force : for a config, as in `hesn.train`

    Returns
    -------
    The contents of lyapunov.json: the spectra `model` and, if the equations are known, `system`, with their errors.
    """
    stability.check(exponents, length)
    if isinstance(target, Model):
        return stability.analyse(target.ensemble, training_rows(target), dt or 1.0, None, exponents, length)
    if dt:
        raise InputError("dt cannot apply: a run knows its own. Remove it.")
    stored, config = trained(target, settings, out, force)
    return stored.measure_exponents(exponents, length, config)


def training_rows(model: Model) -> Recordings:
    if model.ensemble.training is None:
        raise InputError("this model was stored without its training rows. Give its run folder, or fit it again.")
    return model.ensemble.training


def trained(target: Source, settings: Settings, out: str | PathLike[str] | None, force: bool) -> tuple[Run, Any]:
    """The run that RUN|CONFIG stands for, trained if need be; and the config, which knows where its files are now."""
    home = None
    if isinstance(target, str | PathLike):
        draft, home = predict.draft_of(Path(target))
        draft = draft.with_options(settings) if isinstance(settings, list) else draft.with_settings(settings or {})
    else:
        draft = draft_of(target, settings)
    if home is None or settings or out or force:
        with draft.blamed():
            outcome = run.train(draft.checked().validated(), Destination(Path(out) if out else None, force))
        if not outcome.has_model:
            raise HesnError(outcome.metrics["reason"])
        home = outcome.folder
    return Run.open(home), draft.validated()
