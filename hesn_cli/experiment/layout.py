"""The names in run and sweep folders, and which folder new work goes to."""

import itertools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hesn_cli.errors import InputError
from hesn_cli.experiment import atomic

CONFIG, METRICS, LYAPUNOV = "config.yaml", "metrics.json", "lyapunov.json"
FORECASTS, FIGURES = "forecasts", "figures"
DATA, MODEL, STATES, PREDICTIONS = STAMPED = "data.h5", "model.h5", "states.h5", "predictions.h5"
SWEEP, TRIALS, SLURM, RESULTS, SUMMARY, CURVE = (
    "sweep.json",
    "trials",
    "slurm",
    "results.csv",
    "summary.json",
    "curve.png",
)

BEST, CHECK = "best.yaml", "check"

# The file that marks each kind of work comes first, so that it is the first to be cleared.
RUN_FILES = (METRICS, *STAMPED, FORECASTS, LYAPUNOV)
SWEEP_FILES = (SWEEP, TRIALS, SLURM, RESULTS, SUMMARY, CURVE, BEST, CHECK)


def existing_folders(default: Path) -> list[Path]:
    """The default folder and its numbered siblings that exist, in order, even where one has been deleted."""
    suffixes = {folder: folder.name.removeprefix(f"{default.name}-") for folder in default.parent.glob("*-*")}
    numbered = sorted((int(suffix), folder) for folder, suffix in suffixes.items() if suffix.isdecimal())
    return [folder for folder in (default, *(folder for _, folder in numbered)) if folder.is_dir()]


@dataclass(frozen=True)
class Destination:
    """Where work should go: `out` or nowhere; failing that, the first folder under `root` that it can have."""

    out: Path | None = None
    force: bool = False
    root: Path = Path("runs")

    def preferred(self, name: str) -> Path:
        return self.out or self.root / name

    def existing(self, name: str) -> list[Path]:
        return [self.out] if self.out else existing_folders(self.root / name)


def choose(name: str, destination: Destination, claim: Callable[[Path], str | None]) -> Path:
    """The first folder that `claim` takes. It returns the reason if a folder holds other work."""
    out, root = destination.out, destination.root
    begun = (folder for folder in destination.existing(name) if (folder / CONFIG).exists())
    suffixed = (root / f"{name}-{number}" for number in itertools.count(2))
    for folder in [out] if out else itertools.chain(begun, [root / name], suffixed):
        reason = "it is a file" if folder.is_file() else claim(folder)
        if not reason:
            atomic.sweep_up(folder)
            return folder
    raise InputError(f"{out} holds a different run ({reason}). Choose another --out, or add --force to replace it.")


def first_present(folder: Path, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if (folder / name).exists()), None)


def clear(folder: Path) -> None:
    """Remove the run or sweep that a folder holds, and nothing else."""
    for name in (*(SWEEP_FILES if (folder / SWEEP).exists() else RUN_FILES), FIGURES, CONFIG):
        if (path := folder / name).is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
