"""The narrow interface that Redis and the local file both offer."""

from collections.abc import Mapping
from typing import Protocol
from urllib.parse import quote

FOREVER = 100 * 365 * 24 * 3600


class StoreUnavailable(Exception):
    """The message gives the cause and the next step, and holds no credential."""


def key(*parts: str) -> str:
    """Join parts so that no key is the prefix of another's, whatever the parts hold."""
    return "".join(f"{quote(part, safe='', errors='replace')}/" for part in parts)


class Store(Protocol):
    """Text under keys. An entry expires `seconds` after it is written; a field stays."""

    async def get(self, key: str) -> str | None: ...

    async def put(self, key: str, value: str, seconds: float) -> None: ...

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        """Add atomically, and return the total. The expiry runs from the first call."""

    async def claim(self, key: str, holder: str, seconds: float) -> bool:
        """Take or renew a lease, atomically. False while another holder has it."""

    async def release(self, key: str, holder: str) -> None:
        """End a lease, unless another holder has it by now."""

    async def append(self, key: str, value: str, keep: int, seconds: float) -> None:
        """Add to a list, and drop all but its last `keep` items."""

    async def items(self, key: str) -> list[str]:
        """A list's items, oldest first."""

    async def put_field(self, key: str, name: str, value: str) -> None: ...

    async def add_to_fields(self, key: str, amounts: Mapping[str, int]) -> None:
        """Add to each of these fields, atomically. One that is not there counts as 0."""

    async def field(self, key: str, name: str) -> str | None: ...

    async def fields(self, key: str) -> dict[str, str]: ...

    async def delete_field(self, key: str, name: str) -> None: ...

    async def enqueue(self, key: str, fields: Mapping[str, str]) -> None:
        """Add fields that keep their order. One that is there already stays as it is."""

    async def queued(self, key: str) -> list[str]:
        """The names of those fields, oldest first."""

    async def dequeue(self, key: str, name: str) -> None: ...

    async def delete_under(self, prefix: str) -> None: ...

    async def close(self) -> None: ...


async def try_writing(store: Store) -> None:
    """Raises `StoreUnavailable`. A store that is full or read-only would still answer a read."""
    await store.put(key("ping"), "1", 60)
