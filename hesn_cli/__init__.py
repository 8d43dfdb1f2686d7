"""Forecast chaotic time series with echo state networks.

model = hesn.fit(u)
v = model.forecast(u, steps=1000)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hesn_cli.errors import DivergedError, HesnError, InputError
from hesn_cli.version import __version__ as __version__

if TYPE_CHECKING:
    from hesn_cli.api.analysis import lyapunov, score
    from hesn_cli.api.fitting import Model, fit, generate, load, save
    from hesn_cli.api.studies import sweep, train, tune

__all__ = [
    "DivergedError",
    "HesnError",
    "InputError",
    "Model",
    "fit",
    "generate",
    "load",
    "lyapunov",
    "save",
    "score",
    "sweep",
    "train",
    "tune",
]
_HOMES = dict.fromkeys(["lyapunov", "score"], "analysis") | dict.fromkeys(["sweep", "train", "tune"], "studies")


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `hesn --help` imports no numerical library.
    if name in __all__:
        return getattr(import_module(f"hesn_cli.api.{_HOMES.get(name, 'fitting')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
