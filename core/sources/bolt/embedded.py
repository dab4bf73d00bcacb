"""The embedded graph: one ArcadeDB server per folder, shared by every process that uses it."""

import asyncio
import hmac
import json
import re
import subprocess
import sys
import threading
import time
import uuid
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from filelock import AsyncFileLock, FileLock, Timeout

from core.sources.bolt.address import BoltAddress
from core.sources.bolt.embedded_folder import (
    HOST,
    READER_GROUP,
    WRITER_GROUP,
    Endpoint,
    ServerFolder,
)
from core.types.child_process import PACKAGE_ROOT
from core.types.errors import SourceUnavailable

_REQUEST_SECONDS = 60

Value = TypeVar("Value")

_START_SECONDS = 120
_STOP_SECONDS = 25
_POLL_SECONDS = 0.05
_DATABASE_NAME = re.compile(r"[a-z][a-z0-9_]*")


def open_account(endpoint: Endpoint, database: str, group: str) -> BoltAddress:
    """An account for this database alone. Either is created if it is missing."""
    username = f"{database}_{group}"
    # Derived, so that every process arrives at the same password and none has to store it.
    password = hmac.new(endpoint.root_password.encode(), username.encode(), "sha256").hexdigest()
    if database not in _request(endpoint, "GET", "databases"):
        _request(endpoint, "POST", "server", {"command": f"create database {database}"})
    if all(user["name"] != username for user in _request(endpoint, "GET", "server/users")):
        account = {"name": username, "password": password, "databases": {database: [group]}}
        _request(endpoint, "POST", "server/users", account)
    return BoltAddress(
        uri=f"bolt://{HOST}:{endpoint.bolt_port}",
        username=username,
        password=password,
        database=database,
        engine="arcadedb",
    )


def run_commands(endpoint: Endpoint, database: str, commands: Iterable[str]) -> None:
    for command in commands:
        _request(endpoint, "POST", f"command/{database}", {"language": "sql", "command": command})


def _request(endpoint: Endpoint, method: str, path: str, body: object = None) -> Any:
    credentials = b64encode(f"root:{endpoint.root_password}".encode()).decode()
    headers = {"Authorization": f"Basic {credentials}", "Content-Type": "application/json"}
    # Unlike urllib, http.client never sends a request to a proxy named in the environment.
    with closing(HTTPConnection(HOST, endpoint.http_port, timeout=_REQUEST_SECONDS)) as connection:
        connection.request(method, f"/api/v1/{path}", json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        text = response.read().decode()
    if response.status >= HTTPStatus.BAD_REQUEST:
        raise HTTPException(f"HTTP {response.status} {text[:300]}")
    return json.loads(text)["result"]


class EmbeddedGraph:
    """Ask for an address before each use: a server that is started anew has another.

    The deadline is that of the process that started the server, and it holds for writes too.
    """

    def __init__(self, folder: Path, query_seconds: float) -> None:
        self._folder = ServerFolder(folder.absolute())
        self._query_seconds = query_seconds
        self._presence: FileLock | None = None
        self._accounts: dict[tuple[Endpoint, str, str], BoltAddress] = {}

    @property
    def folder(self) -> Path:
        return self._folder.root

    def has_database(self, database: str) -> bool:
        """Starts no server."""
        return (self._folder.databases / database).is_dir()

    async def reader(self, database: str) -> BoltAddress:
        """An account that can read this database and do nothing else."""
        if not self.has_database(database):
            raise SourceUnavailable(
                f"The embedded graph has no database named {database}. Load its data first."
            )
        return await self._address(database, READER_GROUP)

    async def writer(self, database: str) -> BoltAddress:
        """An account that can change this database, which is created if need be."""
        return await self._address(database, WRITER_GROUP)

    async def define(self, database: str, *commands: str) -> None:
        """Run the engine's own SQL, for the indexes that its Cypher cannot make."""
        await self.writer(database)
        try:
            if (endpoint := self._folder.endpoint()) is None:
                raise self._failure("has stopped")
            await self._administer(partial(run_commands, endpoint, database, commands))
        except (OSError, HTTPException) as error:
            raise self._failure(f"cannot make an index ({error})") from error

    async def close(self) -> None:
        """Stop using the server. Its last user waits for it to stop."""
        if self._presence is None:
            return
        self._presence.release()
        self._presence = None
        # The server stops by itself, so a wait that fails leaves nothing to be done.
        with suppress(OSError):
            async with asyncio.timeout(_STOP_SECONDS):
                while await self._is_running_unused():  # noqa: ASYNC110 (it is another process)
                    await asyncio.sleep(_POLL_SECONDS)

    def _gate(self) -> AsyncFileLock:
        seconds = _START_SECONDS + _STOP_SECONDS
        return AsyncFileLock(self._folder.gate, timeout=seconds, run_in_executor=False)

    async def _administer(self, change: Callable[[], Value]) -> Value:
        """The thread holds the lock, because it goes on after its caller is cancelled."""

        def locked() -> Value:
            with FileLock(self._folder.admin_lock, timeout=_START_SECONDS):
                return change()

        return await asyncio.to_thread(locked)

    async def _is_running_unused(self) -> bool:
        async with self._gate():
            return self._folder.has_server() and not self._folder.has_users()

    async def _address(self, database: str, group: str) -> BoltAddress:
        if not _DATABASE_NAME.fullmatch(database):
            raise ValueError(f"not a name for an embedded database: {database!r}")
        try:
            self._folder.create()
            async with self._gate():
                self._join()
                key = (self._folder.endpoint() or await self._start(), database, group)
                if key not in self._accounts:
                    self._accounts[key] = await self._administer(partial(open_account, *key))
                return self._accounts[key]
        except Timeout as error:
            raise self._failure("is held up by another threadquery process") from error
        except (OSError, HTTPException) as error:
            raise self._failure(f"cannot be used ({error})") from error

    def _join(self) -> None:
        if self._presence is None:
            self._folder.forget_past_users()
            path = self._folder.users / f"{uuid.uuid4().hex}.lock"
            presence = FileLock(path, thread_local=False)
            presence.acquire()
            self._presence = presence

    async def _start(self) -> Endpoint:
        # A server may be on its way up already, if whoever started it was interrupted.
        child = None if self._folder.has_server() else self._spawn()
        deadline = time.monotonic() + _START_SECONDS
        while (endpoint := self._folder.endpoint()) is None:
            if (child is None or child.returncode is not None) and not self._folder.has_server():
                raise self._failure("stopped while it was starting")
            if time.monotonic() > deadline:
                if child is not None:
                    child.kill()
                raise self._failure(f"did not start within {_START_SECONDS} seconds")
            await asyncio.sleep(_POLL_SECONDS)
        return endpoint

    def _spawn(self) -> subprocess.Popen[bytes]:
        if find_spec("arcadedb_embedded") is None:
            raise SourceUnavailable(
                "The embedded graph needs the package arcadedb-embedded, which is not installed "
                "(there is none for Intel Macs). Install it, or run a Neo4j and set NEO4J_URI."
            )
        self._folder.forget_endpoint()
        self._accounts.clear()
        arguments = [str(self.folder), str(self._query_seconds)]
        with self._folder.console_log.open("wb") as log:
            # Not asyncio's subprocess, which is killed when its event loop closes.
            child = subprocess.Popen(
                [sys.executable, "-m", "core.sources.bolt.embedded_server", *arguments],
                # From here `-m` finds this package, not a `core` in the user's own folder.
                cwd=PACKAGE_ROOT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C goes to the terminal's whole process group.
                start_new_session=True,
            )
        threading.Thread(target=child.wait, name="embedded-graph-reaper", daemon=True).start()
        return child

    def _failure(self, cause: str) -> SourceUnavailable:
        return SourceUnavailable(
            f"The embedded graph {cause}. Check that {self.folder} is writable and that disk and "
            f"memory are not full, then try again. Its output is in {self._folder.console_log.name}"
            " there."
        )
