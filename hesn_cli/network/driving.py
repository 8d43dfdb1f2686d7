"""Drive a reservoir through long recordings, and hand out its features a chunk at a time.

One state is a poor use of the kernel, which is built for eight. But a reservoir that forgets its
past within so many steps can read eight stretches of the rows side by side, each after that many
steps of warming up. The features are the same, to rounding.
"""

from collections.abc import Iterator
from itertools import cycle, pairwise

import numpy as np

from hesn_cli.errors import DivergedError
from hesn_cli.network.kernels import WIDTH
from hesn_cli.network.reservoir import Reservoir
from hesn_cli.network.workspace import Workspace
from hesn_cli.streams import Stream

CHUNK = 1024  # rows between two returns from compiled code
GROWTH_LIMIT = 1e6  # a state this many times larger than its input has diverged, though it may still be finite
ROUNDING = 1e-15  # states that differ by no more than this share are the same

Chunk = tuple[np.ndarray, np.ndarray]  # times, and a row for each time and window that begins with its features


class Driver:
    """Reads `inputs` (time, variable and covariate). The state is put to rest at each row where `fresh` is true."""

    def __init__(
        self, reservoir: Reservoir, inputs: np.ndarray, fresh: np.ndarray, *, nodes_only: bool = False
    ) -> None:
        self.reservoir, self.inputs, self._fresh, self._nodes_only = reservoir, inputs, fresh, nodes_only
        self._width = reservoir.nodes if nodes_only else reservoir.features
        self._limit = GROWTH_LIMIT * max(1.0, inputs.max(), -inputs.min())

    def chunks(
        self, spare_columns: int = 0, rows: int = CHUNK, stride: int = 1, buffers: int = 1, *, in_order: bool = False
    ) -> Iterator[Chunk]:
        """Every row, in any order, in `buffers` that are reused in turn.

        Times that `stride` does not divide may be left out.
        """
        windows, end = self.reservoir.windows, len(self.inputs)
        rows = max(min(rows, end * windows), WIDTH * windows)
        space = cycle(np.empty((buffers, rows, self._width + spare_columns)))
        single, done = self._workspace(1), 0
        if self.reservoir.memory == 1:  # any row can go in any lane
            runs = WIDTH if windows == 1 else 1
            times = np.arange(0, end, stride)
            packed = len(times) - len(times) % runs
            yield from self._read(self._workspace(runs), times[:packed].reshape(-1, runs), space, rows)
            yield from self._read(single, times[packed:, None], space, rows)
            return
        length = end // WIDTH
        firsts = length * np.arange(WIDTH)
        if windows == 1 and not in_order and (pack := self._warmed_up(firsts, length)):
            yield from self._read(pack, firsts + np.arange(length)[:, None], space, rows)
            single.x[:, 0], done = pack.x[:, -1], WIDTH * length
        yield from self._read(single, np.arange(done, end)[:, None], space, rows)

    def _workspace(self, runs: int) -> Workspace:
        return Workspace(self.reservoir, runs, nodes_only=self._nodes_only)

    def _warmed_up(self, firsts: np.ndarray, length: int) -> Workspace | None:
        """A lane for each stretch, unless at one of the seams the state still depends on how it began."""
        memory = self.reservoir.memory or self._fading_memory(length // 3)
        if not (memory and (memory < length // 2 or (self.reservoir.memory and length))):
            return None
        pack, times = self._workspace(WIDTH), firsts + np.arange(-memory, 0)[:, None]
        self._drive(pack, times)
        if self.reservoir.memory:
            return pack
        witness = self._scattered()
        self._drive(witness, times)
        return pack if np.abs(pack.x - witness.x)[:, 1:].max() <= 4 * ROUNDING * np.abs(pack.x).max() else None

    def _read(self, workspace: Workspace, times: np.ndarray, space: Iterator[np.ndarray], rows: int) -> Iterator[Chunk]:
        """`times` has shape (step, run)."""
        windows = self.reservoir.windows
        steps = rows // (times.shape[1] * windows)
        for done in range(0, len(times), steps):
            some = times[done : done + steps]
            record = next(space)[: some.size * windows]
            self._drive(workspace, some, record)
            if not np.abs(workspace.x).max() < self._limit:
                sound = np.abs(record[:, : self._width : 2]).max(axis=1) < self._limit  # these nodes are not squared
                raise DivergedError(1 + int(some.repeat(windows)[~sound].min(initial=some.max())))
            yield some.ravel(), record

    def _drive(self, workspace: Workspace, times: np.ndarray, record: np.ndarray | None = None) -> None:
        inputs = self.inputs.take(times, axis=0, mode="wrap").transpose(0, 2, 1)
        if self.reservoir.memory == 1:
            return workspace.drive(inputs, record)
        fresh, recorded = self._fresh.take(times, mode="wrap"), workspace.x[0].size
        for first, end in pairwise([0, *1 + np.flatnonzero(fresh[1:].any(axis=1)), len(times)]):
            workspace.x[:, fresh[first]] = 0
            workspace.drive(inputs[first:end], None if record is None else record[first * recorded : end * recorded])

    def _scattered(self) -> Workspace:
        workspace = self._workspace(WIDTH)
        workspace.x[:] = Stream.PROBES.of(0).uniform(-1, 1, workspace.x.shape)
        return workspace

    def _fading_memory(self, most: int) -> int | None:
        """Steps after which different states have become one, with a margin; None if that takes over `most`."""
        probe, steps = self._scattered(), 16
        for done in range(steps, min(most, 2000), steps):
            probe.drive(self.inputs[done - steps : done, :, None].repeat(WIDTH, axis=2))
            if not (size := np.abs(probe.x).max()) < self._limit:
                break
            if np.abs(probe.x - probe.x[:, :1]).max() <= ROUNDING * size:
                return done * 3 // 2
        return None
