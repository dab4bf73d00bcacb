"""The child process: runs ArcadeDB on a folder for as long as any process uses it."""

import json
import os
import secrets
import socket
import sys
import threading
import time
import traceback
from pathlib import Path

from arcadedb_embedded import create_server, jvm
from arcadedb_embedded.server import ArcadeDBServer
from filelock import FileLock

from core.sources.bolt.embedded_folder import (
    HOST,
    READER_GROUP,
    WRITER_GROUP,
    Endpoint,
    ServerFolder,
)

_WATCH_SECONDS = 0.2
_STOP_SECONDS = 20

# The engine's own default keeps a gigabyte of logs and repeats them on the console.
_LOGGING = """\
handlers = java.util.logging.FileHandler
.level = WARNING
java.util.logging.FileHandler.pattern = log/arcadedb.log
java.util.logging.FileHandler.formatter = com.arcadedb.log.LogFormatter
java.util.logging.FileHandler.limit = 1000000
java.util.logging.FileHandler.count = 2
"""


def _group(database_rights: list[str], record_rights: list[str]) -> dict[str, object]:
    return {
        "access": database_rights,
        "types": {"*": {"access": record_rights}},
        "resultSetLimit": -1,
        "readTimeout": -1,
    }


def _write_configuration() -> None:
    for name in ("config", "log", "tmp"):
        Path(name).mkdir(exist_ok=True)
    groups = {
        # A read transaction does not stop a write on this engine. Only this group does.
        READER_GROUP: _group([], ["readRecord"]),
        WRITER_GROUP: _group(
            ["updateSecurity", "updateSchema", "updateDatabaseSettings"],
            ["createRecord", "readRecord", "updateRecord", "deleteRecord"],
        ),
    }
    security = {"version": 2, "databases": {"*": {"groups": groups}}}
    Path("config/server-groups.json").write_text(json.dumps(security), encoding="utf-8")
    Path("config/logging.properties").write_text(_LOGGING, encoding="utf-8")
    # Accounts last for one run, so there is no stored password to lose or to get out of step.
    Path("config/server-users.jsonl").unlink(missing_ok=True)


def _start_jvm(query_seconds: float) -> None:
    jvm.start_jvm(
        heap_size=None,
        jvm_args=[
            # Given as a flag, it yields to a larger -Xmx in ARCADEDB_JVM_ARGS.
            "-Xmx1g",
            # A server that ran out of memory is in no known state. The next user starts another.
            "-XX:+ExitOnOutOfMemoryError",
            "-XX:-UsePerfData",
            "-Djava.io.tmpdir=tmp",
            "-Djava.util.logging.config.file=config/logging.properties",
            # The engine ignores the driver's timeout. Zero would mean no deadline at all.
            f"-Darcadedb.command.timeout={max(1, round(query_seconds * 1000))}",
            "-Darcadedb.opencypher.loadCsv.allowFileUrls=false",
            "-Darcadedb.opencypher.loadCsv.allowRemoteUrls=false",
            "-Darcadedb.polyglotEngineEnabled=false",
            "-Darcadedb.txWalFlush=2",
        ],
    )


def _start_server(folder: ServerFolder) -> ArcadeDBServer:
    # The engine cannot report a port that the system chose, so two free ones are found for it.
    with socket.create_server((HOST, 0)) as bolt, socket.create_server((HOST, 0)) as http:
        endpoint = Endpoint(
            pid=os.getpid(),
            bolt_port=bolt.getsockname()[1],
            http_port=http.getsockname()[1],
            root_password=secrets.token_urlsafe(24),
        )
    server = create_server(
        root_path=str(folder.root),
        root_password=endpoint.root_password,
        config={
            "host": HOST,
            "http_port": endpoint.http_port,
            "bolt_host": HOST,
            "bolt_port": endpoint.bolt_port,
            # Production mode hides the error text that the repair of a query needs.
            "mode": "development",
            "server_plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
            "serverMetrics": False,
        },
    )
    server.start()
    folder.publish(endpoint)
    return server


def _wait_until_unused(folder: ServerFolder, gate: FileLock) -> None:
    """Returns with the gate held."""
    while True:
        time.sleep(_WATCH_SECONDS)
        if not folder.has_users():
            gate.acquire()
            if not folder.has_users():
                return
            gate.release()


def serve(folder: ServerFolder, query_seconds: float) -> None:
    os.umask(0o077)
    os.chdir(folder.root)
    gate = FileLock(folder.gate)
    # It waits a little, because a user that looks for a server holds this lock for an instant.
    with FileLock(folder.server_lock, timeout=2):
        _write_configuration()
        _start_jvm(query_seconds)
        server = _start_server(folder)
        _wait_until_unused(folder, gate)
        folder.forget_endpoint()
        # What is committed is on disk already, so a stop that hangs can be cut short.
        threading.Timer(_STOP_SECONDS, os._exit, [1]).start()
        server.stop()
        # The locks go with the process, so the next server never meets this one's open files.
        os._exit(0)


def _exit_on_error(_kind: object, error: BaseException, _trace: object) -> None:
    """An ordinary exit would wait for Java's threads for ever."""
    traceback.print_exception(error)
    os._exit(1)


if __name__ == "__main__":
    sys.excepthook = _exit_on_error
    serve(ServerFolder(Path(sys.argv[1])), float(sys.argv[2]))
