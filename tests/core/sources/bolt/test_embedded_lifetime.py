"""When the embedded server starts and stops, with real processes as its users."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

import pytest
from neo4j.exceptions import DriverError

from core.sources.bolt import embedded
from core.sources.bolt.embedded import EmbeddedGraph
from core.sources.bolt.embedded_folder import ServerFolder
from core.types.errors import SourceUnavailable
from tests.support.graphs import run_cypher

pytestmark = pytest.mark.slow

pytest.importorskip("arcadedb_embedded", reason="the embedded graph has no build for this CPU")

USER = """
import asyncio, pathlib, signal, sys
# A shell starts a background job with Ctrl-C ignored, and its children inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
from core.sources.bolt.embedded import EmbeddedGraph
graph = EmbeddedGraph(pathlib.Path(sys.argv[1]), 10)
print(asyncio.run(graph.writer("notes")).uri, flush=True)
sys.stdin.read()
"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.fixture
def folder(tmp_path):
    return ServerFolder(tmp_path / "graph")


@pytest.fixture
async def graph(folder):
    graph = EmbeddedGraph(folder.root, 10)
    yield graph
    await graph.close()


@pytest.fixture
def start_user(folder, tmp_path):
    """Each is the only member of its process group, like a command in a terminal."""

    def start():
        user = subprocess.Popen(
            [sys.executable, "-c", USER, folder.root],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path), "HOME": str(tmp_path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        return users.enter_context(user)

    with ExitStack() as users:
        yield start


async def test_processes_share_one_server_that_ends_with_the_last(folder, graph, start_user):
    first, second = start_user(), start_user()
    uris = {user.stdout.readline().strip() for user in (first, second)}
    address = await graph.writer("notes")
    assert uris == {address.uri}

    for user in (first, second):
        os.killpg(user.pid, signal.SIGINT)
        user.wait()
    time.sleep(0.6)
    assert await run_cypher(address, "RETURN 1") == [[1]]

    last = start_user()
    assert last.stdout.readline().strip() == address.uri
    await graph.close()
    time.sleep(0.6)
    assert await run_cypher(address, "RETURN 1") == [[1]]

    last.kill()
    assert eventually(lambda: not folder.has_server())
    assert list(folder.root.parent.iterdir()) == [folder.root]


async def test_a_server_that_dies_is_started_anew_with_what_was_committed(folder, graph):
    writer = await graph.writer("notes")
    await run_cypher(writer, "CREATE (:Note {text: 'kept'})")
    doubling = "RETURN size(reduce(text = 'x', i IN range(1, 30) | text + text))"

    # Out of memory, the server ends as abruptly as under `kill -9`.
    with pytest.raises((DriverError, OSError)):
        await run_cypher(writer, doubling)
    assert eventually(lambda: not folder.has_server())
    assert "OutOfMemoryError" in folder.console_log.read_text()

    assert await run_cypher(await graph.reader("notes"), "MATCH (n) RETURN n.text") == [["kept"]]
    await graph.close()
    assert not folder.has_server()


async def test_an_account_is_made_once_though_its_first_caller_gave_up(graph, monkeypatch):
    send, posts = embedded._request, []
    first_is_posting, second_is_posting, first_is_done = (threading.Event() for _ in range(3))

    def overlapping(endpoint, method, path, body=None):
        if (method, path) != ("POST", "server/users"):
            return send(endpoint, method, path, body)
        posts.append(body)
        if first_is_posting.is_set():
            second_is_posting.set()
            first_is_done.wait(30)
        else:
            first_is_posting.set()
            # It runs out when the second caller is kept waiting, as it should be.
            second_is_posting.wait(1)
        try:
            return send(endpoint, method, path, body)
        finally:
            first_is_done.set()

    monkeypatch.setattr("core.sources.bolt.embedded._request", overlapping)
    first = asyncio.create_task(graph.writer("notes"))
    assert await asyncio.to_thread(first_is_posting.wait, 120)
    first.cancel()
    with suppress(asyncio.CancelledError):
        await first
    assert await run_cypher(await graph.writer("notes"), "RETURN 1") == [[1]]
    assert len(posts) == 1


async def test_a_start_that_fails_is_reported_at_once(folder, graph):
    folder.create()
    (folder.root / "config").touch()

    with pytest.raises(SourceUnavailable, match=r"stopped while it was starting.*console\.log"):
        await graph.writer("notes")

    assert "FileExistsError" in folder.console_log.read_text()


async def test_a_folder_that_cannot_be_made_is_named(folder, graph):
    folder.root.touch()

    with pytest.raises(SourceUnavailable, match=r"graph is writable"):
        await graph.writer("notes")


async def test_a_platform_without_the_package_is_pointed_to_neo4j(graph, monkeypatch):
    monkeypatch.setitem(sys.modules, "arcadedb_embedded", None)

    with pytest.raises(SourceUnavailable, match=r"Intel Macs.*NEO4J_URI"):
        await graph.writer("notes")


async def test_nothing_is_written_before_the_graph_is_needed(folder, graph):
    await graph.close()

    assert not folder.root.exists()
