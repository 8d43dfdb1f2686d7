"""Which figures a run or a sweep has."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from hesn_cli.config.tasks import OneStep
from hesn_cli.errors import InputError
from hesn_cli.experiment.layout import SWEEP
from hesn_cli.experiment.stored import Run
from hesn_cli.report.figures import estimates, forecasts, spectra, sweep
from hesn_cli.studies.store import Store
from hesn_cli.studies.summary import summarise


def figures(folder: Path) -> Iterator[tuple[str, Figure]]:
    if (folder / SWEEP).exists():
        store = Store.open(folder)
        if not (store.keys and (results := store.results())):
            raise InputError(f"{folder} has nothing to draw: it needs a --param and some finished trials.")
        yield "sweep", sweep.figure(summarise(list(results.values()), store.keys))
        return
    run = Run.open(folder)
    if isinstance(run.config.task, OneStep):
        yield "forecast", estimates.figure(run)
        return
    shown = {"median forecast": forecasts.Shown.typical(run)}
    many = len(run.metrics["variables"]) > forecasts.MAX_PANELS
    yield "forecast", forecasts.fields(shown) if many else forecasts.curves(shown)
    yield "error_growth", forecasts.error_growth(run)
    yield "attractor", forecasts.attractors(run)
    if (report := run.exponents) and (report["system"] or report["model"]):
        yield "spectrum", spectra.figure(report)
