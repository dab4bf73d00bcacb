"""The bot's own graphs."""

import asyncio
from dataclasses import dataclass, field

from core.knowledge.library import Library


@dataclass(frozen=True)
class Knowledge:
    documents: Library
    records: Library
    """In Neo4j, the same as `documents`. Embedded it is apart, so that a question can tell that
    there are no documents without starting the server."""
    indexing_records: asyncio.Lock = field(default_factory=asyncio.Lock)
