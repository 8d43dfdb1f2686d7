"""Files that appear whole or not at all."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SUFFIX = ".hesn-partial"
_ABANDONED_AFTER = 3600  # seconds


@contextmanager
def replacing(path: Path, publish: Callable[[Path, Path], object] = os.replace) -> Iterator[Path]:
    """A uniquely named file to write, which becomes `path` if all goes well."""
    partial = path.with_name(f".{uuid.uuid4().hex}{_SUFFIX}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        publish(partial, path)
    except OSError as error:
        raise OSError(error.errno, os.strerror(error.errno) if error.errno else str(error), str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def create(path: Path, text: str) -> bool:
    """Write a file unless it exists. Of several commands that try at once, one succeeds."""
    if path.exists():
        return False
    try:
        with replacing(path, _link) as partial:
            partial.write_text(text, encoding="utf-8")
    except FileExistsError:
        return False
    return True


def _link(partial: Path, path: Path) -> None:
    try:
        os.link(partial, path)
    except OSError:  # the file exists, or this file system has no hard links
        path.touch(exist_ok=False)
        partial.replace(path)


def sweep_up(folder: Path) -> None:
    """Remove what killed writers left behind."""
    for partial in folder.glob(f".*{_SUFFIX}"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER:
                partial.unlink()
