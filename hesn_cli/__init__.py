"""Forecast chaotic time series with echo state networks.

model = hesn.fit(u, model={"units": 300, "theta": 0.7}, seed=0)
v = model.forecast(u, steps=1000)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hesn_cli.errors import DivergedError, HesnError, InputError
from hesn_cli.version import __version__ as __version__

if TYPE_CHECKING:
    from hesn_cli.api import Model, fit, generate, load, save

__all__ = ["DivergedError", "HesnError", "InputError", "Model", "fit", "generate", "load", "save"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `hesn --help` imports no numerical library.
    if name in __all__:
        return getattr(import_module("hesn_cli.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
