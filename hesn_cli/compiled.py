"""The one way in which hesn calls numba.

numba's disk cache does not notice edits to a callee in another file, so kernels that call each
other share a file.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-adds only: full fastmath would assume that NaN never occurs, and hide divergence.
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy"}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _Announcer(event.Listener):
    """numba sends this event only when its cache cannot serve."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("hesn_cli."):
            self.said = True
            logging.getLogger(__name__).info(
                "Compiling the kernels, which takes a few seconds. They are kept for next time if there is a "
                "writable place; NUMBA_CACHE_DIR can name one."
            )

    def on_end(self, compilation: event.Event) -> None:
        pass


announcer = _Announcer()
event.register("numba:compile", announcer)


def kernel(function: Function) -> Function:
    """Compile a function on its first call, and keep the result on disk if there is a place for it."""
    try:
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # no writable folder, as on some clusters
        return numba.njit(nogil=True, **_OPTIONS)(function)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return numba.njit(**_OPTIONS, **_INTERNAL)(function)


def lean(function: Function) -> Function:
    """A helper that allocates nothing, and so is spared all reference counting."""
    return numba.njit(_nrt=False, **_OPTIONS, **_INTERNAL)(function)


def inlined(function: Function) -> Function:
    """Paste a function into the kernels that call it, so that their loops can be vectorised."""
    return numba.njit(inline="always", **_OPTIONS)(function)
