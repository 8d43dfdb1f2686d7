"""Follow workers that store their own results."""

from collections.abc import Callable, Sequence

from hesn_cli.progress import Advance
from hesn_cli.studies.store import Store
from hesn_cli.studies.trials import Group


def watch(groups: Sequence[Group], store: Store, advance: Advance, still_running: Callable[[], bool]) -> None:
    """Report results as they appear. `still_running` waits a little before it answers."""
    missing, running = {trial.key for group in groups for trial in group}, True
    while missing and running:
        running = still_running()
        finished = missing & store.done()
        missing -= finished
        advance(len(finished))
