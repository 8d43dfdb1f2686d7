"""BLAS and LAPACK routines, called in place on blocks of Fortran-ordered matrices.

scipy's Python wrappers would copy a block, and hold the GIL, so that no other thread could work meanwhile.
"""

import ctypes
from collections.abc import Callable

import numpy as np
from numba.extending import get_cython_function_address

Argument = bytes | int | float | np.ndarray


def _routine(library: str, name: str) -> Callable[..., None]:
    """It takes Fortran's arguments, without the leading dimension that follows each matrix."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    function = ctypes.CFUNCTYPE(None)(address)
    return lambda *arguments: function(*(part for argument in arguments for part in _passed(argument)))


def _passed(argument: Argument) -> list[object]:
    if isinstance(argument, bytes):
        return [argument]
    if not isinstance(argument, np.ndarray):
        return [ctypes.byref(ctypes.c_int(argument) if isinstance(argument, int) else ctypes.c_double(argument))]
    assert argument.dtype == float and (len(argument) == 1 or argument.strides[0] == 8)
    pointer = ctypes.c_void_p(argument.ctypes.data)
    return [pointer] if argument.ndim == 1 else [pointer, *_passed(max(argument.strides[1] // 8, len(argument)))]


syrk, gemm, tpqrt = _routine("blas", "dsyrk"), _routine("blas", "dgemm"), _routine("lapack", "dtpqrt")
