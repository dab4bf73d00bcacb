"""What the embedded server allows, with no guard in front of it."""

import socket
import stat
import time
from dataclasses import replace
from pathlib import Path

import pytest
from neo4j.exceptions import AuthError, Forbidden, Neo4jError

from core.sources.bolt.embedded_folder import ServerFolder
from core.types.errors import SourceUnavailable
from tests.support.graphs import EMBEDDED_QUERY_SECONDS, run_cypher

linux_only = pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="reads Linux's /proc")


@pytest.fixture
async def writer(embedded_graph):
    address = await embedded_graph.writer("notes")
    await run_cypher(address, "MERGE (:Note {text: 'kept'})")
    return address


@pytest.fixture
async def reader(embedded_graph, writer):
    return await embedded_graph.reader(writer.database)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE (:Note)",
        "CREATE (:NewLabel)",
        "MATCH (n:Note) SET n.text = 'changed'",
        "MATCH (n:Note) DETACH DELETE n",
        "CREATE INDEX FOR (n:Note) ON (n.text)",
    ],
)
async def test_the_reader_cannot_write(reader, statement):
    with pytest.raises(Forbidden):
        await run_cypher(reader, statement)

    assert await run_cypher(reader, "MATCH (n) RETURN n.text") == [["kept"]]


async def test_an_account_opens_its_own_database_only(embedded_graph, reader, writer):
    await embedded_graph.writer("private")

    for address in (reader, writer):
        with pytest.raises(Forbidden):
            await run_cypher(replace(address, database="private"), "MATCH (n) RETURN n")


async def test_a_wrong_password_is_rejected(reader):
    with pytest.raises(AuthError):
        await run_cypher(replace(reader, password="not the password"), "RETURN 1")


async def test_not_even_the_writer_can_load_a_file(writer, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n")

    with pytest.raises(Neo4jError, match="disabled"):
        await run_cypher(writer, f"LOAD CSV FROM '{tmp_path.as_uri()}/rows.csv' AS r RETURN r")


async def test_the_server_stops_a_query_at_the_deadline(reader):
    started = time.monotonic()

    with pytest.raises(Neo4jError, match=r"(?i)time"):
        await run_cypher(
            reader, "UNWIND range(1, 99999) AS a UNWIND range(1, 99999) AS b RETURN sum(a * b % 7)"
        )

    assert time.monotonic() - started < EMBEDDED_QUERY_SECONDS + 5


async def test_reading_does_not_create_a_database(embedded_graph):
    with pytest.raises(SourceUnavailable, match="no database named absent"):
        await embedded_graph.reader("absent")


def test_the_password_is_in_one_file_that_only_the_owner_can_read(embedded_graph, writer):
    password = ServerFolder(embedded_graph.folder).endpoint().root_password.encode()

    files = [path for path in embedded_graph.folder.rglob("*") if path.is_file()]
    holders = [path for path in files if password in path.read_bytes()]

    assert [stat.S_IMODE(path.stat().st_mode) for path in holders] == [0o600]


@linux_only
def test_the_server_listens_on_loopback_and_shows_no_password(embedded_graph, writer):
    endpoint = ServerFolder(embedded_graph.folder).endpoint()
    process = Path("/proc", str(endpoint.pid))

    hosts = {}
    for table in (process / "net").glob("tcp*"):
        for row in table.read_text().splitlines()[1:]:
            _, local, _, state, *_ = row.split()
            host, port = local.split(":")
            if state == "0A":
                hosts[int(port, 16)] = socket.inet_ntoa(bytes.fromhex(host[-8:])[::-1])

    assert hosts[endpoint.bolt_port] == hosts[endpoint.http_port] == "127.0.0.1"
    for name in ("cmdline", "environ"):
        assert endpoint.root_password.encode() not in (process / name).read_bytes()
