"""The store in Redis."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisError, ResponseError
from redis.exceptions import TimeoutError as RedisTimeout

from memory.store import StoreUnavailable

_NAMESPACE = "threadquery/"
_ORDER = "order"
_PATIENCE_SECONDS = 2
_REST_SECONDS = 5
_UNREACHABLE = "Redis cannot be reached. Check that it is running, and check REDIS_URL."
_CLAIM = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"

_INFO_SECONDS = 5
NO_CLUSTER = (
    "REDIS_URL points at a Redis Cluster, where the queue cannot work: it changes several keys in "
    "one transaction. Use a Redis with cluster mode disabled."
)


class RedisStore:
    """The `Store` that processes on several machines can share."""

    def __init__(self, url: str) -> None:
        pool = BlockingConnectionPool.from_url(
            url,
            decode_responses=True,
            socket_connect_timeout=_PATIENCE_SECONDS,
            socket_timeout=_PATIENCE_SECONDS,
            # One retry replaces a connection that a restart of Redis left stale.
            retry=Retry(NoBackoff(), 1),
        )
        self._redis = Redis.from_pool(pool)
        self._hung_until = 0.0

    async def get(self, key: str) -> str | None:
        with self._translated_errors():
            value = await self._redis.get(_NAMESPACE + key)
        return None if value is None else str(value)

    async def put(self, key: str, value: str, seconds: float) -> None:
        with self._translated_errors():
            await self._redis.set(_NAMESPACE + key, value, px=_milliseconds(seconds))

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        steps = self._redis.pipeline()
        steps.set(_NAMESPACE + key, 0, px=_milliseconds(seconds), nx=True)
        steps.incr(_NAMESPACE + key, amount)
        with self._translated_errors():
            return int((await steps.execute())[-1])

    async def claim(self, key: str, holder: str, seconds: float) -> bool:
        with self._translated_errors():
            lifetime = _milliseconds(seconds)
            return bool(await self._redis.eval(_CLAIM, 1, _NAMESPACE + key, holder, lifetime))

    async def release(self, key: str, holder: str) -> None:
        with self._translated_errors():
            await self._redis.eval(_RELEASE, 1, _NAMESPACE + key, holder)

    async def append(self, key: str, value: str, keep: int, seconds: float) -> None:
        steps = self._redis.pipeline()
        steps.rpush(_NAMESPACE + key, value)
        steps.ltrim(_NAMESPACE + key, -keep, -1)
        steps.pexpire(_NAMESPACE + key, _milliseconds(seconds))
        with self._translated_errors():
            await steps.execute()

    async def items(self, key: str) -> list[str]:
        with self._translated_errors():
            return [str(item) for item in await self._redis.lrange(_NAMESPACE + key, 0, -1)]

    async def put_field(self, key: str, name: str, value: str) -> None:
        with self._translated_errors():
            await self._redis.hset(_NAMESPACE + key, name, value)

    async def add_to_fields(self, key: str, amounts: Mapping[str, int]) -> None:
        steps = self._redis.pipeline()
        for name, amount in amounts.items():
            steps.hincrby(_NAMESPACE + key, name, amount)
        with self._translated_errors():
            await steps.execute()

    async def field(self, key: str, name: str) -> str | None:
        with self._translated_errors():
            value = await self._redis.hget(_NAMESPACE + key, name)
        return None if value is None else str(value)

    async def fields(self, key: str) -> dict[str, str]:
        with self._translated_errors():
            found = await self._redis.hgetall(_NAMESPACE + key)
        return {str(name): str(value) for name, value in found.items()}

    async def delete_field(self, key: str, name: str) -> None:
        with self._translated_errors():
            await self._redis.hdel(_NAMESPACE + key, name)

    async def enqueue(self, key: str, fields: Mapping[str, str]) -> None:
        steps = self._redis.pipeline()
        for name, value in fields.items():
            steps.hsetnx(_NAMESPACE + key, name, value)
        steps.rpush(_NAMESPACE + key + _ORDER, *fields)
        with self._translated_errors():
            await steps.execute()

    async def queued(self, key: str) -> list[str]:
        return list(dict.fromkeys(await self.items(key + _ORDER)))

    async def dequeue(self, key: str, name: str) -> None:
        steps = self._redis.pipeline()
        steps.hdel(_NAMESPACE + key, name)
        steps.lrem(_NAMESPACE + key + _ORDER, 0, name)
        with self._translated_errors():
            await steps.execute()

    async def delete_under(self, prefix: str) -> None:
        with self._translated_errors():
            async for found in self._redis.scan_iter(f"{_NAMESPACE}{prefix}*", count=1000):
                await self._redis.unlink(found)

    async def close(self) -> None:
        await self._redis.aclose()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        if time.monotonic() < self._hung_until:
            raise StoreUnavailable(_UNREACHABLE)
        try:
            yield
        except AuthenticationError as error:
            raise StoreUnavailable(
                "Redis rejects the password. Correct it in REDIS_URL."
            ) from error
        except ResponseError as error:
            cause = str(error).rpartition("caused error: ")[2]
            raise StoreUnavailable(
                f"Redis refused a command ({cause}). Check that server."
            ) from error
        except RedisError as error:
            if isinstance(error, RedisTimeout):
                # A run makes several calls, and should not wait out each of them.
                self._hung_until = time.monotonic() + _REST_SECONDS
            raise StoreUnavailable(_UNREACHABLE) from error


def _milliseconds(seconds: float) -> int:
    return ceil(seconds * 1000)


@dataclass(frozen=True, kw_only=True)
class RedisFacts:
    """Each is None if the server does not tell."""

    append_only: bool | None
    eviction_policy: str | None
    is_cluster: bool | None = None


async def redis_facts(url: str) -> RedisFacts:
    """From INFO, because managed servers forbid CONFIG."""
    try:
        async with Redis.from_url(
            url, socket_connect_timeout=_INFO_SECONDS, socket_timeout=_INFO_SECONDS
        ) as redis:
            told = await redis.info()
    except RedisError:
        told = {}
    return RedisFacts(
        append_only=bool(told["aof_enabled"]) if "aof_enabled" in told else None,
        eviction_policy=told.get("maxmemory_policy"),
        is_cluster=bool(told["cluster_enabled"]) if "cluster_enabled" in told else None,
    )
