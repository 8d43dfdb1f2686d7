"""Which run a folder holds, and claiming one for a run."""

import itertools
import json
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hesn_cli.config import loader
from hesn_cli.config.schema import Config
from hesn_cli.config.validation import validate
from hesn_cli.errors import InputError
from hesn_cli.experiment import atomic, hdf5, layout
from hesn_cli.experiment.identity import NOT_THE_MODEL, Identity
from hesn_cli.experiment.layout import CONFIG, DATA, METRICS, MODEL, STAMPED, SWEEP, Destination


def conflict(folder: Path, identity: Identity, ignoring: Collection[str] = ()) -> str | None:
    """Why `folder` is not this run's, or None if it is, or is free. Every file must agree."""
    if (folder / SWEEP).exists():
        return "a sweep"
    stray = layout.first_present(folder, layout.RUN_FILES)
    if not (folder / CONFIG).exists():
        return stray and f"it has a {stray} but no {CONFIG}"
    if identity.checksum and (folder / DATA).exists():  # config.yaml has no checksum to go by, but data.h5 has
        ignoring = (*ignoring, "data.file")
    try:
        stamped = (_identity_of(folder / name) for name in STAMPED if (folder / name).exists())
        for other in itertools.chain([Identity(loader.read(folder / CONFIG).validated())], stamped):
            if difference := identity.difference(other, ignoring):
                return difference
    except InputError as error:
        return str(error).rstrip(".")
    return None


def stored_identity(folder: Path) -> Identity:
    """The run that a folder's model belongs to, provided that its other files say the same."""
    if (folder / SWEEP).exists():
        raise InputError(
            f"{folder} is a sweep, which keeps no models. Train one: hesn train {folder / CONFIG} --set ..."
        )
    if not (folder / MODEL).exists() and (reason := (read_json(folder / METRICS) or {}).get("reason")):
        raise InputError(f"{folder} has no model: {reason}")
    identity = _identity_of(folder / MODEL)
    if reason := conflict(folder, identity, (*NOT_THE_MODEL, "data.file")):
        raise InputError(
            f"{folder} has files that do not belong with its {MODEL}: {reason}. Restore them, or train again."
        )
    return identity


def _identity_of(path: Path) -> Identity:
    stamp = hdf5.read_stamp(path)
    return Identity(validate(Config, stamp.get("config"), lambda key: f"{path}: "), stamp.get("checksum"))


@contextmanager
def claimed(identity: Identity, destination: Destination) -> Iterator[tuple[Path, Path]]:
    """The folder that this run will end in, and the one to work in until then.

    They differ under `force`: the old run stays until its replacement is complete.
    """
    home = destination.preferred(identity.config.name)
    if not (destination.force and layout.first_present(home, (CONFIG, SWEEP, *layout.RUN_FILES))):
        home = layout.choose(identity.config.name, destination, lambda folder: _claim(folder, identity))
        yield home, home
        return
    layout.check_replaceable(home, identity.config)
    staging = home / f".replacement-{uuid.uuid4().hex}"
    try:
        _claim(staging, identity)
        yield home, staging
        layout.clear(home)
        for name in (CONFIG, *STAMPED, METRICS):
            if (staging / name).exists():
                (staging / name).replace(home / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _claim(folder: Path, identity: Identity) -> str | None:
    if not (folder / CONFIG).exists() and not conflict(folder, identity):
        folder.mkdir(parents=True, exist_ok=True)
        if atomic.create(folder / CONFIG, layout.config_text(identity.config)):
            return None
    return conflict(folder, identity)  # another command may have got there first


def read_json(path: Path) -> dict[str, Any] | None:
    """None if the file is absent or damaged. Both kinds of JSON in a run can be made again."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return None


def write_json(path: Path, values: dict[str, Any]) -> None:
    atomic.write_text(path, json.dumps(values, indent=2, allow_nan=False) + "\n")
