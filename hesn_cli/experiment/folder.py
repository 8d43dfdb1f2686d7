"""Which run a folder holds, and claiming one for a run."""

import itertools
import json
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hesn_cli.config import loader
from hesn_cli.errors import InputError
from hesn_cli.experiment import claims, hdf5, layout, ownership
from hesn_cli.experiment.claims import Claim, Destination
from hesn_cli.experiment.identity import NOT_THE_MODEL, Identity
from hesn_cli.experiment.layout import CONFIG, DATA, METRICS, MODEL, STAMPED, SWEEP
from hesn_cli.version import note_other_versions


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
    note_versions(folder)
    return identity


def note_versions(folder: Path) -> None:
    note_other_versions(folder, (hdf5.read_version(folder / name) for name in STAMPED if (folder / name).exists()))


def _identity_of(path: Path) -> Identity:
    if not (stamp := hdf5.read_stamp(path)):
        raise InputError(f"{path} is a saved model, and no part of a run.")
    return Identity(loader.stored(stamp.get("config"), path), stamp.get("checksum"))


@contextmanager
def claimed(identity: Identity, destination: Destination) -> Iterator[Claim]:
    """A folder for this run. Under --force, the old work is replaced only if the block ends without an error."""
    config = identity.config
    work = claims.Work(
        name=config.name,
        files=layout.RUN_FILES,
        first_text=layout.config_text(config),
        conflict=lambda folder: conflict(folder, identity),
        key=uuid.uuid4().hex,
        data_file=getattr(config.data, "file", None),
    )
    claim = claims.claim(work, destination)
    try:
        note_versions(claim.workplace)
        yield claim
        claim.complete()
    finally:
        claim.abandon()


def read_json(path: Path) -> dict[str, Any] | None:
    """None if the file is absent or damaged. Both kinds of JSON in a run can be made again."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return None


def write_json(path: Path, values: dict[str, Any]) -> None:
    ownership.write_text(path, json.dumps(values, indent=2, allow_nan=False) + "\n")
