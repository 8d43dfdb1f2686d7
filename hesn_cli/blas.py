"""BLAS threads.

Threaded LAPACK rounds differently for each number of threads, and chaos would blow that up into
different scores on a laptop and in a sweep's worker. So BLAS runs on one thread, except for
`dsyrk`, which gives the same bits on any number. Other large jobs are cut into pieces of a fixed
size, which `side_by_side` shares among the cores.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401 - loads scipy's own BLAS, for the controller to find
from threadpoolctl import ThreadpoolController

from hesn_cli import machine

Piece = TypeVar("Piece")

_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last Python thread that asked for it is done."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


@contextmanager
def side_by_side() -> Iterator[Callable[[Callable[[Piece], object], Sequence[Piece]], None]]:
    """Yields a function that runs pieces of work on as many threads as BLAS was allowed."""
    threads = min([machine.cores(), *(library.num_threads for library in _controller().lib_controllers)])
    with one_thread(), ThreadPoolExecutor(threads) as pool:

        def share(work: Callable[[Piece], object], pieces: Sequence[Piece]) -> None:
            list((pool.map if min(threads, len(pieces)) > 1 else map)(work, pieces))

        yield share


def limit_threads(threads: int) -> None:
    """For the rest of this process's life, so that workers do not oversubscribe the cores."""
    _controller().limit(limits=threads)
