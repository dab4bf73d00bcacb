"""Text as vectors, whichever model makes them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Embedder(Protocol):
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
