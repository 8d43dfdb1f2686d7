"""The `data` section: one class for each place that a series can come from."""

from typing import Annotated, Any

from pydantic import Discriminator, Tag

from hesn_cli.config.data_file import DataFile
from hesn_cli.config.systems import KuramotoSivashinsky, Lorenz, Lorenz96, MackeyGlass, Rossler
from hesn_cli.settings import Source, lowered

SOURCES: dict[str, type[Source]] = {
    "lorenz": Lorenz,
    "rossler": Rossler,
    "lorenz96": Lorenz96,
    "mackey_glass": MackeyGlass,
    "kuramoto_sivashinsky": KuramotoSivashinsky,
    "data file": DataFile,
}


def source_name(data: Any) -> str | None:
    """Which of SOURCES a `data` section asks for."""
    keys = vars(data) if isinstance(data, Source) else data if isinstance(data, dict) else {}
    if sum(keys.get(key) is not None for key in ("system", "file", "dataset")) != 1:
        return None
    return "data file" if keys.get("system") is None else str(lowered(keys["system"]))


Data = Annotated[
    Annotated[Lorenz, Tag("lorenz")]
    | Annotated[Rossler, Tag("rossler")]
    | Annotated[Lorenz96, Tag("lorenz96")]
    | Annotated[MackeyGlass, Tag("mackey_glass")]
    | Annotated[KuramotoSivashinsky, Tag("kuramoto_sivashinsky")]
    | Annotated[DataFile, Tag("data file")],
    Discriminator(source_name),
]
