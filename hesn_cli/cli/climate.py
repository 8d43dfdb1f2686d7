from hesn_cli.cli.common import Force, Json, Out, RunOrConfig, Settings, boundary


def climate(
    target: RunOrConfig, settings: Settings = None, out: Out = None, force: Force = False, as_json: Json = False
) -> None:
    """Whether a long free run has the statistics of the data. A config is trained first if need be."""
    with boundary(as_json) as reply:
        from hesn_cli.api import evidence
        from hesn_cli.report.climate import render

        scores = evidence.climate(target, settings=settings, out=out, force=force)
        reply({"status": "ok"} | scores, render(scores))
