"""A short, commented config that fits a data file."""

import os
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from hesn_cli.config import loader, yaml_text
from hesn_cli.config.data_file import DataFile
from hesn_cli.config.loader import Draft
from hesn_cli.config.schema import Config
from hesn_cli.data import files
from hesn_cli.data.series import Series
from hesn_cli.data.timing import UnevenTimeError, usual_step
from hesn_cli.errors import InputError
from hesn_cli.experiment import ownership
from hesn_cli.experiment.identity import identify

_COMMENTS = {
    "data.system": "or mackey_glass, kuramoto_sivashinsky; for your own series: hesn init FILE",
    "data.columns": "the inputs; add `targets: [...]` to forecast only some, or others",
    "data.fill": "previous: repeat the last known value; drop: leave such rows out",
    "data.dt": "the rows are taken as evenly spaced, this far apart",
    "model.units": "more nodes are slower, and often better; `hesn tune` finds the other settings",
    "model.theta": "θ in (1 - θ) tanh x + θx; try: hesn sweep CONFIG --param theta",
    "training.steps": "the first rows; the others are only ever used for scoring",
    "forecast.mode": "free_run feeds predictions back; one_step predicts `lead` rows ahead of the data",
    "forecast.steps": "length of each forecast",
}


def starter(data: Path | None, options: list[str], folder: Path) -> str:
    """The text of a config that is to be saved in `folder`."""
    draft = Draft({}).changed({"data": {"file": str(data)} if data else {"system": "lorenz"}}, "").with_options(options)
    draft, series = _readable(draft) if data else (draft, None)
    values: dict[str, Any] = {"data": {}, "model": {}, "training": {}, "forecast": {}} | draft.values
    if series:
        assert data
        values["data"] = values["data"] | {"file": Path(os.path.relpath(data.resolve(), folder.resolve())).as_posix()}
        if len(series.names) <= 20 and "columns" not in values["data"]:
            values["data"]["columns"] = [series.names[index] for index in series.inputs]
        if (
            _is_dated(series) or series.filled is not None or series.categories
        ):  # records like these are too noisy to run free
            values["forecast"] = {"mode": "one_step"} | values["forecast"]
    config = replace(draft, values=values | {"data": draft.values["data"]}).checked().validated()
    return _commented(values, identify(config, series).config)


def check_destination(path: Path, force: bool) -> None:
    """With `force`, a config may replace another config, and no other file."""
    if not path.exists():
        return
    try:
        is_config = "data" in loader.read(path).values and ownership.kind_of(path) is None
    except InputError:
        is_config = not path.stat().st_size
    if not is_config:
        raise InputError(
            f"{path} exists, and is not a config of your own, so even --force keeps it. Choose another --out."
        )
    if not force:
        raise InputError(f"{path} exists. Choose another --out, or add --force to replace it.")


def _is_dated(series: Series) -> bool:
    return series.times is not None and series.times.values.dtype.kind == "M"


def _readable(draft: Draft) -> tuple[Draft, Series]:
    """With the settings that the file turns out to need."""
    config = draft.validated()
    assert isinstance(config.data, DataFile)
    try:
        return draft, files.read(config.data, config.training.steps)
    except files.MissingValueError as error:
        filled, series = _readable(draft.changed({"data.fill": "previous"}, ""))
        # Empty days are holidays. Elsewhere, dropping rows would make time jump.
        holidays = error.whole_rows and series.times and usual_step(series.times) == timedelta(days=1)
        return _readable(filled.changed({"data.fill": "drop"}, "")) if holidays else (filled, series)
    except UnevenTimeError as error:
        return _readable(draft.changed({"data.dt": error.usual}, ""))


def _commented(values: dict[str, Any], config: Config) -> str:
    shown: dict[str, dict[str, Any]] = {
        "model": ({} if config.model.layers else {"units": config.model.units})
        | ({} if config.model.activations or config.model.layers else {"theta": config.model.theta or 0}),
        "training": {"steps": config.training.steps},
        "forecast": {"mode": config.forecast.mode} | ({"steps": config.forecast.steps} if config.runs_free else {}),
    }
    lines = ["# Only `data` is required. The other settings are in hesn's docs/configs.md."]
    for section, own in values.items():
        if not isinstance(own, dict):
            lines.append(yaml_text.dump({section: own}).strip())
            continue
        lines.append(f"{section}:")
        for key, value in (shown.get(section, {}) | own).items():
            setting, comment = f"  {key}: {yaml_text.inline(value)}", _COMMENTS.get(f"{section}.{key}")
            lines.append(f"{setting:<22}  # {comment}" if comment else setting)
    return "\n".join(lines) + "\n"
