"""Follow workers, and tell the user what became of their trials."""

import logging
from collections.abc import Callable, Iterable, Sequence

from hesn_cli.progress import Advance
from hesn_cli.studies.store import Store
from hesn_cli.studies.trials import Group

log = logging.getLogger(__name__)

MOST_CAUSES = 5


def watch(groups: Sequence[Group], store: Store, advance: Advance, still_running: Callable[[], bool]) -> None:
    """Report results as they appear. `still_running` waits a little before it answers."""
    missing, running = {trial.key for group in groups for trial in group}, True
    while missing and running:
        running = still_running()
        finished = missing & store.done()
        missing -= finished
        advance(len(finished))


def report(causes: Iterable[str], heading: str = "Trials are still to run") -> None:
    """Say once what may have stopped a thousand trials."""
    for cause in list(dict.fromkeys(causes))[:MOST_CAUSES]:
        log.warning("%s: %s", heading, cause)
