"""Long work says how far it has come. Nobody listens unless the command line does."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


def silent(description: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda done: None)


_listener: ContextVar[Listener] = ContextVar("listener", default=silent)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """A context that yields a function, to be called with each amount of work done."""
    return _listener.get()(description, total)


@contextmanager
def heard_by(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def muted() -> AbstractContextManager[None]:
    """For the many small parts of a task that reports for itself."""
    return heard_by(silent)
