"""Drive a reservoir through a long series, and hand out its features a chunk at a time.

One state is a poor use of the kernel, which is built for eight. But a reservoir that forgets its
past within so many steps can read eight stretches of the series side by side, each after that many
steps of warming up. The features are the same, to rounding.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import cycle

import numpy as np

from hesn_cli.errors import DivergedError
from hesn_cli.network.kernels import WIDTH
from hesn_cli.network.reservoir import GROWTH_LIMIT, Reservoir, State
from hesn_cli.streams import Stream

CHUNK = 1024  # rows between two returns from compiled code

Chunk = tuple[np.ndarray, np.ndarray]  # times, and a row for each time and window that begins with its features


class Reader:
    def __init__(
        self,
        reservoir: Reservoir,
        inputs: np.ndarray,
        spare_columns: int = 0,
        chunk: int = CHUNK,
        stride: int = 1,
        buffers: int = 1,
    ) -> None:
        """The caller needs only the times that `stride` divides, but may be given others."""
        self._stride = stride if stride > 1 and reservoir.is_memoryless else 1
        self.reservoir, self.inputs, self.time = reservoir, inputs, 0
        self._state = State(reservoir)
        self._rows = max(chunk, WIDTH * reservoir.windows)
        self._buffers = cycle(np.empty((buffers, self._rows, reservoir.nodes + spare_columns)))
        self._limit = GROWTH_LIMIT * max(1.0, inputs.max(), -inputs.min())

    def until(self, end: int) -> Iterator[Chunk]:
        """The rows from where the last call ended, in any order, in `buffers` that are reused in turn."""
        length = (end - self.time) // WIDTH
        firsts = self.time + length * np.arange(WIDTH)
        if self.reservoir.windows == self._stride == 1 and length >= 64 and (pack := self._warmed_up(firsts, length)):
            pack.x[:, 0] = self._state.x[:, 0]
            yield from self._read(pack, firsts, length)
            self._state.x[:, 0], self.time = pack.x[:, -1], self.time + WIDTH * length
        yield from self._read(self._state, np.array([self.time]), end - self.time)
        self.time = end

    def _warmed_up(self, firsts: np.ndarray, length: int) -> State | None:
        """A lane for each stretch, unless at one of the seams the state still depends on how it began."""
        if not 0 < self._memory < length // 2:
            return None
        pack, witness = State(self.reservoir, WIDTH), State(self.reservoir, WIDTH)
        witness.x[:] = Stream.PROBES.of(0).uniform(-1, 1, witness.x.shape)
        for state in pack, witness:
            state.drive(self._gather(firsts + np.arange(-self._memory, 0)[:, None]))
        return pack if np.abs(pack.x - witness.x)[:, 1:].max() <= 4e-15 * np.abs(pack.x).max() else None

    def _read(self, state: State, firsts: np.ndarray, length: int) -> Iterator[Chunk]:
        windows = self.reservoir.windows
        steps = self._rows // (len(firsts) * windows)
        offsets = np.arange(-firsts[0] % self._stride, length, self._stride)
        for done in range(0, len(offsets), steps):
            times = firsts + offsets[done : done + steps, None]
            rows = next(self._buffers)[: times.size * windows]
            state.drive(self._gather(times), rows)
            if not np.abs(state.x).max() < self._limit:
                sound = np.abs(rows[:, : self.reservoir.nodes : 2]).max(axis=1) < self._limit  # these are never squared
                raise DivergedError(1 + int(times.repeat(windows)[~sound].min(initial=times.max())))
            yield times.ravel(), rows

    def _gather(self, times: np.ndarray) -> np.ndarray:
        """(step, variable, run) for `times` (step, run)."""
        return self.inputs.take(times, axis=0, mode="wrap").transpose(0, 2, 1)

    @cached_property
    def _memory(self) -> int:
        """Steps after which different states have become one, with a margin; 0 if that takes too long to pay."""
        probe = State(self.reservoir, WIDTH)
        probe.x[:] = Stream.PROBES.of(0).uniform(-1, 1, probe.x.shape)
        for done in range(16, min(len(self.inputs) // (3 * WIDTH), 2000), 16):
            probe.drive(self._gather(np.arange(done - 16, done).repeat(WIDTH).reshape(-1, WIDTH)))
            if not (size := np.abs(probe.x).max()) < self._limit:
                break
            if np.abs(probe.x - probe.x[:, :1]).max() <= 1e-15 * size:
                return done * 3 // 2
        return 0
