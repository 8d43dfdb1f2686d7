"""Wall-clock times. It imports no numerical library, which would count in a benchmark's peak memory."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

Result = TypeVar("Result")

HESN = [sys.executable, "-m", "hesn_cli"]


def timed(function: Callable[[], Result]) -> tuple[Result, float]:
    """What a call returns, and its seconds."""
    began = time.perf_counter()
    result = function()
    return result, time.perf_counter() - began


def seconds(function: Callable[[], object]) -> float:
    return timed(function)[1]


def command(*words: object) -> float:
    """The seconds of a command, which must succeed."""
    return seconds(partial(subprocess.run, [str(word) for word in words], check=True, capture_output=True))
