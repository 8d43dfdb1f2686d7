"""A finished run, read back, and the analysis that is stored beside it."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hesn_cli.config.schema import Config
from hesn_cli.data.series import Series
from hesn_cli.errors import InputError
from hesn_cli.experiment import atomic, exponents, folder, hdf5
from hesn_cli.experiment.layout import DATA, LYAPUNOV, METRICS, MODEL, PREDICTIONS
from hesn_cli.experiment.stages import Predictions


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
        if (metrics := self._json(METRICS)) is None:
            raise InputError(f"{self.folder} has no whole {METRICS}. Finish it: hesn train with the same config.")
        return metrics

    @property
    def exponents(self) -> dict[str, Any] | None:
        return self._json(LYAPUNOV)

    def measure_exponents(self, count: int | None, length: float) -> dict[str, Any]:
        """They take a while, so they are stored, and reused if the same is asked again."""
        asked = {"exponents": count, "length": length}
        if (stored := self.exponents) and stored.get("asked") == asked:
            return stored
        model = hdf5.read_model(self.folder / MODEL)
        report = exponents.analyse(self.config, self.series, model, count, length) | {"asked": asked}
        atomic.write_text(self.folder / LYAPUNOV, json.dumps(report, indent=2, allow_nan=False) + "\n")
        return report

    def _json(self, name: str) -> dict[str, Any] | None:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None
