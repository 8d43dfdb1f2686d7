"""The `data` settings that a file turns out to need, for `hesn init` and for applying a model to another file."""

from pathlib import Path
from typing import Any

from hesn_cli.config.data_file import DataFile
from hesn_cli.config.file_format import FileFormat
from hesn_cli.data import files
from hesn_cli.data.findings import SettingNeededError
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError

_LAYOUT = ("separator", "decimal", "header")


def found_settings(
    source: DataFile, training_steps: int | None = None, *, same_row: bool = False
) -> tuple[dict[str, Any], Series]:
    """The settings to add under `data:`, and the series that they give. What `source` sets is held."""
    needed: dict[str, Any] = {}
    while True:
        trial = source.model_copy(update=needed)
        try:
            series, findings = files.read_quietly(trial, training_steps, same_row=same_row)
            break
        except SettingNeededError as error:
            key = error.key.removeprefix("data.")
            if key in needed or key in source.model_fields_set:
                raise
            needed[key] = error.value
    files.report(findings)
    layout = {key: value for key, value in findings.layout.items() if getattr(source, key) is None}
    return layout | needed, series


def carried_over(source: DataFile, path: Path, known: Series) -> dict[str, Any]:
    """The `data` section with which to read `path` for a model that learnt `known` from `source`.

    The file is read as the model's own was, but for settings that its kind lacks and a layout that it does not have.
    """
    keys = {"fill", "time", "recording", "dt", *FileFormat.model_fields}
    unused = source.model_copy(update={"file": path, "dataset": None}).unused_keys()
    settings = source.model_dump(mode="json", include=keys - unused.keys(), exclude_none=True) | {"file": str(path)}
    without_layout = {key: value for key, value in settings.items() if key not in _LAYOUT}
    if without_layout != settings and not _can_read(settings, known) and _can_read(without_layout, known):
        return without_layout
    return settings


def _can_read(settings: dict[str, Any], known: Series) -> bool:
    try:
        files.read_quietly(DataFile(**settings), like=known)
    except InputError:
        return False
    return True
