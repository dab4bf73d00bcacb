"""Docket's worker, made to carry on through an outage of Redis."""

import asyncio
from contextlib import suppress

from docket import Worker
from docket._redis import RedisClient, redis_is_unavailable
from docket._worker_session import _ProcessingSession
from redis.exceptions import RedisError


class PatientWorker(Worker):
    """Docket's own takes no new work after an outage until its longest task has ended."""

    async def _poll(self, redis: RedisClient, session: _ProcessingSession, forever: bool) -> None:
        while True:
            try:
                return await super()._poll(redis, session, forever)
            except (RedisError, BaseExceptionGroup) as error:
                if not redis_is_unavailable(error):
                    raise
            await self._stop_heartbeat()
            await self._rejoin(redis)
            session.draining.clear()

    async def _cancellation_listener(self) -> None:
        """We cancel no task. In memory, a listener is sent every message, and falls behind."""
        if self._processing_session:
            self._processing_session.cancellation_ready.set()

    async def _rejoin(self, redis: RedisClient) -> None:
        """Every lease looks stale by now, so nobody may take over until the living have renewed."""
        grace = round(self.redelivery_timeout.total_seconds() * 1000)
        while True:
            await asyncio.sleep(self.reconnection_delay.total_seconds())
            with suppress(RedisError):
                await redis.set(self.docket.redelivery_sweep_key, "outage", px=grace)
                return
