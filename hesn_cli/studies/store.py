"""A sweep's folder. Each finished trial is one small file, so any number of machines can add to it."""

import json
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hesn_cli.config.schema import Config
from hesn_cli.config.validation import validate
from hesn_cli.errors import InputError
from hesn_cli.experiment import atomic, layout
from hesn_cli.experiment.identity import Identity
from hesn_cli.experiment.layout import CONFIG, SWEEP, TRIALS, Destination
from hesn_cli.studies.trials import Result, Trial

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Store:
    folder: Path
    base: Identity  # the config that the points change; not resolved, as they may change what that gives
    keys: list[str]
    token: str  # new for each sweep, so that stragglers from a replaced one cannot write into it

    @classmethod
    def open(cls, folder: Path) -> "Store":
        path = folder / SWEEP
        try:
            values = json.loads(path.read_bytes())
            if (version := values["format_version"]) <= FORMAT_VERSION:
                base = Identity(validate(Config, values["config"]), values["checksum"])
                return cls(folder, base, list(values["keys"]), uuid.UUID(values["token"]).hex)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged or not part of a sweep ({error}).") from None
        raise InputError(
            f"{path} has format version {version}, and this hesn reads up to {FORMAT_VERSION}. Upgrade hesn."
        )

    @classmethod
    def claim(
        cls, name: str, destination: Destination, base: Identity, keys: list[str], *, strict: bool = False
    ) -> "Store":
        """The folder that holds this sweep already, or else a new one. `strict` also compares seed and keys."""
        if destination.force:
            destination = Destination(destination.preferred(name))
            layout.check_replaceable(destination.preferred(name), base.config)
            layout.clear(destination.preferred(name))
        store = cls.open(layout.choose(name, destination, lambda folder: _claim(folder, base, keys, strict)))
        store.trials.mkdir(parents=True, exist_ok=True)
        atomic.create(store.folder / CONFIG, layout.config_text(store.base.config))
        return store

    @property
    def trials(self) -> Path:
        return self.folder / TRIALS / self.token

    def done(self) -> set[str]:
        """The keys of the finished trials."""
        return {name.removesuffix(".json") for name in os.listdir(self.trials) if name.endswith(".json")}  # noqa: PTH208

    def has(self, trial: Trial) -> bool:
        return (self.trials / f"{trial.key}.json").exists()

    def put(self, trial: Trial, result: Result) -> None:
        atomic.write_text(self.trials / f"{trial.key}.json", json.dumps(result, allow_nan=False))

    def get(self, key: str) -> Result | None:
        try:
            result: Result = json.loads((self.trials / f"{key}.json").read_bytes())
            return result if set(result) == {"settings", "seed", "metrics"} else None
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def results(self) -> dict[str, Result]:
        return {key: result for key in sorted(self.done()) if (result := self.get(key))}

    def discard(self, *, failed: bool) -> None:
        """Forget damaged results, and `failed` ones if asked, so that they run again."""
        for key in self.done():
            if (result := self.get(key)) is None or (failed and result["metrics"]["status"] == "failed"):
                (self.trials / f"{key}.json").unlink(missing_ok=True)
        atomic.sweep_up(self.trials)


def _claim(folder: Path, base: Identity, keys: list[str], strict: bool) -> str | None:
    stray = layout.first_present(folder, (CONFIG, *layout.RUN_FILES, *layout.SWEEP_FILES))
    if not (folder / SWEEP).exists():
        if stray:
            return f"it has a {stray} but no {SWEEP}"
        folder.mkdir(parents=True, exist_ok=True)
        values: dict[str, Any] = {"format_version": FORMAT_VERSION, "keys": keys, "token": uuid.uuid4().hex}
        atomic.create(folder / SWEEP, json.dumps(values | base.stamp, indent=2))
    try:
        other = Store.open(folder)
    except InputError as error:
        return str(error).rstrip(".")
    if set(other.keys) != set(keys):
        return f"a sweep over {', '.join(other.keys) or 'seeds alone'}"
    return base.difference(other.base, ignoring=["name", "output", *([] if strict else [*keys, "seed"])])
