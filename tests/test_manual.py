"""The manual's `sh`, `yaml` and `python` blocks run as written. `console` blocks are long, or need a cluster."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

from hesn_cli.config import loader
from hesn_cli.config.file_format import FileFormat
from hesn_cli.config.network import Local
from hesn_cli.config.sources import SOURCES
from hesn_cli.config.validation import SECTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_works_as_written(page, cli, lorenz):
    np.savetxt(
        "series.csv",
        np.column_stack([0.02 * np.arange(3000), lorenz[:3000]]),
        delimiter=",",
        header="t,x,y,z",
        comments="",
    )
    text = page.read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "python":
            exec(block, {})
        elif language == "yaml":
            Path("block.yaml").write_text(block)
            loader.read("block.yaml").checked().validated()
        for line in block.splitlines() if language == "sh" else []:
            program, *words = shlex.split(line.partition(" > ")[0], comments=True)
            assert program == "hesn"
            cli(*words)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        assert (target := page.parent / file if file else page).exists()
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-")
                for h in re.findall(r"^#+ (.*)", target.read_text(), re.M)
            ]


def test_every_setting_and_shipped_config_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    keys = {key for kind in (*SECTIONS.values(), *SOURCES.values(), Local, FileFormat) for key in kind.model_fields}
    assert not {
        name for name in keys | {path.stem for path in loader.SHIPPED.glob("*.yaml")} if f"`{name}`" not in manual
    }
