"""A cap on the size of one row, which the driver would otherwise buffer whole, however large.

The driver has no setting for this, so this module alone reaches into its connection.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from neo4j import AsyncTransaction


class MessageTooLarge(Exception):
    """The connection is in the middle of a message, and must be dropped."""


class _CappedSocket:
    def __init__(self, inbox: Any, limit: int) -> None:
        self._socket, self._buffer, self._limit = inbox._socket, inbox._buffer, limit

    async def recv_into(self, view: memoryview, size: int) -> Any:
        if self._buffer.used > self._limit:
            raise MessageTooLarge
        return await self._socket.recv_into(view, size)


@contextmanager
def capped_messages(transaction: AsyncTransaction, limit: int) -> Iterator[None]:
    inbox = transaction._connection.inbox
    socket = inbox._socket
    inbox._socket = _CappedSocket(inbox, limit)
    try:
        yield
    finally:
        inbox._socket = socket
