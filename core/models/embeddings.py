"""Text as vectors: the interface, and the small model that runs on this machine."""

import asyncio
import json
from asyncio.subprocess import Process
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from core.types.child_process import end_child, start_child
from core.types.errors import ModelError
from core.types.text import printable

Vectors = NDArray[np.float32]

_MODEL = "Xenova/all-MiniLM-L6-v2"
_WORKER = f"{__package__}.embeddings_worker"
_BATCH = 32
# A question waits for the batch in hand, so that is kept to a twentieth of a second or so.
_BATCH_CHARACTERS = 1_000
# Long enough for the first download on a slow line.
_STALLED_SECONDS = 600


class Embedder(Protocol):
    """Turns texts into vectors of length one."""

    @property
    def name(self) -> str:
        """Vectors can be compared only if they were made under the same name."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each of one or more texts, or ModelError.

        The first call may take minutes, to fetch a model. It is safe to cancel.
        """

    async def close(self) -> None: ...


def unit_rows(rows: Sequence[Sequence[float] | Vectors]) -> Vectors:
    vectors = np.array(rows, dtype=np.float32)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return vectors


class LocalEmbedder:
    """A small model on this machine. `folder` keeps it, and it is downloaded on first use.

    It runs in a child process, because a thread in the middle of a download cannot be stopped, and
    would keep a finished command from exiting.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._unread = 0

    @property
    def name(self) -> str:
        return _MODEL

    async def embed(self, texts: Sequence[str]) -> Vectors:
        rows: list[Vectors] = []
        size = max(1, min(_BATCH, _BATCH_CHARACTERS // max([1, *map(len, texts)])))
        for start in range(0, len(texts), size):
            async with self._turn:
                try:
                    async with asyncio.timeout(_STALLED_SECONDS):
                        rows += await self._exchange(texts[start : start + size])
                # uvloop raises the last of these for a pipe whose reader has died.
                except (OSError, ValueError, RuntimeError) as error:
                    await self.close()
                    raise ModelError(
                        f"The embedding model {_MODEL} cannot be downloaded or loaded. Let this "
                        "machine reach huggingface.co once, or set EMBEDDING_MODEL=none."
                    ) from error
        return unit_rows(rows)

    async def close(self) -> None:
        process, self._process, self._unread = self._process, None, 0
        if process:
            await end_child(process)

    async def _exchange(self, texts: Sequence[str]) -> list[Vectors]:
        if self._process and self._process.returncode is not None:
            await self.close()
        if self._process is None:
            self._process = await start_child(_WORKER, _MODEL, str(self._folder.absolute()))
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(f"{json.dumps(list(map(printable, texts)))}\n".encode())
        # A cancelled call leaves its reply in the pipe.
        self._unread += 1
        while self._unread:
            line = await process.stdout.readline()
            self._unread = max(0, self._unread - 1)
        return [np.frombuffer(bytes.fromhex(row), np.float32) for row in json.loads(line)]
