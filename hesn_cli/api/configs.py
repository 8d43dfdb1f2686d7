"""What the Python calls take in the place of a command's CONFIG."""

import hashlib
import io
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hesn_cli.api.arrays import Given
from hesn_cli.config import loader
from hesn_cli.experiment import atomic

Source = Any  # a YAML file, a shipped config's name, a config as a dict, or data as `hesn.fit` takes them
Settings = Mapping[str, Any] | list[str] | None  # changes by dotted key, or as --set writes them

DATA = Path("runs/data")


def draft_of(source: Source, settings: Settings = None) -> loader.Draft:
    if isinstance(source, str | PathLike):
        draft = loader.read(Path(source))
    else:
        values = dict(source) if isinstance(source, Mapping) else {"name": "data", "data": _stored(source)}
        draft = loader.Draft({}).changed(values, "")
        draft = loader.Draft(draft.values)
    return draft.with_options(settings) if isinstance(settings, list) else draft.with_settings(settings or {})


def _stored(u: Source) -> dict[str, Any]:
    """Stored work must be able to find its data again, so arrays are written to a file named by their contents."""
    given = Given.of(u, "u")
    names = list(given.names or (f"u{index + 1}" for index in range(given.variables)))
    columns = dict(zip(names, given.joined.T, strict=True))
    data: dict[str, Any] = {"columns": names, "time": False}
    if given.several:
        columns["(recording)"] = np.arange(len(given.lengths)).repeat(given.lengths)
        data["recording"] = "(recording)"
    contents = io.BytesIO()
    np.save(contents, np.rec.fromarrays(list(columns.values()), dtype=[(name, float) for name in columns]))
    path = DATA / f"{hashlib.sha256(contents.getvalue()).hexdigest()[:16]}.npy"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(path) as partial:
            partial.write_bytes(contents.getvalue())
    return {"file": str(path)} | data
