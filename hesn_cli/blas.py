"""BLAS threads, and hesn's own.

Threaded LAPACK rounds differently for each number of threads, and chaos would blow that up into
different scores on a laptop and in a sweep's worker. So BLAS runs on one thread, except for
`dsyrk`, which gives the same bits on any number. Other large jobs are cut into pieces of a fixed
size, which `share` spreads over the cores.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401 - loads scipy's own BLAS, for the controller to find
from threadpoolctl import ThreadpoolController

from hesn_cli import machine

Item = TypeVar("Item")

_lock, _limit, _users, _allowed = threading.Lock(), ExitStack(), 0, 1


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int, helpers: int) -> ThreadPoolExecutor:
    """Kept, as starting a thread takes as long as a small job. A forked process needs its own."""
    return ThreadPoolExecutor(helpers)


def _helpers() -> int:
    """Threads beside this one: as many in all as BLAS is allowed, outside `one_thread`."""
    with _lock:
        return (_allowed if _users else _threads()) - 1


def _threads() -> int:
    return int(min([machine.cores(), *(library.num_threads for library in _controller().lib_controllers)]))


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last Python thread that asked for it is done."""
    global _users, _allowed
    with _lock:
        if not _users:
            _allowed = _threads()
            _limit.enter_context(_controller().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def share(jobs: Sequence[Callable[[], object]]) -> None:
    """Run jobs side by side, this thread among the others."""
    queue, helpers = deque(jobs), _helpers()

    def work() -> None:
        while True:
            try:
                job = queue.popleft()
            except IndexError:
                return
            job()

    with one_thread():
        futures = [_pool(os.getpid(), helpers).submit(work) for _ in range(min(helpers, len(jobs) - 1))]
        try:
            work()
        finally:
            queue.clear()
            begun = [future for future in futures if not future.cancel()]
            wait(begun)
    for future in begun:
        future.result()


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the caller works on the one before."""
    if not (helpers := _helpers()):
        yield from items
        return
    item = next(items, None)
    while item is not None:
        future = _pool(os.getpid(), helpers).submit(next, items, None)
        yield item
        item = next(items, None) if future.cancel() else future.result()


def limit_threads(threads: int) -> None:
    """For the rest of this process's life, so that workers do not oversubscribe the cores."""
    _controller().limit(limits=threads)
