"""BLAS and LAPACK routines, called in place on blocks of Fortran-ordered matrices.

scipy's Python wrappers would copy a block, and hold the GIL, so that no other thread could work meanwhile.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

Argument = bytes | int | float | np.ndarray


def _routine(library: str, name: str) -> Callable[..., int]:
    """It takes Fortran's arguments, without the leading dimension that follows each matrix.

    If the last of them is an int, as LAPACK's INFO is, the routine returns what that has become.
    """
    function = ctypes.CFUNCTYPE(None)(get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def call(*arguments: Argument) -> int:
        passed: list[Any] = [part for argument in arguments for part in _passed(argument)]
        function(*passed)
        return int(passed[-1]._obj.value)

    return call


def _passed(argument: Argument) -> list[object]:
    if isinstance(argument, bytes):
        return [argument]
    if not isinstance(argument, np.ndarray):
        return [ctypes.byref(ctypes.c_int(argument) if isinstance(argument, int) else ctypes.c_double(argument))]
    assert argument.dtype == float and (len(argument) == 1 or argument.strides[0] == 8)
    pointer = ctypes.c_void_p(argument.ctypes.data)
    return [pointer] if argument.ndim == 1 else [pointer, *_passed(max(argument.strides[1] // 8, len(argument)))]


syrk, gemm = _routine("blas", "dsyrk"), _routine("blas", "dgemm")
tpqrt, posv = _routine("lapack", "dtpqrt"), _routine("lapack", "dposv")
