"""What differs between Neo4j and the embedded graph: how indexes are made, and named."""

from typing import Protocol

from core.graphs.embedded import EmbeddedGraph
from core.knowledge.store.connection import Connection


class Engine(Protocol):
    passage_words: str
    entity_words: str
    passage_vectors: str

    def cosine(self, similarity: float) -> float:
        """From the value of `vector.similarity.cosine`."""

    def may_hold_data(self) -> bool:
        """False if there is no need to start a server to see that there is none."""

    async def create_word_indexes(self) -> None: ...

    async def create_vector_index(self, dimensions: int) -> None: ...

    async def drop_vector_index(self) -> None: ...


class Neo4jEngine:
    passage_words = "passage_words"
    entity_words = "entity_words"
    passage_vectors = "passage_vectors"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def cosine(self, similarity: float) -> float:
        return 2 * similarity - 1

    def may_hold_data(self) -> bool:
        return True

    async def create_word_indexes(self) -> None:
        await self._connection.define(
            "CREATE FULLTEXT INDEX passage_words IF NOT EXISTS FOR (p:Passage) ON EACH [p.terms]"
        )
        await self._connection.define(
            "CREATE FULLTEXT INDEX entity_words IF NOT EXISTS FOR (e:Entity) ON EACH [e.terms]"
        )
        await self._connection.define("CALL db.awaitIndexes()")

    async def create_vector_index(self, dimensions: int) -> None:
        await self._connection.write(
            """CREATE VECTOR INDEX passage_vectors IF NOT EXISTS FOR (p:Passage) ON p.vector
            OPTIONS {indexConfig: {
                `vector.dimensions`: $dimensions, `vector.similarity_function`: 'cosine'}}""",
            dimensions=dimensions,
        )
        await self._connection.define("CALL db.awaitIndexes()")

    async def drop_vector_index(self) -> None:
        await self._connection.define("DROP INDEX passage_vectors IF EXISTS")


class EmbeddedEngine:
    """Its Cypher cannot make these indexes, and its own SQL can."""

    passage_words = "Passage[terms]"
    entity_words = "Entity[terms]"
    passage_vectors = "Passage[vector]"

    def __init__(self, graph: EmbeddedGraph, database: str) -> None:
        self._graph = graph
        self._database = database

    def cosine(self, similarity: float) -> float:
        return similarity

    def may_hold_data(self) -> bool:
        return self._graph.has_database(self._database)

    async def create_word_indexes(self) -> None:
        await self._graph.define(
            self._database,
            "CREATE PROPERTY Passage.terms IF NOT EXISTS STRING",
            "CREATE PROPERTY Entity.terms IF NOT EXISTS STRING",
            "CREATE INDEX IF NOT EXISTS ON Passage (terms) FULL_TEXT",
            "CREATE INDEX IF NOT EXISTS ON Entity (terms) FULL_TEXT",
        )

    async def create_vector_index(self, dimensions: int) -> None:
        await self._graph.define(
            self._database,
            "CREATE PROPERTY Passage.vector IF NOT EXISTS ARRAY_OF_FLOATS",
            "CREATE INDEX IF NOT EXISTS ON Passage (vector) LSM_VECTOR "
            f'METADATA {{"dimensions": {dimensions:d}, "similarity": "COSINE"}}',
        )

    async def drop_vector_index(self) -> None:
        await self._graph.define(self._database, "DROP INDEX `Passage[vector]` IF EXISTS")
