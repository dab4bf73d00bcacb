"""Finds tables by what a question means, where it uses other words than the schema does."""

import asyncio
import base64
import hashlib
import time
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from pydantic import BaseModel

from core.grounding.audience_index import QuestionMatches
from core.grounding.cache import BackgroundTask, StoredCache
from core.grounding.lexicon import Clue
from core.models.embeddings import Embedder, Vectors
from core.types.errors import ModelError
from core.types.schema import Schema, TableSchema
from core.types.words import words
from memory.store import Store, key

_BATCH = 16
_TEXT_CHARACTERS = 400
_VECTORS_KEPT = 10_000
_ASKED_KEPT = 500
_QUESTION_SECONDS = 2
_RETRY_SECONDS = 300
_WORDS_EMBEDDED = 8
_CLOSEST = 12
# Likeness is measured from the average table (0) to a perfect match (1), because models differ in
# how alike they find unrelated texts.
_SYNONYM_LIKENESS = 0.38
_SYNONYM_STRENGTH = 0.55
_CLOSENESS_BONUS = 0.5


class _SavedVectors(BaseModel):
    model: str
    vectors: dict[str, str]


class TableTexts:
    """What is embedded of one audience's schema: names and descriptions, and never a value."""

    def __init__(self, schema: Schema) -> None:
        self.tables = schema.tables
        self.texts = [*map(_name, self.tables), *map(_summary, self.tables)]
        self.vectors: Vectors | None = None
        self.asked: LRUCache[str, Vectors] = LRUCache(_ASKED_KEPT)
        """Words recur, and routing grounds a question before the analyst does."""


class TableEmbeddings:
    """Finds tables by what a question means, where it uses other words than their names."""

    def __init__(self, embedder: Embedder, store: Store | None, source: str, patience: float):
        self.work = BackgroundTask()
        self._embedder = embedder
        self._patience = patience
        self._cache = StoredCache(store, key("table-vectors", source), _SavedVectors)
        self._vectors: dict[str, Vectors] = {}
        self._started = False
        self._unsaved = False
        self._failure = ""
        self._retry_at = 0.0

    def notices(self, texts: TableTexts) -> list[str]:
        is_loading = texts.tables and texts.vectors is None
        cause = self._failure or ("The embedding model is still loading." if is_loading else "")
        return [f"{cause} I chose the tables by words and values alone."] if cause else []

    def refresh(self, texts: TableTexts) -> None:
        is_due = texts.vectors is None and time.monotonic() >= self._retry_at
        if is_due and texts.tables and not self.work.is_running:
            self.work.start(self._fill(texts), 0 if self._failure else self._patience)

    async def of_question(self, question: str, texts: TableTexts) -> Vectors | None:
        """Apart from its words, since one batch would pad each to the length of the question."""
        if texts.vectors is None or time.monotonic() < self._retry_at:
            return None
        vectors = await self._embedded([question], texts)
        return vectors[0] if vectors else None

    async def add_to(self, evidence: QuestionMatches, whole: Vectors, texts: TableTexts) -> None:
        unexplained = [m for m in evidence.words.values() if m.is_telling and m.strength < 1][
            :_WORDS_EMBEDDED
        ]
        asked = await self._embedded([mention.typed for mention in unexplained], texts)
        if asked is None or texts.vectors is None:
            return
        self._failure = ""
        names, summaries = np.split(texts.vectors, 2)
        for mention, vector in zip(unexplained, asked, strict=True):
            for table, likeness in _closest(names, vector, texts.tables):
                if likeness >= _SYNONYM_LIKENESS and table.kind != "view":
                    reason = f'its name is close in meaning to "{mention.typed}"'
                    strength = _SYNONYM_STRENGTH * min(1, likeness + _SYNONYM_LIKENESS)
                    mention.add(table.name, Clue(strength, reason))
        evidence.closeness = {
            table.name: _CLOSENESS_BONUS * likeness
            for table, likeness in _closest(summaries, whole, texts.tables)
            if table.kind != "view"
        }

    async def close(self) -> None:
        await self.work.stop()
        await self._save()

    async def _embedded(self, asked: list[str], texts: TableTexts) -> list[Vectors] | None:
        known = {text: texts.asked[text] for text in asked if text in texts.asked}
        if missing := [text for text in asked if text not in known]:
            try:
                async with asyncio.timeout(_QUESTION_SECONDS):
                    known |= zip(missing, await self._embedder.embed(missing), strict=True)
            except TimeoutError:
                return None
            except ModelError as error:
                self._fail(error)
                return None
            texts.asked.update(known)
        return [known[text] for text in asked]

    async def _fill(self, texts: TableTexts) -> None:
        try:
            if not self._started:
                # This also loads the model, which a question must not wait for later.
                (sample,) = await self._embedder.embed(["table"])
                await self._load(len(sample))
                self._started = True
            digests = {text: hashlib.sha256(text.encode()).hexdigest()[:24] for text in texts.texts}
            # A batch is padded to its longest text.
            missing = sorted((t for t in digests if digests[t] not in self._vectors), key=len)
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                vectors = await self._embedder.embed(batch)
                self._vectors |= zip(map(digests.__getitem__, batch), vectors, strict=True)
                self._unsaved = True
        except ModelError as error:
            self._fail(error)
        else:
            texts.vectors = np.stack([self._vectors[digests[text]] for text in texts.texts])
            self._failure = ""
        await self._save()

    def _fail(self, error: ModelError) -> None:
        self._failure, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS

    async def _load(self, dimensions: int) -> None:
        saved = await self._cache.load()
        if saved and saved.model == self._embedder.name:
            for digest, text in saved.vectors.items():
                vector = np.frombuffer(base64.b64decode(text), np.float16).astype(np.float32)
                if len(vector) == dimensions:
                    self._vectors[digest] = vector

    async def _save(self) -> None:
        if self._unsaved:
            vectors = {
                digest: base64.b64encode(vector.astype(np.float16).tobytes()).decode()
                for digest, vector in list(self._vectors.items())[-_VECTORS_KEPT:]
            }
            saved = _SavedVectors(model=self._embedder.name, vectors=vectors)
            self._unsaved = not await self._cache.save(saved)


def _closest(
    known: Vectors, vector: Vectors, tables: Sequence[TableSchema]
) -> list[tuple[TableSchema, float]]:
    cosines = np.einsum("ij,j->i", known, vector)
    mean = cosines.mean()
    likeness = (cosines - mean) / max(1 - mean, 1e-6)
    best = np.argsort(-likeness, kind="stable")[:_CLOSEST]
    return [(tables[index], float(likeness[index])) for index in best if likeness[index] > 0]


def _name(table: TableSchema) -> str:
    return " ".join(words(table.bare_name)) or table.name


def _summary(table: TableSchema) -> str:
    columns = ", ".join(" ".join(words(column.name)) for column in table.columns)
    return f"{_name(table)}: {table.comment} {columns}"[:_TEXT_CHARACTERS]
