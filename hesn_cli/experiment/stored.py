"""A finished run, read back, and the analysis that is stored beside it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hesn_cli.config.schema import Config
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment import exponents, folder, hdf5, ownership
from hesn_cli.experiment.layout import DATA, LYAPUNOV, METRICS, MODEL, PREDICTIONS
from hesn_cli.experiment.stages import Predictions
from hesn_cli.version import UNRECORDED, __version__, note_other_versions


@dataclass(frozen=True)
class Run:
    folder: Path
    config: Config

    @classmethod
    def open(cls, home: Path) -> "Run":
        return cls(home, folder.stored_identity(home).config)

    @cached_property
    def series(self) -> Series:
        return hdf5.read_series(self.folder / DATA)

    @cached_property
    def predictions(self) -> Predictions:
        return hdf5.read_predictions(self.folder / PREDICTIONS)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        if (metrics := folder.read_json(self.folder / METRICS)) is None:
            raise InputError(f"{self.folder} has no whole {METRICS}. Finish it: hesn train with the same config.")
        return metrics

    @property
    def exponents(self) -> dict[str, Any] | None:
        return folder.read_json(self.folder / LYAPUNOV)

    def measure_exponents(self, count: int | None, length: float) -> dict[str, Any]:
        """They take a while, so they are stored, and reused if the same is asked again."""
        asked = {"exponents": count, "length": length}
        if (stored := self.exponents) and stored.get("asked") == asked:
            note_other_versions(self.folder / LYAPUNOV, [stored.get("version", UNRECORDED)])
            return stored
        ownership.check_writable([self.folder / LYAPUNOV], "Move it.")
        model = hdf5.read_model(self.folder / MODEL)
        report = exponents.analyse(self.config, self.series, model, count, length) | {
            "asked": asked,
            "version": __version__,
        }
        folder.write_json(self.folder / LYAPUNOV, report)
        return report
