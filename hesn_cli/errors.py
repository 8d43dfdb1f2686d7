"""Everything that can go wrong for a reason other than a bug."""


class HesnError(Exception):
    """A run that failed."""

    exit_code = 1


class InputError(HesnError, ValueError):
    """Bad input. `key` is the setting to blame, by which the loader finds the file and line."""

    exit_code = 2

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class TooLargeError(InputError):
    """The work needs more memory than this machine allows. Another machine may manage it."""


class DivergedError(HesnError):
    """The reservoir's state grew without bound while it was reading data."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step

    def __str__(self) -> str:
        return (
            f"the reservoir diverged at step {self.step} of the training rows. "
            "Lower model.spectral_radius, model.theta or the weight of unbounded activations."
        )
