"""Settings are chosen on the training rows alone, by a config that cannot see any others."""

from hesn_cli.config.loader import Draft
from hesn_cli.config.systems import System
from hesn_cli.experiment.identity import identify, read_file


def within_training_rows(draft: Draft) -> Draft:
    """The series ends where its training rows did, and the last quarter of them is held out instead."""
    config = draft.validated()
    config = identify(config, read_file(config)).config
    rows = config.training_rows
    held_out = rows // 4
    steps = min(config.forecast_rows, max(1, held_out // 2)) if config.runs_free else held_out - 1
    end = {"data.held_out": held_out} if isinstance(config.data, System) else {"data.rows": rows}
    shorter = {
        "training.steps": rows - held_out,
        "forecast.steps": steps,
        "forecast.starts": min(config.starts, held_out - steps),
    }
    return draft.changed(end | shorter, "tuning on three quarters of the training rows")
