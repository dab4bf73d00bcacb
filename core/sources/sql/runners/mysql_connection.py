"""PyMySQL's connection, with the few things that it offers no public way to do."""

from typing import TYPE_CHECKING, Any

import pymysql

from core.sources.sql.runners.job import CONNECT_SECONDS

if TYPE_CHECKING:
    # The stubs leave out the private members that this class is about.
    _Base = Any
else:
    _Base = pymysql.Connection


class HugeRow(pymysql.DataError):
    pass


class MysqlConnection(_Base):  # type: ignore[misc]
    row_bytes: float = float("inf")

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self._packet_bytes = 0
        pinned = {
            # In some character sets a backslash can be half of a letter.
            "charset": "utf8mb4",
            # No flags: one of them would allow several statements in a query.
            "client_flag": 0,
            "local_infile": False,
            "connect_timeout": CONNECT_SECONDS,
            # The connect timeout ends with the TCP handshake, before the server has spoken.
            "read_timeout": CONNECT_SECONDS,
            "write_timeout": CONNECT_SECONDS,
        }
        super().__init__(**options | pinned)

    def wait_patiently(self) -> None:
        """From here on the watchdog keeps the time."""
        self._read_timeout = None

    def descriptor(self) -> int:
        line = self._sock
        if line is None:
            raise pymysql.InterfaceError
        return int(line.fileno())

    def abandon_result(self) -> None:
        """Otherwise the driver reads all remaining rows when the cursor is dropped."""
        if self._result is not None:
            self._result.unbuffered_active = False

    def _read_packet(self, *arguments: Any) -> Any:
        self._packet_bytes = 0
        return super()._read_packet(*arguments)

    def _read_bytes(self, count: int) -> Any:
        self._packet_bytes += count
        if self._packet_bytes > self.row_bytes:
            raise HugeRow
        return super()._read_bytes(count)
