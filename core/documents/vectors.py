"""Embedding for the knowledge graph, never with a model other than the one it was indexed with."""

import asyncio
from collections.abc import Sequence

import numpy as np

from core.documents.store.documents import all_documents
from core.documents.store.graph import CHANGING, KnowledgeGraph, VectorModel
from core.models.embeddings import Embedder, Vectors
from core.types.errors import ModelError

_NO_EMBEDDER = "Embeddings are off (EMBEDDING_MODEL=none)."
# Models differ in how alike they find texts that have nothing in common.
_UNRELATED = (
    "The ferry leaves the harbour twice a day in winter.",
    "How do I reset the password of a locked account?",
    "Invoices are payable within thirty days.",
    "Mitochondria turn sugar into energy for the cell.",
    "Who scored the winning goal?",
)


class GraphEmbedder:
    """Its methods raise `ModelError` with the reason why there can be no vectors."""

    def __init__(self, graph: KnowledgeGraph, embedder: Embedder | None) -> None:
        self._graph = graph
        self._embedder = embedder
        self._measured: VectorModel | None = None
        self._starting = asyncio.Lock()

    @property
    def model_name(self) -> str:
        return self._embedder.name if self._embedder else ""

    async def can_write(self) -> bool:
        try:
            await self.for_writing()
        except ModelError:
            return False
        return True

    async def for_writing(self, *, start_anew: bool = False) -> VectorModel:
        """A new model is taken up if `start_anew`, or if no document would lose its vectors."""
        current = await self.current()
        async with self._starting:
            stored = await self._graph.vector_model()
            if stored is None:
                await self._graph.start_vectors(current)
                stored = await self._graph.vector_model()
            if stored and not _is_same(stored, current):
                documents = await all_documents(self._graph)
                is_needed = any(each.model and each.kind != "records" for each in documents)
                if not start_anew and (is_needed or stored.name == CHANGING):
                    raise _changed(stored, current)
                await self._graph.change_vectors(current)
        return current

    async def for_search(self, text: str) -> tuple[VectorModel, list[float]]:
        (vector,) = await self.embed([text])
        stored = await self._graph.vector_model()
        if stored is None:
            raise ModelError("No document has vectors yet. An admin can run docs reindex.")
        if not _is_same(stored, current := VectorModel(self.model_name, len(vector), 0)):
            raise _changed(stored, current)
        return stored, vector.tolist()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if self._embedder is None:
            raise ModelError(_NO_EMBEDDER)
        return await self._embedder.embed(texts)

    async def current(self) -> VectorModel:
        if self._measured is None:
            vectors = await self.embed(_UNRELATED)
            cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), k=1)]
            floor = float(np.clip(cosines.mean(), 0, 0.9))
            self._measured = VectorModel(self.model_name, vectors.shape[1], floor)
        return self._measured


def _is_same(one: VectorModel, other: VectorModel) -> bool:
    return (one.name, one.dimensions) == (other.name, other.dimensions)


def _changed(stored: VectorModel, current: VectorModel) -> ModelError:
    if stored.name == CHANGING:
        return ModelError("A reindex is under way. If it was cut short, run docs reindex again.")
    return ModelError(
        f"The embedding model has changed, from {stored.name} ({stored.dimensions} numbers) to "
        f"{current.name} ({current.dimensions}). An admin can run docs reindex."
    )
