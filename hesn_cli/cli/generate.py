from hesn_cli.cli.common import ConfigName, Force, Json, Out, Settings, boundary


def generate(
    config: ConfigName, settings: Settings = None, out: Out = None, force: Force = False, as_json: Json = False
) -> None:
    """Write the series to data.h5."""
    with boundary(as_json) as reply:
        from hesn_cli.config import loader

        draft = loader.load(config, settings)
        validated = draft.validated()

        from hesn_cli.experiment import claims, layout, run

        with draft.blamed():
            home, series = run.generate(validated, claims.Destination(out, force))
        rows, variables = series.u.shape
        reply(
            {"status": "ok", "file": str(home / layout.DATA), "rows": rows, "variables": series.names, "dt": series.dt},
            f"{home / layout.DATA}: {rows:,} samples x {variables} variables, dt = {series.dt:g}",
        )
