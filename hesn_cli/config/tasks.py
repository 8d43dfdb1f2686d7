"""What a model is asked to do. Each task has only the settings that apply to it."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class FreeRun:
    """Continue a history, with no more data but the covariates."""

    mode: ClassVar[str] = "free_run"
    lead: ClassVar[int] = 1

    steps: int | None = None  # the horizon that defaults are chosen for; None if the user gave none


@dataclass(frozen=True)
class OneStep:
    """Read the data, and estimate the targets `lead` rows after each row."""

    mode: ClassVar[str] = "one_step"

    lead: int = 1


Task = FreeRun | OneStep
