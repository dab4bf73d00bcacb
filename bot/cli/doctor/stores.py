"""Where the bot keeps its own state: the home folder, the memory and the knowledge graph."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from bot.adapters.adapter import Diagnoses, Diagnosis
from bot.app.settings import Settings
from bot.app.wiring import embedded_graph, graph_addresses
from core.documents.store.graph import KnowledgeGraph, check_apart
from core.sources.bolt.address import BoltAddress
from core.types.errors import SettingsError, SourceUnavailable
from memory.file_store import FileStore
from memory.store import Store, try_writing

if TYPE_CHECKING:
    from memory.redis_store import RedisFacts

_LEAST_FREE_BYTES = 500_000_000


async def check_home(settings: Settings) -> Diagnoses:
    free = await asyncio.to_thread(_free_bytes, settings.home)
    if free < _LEAST_FREE_BYTES:
        yield Diagnosis(
            "warning",
            f"{settings.home} has only {free // 10**6} MB free. Make room, or set "
            "THREADQUERY_HOME to a folder on another disk.",
        )
    else:
        yield Diagnosis("ok", f"{settings.home} is writable, with {free / 10**9:,.1f} GB free.")


def _free_bytes(home: Path) -> int:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
        return shutil.disk_usage(home).free
    except OSError as error:
        raise SettingsError(
            f"{home} cannot be used as a folder: {error.strerror}. Let this user write there, or "
            "set THREADQUERY_HOME to another folder."
        ) from error


async def check_memory(settings: Settings) -> Diagnoses:
    if settings.redis_url is None:
        await _try_out(FileStore(settings.home / "memory.sqlite"))
        yield Diagnosis("ok", "They are in the home folder. To add workers, set REDIS_URL.")
        return
    from memory.redis_store import NO_CLUSTER, RedisStore, redis_facts

    facts = await redis_facts(settings.redis_url)
    if facts.is_cluster:
        yield Diagnosis("failed", NO_CLUSTER)
        return
    await _try_out(RedisStore(settings.redis_url))
    yield Diagnosis("ok", "Redis answers, and takes writes.")
    for finding in redis_findings(facts):
        yield finding


async def _try_out(store: Store) -> None:
    try:
        await try_writing(store)
    finally:
        await store.close()


def redis_findings(facts: "RedisFacts") -> Iterator[Diagnosis]:
    where = "Set this in redis.conf, or in your provider's console:"
    if facts.append_only:
        yield Diagnosis("ok", "Append-only persistence is on.")
    else:
        state = (
            "Redis does not tell whether append-only persistence is on. Without it,"
            if facts.append_only is None
            else "Append-only persistence is off, so"
        )
        loss = "a restart of Redis can lose waiting questions, schedules and verified questions."
        # A restart with only redis.conf changed would begin from an empty log.
        yield Diagnosis(
            "warning",
            f"{state} {loss} Switch it on in your provider's console, or while Redis runs:",
            ("CONFIG SET appendonly yes", "CONFIG REWRITE"),
        )
    if facts.eviction_policy == "noeviction":
        yield Diagnosis("ok", "No key is evicted when memory is full.")
    else:
        state = (
            f"The eviction policy {facts.eviction_policy} drops"
            if facts.eviction_policy
            else "Redis does not tell its eviction policy. Any other than noeviction drops"
        )
        yield Diagnosis(
            "warning",
            f"{state} keys without a word when memory is full. {where}",
            ("maxmemory-policy noeviction",),
        )


async def check_knowledge(settings: Settings) -> Diagnoses:
    if settings.knowledge_url:
        yield await _in_neo4j(BoltAddress.from_url(settings.knowledge_url), settings)
        return
    if settings.redis_url:
        yield Diagnosis(
            "warning",
            "REDIS_URL is set and KNOWLEDGE_URL is not, so a worker or replica with another "
            "home folder will refuse to start. Set KNOWLEDGE_URL to a Neo4j that "
            "they all reach, or keep every process on this machine with one THREADQUERY_HOME.",
        )
    yield await _embedded(settings)


async def _in_neo4j(address: BoltAddress, settings: Settings) -> Diagnosis:
    await check_apart(address, graph_addresses(settings))
    graph = KnowledgeGraph.in_neo4j(address)
    try:
        is_set_up = await graph.is_set_up()
    except SourceUnavailable as error:
        return Diagnosis("failed", f"{error} The setting is KNOWLEDGE_URL.")
    finally:
        await graph.close()
    return Diagnosis("ok", "Neo4j answers" + ("." if is_set_up else ", and has no documents yet."))


async def _embedded(settings: Settings) -> Diagnosis:
    if find_spec("arcadedb_embedded") is None:
        return Diagnosis(
            "warning",
            "The package arcadedb-embedded is not installed (there is none for Intel Macs), so "
            "documents cannot be ingested. Set KNOWLEDGE_URL to a Neo4j of the bot's own.",
        )
    async with AsyncExitStack() as stack:
        server = embedded_graph(settings)
        stack.push_async_callback(server.close)
        graph = KnowledgeGraph.embedded(server, "knowledge")
        stack.push_async_callback(graph.close)
        if await graph.is_set_up():
            return Diagnosis("ok", "The embedded graph answers.")
    return Diagnosis("note", "It is embedded, and has no documents yet. The first one starts it.")
