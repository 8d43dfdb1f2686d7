"""The lines of a text, held as one block of bytes so that a million of them need no loop in Python."""

import io
import re
from collections.abc import Sequence

import numpy as np

from hesn_cli.errors import InputError

_PADDING = ' \t,;|"\x1a\x1f\xa0'  # a line of nothing else is empty
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|]) *"[^"]*$')
MAX_QUOTED_LINES = 100
_BLOCK = 2**18  # bytes that are searched at a time, so that the work stays in the cache


class Lines:
    """Indexed from 0. Lines can be removed, and the others keep their `numbers` in the file."""

    def __init__(self, text: str) -> None:
        self._data = (text if text.endswith("\n") else text + "\n").encode()
        self._ends = self._positions(ord("\n"))
        self._starts = np.append(0, self._ends[:-1] + 1)
        self.numbers = np.arange(1, len(self._ends) + 1)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int | np.integer) -> str:
        return self._data[self._starts[index] : self._ends[index]].decode()

    def _positions(self, byte: int) -> np.ndarray:
        data = np.frombuffer(self._data, np.uint8)
        return np.concatenate(
            [at + np.flatnonzero(data[at : at + _BLOCK] == byte) for at in range(0, len(data), _BLOCK)]
        )

    def first(self, count: int) -> dict[int, str]:
        return {number: self[index] for index, number in enumerate(self.numbers[:count].tolist())}

    def count(self, character: str) -> np.ndarray:
        """How often it is in each line. One outside ASCII is counted by its first byte, so perhaps too often."""
        byte = character.encode()[0]
        if byte not in self._data:
            return np.zeros(len(self), int)
        positions = self._positions(byte)
        return np.searchsorted(positions, self._ends) - np.searchsorted(positions, self._starts)

    def remove(self, indices: Sequence[int] | np.ndarray | slice) -> None:
        self._starts, self._ends, self.numbers = (
            np.delete(a, indices) for a in (self._starts, self._ends, self.numbers)
        )

    def remove_empty(self) -> list[int]:
        """Returns their numbers."""
        padding = list(f"{_PADDING}\n".encode())
        data = np.frombuffer(self._data, np.uint8)
        padded = np.isin(data[self._starts], padding) & np.isin(data[self._ends - 1], padding)
        empty = [index for index in np.flatnonzero(padded).tolist() if not self[index].strip(_PADDING)]
        numbers = self.numbers[empty].tolist()
        self.remove(empty)
        return numbers

    def remove_matching(self, pattern: re.Pattern[str], marks: str) -> dict[int, str]:
        """Those that start with the pattern, which holds one of `marks`. Returns the rest of each, by its number."""
        candidates = np.flatnonzero(sum(self.count(mark) for mark in marks)).tolist()
        found = {index: match for index in candidates if (match := pattern.match(self[index]))}
        rests = {int(self.numbers[index]): match.string[match.end() :] for index, match in found.items()}
        self.remove(list(found))
        return rests

    def join_quoted(self, comment: re.Pattern[str]) -> None:
        """Where a quoted cell runs over several lines, they become one."""
        odd = iter(np.flatnonzero(self.count('"') % 2).tolist())
        continuations: list[int] = []
        line_ends: list[int] = []
        for first in odd:
            if comment.match(self[first]) or not _OPEN_QUOTE.search(self[first].replace('""', "")):
                continue
            if (last := next(odd, None)) is None or last - first > MAX_QUOTED_LINES:
                raise InputError(f"line {self.numbers[first]} opens a quote that is never closed.")
            line_ends += self._ends[first:last].tolist()
            self._ends[first] = self._ends[last]
            continuations += range(first + 1, last + 1)
        if continuations:
            data = np.frombuffer(self._data, np.uint8).copy()
            data[line_ends] = ord(" ")
            self._data = data.tobytes()
            self.remove(continuations)

    def as_file(self) -> io.BytesIO:
        """A file whose next lines are these. More may follow them."""
        after_gap = np.flatnonzero(self._starts[1:] != self._ends[:-1] + 1) + 1
        if not len(after_gap):  # the usual case needs no copy
            file = io.BytesIO(self._data)
            file.seek(self._starts[0])
            return file
        stretches = zip(self._starts[[0, *after_gap]], self._ends[[*(after_gap - 1), -1]], strict=True)
        return io.BytesIO(b"\n".join(self._data[start:end] for start, end in stretches))
