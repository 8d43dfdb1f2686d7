"""BLAS threads.

Threaded LAPACK rounds differently for each number of threads, and chaos would blow that up into
different scores on a laptop and in a sweep's worker. So everything runs on one thread, except
`dsyrk`, which does most of the work in a large fit and gives the same bits on any number.
"""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401 - loads scipy's own BLAS, for the controller to find
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def one_thread() -> AbstractContextManager[object]:
    return _controller().limit(limits=1)
