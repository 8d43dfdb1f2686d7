"""Arrays laid out as the kernels like them."""

import numpy as np

from hesn_cli.network.kernels import WIDTH, CSRMatrix


def aligned_zeros(rows: int, lanes: int) -> np.ndarray:
    """Zeros that begin on a cache line, so that no pack of lanes straddles two."""
    memory = np.zeros(rows * lanes + WIDTH)
    offset = -memory.ctypes.data % 64 // 8
    return memory[offset : offset + rows * lanes].reshape(rows, lanes)


def padded(lanes: int) -> int:
    """Whole packs, where a pack with idle lanes is faster than that many single ones."""
    return lanes if lanes % WIDTH == 1 else lanes + -lanes % WIDTH


def csr_matrix(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray) -> CSRMatrix:
    """An index that 32 bits cannot hold stays out of range, rather than wrap round into it."""
    indices = np.minimum(indices.astype(np.uint64), np.iinfo(np.uint32).max)
    return CSRMatrix(indptr.astype(np.uint64), indices.astype(np.uint32).ravel(), data.astype(float).ravel())
