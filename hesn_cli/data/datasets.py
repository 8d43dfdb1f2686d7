"""Public data sets, downloaded once and checked by hash."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pooch

from hesn_cli import progress
from hesn_cli.errors import InputError

_GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Dataset:
    file: str
    address: str
    sha256: str


DATASETS = {
    "laser": Dataset(
        "santafe_laser.npy",
        f"{_GITHUB}/reservoirpy/reservoirpy/1fc11351bfba7f4b9a35464a1b99d804a5d6ccea/reservoirpy/datasets/santafe_laser.npy",
        "8c07281200935596f8e28bc94e1bb25e9964ab7d7f63c5e27ac87b810ac3b33a",
    ),
    "exchange_rates": Dataset(
        "exchange_rates.csv",
        f"{_GITHUB}/FinYang/tsdl/56e091544cb81e573ee6db20c6f9cd39c70e6243/data-raw/data/FVD2.dat",
        "6876ca8e98410d24f42344f809068c14906e33179b1bc5f2bdef8cb5e768874e",
    ),
    "beijing_pm25": Dataset(
        "beijing_pm25.csv",
        f"{_GITHUB}/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/pollution.csv",
        "892e9559205d16d32623135c127a3951c12e46ea1e0b3093e107ce89a9fd60e2",
    ),
}


def fetch(name: str) -> Path:
    """The file, from the folder that HESN_DATA names, which is never written to, or else from the user's cache."""
    dataset, given = DATASETS[name], os.environ.get("HESN_DATA")
    if given and (path := Path(given).expanduser() / dataset.file).is_file():
        if not _is_intact(path, dataset):
            raise InputError(f"{path} is not the {name} data set: its hash differs. Replace it with {dataset.address}")
        return path
    folder = Path(pooch.os_cache("hesn"))
    if (path := folder / dataset.file).is_file() and _is_intact(path, dataset):
        return path
    pooch.get_logger().setLevel("WARNING")
    try:
        with progress.task(f"Fetching {dataset.file}"):
            return Path(pooch.retrieve(dataset.address, dataset.sha256, dataset.file, folder))
    except (OSError, ValueError) as error:
        cause = "it did not match its hash" if "SHA256" in str(error) else type(error).__name__
        raise InputError(
            f"could not download the {name} data set ({cause}). Fetch {dataset.address} and save it as "
            f"{dataset.file} in {given or folder}, or in any folder that the variable HESN_DATA names."
        ) from None


def _is_intact(path: Path, dataset: Dataset) -> bool:
    status = path.stat()
    return _hash(path, (status.st_ino, status.st_size, status.st_ctime_ns)) == dataset.sha256


@cache
def _hash(path: Path, version: tuple[int, ...]) -> str:
    """Every point of a sweep asks for the file, which is hashed again only if it has changed."""
    return pooch.file_hash(str(path))
