"""The run folder: which run it holds, and where a new run may go."""

import itertools
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hesn_cli.config import loader, yaml_text
from hesn_cli.config.schema import Config
from hesn_cli.config.validation import validate
from hesn_cli.errors import InputError
from hesn_cli.experiment import atomic, hdf5

RUNS = Path("runs")
CONFIG, METRICS = "config.yaml", "metrics.json"
DATA, MODEL, STATES, PREDICTIONS = "data.h5", "model.h5", "states.h5", "predictions.h5"
FORECASTS = "forecasts"
STAMPED = (DATA, MODEL, STATES, PREDICTIONS)


@dataclass(frozen=True)
class Identity:
    """What makes two runs the same: their settings and, for a data file, its values."""

    config: Config
    checksum: str | None = None

    @property
    def stamp(self) -> hdf5.Stamp:
        return {"config": self.config.as_dict(), "checksum": self.checksum}

    @classmethod
    def of_file(cls, path: Path) -> "Identity":
        stamp = hdf5.read_stamp(path)
        return cls(validate(Config, stamp.get("config"), lambda key: f"{path}: "), stamp.get("checksum"))

    def difference(self, other: "Identity", ignoring: tuple[str, ...] = ()) -> str | None:
        """In words, one way in which `other` differs."""
        ours, theirs = _flat(self.config.as_dict()), _flat(other.config.as_dict())
        for key in ours | theirs:
            if key.partition(".")[0] not in ignoring and ours.get(key) != theirs.get(key):
                return f"{key} is {theirs.get(key)}, not {ours.get(key)}"
        if self.checksum and other.checksum and self.checksum != other.checksum:
            return "the values in data.file have changed"
        return None


def _flat(values: dict[str, Any]) -> dict[str, Any]:
    sections = {name: value if isinstance(value, dict) else {"": value} for name, value in values.items()}
    return {f"{name}.{key}".rstrip("."): value for name, section in sections.items() for key, value in section.items()}


def conflict(folder: Path, identity: Identity, ignoring: tuple[str, ...] = ()) -> str | None:
    """Why `folder` is not this run's, or None if it is, or is free. Every file must agree."""
    if folder.exists() and not folder.is_dir():
        return "it is a file"
    if not (folder / CONFIG).exists():
        stray = [name for name in (*STAMPED, METRICS) if (folder / name).exists()]
        return f"it has a {stray[0]} but no {CONFIG}" if stray and not (folder / CONFIG).exists() else None
    try:
        stamped = (Identity.of_file(folder / name) for name in STAMPED if (folder / name).exists())
        for other in itertools.chain([Identity(loader.read(folder / CONFIG).validated())], stamped):
            if difference := identity.difference(other, ignoring):
                return difference
    except InputError as error:
        return str(error).rstrip(".")
    return None


def stored_identity(folder: Path) -> Identity:
    """The run that a folder's model belongs to, provided that its other files say the same."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a run folder.")
    identity = Identity.of_file(folder / MODEL)
    if reason := conflict(folder, identity, ignoring=("name", "forecast", "output")):
        raise InputError(
            f"{folder} has files that do not belong with its {MODEL}: {reason}. Restore them, or train again."
        )
    return identity


def default_folders(name: str) -> Iterator[Path]:
    yield RUNS / name
    yield from (RUNS / f"{name}-{number}" for number in itertools.count(2))


def existing_folders(name: str) -> list[Path]:
    """The default folders that exist, in order, even where one between them has been deleted."""
    numbered = {
        int(number): folder
        for folder in RUNS.glob("*-*")
        if (number := folder.name.removeprefix(f"{name}-")).isdecimal()
    }
    return [folder for folder in (RUNS / name, *(numbered[key] for key in sorted(numbered))) if folder.is_dir()]


@contextmanager
def claimed(identity: Identity, out: Path | None, force: bool) -> Iterator[tuple[Path, Path]]:
    """The folder that this run will end in, and the one to work in until then.

    They differ under `force`: the old run stays until its replacement is complete.
    """
    name = identity.config.name
    target = out or RUNS / name
    if force and target.is_dir() and any((target / file).exists() for file in (CONFIG, METRICS, *STAMPED)):
        with _replacing_run(target, identity) as staging:
            yield target, staging
        return
    resumable = (folder for folder in existing_folders(name) if (folder / CONFIG).exists())
    for folder in [out] if out else itertools.chain(resumable, default_folders(name)):
        if not (reason := conflict(folder, identity) or _claim(folder, identity)):
            atomic.sweep_up(folder)
            yield folder, folder
            return
    raise InputError(f"{out} holds a different run ({reason}). Choose another --out, or add --force to replace it.")


def _claim(folder: Path, identity: Identity) -> str | None:
    """Put the config in place unless another command gets there first, and say if that was a different run."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / CONFIG).exists():
        return conflict(folder, identity)
    return (
        None
        if atomic.create(folder / CONFIG, yaml_text.dump(identity.config.as_dict()))
        else conflict(folder, identity)
    )


@contextmanager
def _replacing_run(folder: Path, identity: Identity) -> Iterator[Path]:
    staging = folder / f".replacement-{uuid.uuid4().hex}"
    try:
        _claim(staging, identity)
        yield staging
        # metrics.json marks a finished run, so it goes first and comes last.
        for name in (METRICS, *STAMPED):
            (folder / name).unlink(missing_ok=True)
        shutil.rmtree(folder / FORECASTS, ignore_errors=True)
        for name in (CONFIG, *STAMPED, METRICS):
            if (staging / name).exists():
                (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_metrics(folder: Path, metrics: dict[str, Any]) -> None:
    atomic.write_text(folder / METRICS, json.dumps(metrics, indent=2, allow_nan=False) + "\n")
