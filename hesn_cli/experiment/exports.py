"""Which files an export may replace."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from hesn_cli.data import files
from hesn_cli.errors import InputError
from hesn_cli.experiment import hdf5, layout, ownership
from hesn_cli.experiment.ownership import Kind


def check(path: Path, force: bool, data_files: Iterable[Path | None], run: Path | None) -> None:
    """An export replaces an earlier export or, with `force`, another file; but never data, nor stored work.

    Data are the `data_files` of this command, and the files that `run` and the runs beside it were trained on.
    """
    if path.suffix.lower() != ".csv":
        raise InputError(f"--export {path}: the name should end in .csv.")
    if not path.exists():
        return
    kind = ownership.kind_of(path)
    is_data = any(file and file.exists() and file.samefile(path) for file in data_files) or _was_trained_on(path, run)
    if is_data or kind == Kind.WORK or path.is_dir():
        raise InputError(f"--export {path} would overwrite data. Choose another name.")
    if not (kind == Kind.EXPORT or force):
        raise InputError(
            f"--export {path} would overwrite a file that is not an export of hesn's, or has been changed since. "
            "Choose another name, or add --force to replace it."
        )


def _was_trained_on(path: Path, run: Path | None) -> bool:
    """A file that has moved keeps its contents, and one that has grown keeps its name."""
    checksum = files.checksum_of(path)
    for stamp in _stamps(run):
        patterns = stamp["config"]["data"].get("file", [])
        for pattern in map(Path, [patterns] if isinstance(patterns, str) else patterns):
            if pattern.name == path.resolve().name or fnmatch(str(path.resolve()), str(pattern)):
                return True
        if stamp.get("checksum") == checksum:
            return True
    return False


def _stamps(run: Path | None) -> Iterator[hdf5.Stamp]:
    roots = {Path("runs"), *([run.parent] if run else [])}
    for file in (file for root in roots for file in root.glob(f"*/{layout.DATA}")):
        with suppress(InputError):
            if stamp := hdf5.read_stamp(file):
                yield stamp
