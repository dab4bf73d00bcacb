"""The rows of a result that do not fit in memory, kept on disk for its export."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence

from core.cells import Cell

Row = tuple[Cell, ...]


class Overflow:
    """Blocking. It can be read any number of times, also by several threads at once.

    The file has no name: nobody else can open it, so it is safe to unpickle, and it goes with
    this object or with the process, however that ends.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        # Unbuffered, so that a full disk fails the write that does not fit and no later call.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._seeking = threading.Lock()
        self._batches: list[tuple[int, int]] = []
        self._end = 0
        self._count = 0
        if batch := list(rows):
            self.extend(batch)

    def extend(self, batch: Sequence[Row]) -> None:
        """A batch is later read back whole. After an OSError the earlier ones still stand."""
        data = memoryview(pickle.dumps(batch))
        with self._seeking:
            self._file.seek(self._end)
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
            self._batches.append((self._end, written))
            self._end += written
            self._count += len(batch)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        for start, size in self._batches:
            with self._seeking:
                self._file.seek(start)
                data = self._file.read(size)
            yield from pickle.loads(data)
