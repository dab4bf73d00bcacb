"""The knowledge graph is never a source: a source's queries could read every channel's part."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from core.errors import SettingsError
from core.graphs.address import BoltAddress
from core.graphs.driver import DRIVER_ERRORS, open_driver

_ASKING_SECONDS = 5


async def check_apart(store: BoltAddress, sources: Mapping[str, BoltAddress]) -> None:
    """By address and, since one server can have many, by the id that each database reports."""
    same = [name for name, source in sources.items() if _location(source) == _location(store)]
    if sources and not same:
        own, *others = await asyncio.gather(*map(_identity, [store, *sources.values()]))
        same = [name for name, other in zip(sources, others, strict=True) if own and other == own]
    if same:
        raise SettingsError(
            f"KNOWLEDGE_URL is the same database as the source {same[0]}. I write documents "
            "there, and sources stay read-only. Name another database, or unset it."
        )


def _location(address: BoltAddress) -> tuple[str, int, str]:
    parts = urlsplit(address.uri)
    host = (parts.hostname or "").rstrip(".")
    with suppress(ValueError):
        host = "localhost" if ip_address(host).is_loopback else host
    return host, parts.port or 7687, (address.database or "neo4j").casefold()


async def _identity(address: BoltAddress) -> str | None:
    """None for a server that is down, which must not keep the rest from starting."""
    with suppress(*DRIVER_ERRORS, ValueError):
        async with (
            asyncio.timeout(_ASKING_SECONDS),
            open_driver(address) as driver,
            driver.session(database=address.database) as session,
        ):
            return str(await (await session.run("CALL db.info() YIELD id RETURN id")).value())
    return None
