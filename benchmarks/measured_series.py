"""Measured series of one variable, each as a function that reads it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from hesn_cli.data.datasets import fetch

STRETCH = 20_000  # rows that are taken of a long record
CLIMATE_INDICES = ["WWV", "NPMM", "SPMM", "IOB", "IOD", "SIOD", "TNA", "ATL3", "SASD"]
CURRENCIES = ["AUSTRUS", "BRITPUS", "CDNDLUS", "DTCHGUS", "FRNFRUS", "GERMDUS", "JAPYNUS", "SWISFUS"]

Reader = Callable[[], np.ndarray]


def _numbers(dataset: str, title_lines: int = 0) -> np.ndarray:
    """A file with one value on each line."""
    return np.loadtxt(fetch(dataset), skiprows=title_lines)


def _stretch(dataset: str, index: int) -> np.ndarray:
    return _numbers(dataset)[index * STRETCH : (index + 1) * STRETCH]


def _column(dataset: str, name: str) -> np.ndarray:
    """Gaps are filled from the past. One at the very start has no past, and is dropped."""
    return pd.read_csv(fetch(dataset))[name].ffill().dropna().to_numpy(float)


def _exchange_rate(name: str) -> np.ndarray:
    """Holidays are dropped, as in configs/exchange_rates.yaml."""
    return pd.read_csv(fetch("exchange_rates"))[name].dropna().to_numpy(float)


def _climate_index(name: str) -> np.ndarray:
    import xarray

    return xarray.load_dataset(fetch("climate_indices"), decode_times=False)[name].to_numpy().astype(float)


def _laser() -> np.ndarray:
    return np.load(fetch("laser")).ravel().astype(float)


# hesn's defaults were developed on these.
RECORDS: dict[str, Reader] = {
    "saugeen_river": partial(_numbers, "saugeen_river", title_lines=2),
    "australian_electricity": partial(_numbers, "australian_electricity"),
    "nottingham_temperature": partial(_column, "nottingham_temperature", "Temperature"),
    "santafe_laser": _laser,
    **{name: partial(_stretch, name, 0) for name in ("geyser", "household_power", "ecg")},
    "walking.acc_x": partial(_column, "walking", "acc_x"),
    "climate.Nino34": partial(_climate_index, "Nino34"),
    "beijing.pm2.5": partial(_column, "beijing_pm25", "pm2.5"),
}

# These are only for reporting: choose nothing on them.
OTHERS: dict[str, Reader] = {
    **{f"beijing.{name}": partial(_column, "beijing_pm25", name) for name in ("DEWP", "TEMP", "PRES", "Iws")},
    **{f"climate.{name}": partial(_climate_index, name) for name in CLIMATE_INDICES},
    **{f"walking.{name}": partial(_column, "walking", name) for name in ("acc_y", "acc_z")},
    **{f"exchange.{name}": partial(_exchange_rate, name) for name in CURRENCIES},
    **{f"{name}.stretch{index + 1}": partial(_stretch, name, index) for name in ("geyser", "ecg") for index in (1, 2)},
}

SERIES = RECORDS | OTHERS
