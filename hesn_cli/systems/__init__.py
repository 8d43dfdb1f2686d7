"""Dynamical systems. To add a built-in one, put a file here with a subclass of `BuiltIn`; it is found by itself."""

import pkgutil
from importlib import import_module
from typing import get_args

from hesn_cli.systems.system import BuiltIn


def _built_in() -> dict[str, type[BuiltIn]]:
    found: dict[str, type[BuiltIn]] = {}
    for module in pkgutil.iter_modules(__path__):
        for kind in vars(import_module(f"{__name__}.{module.name}")).values():
            if isinstance(kind, type) and issubclass(kind, BuiltIn):
                found |= dict.fromkeys(get_args(kind.model_fields["system"].annotation), kind)
    return found


BUILT_IN = _built_in()
