"""Embeddings from a small model on this machine.

It runs in a child process, because a thread in the middle of a download cannot be stopped, and
would keep a finished command from exiting.
"""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from core.errors import ModelError
from core.models.embeddings import Vectors, unit_rows
from core.text import printable

_MODEL = "Xenova/all-MiniLM-L6-v2"
_WORKER = Path(__file__).with_name("embeddings_worker.py")
_BATCH = 32
# A question waits for the batch in hand, so that is kept to a twentieth of a second or so.
_BATCH_CHARACTERS = 1_000
_LINE_BYTES = 2**22
# Long enough for the first download on a slow line.
_STALLED_SECONDS = 600


class LocalEmbedder:
    """`folder` keeps the model, which is downloaded on first use."""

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
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _exchange(self, texts: Sequence[str]) -> list[Vectors]:
        if self._process and self._process.returncode is not None:
            await self.close()
        process = self._process = self._process or await self._start()
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(f"{json.dumps(list(map(printable, texts)))}\n".encode())
        # A cancelled call leaves its reply in the pipe.
        self._unread += 1
        while self._unread:
            line = await process.stdout.readline()
            self._unread = max(0, self._unread - 1)
        return [np.frombuffer(bytes.fromhex(row), np.float32) for row in json.loads(line)]

    async def _start(self) -> Process:
        # -P keeps the worker's folder and the current one off its import path.
        command = (sys.executable, "-P", _WORKER, _MODEL, self._folder)
        # In a session of its own, Ctrl-C leaves it to the answers that are still to be finished.
        return await asyncio.create_subprocess_exec(
            *command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            limit=_LINE_BYTES,
            start_new_session=True,
        )
