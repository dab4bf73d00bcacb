"""What a Redis server says of how safely it keeps its data."""

from dataclasses import dataclass

from redis.asyncio import Redis
from redis.exceptions import RedisError

_PATIENCE_SECONDS = 5
NO_CLUSTER = (
    "REDIS_URL points at a Redis Cluster, where the queue cannot work: it changes several keys in "
    "one transaction. Use a Redis with cluster mode disabled."
)


@dataclass(frozen=True, kw_only=True)
class RedisFacts:
    """Each is None if the server does not tell."""

    version: tuple[int, ...] | None
    append_only: bool | None
    eviction_policy: str | None
    is_cluster: bool | None = None


async def redis_facts(url: str) -> RedisFacts:
    """From INFO, because managed servers forbid CONFIG."""
    try:
        async with Redis.from_url(
            url, socket_connect_timeout=_PATIENCE_SECONDS, socket_timeout=_PATIENCE_SECONDS
        ) as redis:
            told = await redis.info()
    except RedisError:
        told = {}
    numbers = str(told.get("redis_version", "")).split(".")
    return RedisFacts(
        version=tuple(int(number) for number in numbers if number.isdecimal()) or None,
        append_only=bool(told["aof_enabled"]) if "aof_enabled" in told else None,
        eviction_policy=told.get("maxmemory_policy"),
        is_cluster=bool(told["cluster_enabled"]) if "cluster_enabled" in told else None,
    )
