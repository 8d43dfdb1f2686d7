"""What a model has learnt beyond its forecasts: its climate, its bifurcations and its memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hesn_cli.analysis import climate as climates
from hesn_cli.api.analysis import trained, training_rows
from hesn_cli.api.arrays import Data, Given
from hesn_cli.api.configs import Settings, Source
from hesn_cli.api.model import Model
from hesn_cli.api.studies import Out
from hesn_cli.errors import InputError
from hesn_cli.experiment import bifurcations, long_runs, memory, ownership
from hesn_cli.experiment.bifurcations import Diagrams
from hesn_cli.experiment.layout import FIGURES
from hesn_cli.report import bifurcations as tables
from hesn_cli.report.export import write_csv

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from hesn_cli.report.figures.look import Look


def climate(
    target: Model | Source,
    u: Data = None,
    covariates: Data = None,
    *,
    settings: Settings = None,
    out: Out = None,
    force: bool = False,
) -> dict[str, Any]:
    """Whether a long free run has the statistics of the data, by Hellinger distances H = sqrt(1 - Σ_i sqrt(p_i q_i)).

    Parameters
    ----------
    target : a model; a run folder; a config, which is trained first if need be; or a series (time, variable) from
        any other model, which is compared with `u`
    u, covariates : the data, as for `hesn.fit`. By default a model's training rows, or the whole series of a run
    settings, out, force : for a config, as in `hesn.train`

    Returns
    -------
    `density_distance`, between the shares of time in each cell of state space, and `spectrum_distance`, between power
    spectra. Each has a `_reference`, which is what two halves of the data score against each other.
    `climate_distance` is the mean of the two, and `climate_matches` says whether both are near their references.
    """
    if u is None and covariates is not None:
        raise InputError("covariates go with u. Pass both, or neither.")
    if not isinstance(target, Model) and u is None:
        test = (run := trained(target, settings, out, force)[0]).experiment.test
        return long_runs.beside(run.model, test.observed, test.clean).as_dict()
    _refuse_run_options(settings, out, force)
    if isinstance(target, Model):
        data = training_rows(target) if u is None else target.recordings(u, covariates)[1]
        return long_runs.beside(target.ensemble, data).as_dict()
    data_given = Given.of(u, "u")
    series = Given.of(target, "the series", data_given.names, gaps=True)
    rows = min(*series.lengths, *data_given.lengths)
    if (series.variables, len(series.lengths)) != (data_given.variables, len(data_given.lengths)):
        raise InputError("the series and u should have the same variables, and as many recordings.")
    if rows < climates.MIN_ROWS:
        raise InputError(f"a climate needs recordings of {climates.MIN_ROWS} rows, and one of these has {rows}.")
    sides = (np.stack([recording[-rows:] for recording in side.recordings]) for side in (series, data_given))
    return long_runs.LongRun(*sides).as_dict()


@dataclass(frozen=True, eq=False)
class Bifurcations:
    """A model's bifurcation diagram and, where the equations are known, the true one."""

    diagrams: Diagrams
    files: list[Path] = field(default_factory=list)  # that were written, for a run

    @property
    def model(self) -> list[dict[str, Any]]:
        """The model's transitions. Each has a `kind`, and lies `within` some distance of a `value`."""
        return self.diagrams.model.transitions()

    @property
    def system(self) -> list[dict[str, Any]] | None:
        """The same for the equations."""
        return self.diagrams.system.transitions() if self.diagrams.system else None

    @property
    def points(self) -> "pd.DataFrame":
        """A row for each point of the diagrams: its `source`, the parameter's `value`, the `regime` and the `point`."""
        import pandas as pd

        return pd.DataFrame(tables.rows(self.diagrams), columns=list(tables.COLUMNS))

    def figure(self, **options: Any) -> "Figure":
        """The options are those of `hesn.plot`: width, height, labels and font_size."""
        from hesn_cli.report.figures import bifurcations as drawing
        from hesn_cli.report.figures.look import Look

        with Look.of(**options).applied():
            return drawing.figure(self.diagrams)


def bifurcation(
    target: Model | Source,
    values: Sequence[float] | None = None,
    *,
    parameter: str | None = None,
    variable: str | None = None,
    steps: int = bifurcations.STEPS,
    discrete: bool = False,
    settings: Settings = None,
    out: Out = None,
    force: bool = False,
) -> Bifurcations:
    """What a model that was trained at a few values of a covariate does at others.

    At each value it runs free from the attractor of the nearest training value, and the maxima of one variable in the
    second half of the run are its points. Kong, Fan, Grebogi and Lai (2021), Physical Review Research 3, 013090.

    Parameters
    ----------
    target : a model; a run folder; or a config, which is trained first if need be
    values : of the parameter. By default 201, from the least training value to as far above the greatest as they span
    parameter : the covariate, if there are several
    variable : the one whose maxima are taken; by default the first
    steps : of each run
    discrete : the data come from a map, so take the values themselves
    settings, out, force : for a config, as in `hesn.train`
    """
    options: dict[str, Any] = {"parameter": parameter, "variable": variable, "steps": steps, "discrete": discrete}
    if not isinstance(target, Model):
        return bifurcation_of_run(target, values, options, settings, out, force)
    _refuse_run_options(settings, out, force)
    return Bifurcations(bifurcations.scan(target.ensemble, training_rows(target), None, values, **options))


def bifurcation_of_run(
    target: Source,
    values: Sequence[float] | None,
    options: dict[str, Any],
    settings: Settings,
    out: Out,
    force: bool,
    formats: Sequence[str] = ("png",),
    look: "Look | None" = None,
) -> Bifurcations:
    """The diagrams of a run, which are written among its figures."""
    from hesn_cli.report.figures import bifurcations as drawing
    from hesn_cli.report.figures import canvas
    from hesn_cli.report.figures.look import Look

    (run, config), look = trained(target, settings, out, force), look or Look()
    look.check_labels([*run.model.named.inputs, *run.model.named.covariates])
    files = [run.folder / FIGURES / f"bifurcation.{extension}" for extension in ("csv", *formats)]
    ownership.check_writable(files, "Move it.")
    training, system = run.experiment.training, run.system(config)
    diagrams = bifurcations.scan(run.model, training, system, values, **options, seed=run.config.seed)
    write_csv(files[0], tables.COLUMNS, tables.rows(diagrams))
    with look.applied():
        figure = drawing.figure(diagrams)
        for path in files[1:]:
            canvas.save(figure, path)
    return Bifurcations(diagrams, files)


def memory_capacity(model: Model, *, by_delay: bool = False) -> Any:
    """MC = Σ_k corr²(u[t - k], y_k[t]) over k ≥ 1, where y_k is the best linear readout of the reservoir's state.

    The input u is white noise with the variance of the training rows. With `by_delay`, the result is the array of
    terms, from k = 1. Jaeger (2002), Short term memory in echo state networks, GMD Report 152.
    """
    if not isinstance(model, Model):
        raise InputError("memory_capacity takes a model, from hesn.fit or hesn.load.")
    terms = memory.memory_by_delay(model.ensemble.fed_back or model.ensemble.first)
    return terms if by_delay else float(terms.sum())


def _refuse_run_options(settings: Settings, out: Out, force: bool) -> None:
    if settings or out or force:
        raise InputError("settings, out and force are for a config, which has to be trained. Remove them.")
