"""From a config's name or path, and `--set` options, to a validated config."""

import copy
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hesn_cli.config import yaml_text
from hesn_cli.config.schema import Config
from hesn_cli.config.validation import suggestion, validate
from hesn_cli.errors import InputError

MAX_BYTES = 100_000
_NOT_YAML = re.compile(r"[,%|@#]|[-?:]$")  # separators, date formats and missing-value codes need no quotes

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"  # wheel, checkout


@dataclass(frozen=True)
class Draft:
    """A config's plain values, not yet validated, and where each one was written."""

    values: dict[str, Any]
    origin: str = ""
    places: Mapping[str, str] = field(default_factory=dict)

    def validated(self) -> Config:
        return validate(Config, self.values, self.place)

    def changed(self, settings: Mapping[str, Any], place: str) -> "Draft":
        """With the values of some dotted keys replaced."""
        values, places = copy.deepcopy(self.values), dict(self.places)
        for key, value in settings.items():
            _assign(values, key, copy.deepcopy(value), place)
            places = {other: at for other, at in places.items() if not other.startswith(f"{key}.")} | {key: place}
        return Draft(_anchored(values, Path()), self.origin, places)

    def with_options(self, options: Iterable[str]) -> "Draft":
        """With `--set key=value` options applied."""
        draft = self
        for option in options:
            key, equals, text = option.partition("=")
            if not (equals and key.strip() and text.strip()):
                raise InputError(f"--set {option}: write it as key=value, such as model.theta=0.5.")
            value = text if _NOT_YAML.match(text) else yaml_text.parse(text, f"--set {key}")[0]
            draft = draft.changed({key.strip().lower(): value}, f"--set {option}")
        return draft

    def place(self, key: str) -> str:
        """Where a key was set, or else its nearest parent, as the start of a message."""
        while key and key not in self.places:
            key = key.rpartition(".")[0]
        place = self.places.get(key, self.origin)
        return f"{place}: " if place else ""

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Add file and line to faults in settings that only come to light during the work."""
        try:
            yield
        except InputError as error:
            if error.key:
                raise InputError(self.place(error.key) + str(error)) from None
            raise


def read(name: str | Path) -> Draft:
    """Read a YAML file, or the shipped config of that name."""
    path = find(name)
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: too large for a config (over {MAX_BYTES:,} bytes). A data file goes in data.file.")
    origin = path.name if path.parent == SHIPPED else str(path)
    values, lines = yaml_text.parse(text, origin)
    if not isinstance(values, dict):
        raise InputError(f"{origin}: holds no settings. The shortest config is `data: {{system: lorenz}}`.")
    values = _anchored({"name": path.stem} | values, path.parent)
    return Draft(values, origin, {key: f"{origin}:{line}" for key, line in lines.items()})


def find(name: str | Path) -> Path:
    path = Path(name)
    shipped = {config.stem: config for config in sorted(SHIPPED.glob("*.yaml"))}
    if path.exists() and not path.is_dir():
        return path
    if str(name) in shipped:
        return shipped[str(name)]
    if path.is_dir():
        raise InputError(f"{name} is a folder. Give a YAML file, such as {path / 'config.yaml'}.")
    raise InputError(f"{name}: no such file or shipped config. {suggestion(path.stem, shipped)}")


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With a relative data.file made absolute, so that the config means the same from anywhere."""
    data = values.get("data")
    if isinstance(data, dict) and isinstance(data.get("file"), str):
        return values | {"data": data | {"file": str((folder / os.path.expanduser(data["file"])).resolve())}}
    return values


def _assign(tree: Any, key: str, value: Any, place: str) -> None:
    parts = key.split(".")
    for depth, part in enumerate(parts, start=1):
        slot: Any = part
        if isinstance(tree, list) and part.isdecimal() and int(part) < len(tree):
            slot = int(part)
        elif not isinstance(tree, dict):
            raise InputError(f"{place}: {'.'.join(parts[: depth - 1])} has no entry {part}.")
        if depth == len(parts):
            tree[slot] = value
        else:
            child = tree[slot] if isinstance(tree, list) else tree.get(slot)
            tree[slot] = {} if child is None else copy.copy(child)  # a YAML alias may share it
            tree = tree[slot]
