"""Connections to a graph over Bolt, and what to say when there is none."""

import logging

from neo4j import AsyncDriver, AsyncGraphDatabase, NotificationMinimumSeverity
from neo4j.exceptions import (
    AuthError,
    ConfigurationError,
    ConnectionAcquisitionTimeoutError,
    DatabaseUnavailable,
    DriverError,
    Neo4jError,
    ServiceUnavailable,
    SessionExpired,
)

from core.sources.bolt.address import BOLT_SCHEMES, BoltAddress
from core.types.errors import SourceUnavailable

# What the driver raises. While it connects, an address that does not resolve adds ValueError.
DRIVER_ERRORS = (Neo4jError, DriverError, OSError)
_CONNECT_SECONDS = 5
_LOGIN_CODES = (
    "Neo.ClientError.Security.Unauthorized",
    "Neo.ClientError.Security.AuthenticationRateLimit",
    "Neo.ClientError.Security.CredentialsExpired",
)


def open_driver(address: BoltAddress, *, connections: int = 4) -> AsyncDriver:
    """Connects on first use. Give `database=address.database` to each session."""
    if address.uri.partition("://")[0].lower() not in BOLT_SCHEMES:
        # The driver would try HTTP, where none of our limits has been tested.
        raise ConfigurationError("not a Bolt URL")
    # Each hint of the server would be logged with the whole query. Asking the server for none
    # fails before Neo4j 5.7.
    logging.getLogger("neo4j.notifications").disabled = True
    return AsyncGraphDatabase.driver(
        address.uri,
        auth=address.auth,
        max_connection_pool_size=connections,
        connection_timeout=_CONNECT_SECONDS,
        connection_acquisition_timeout=2 * _CONNECT_SECONDS,
        # A connection that sat in the pool may have been dropped by a restart or a firewall.
        liveness_check_timeout=30,
        # Managed transactions would otherwise retry a dead server for half a minute.
        max_transaction_retry_time=_CONNECT_SECONDS,
        warn_notification_severity=NotificationMinimumSeverity.OFF,
        telemetry_disabled=True,
    )


def unavailable(error: BaseException, what: str) -> SourceUnavailable | None:
    """The sentence for a failure of the connection, or None if a statement was at fault.

    `what` opens the sentence, as in "The source northwind". The driver's own text is left out,
    since it holds addresses and user names.
    """
    code = error.code if isinstance(error, Neo4jError) else None
    if isinstance(error, AuthError) or code in _LOGIN_CODES:
        cause = "rejected the user name or password. Check them in its settings."
    elif code == "Neo.ClientError.Database.DatabaseNotFound":
        cause = "has no database of the configured name. Check the name in its settings."
    elif isinstance(error, DatabaseUnavailable | ConnectionAcquisitionTimeoutError):
        cause = "is busy or still starting. Try again in a moment."
    elif isinstance(error, ConfigurationError | ValueError):
        cause = "cannot be used at its address. Check that it is a Bolt URL, such as neo4j://host."
    elif isinstance(error, ServiceUnavailable | SessionExpired | OSError):
        cause = "cannot be reached. Check that the database is running and its address is right."
    else:
        return None
    return SourceUnavailable(f"{what} {cause}")
