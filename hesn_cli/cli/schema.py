import json


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from hesn_cli.config.schema import Config

    print(json.dumps(Config.json_schema(), indent=2))
