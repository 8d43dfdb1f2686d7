import logging
import shlex

from hesn_cli.cli.common import ConfigName, Force, Json, Out, Settings, boundary
from hesn_cli.errors import HesnError

log = logging.getLogger(__name__)


def train(
    config: ConfigName, settings: Settings = None, out: Out = None, force: Force = False, as_json: Json = False
) -> None:
    """Fit a network, forecast the held-out rows and print the scores."""
    with boundary(as_json) as reply:
        from hesn_cli.config import loader

        draft = loader.load(config, settings)
        validated = draft.validated()

        from hesn_cli.experiment import claims, run
        from hesn_cli.report import scores

        with draft.blamed():
            outcome = run.train(validated, claims.Destination(out, force))
        if not outcome.has_model:
            reply(outcome.metrics)
            raise HesnError(outcome.metrics["reason"])
        reply(outcome.metrics, scores.render(outcome.metrics), "")
        log.info("%s %s", "Reused the finished run in" if outcome.reused else "Stored in", outcome.folder)
        log.info("For figures: %s", shlex.join(["hesn", "plot", str(outcome.folder)]))
