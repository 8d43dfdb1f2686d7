"""What makes two runs the same: their settings and, for a data file, its contents."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hesn_cli.config.data_file import DataFile
from hesn_cli.config.defaults import UNSETTLED, Traits
from hesn_cli.config.loader import Draft, flat
from hesn_cli.config.schema import Config, Forecast
from hesn_cli.config.systems import System
from hesn_cli.data import files
from hesn_cli.data.probing import probe
from hesn_cli.data.series import Series, take

NOT_THE_MODEL = ("name", "output", *(f"forecast.{key}" for key in Forecast.model_fields if key not in ("mode", "lead")))


@dataclass(frozen=True)
class Identity:
    config: Config
    checksum: str | None = None

    @property
    def stamp(self) -> dict[str, Any]:
        return {"config": self.config.as_dict(), "checksum": self.checksum}

    def difference(self, other: "Identity", ignoring: Collection[str] = ()) -> str | None:
        """In words, one way in which `other` differs, outside the sections and keys to be ignored."""
        if self.checksum and other.checksum:  # the contents decide, so that a project can move
            ignoring = (*ignoring, "data.file")
        ours, theirs = flat(self.config.as_dict()), flat(other.config.as_dict())
        for key in ours | theirs:
            if ours.get(key) != theirs.get(key) and not any(f"{key}.".startswith(f"{part}.") for part in ignoring):
                return f"{key} is {theirs.get(key)}, not {ours.get(key)}"
        if self.checksum and other.checksum and self.checksum != other.checksum:
            return "data.file has changed"
        return None


def read_file(config: Config) -> Series | None:
    if not isinstance(config.data, DataFile):
        return None
    status = files.locate(config.data).stat()
    return _read(config.data, config.training.steps, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=2)
def _read(source: DataFile, training_steps: int | None, version: tuple[int, ...]) -> Series:
    """The points of a sweep share one reading, for as long as the file stays as it is."""
    return files.read(source, training_steps)


def identify(config: Config, file: Series | None) -> Identity:
    """With the config resolved. `file` is what `read_file` gave."""
    if file is None:
        return Identity(_applied(config.resolved()))
    u = file.u[: config.resolved(len(file.u)).training_rows]
    plain = config.runs_free and not config.data.noise
    traits = Traits(len(file.inputs), lambda: probe(take(u, file.inputs)) if plain else UNSETTLED)
    return Identity(_applied(config.resolved(len(file.u), traits)), file.checksum)


def _applied(config: Config) -> Config:
    """Without the defaults that do not apply, such as the `units` of a network whose layers have their own."""
    return Draft(config.as_dict()).validated()


def count_variables(config: Config, file: Series | None) -> int:
    if isinstance(config.data, System):
        return config.data.variables
    assert file is not None
    return len(file.names)
