"""The store in a SQLite file, which several processes on one machine can share."""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from memory.store import StoreUnavailable

T = TypeVar("T")

_SWEEP_SECONDS = 1
_LAYOUT = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS entry (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires REAL NOT NULL);
CREATE INDEX IF NOT EXISTS entry_by_expiry ON entry (expires);
CREATE TABLE IF NOT EXISTS item (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, value TEXT NOT NULL, expires REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS item_by_key ON item (key, id);
CREATE INDEX IF NOT EXISTS item_by_expiry ON item (expires);
CREATE TABLE IF NOT EXISTS field (
    key TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (key, name)
);
"""


class FileStore:
    """The `Store` that is used without REDIS_URL."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._swept_at = 0.0
        # A connection belongs to the thread that opened it.
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="store")
        self._waiting: deque[tuple[Callable[[sqlite3.Connection], Any], Future[Any]]] = deque()

    async def get(self, key: str) -> str | None:
        values = await self._read("SELECT value FROM entry WHERE key = ? AND expires > ?", key)
        return values[0] if values else None

    async def put(self, key: str, value: str, seconds: float) -> None:
        row = (key, value, time.time() + seconds)
        await self._write(lambda db: db.execute("REPLACE INTO entry VALUES (?, ?, ?)", row).close())

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        def increment(db: sqlite3.Connection) -> int:
            db.execute("DELETE FROM entry WHERE key = ? AND expires <= ?", (key, time.time()))
            db.execute(
                "INSERT INTO entry VALUES (:key, :amount, :expires)"
                " ON CONFLICT (key) DO UPDATE SET value = value + :amount",
                {"key": key, "amount": amount, "expires": time.time() + seconds},
            )
            return int(db.execute("SELECT value FROM entry WHERE key = ?", (key,)).fetchone()[0])

        return await self._write(increment)

    async def claim(self, key: str, holder: str, seconds: float) -> bool:
        def upsert(db: sqlite3.Connection) -> bool:
            changed = db.execute(
                "INSERT INTO entry VALUES (:key, :holder, :now + :seconds) ON CONFLICT (key)"
                " DO UPDATE SET value = :holder, expires = :now + :seconds"
                " WHERE value = :holder OR expires <= :now",
                {"key": key, "holder": holder, "now": time.time(), "seconds": seconds},
            )
            return changed.rowcount == 1

        return await self._write(upsert)

    async def release(self, key: str, holder: str) -> None:
        delete = "DELETE FROM entry WHERE key = ? AND value = ?"
        await self._write(lambda db: db.execute(delete, (key, holder)).close())

    async def append(self, key: str, value: str, keep: int, seconds: float) -> None:
        def add_and_trim(db: sqlite3.Connection) -> None:
            db.execute(
                "INSERT INTO item VALUES (NULL, ?, ?, ?)", (key, value, time.time() + seconds)
            )
            db.execute(
                "DELETE FROM item WHERE id IN"
                " (SELECT id FROM item WHERE key = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (key, keep),
            )

        await self._write(add_and_trim)

    async def items(self, key: str) -> list[str]:
        return await self._read(
            "SELECT value FROM item WHERE key = ? AND expires > ? ORDER BY id", key
        )

    async def put_field(self, key: str, name: str, value: str) -> None:
        row = (key, name, value)
        await self._write(lambda db: db.execute("REPLACE INTO field VALUES (?, ?, ?)", row).close())

    async def add_to_fields(self, key: str, amounts: Mapping[str, int]) -> None:
        rows = [(key, name, amount) for name, amount in amounts.items()]
        upsert = (
            "INSERT INTO field VALUES (?, ?, ?)"
            " ON CONFLICT (key, name) DO UPDATE SET value = value + excluded.value"
        )
        await self._write(lambda db: db.executemany(upsert, rows).close())

    async def field(self, key: str, name: str) -> str | None:
        select = "SELECT value FROM field WHERE key = ? AND name = ?"
        rows = await self._run(lambda db: db.execute(select, (key, name)).fetchall())
        return str(rows[0][0]) if rows else None

    async def fields(self, key: str) -> dict[str, str]:
        select = "SELECT name, value FROM field WHERE key = ?"
        return await self._run(lambda db: dict(db.execute(select, (key,)).fetchall()))

    async def delete_field(self, key: str, name: str) -> None:
        delete = "DELETE FROM field WHERE key = ? AND name = ?"
        await self._write(lambda db: db.execute(delete, (key, name)).close())

    async def enqueue(self, key: str, fields: Mapping[str, str]) -> None:
        rows = [(key, name, value) for name, value in fields.items()]
        insert = "INSERT OR IGNORE INTO field VALUES (?, ?, ?)"
        await self._write(lambda db: db.executemany(insert, rows).close(), is_urgent=True)

    async def queued(self, key: str) -> list[str]:
        select = "SELECT name FROM field WHERE key = ? ORDER BY rowid"
        rows = await self._run(lambda db: db.execute(select, (key,)).fetchall(), is_urgent=True)
        return [name for (name,) in rows]

    async def dequeue(self, key: str, name: str) -> None:
        await self.delete_field(key, name)

    async def delete_under(self, prefix: str) -> None:
        def delete(db: sqlite3.Connection) -> None:
            for table in ("entry", "item", "field"):
                db.execute(f"DELETE FROM {table} WHERE key GLOB ?", (f"{prefix}*",))

        await self._write(delete)

    async def close(self) -> None:
        if self._connection is not None:
            await self._run(sqlite3.Connection.close)
        self._thread.shutdown()

    async def _read(self, statement: str, key: str) -> list[str]:
        return await self._run(
            lambda db: [value for (value,) in db.execute(statement, (key, time.time()))]
        )

    async def _write(
        self, change: Callable[[sqlite3.Connection], T], *, is_urgent: bool = False
    ) -> T:
        def transaction(db: sqlite3.Connection) -> T:
            with db:
                if (now := time.time()) > self._swept_at + _SWEEP_SECONDS:
                    db.execute("DELETE FROM entry WHERE expires <= ?", (now,))
                    db.execute("DELETE FROM item WHERE expires <= ?", (now,))
                    self._swept_at = now
                return change(db)

        return await self._run(transaction, is_urgent=is_urgent)

    async def _run(self, work: Callable[[sqlite3.Connection], T], *, is_urgent: bool = False) -> T:
        """Urgent work goes first: a platform's acknowledgement waits for the queue."""
        outcome: Future[T] = Future()
        (self._waiting.appendleft if is_urgent else self._waiting.append)((work, outcome))
        self._thread.submit(self._run_next)
        try:
            return await asyncio.wrap_future(outcome)
        except (sqlite3.Error, OSError) as error:
            raise StoreUnavailable(
                f"The file {self._path.name} in THREADQUERY_HOME cannot be used ({error}). "
                "Check the folder's permissions and free space."
            ) from error

    def _run_next(self) -> None:
        work, outcome = self._waiting.popleft()
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work(self._connect()))
            except Exception as error:  # noqa: BLE001
                outcome.set_exception(error)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            connection = sqlite3.connect(self._path, timeout=10, isolation_level="IMMEDIATE")
            # SQLite does not wait for a rival that is also turning on WAL: it fails at once.
            with FileLock(self._path.with_suffix(".lock")):
                connection.executescript(_LAYOUT)
            self._connection = connection
        return self._connection
