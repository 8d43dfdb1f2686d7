"""Read a series from a file."""

import hashlib
import logging

import numpy as np

from hesn_cli.config.sources import DataFile
from hesn_cli.data.series import Series, as_samples
from hesn_cli.errors import InputError

log = logging.getLogger(__name__)


def read(source: DataFile) -> Series:
    path = source.file
    if not path.is_file():
        raise InputError(
            f"data.file {path} does not exist. A relative path starts at the config's folder.", "data.file"
        )
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} is not a .npy file of numbers ({error}).", "data.file") from None
    u = as_samples(np.array(values), str(path))
    if u.shape[1] > 10 * len(u):
        log.warning("%s has %d rows and %d columns, so each row is read as one variable.", path.name, *u.shape)
        u = np.ascontiguousarray(u.T)
    return Series(u, source.dt or 1.0, tuple(f"u{column + 1}" for column in range(u.shape[1])), checksum=checksum)
