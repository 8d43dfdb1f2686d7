"""Text files. The first lines settle the layout, and then pandas' C parser reads the rest in one pass."""

import gzip
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from hesn_cli.config.file_format import FileFormat
from hesn_cli.data.tables import body
from hesn_cli.data.tables.cells import Reading
from hesn_cli.data.tables.dialect import BLANKS, NONE, Record, as_rows, find_separator, records, split
from hesn_cli.data.tables.footer import before_footer
from hesn_cli.data.tables.header import COMMENT, HEAD, Layout, Row, find_layout, used_width
from hesn_cli.data.tables.table import Table, transposed
from hesn_cli.errors import InputError

BLOCK = 500_000  # cells parsed at a time, so that the text is never all in memory


def read(path: Path, form: FileFormat) -> Table:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=form.encoding or "utf-8-sig") as file:
            return parse(records(file), form)
    except UnicodeError as error:
        raise InputError(
            f"is not {form.encoding or 'UTF-8'} text ({error}). If it is text, set data.encoding, "
            "such as cp1252 or utf-16.",
            "data.encoding",
        ) from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise InputError(f"{error}. Set data.encoding to one such as cp1252 or utf-16.", "data.encoding") from None


def parse(rest: Iterator[Record], form: FileFormat) -> Table:
    head = [(line, text.lstrip("\ufeff")) for line, text in islice(rest, HEAD + (form.header or 0))]
    declared = re.fullmatch(r'"?sep=(.)"?[,;]*\n', head.pop(0)[1]) if head and "sep=" in head[0][1][:5] else None
    separator = (form.separator or (declared[1] if declared else find_separator(head, form))).replace(r"\t", "\t")
    if len(mark := separator) > 1:  # the parsers take one character
        rest = ((line, text.replace(mark, NONE)) for line, text in rest)
        head, separator = [(line, text.replace(mark, NONE)) for line, text in head], NONE
    doubtful = ",." if separator == ";" else ","  # where semicolons separate, 1.234 is often a thousand and more
    rows = as_rows(head, separator)
    filled = [len(row.cells) for row in rows if row.filled and not row.comment]
    if transposed(len(filled), max(filled, default=0), form.transpose, []):
        return body.from_rows(rows + as_rows(list(rest), separator), form, "line", doubtful)

    layout = find_layout(rows, form, "line", separator)
    rows = [row for row in rows if row.line >= layout.start and not row.comment]
    samples = Samples(separator, layout.mark if layout.mark and layout.mark != separator else ".")
    samples.read(chain((record for record in head if record[0] >= layout.start), rest), rows, layout)
    columns = samples.columns()
    end = before_footer(columns, layout, form)
    reading = Reading(form, "line", np.concatenate(samples.lines), layout.mark, doubtful)
    notes = check_widths(samples, columns, end, layout, reading.lines)
    return body.assemble(columns, end, samples.blanks, layout, reading, notes)


class Samples:
    """The rows under the header, gathered a block at a time."""

    def __init__(self, separator: str, mark: str) -> None:
        self.separator, self.mark = separator, mark
        self.blocks: list[list[np.ndarray]] = []
        self.lines: list[np.ndarray] = []
        self.widths: list[int] = []
        self.blanks: list[int] = []
        self.finished = True  # whether the last row ends its line

    def read(self, source: Iterable[Record], first: list[Row], layout: Layout) -> None:
        # pandas is trusted only with columns that start as plain numbers; the others come back as text
        mark = re.escape(self.mark) if layout.mark == self.mark or not (layout.mark or self.separator == ";") else ""
        plain = re.compile(rf"[-+\d{mark}]*(?:[eE][-+]?\d+)?|NA|NaN|nan")
        wordy = {i for row in first for i, cell in enumerate(row.cells) if not plain.fullmatch(str(cell))}
        filled = self.filled(source)
        while block := list(islice(filled, BLOCK // len(layout.kinds) + 1)):
            self.lines.append(np.array([line for line, _ in block]))
            self.blocks.append(self.parse([text for _, text in block], wordy))
            self.finished = block[-1][1].endswith("\n")

    def filled(self, source: Iterable[Record]) -> Iterator[Record]:
        padding = self.separator + ' \t\n"\x1a\xa0'
        for line, text in source:
            if not text.strip(padding):
                self.blanks.append(line)
            elif not COMMENT.match(text):
                yield line, text

    def parse(self, texts: list[str], wordy: set[int]) -> list[np.ndarray]:
        import pandas as pd

        mark = self.separator
        widths = [len(split(text, mark)) if mark == BLANKS or '"' in text else text.count(mark) + 1 for text in texts]
        self.widths += widths
        # from 3.1 pandas always reads 17 digits exactly, and warns if asked to
        exact = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}
        frame = pd.read_csv(
            io.BytesIO("".join(texts).encode()),
            sep=r"\s+" if mark == BLANKS else mark,
            names=range(max(widths)),
            index_col=False,
            dtype=dict.fromkeys(wordy, object),
            decimal=self.mark,
            keep_default_na=False,
            na_values=["", "NA", "NaN", "nan"],
            skipinitialspace=True,
            low_memory=False,
            **exact,
        )
        if len(frame) != len(texts):
            raise InputError(f"a quote after line {self.lines[-1][0]} is never closed.")
        return [
            column.to_numpy(float)
            if column.dtype.kind in "iuf"
            else np.array([str(cell).strip() if cell == cell else "" for cell in column.tolist()], dtype=object)
            for _, column in frame.items()
        ]

    def columns(self) -> list[np.ndarray]:
        """Empties the blocks. One that is too narrow is padded."""
        columns = []
        while any(self.blocks):
            pairs = zip(self.blocks, self.lines, strict=True)
            columns.append(np.concatenate([b.pop(0) if b else np.full(len(lines), np.nan) for b, lines in pairs]))
        return columns


def check_widths(samples: Samples, columns: list[np.ndarray], end: int, layout: Layout, lines: np.ndarray) -> list[str]:
    """Refuse rows whose cells may have slipped into other columns."""
    widths = np.array(samples.widths[:end])
    usual = int(np.bincount(widths).argmax())
    width = max(usual, len(layout.names or ()))
    wrong = np.zeros(end, dtype=bool)
    for extra in columns[width:]:
        wrong |= [cell == cell and cell != "" for cell in extra[:end].tolist()]
    short = widths < min(usual, used_width(layout.kinds))
    if samples.separator == BLANKS:
        wrong |= short & ~((widths == 1) & (layout.kinds[0] == "date"))
    if wrong.any():
        row = wrong.argmax()
        remedy = "Correct it (write NA for a missing value), or set data.separator."
        raise InputError(f"line {lines[row]} has {widths[row]} cells, where the others have {usual}. {remedy}")
    if short[-1] and short.sum() == 1 and end == len(lines) and not samples.finished:
        raise InputError(f"line {lines[-1]} stops after {widths[-1]} of {usual} cells. Is the file cut short?")
    if short.any():
        return [
            f"Rows with too few cells end in missing values: {short.sum():,}, from line {lines[short.argmax()]} on."
        ]
    return []
