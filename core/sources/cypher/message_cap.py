"""A cap on the size of one row, which the driver would otherwise buffer whole, however large.

The driver has no setting for this, so this module alone reaches into its connection.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

from neo4j import AsyncTransaction

# The driver waits on the event loop twice for each row, which takes longer than all else. Only
# so much is read ahead that other tasks still get their turn.
_AHEAD_BYTES = 8192


class MessageTooLarge(Exception):
    """The connection is in the middle of a message, and must be dropped."""


class _CappedSocket:
    def __init__(self, inbox: Any, limit: float) -> None:
        self._socket, self._buffer, self.limit = inbox._socket, inbox._buffer, limit
        self.ahead = memoryview(b"")

    async def recv_into(self, view: memoryview, size: int) -> int:
        if self._buffer.used > self.limit:
            raise MessageTooLarge
        if not self.ahead:
            space = memoryview(bytearray(max(size, _AHEAD_BYTES)))
            self.ahead = space[: await self._socket.recv_into(space, len(space))]
        data, self.ahead = self.ahead[:size], self.ahead[size:]
        view[: len(data)] = data
        return len(data)


@contextmanager
def capped_messages(transaction: AsyncTransaction, limit: int) -> Iterator[None]:
    inbox = transaction._connection.inbox
    socket = inbox._socket
    inbox._socket = capped = _CappedSocket(inbox, limit)
    try:
        yield
    finally:
        capped.limit = inf
        # What was read ahead must still reach the driver.
        if not capped.ahead:
            inbox._socket = socket
