"""What running a statement on MySQL and on PostgreSQL have in common."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from sqlalchemy import URL, PoolProxiedConnection, QueuePool

from core.sources.sql.runners.job import CONNECT_SECONDS, Failures, QueryJob
from core.types.errors import ThreadqueryError
from core.types.options import Limits

Connection = TypeVar("Connection")
# Firewalls silently drop connections that have been idle for some minutes.
_RECYCLE_SECONDS = 240


class ServerRunner(ABC, Generic[Connection]):
    """A pool of connections to a server, each used for one read-only transaction at a time."""

    driver_error: type[Exception]

    def __init__(self, url: URL, limits: Limits, failures: Failures) -> None:
        self._failures = failures
        connect: Callable[[], Any] = self._connector(url)
        self._pool = QueuePool(
            # The pool would pass its own record to a function that takes arguments.
            lambda: connect(),
            pool_size=limits.connections,
            max_overflow=0,
            recycle=_RECYCLE_SECONDS,
            use_lifo=True,
            reset_on_return=None,
        )

    def run(self, job: QueryJob) -> None:
        pooled = self._begun(job)
        connection: Any = pooled.driver_connection
        reusable = False
        try:
            with job.watched(partial(self._interrupt, connection), job.seconds):
                try:
                    self._read(connection, job)
                    # An interrupted function can return a value as if it had finished.
                    if job.overdue:
                        raise self._failures.timeout(job)
                except self.driver_error as error:
                    if job.overdue:
                        raise self._failures.timeout(job) from None
                    raise self._explain(error, job) from None
                finally:
                    with suppress(self.driver_error):
                        connection.rollback()
                        reusable = True
        finally:
            if job.stopped or not reusable:
                pooled.invalidate()
            pooled.close()

    def close(self) -> None:
        self._pool.dispose()

    def _begun(self, job: QueryJob) -> PoolProxiedConnection:
        """A connection in a read-only transaction. Those that a restart killed are passed over."""
        for _ in range(self._pool.checkedin() + 1):
            pooled = self._checkout()
            connection: Any = pooled.driver_connection
            try:
                with job.watched(partial(self._hang_up, connection), CONNECT_SECONDS):
                    self._begin(connection, job)
                if not job.stopped:
                    return pooled
            except self.driver_error as error:
                failure = self._explain_connecting(error)
            except ThreadqueryError:
                pooled.invalidate()
                raise
            pooled.invalidate()
            if job.stopped:
                raise (
                    self._failures.timeout(job)
                    if job.cancelled
                    else self._failures.no_transaction()
                )
        raise failure

    def _checkout(self) -> PoolProxiedConnection:
        try:
            return self._pool.connect()
        except self.driver_error as error:
            raise self._explain_connecting(error) from None
        # The driver checks the values of its own options only now.
        except (TypeError, ValueError, OSError):
            raise self._failures.bad_options() from None

    def _interrupt(self, connection: Connection) -> None:
        """Closing the connection alone would leave the statement running on the server."""
        with suppress(self.driver_error):
            self._cancel(connection)
        self._hang_up(connection)

    def _hang_up(self, connection: Connection) -> None:
        """Wakes the thread that is waiting on the connection, whatever state the server is in."""
        with suppress(OSError, self.driver_error):
            line = socket.socket(fileno=self._descriptor(connection))
            try:
                line.shutdown(socket.SHUT_RDWR)
            finally:
                line.detach()

    @abstractmethod
    def _connector(self, url: URL) -> Callable[[], Connection]:
        """Read the URL's options once, and give what opens a connection with them."""

    @abstractmethod
    def _begin(self, connection: Connection, job: QueryJob) -> None:
        """Pin the session's modes and deadline, and open a read-only transaction."""

    @abstractmethod
    def _read(self, connection: Connection, job: QueryJob) -> None:
        """Fill the job. If rows are left unread, stop the statement or hang up."""

    @abstractmethod
    def _cancel(self, connection: Connection) -> None: ...

    @abstractmethod
    def _descriptor(self, connection: Connection) -> int: ...

    @abstractmethod
    def _explain(self, error: Exception, job: QueryJob) -> ThreadqueryError: ...

    @abstractmethod
    def _explain_connecting(self, error: BaseException) -> ThreadqueryError: ...
