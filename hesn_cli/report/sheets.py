"""A table of results as Markdown, CSV and LaTeX."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from hesn_cli.experiment import ownership
from hesn_cli.report import escapes
from hesn_cli.report.export import as_text, write_csv
from hesn_cli.report.terminal import number, table

Cell = str | float | None


@dataclass(frozen=True)
class Sheet:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str

    @property
    def labels(self) -> int:
        """How many of the first columns hold text."""
        return next((i for i, cell in enumerate(self.rows[0]) if not isinstance(cell, str)), len(self.header))

    def shown(self) -> list[list[str]]:
        return [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in self.rows]

    def markdown(self) -> str:
        rule = ["---"] * self.labels + ["--:"] * (len(self.header) - self.labels)
        header, *rows = ([*map(escapes.markdown, row)] for row in (self.header, *self.shown()))
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([f"**{escapes.markdown(self.title)}.** {escapes.markdown(self.note)}", "", *lines, ""])

    def latex(self) -> str:
        header, *rows = (" & ".join(map(escapes.latex, row)) + r" \\" for row in (self.header, *self.shown()))
        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        caption = escapes.latex(f"{self.title}. {self.note}")
        head = [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
        ]
        return "\n".join([*head, header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}", ""])

    def terminal(self) -> RenderableType:
        result = table(*self.header, left=self.labels)
        for row in self.shown():
            result.add_row(*row)
        return Group(Text(self.title, style="bold"), result, Text(self.note), "")

    def write(self, stem: Path) -> list[Path]:
        def plain(cell: Cell) -> Cell:
            return as_text(cell) if isinstance(cell, str) else None if cell is None or math.isnan(cell) else cell

        paths = [stem.with_suffix(suffix) for suffix in (".csv", ".md", ".tex")]
        ownership.check_writable(paths)
        write_csv(paths[0], self.header, ([*map(plain, row)] for row in self.rows))
        ownership.write_text(paths[1], self.markdown())
        ownership.write_text(paths[2], self.latex())
        return paths
