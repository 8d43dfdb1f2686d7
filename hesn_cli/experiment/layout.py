"""The names in run and sweep folders, and which folder new work goes to."""

import itertools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hesn_cli.config import yaml_text
from hesn_cli.config.schema import Config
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

FIGURE_NAMES = ("forecast", "error_growth", "attractor", "spectrum", "sweep")

_MARK = "# Written by hesn. To change a setting, copy this file or use --set.\n"

# metrics.json marks a finished run, so it is cleared first; sweep.json says what the rest is, so it goes last.
RUN_FILES = (METRICS, *STAMPED, LYAPUNOV)
SWEEP_FILES = (TRIALS, SLURM, RESULTS, SUMMARY, CURVE, BEST, CHECK, SWEEP)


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


def config_text(config: Config) -> str:
    return _MARK + yaml_text.dump(config.as_dict())


def check_replaceable(folder: Path, config: Config) -> None:
    """--force replaces what hesn wrote, and never a user's file that happens to have one of its names."""
    taken = first_present(folder, (CONFIG, *RUN_FILES, *SWEEP_FILES))
    marked = (folder / CONFIG).is_file() and (folder / CONFIG).read_bytes().startswith(_MARK.encode())
    if taken and not (
        marked or (folder / SWEEP).exists() or ((folder / METRICS).exists() and (folder / MODEL).exists())
    ):
        raise InputError(
            f"{folder / taken} is not from a run of hesn's, so even --force keeps it. Choose another --out."
        )
    source = getattr(config.data, "file", None)
    if source and any(source.is_relative_to(folder.resolve() / name) for name in (*RUN_FILES, *SWEEP_FILES)):
        raise InputError(f"--force would delete data.file, {source}. Choose another --out.")


def clear(folder: Path) -> None:
    """Remove the run or sweep that a folder holds, with its figures, and nothing else."""
    derived = [f"{FIGURES}/{name}.{kind}" for name in FIGURE_NAMES for kind in ("png", "pdf", "svg")]
    derived += [f"{FORECASTS}/{path.name}" for path in (folder / FORECASTS).glob("*-steps-*.h5")]
    for name in (*(SWEEP_FILES if (folder / SWEEP).exists() else RUN_FILES), *derived, CONFIG):
        if (path := folder / name).is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
