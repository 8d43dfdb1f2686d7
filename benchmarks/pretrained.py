"""Chronos-2, a pretrained forecaster. It is a rival only where its package is installed: pip install '.[chronos]'"""

from argparse import ArgumentParser
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

NAME, MODEL = "Chronos-2", "amazon/chronos-2"
CONTEXT = 2048  # rows of history that it is given, at most
BATCH = 16  # histories at once, which bounds the memory of a worker


def add_option(parser: ArgumentParser) -> None:
    """Sets `chronos`: whether it takes part."""
    installed = find_spec("chronos") is not None
    parser.add_argument("--no-chronos", dest="chronos", action="store_false", default=installed, help=f"skip {NAME}")


def remark(included: bool) -> str:
    """For a sheet's note."""
    if included:
        return f"{NAME} is pretrained, perhaps on some of these series, and reads up to {CONTEXT:,} rows."
    return f"{NAME} was skipped, or is not installed."


@cache
def pipeline() -> Any:
    """Call it before starting a clock: the first call loads the weights, and may download them."""
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)  # as hesn has in a worker
    return Chronos2Pipeline.from_pretrained(MODEL, device_map="cpu")


def quantiles(histories: Sequence[np.ndarray], steps: int, levels: Sequence[float]) -> np.ndarray:
    """(level, history, step), from histories of one variable."""
    contexts = [history[-CONTEXT:].astype(np.float32) for history in histories]
    found, _ = pipeline().predict_quantiles(contexts, steps, quantile_levels=list(levels), batch_size=BATCH)
    return np.concatenate([one.numpy() for one in found]).transpose(2, 0, 1).astype(float)
