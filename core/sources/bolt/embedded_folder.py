"""The files through which the embedded server and the processes that use it find each other.

Presence is a held file lock, because the system releases one even after `kill -9`.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

HOST = "127.0.0.1"
READER_GROUP = "reader"
WRITER_GROUP = "admin"


@dataclass(frozen=True)
class Endpoint:
    """One run of the server. Ports and password are new at each start."""

    pid: int
    bolt_port: int
    http_port: int
    root_password: str = field(repr=False)


class ServerFolder:
    """The embedded server's folder, with the locks and files that coordinate its users."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.databases = root / "databases"
        self.users = root / "users"
        """Each process that uses the server holds a lock of its own in here."""
        self.gate = root / "gate.lock"
        """Held to join, start or stop the server, so that nobody joins one that is stopping."""
        self.admin_lock = root / "admin.lock"
        """Held while a database, an account or an index is made."""
        self.server_lock = root / "server.lock"
        self.console_log = root / "console.log"
        self._endpoint = root / "endpoint.json"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.users.mkdir(exist_ok=True)

    def has_users(self) -> bool:
        return any(_is_held(path) for path in self.users.glob("*.lock"))

    def has_server(self) -> bool:
        return _is_held(self.server_lock)

    def forget_past_users(self) -> None:
        """Only at the gate, where no process is halfway through taking its lock."""
        for path in self.users.glob("*.lock"):
            if not _is_held(path):
                path.unlink(missing_ok=True)

    def forget_endpoint(self) -> None:
        self._endpoint.unlink(missing_ok=True)

    def publish(self, endpoint: Endpoint) -> None:
        draft = self._endpoint.with_suffix(".draft")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(asdict(endpoint)), encoding="utf-8")
        draft.replace(self._endpoint)

    def endpoint(self) -> Endpoint | None:
        """Where the server listens, or None while it is starting or dead."""
        if not (self._endpoint.exists() and self.has_server()):
            return None
        return Endpoint(**json.loads(self._endpoint.read_text(encoding="utf-8")))


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
