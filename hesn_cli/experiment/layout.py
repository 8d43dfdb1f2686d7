"""The names in run and sweep folders."""

from pathlib import Path

from hesn_cli.config import yaml_text
from hesn_cli.config.loader import MARK
from hesn_cli.config.schema import Config

CONFIG, METRICS, LYAPUNOV = "config.yaml", "metrics.json", "lyapunov.json"
FORECASTS, FIGURES = "forecasts", "figures"
DATA, MODEL, STATES, PREDICTIONS = STAMPED = "data.h5", "model.h5", "states.h5", "predictions.h5"
SWEEP, RESULTS, SUMMARY, CURVE = "sweep.json", "results.csv", "summary.json", "curve.png"
TRIALS, SLURM = "trials", "slurm"
BEST, CHECK = "best.yaml", "check"
COMPARISON, SWEEPS, TABLE = "comparison.json", "sweeps", "table"
TABLES = (f"{TABLE}.csv", f"{TABLE}.md", f"{TABLE}.tex")

RUN_FILES = (CONFIG, *STAMPED, METRICS)
SWEEP_FILES = (SWEEP, CONFIG, RESULTS, SUMMARY, CURVE)
COMPARISON_FILES = (COMPARISON, *TABLES, RESULTS, SUMMARY)


def config_text(config: Config) -> str:
    return MARK + yaml_text.dump(config.as_dict())


def first_present(folder: Path, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if (folder / name).exists()), None)
